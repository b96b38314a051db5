//! Timestamp lookups on topics that may be tiered.
//!
//! Each takes one of the broker's remote reader threads, even for local data. Those threads also serve consumers, and
//! each lookup that overflows their queue is logged as an error. So only a few are sent at a time, which is slow. They
//! run apart from the other errands, so that no other topic waits for them.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::probes::{Lookups, next_batch};
use super::{Budget, Extras, Findings, Search};
use crate::cycle::Clock;
use crate::snapshot::Broker;
use crate::trends::stamps::Tolerance;
use crate::{BrokerId, FaultKind};

/// Kafka's default pool has 10 remote readers, so two lagline replicas together still leave some free.
const MAX_IN_FLIGHT: usize = 4;
/// The shortest wait for a response. Reading from an object store can take many seconds.
const TIMEOUT: Duration = Duration::from_secs(60);
/// A connection that ends sooner is taken for a broker's restart. One that ends later may have been closed as idle.
const HUNG_AFTER: Duration = Duration::from_secs(20);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(10);
/// A broker's threads go on with lookups that lagline has given up, and further ones could come to hold them all.
const PAUSE_AFTER_HANG: Duration = Duration::from_secs(3600);
/// Each pause is twice the one before, so many times at the most.
const MAX_DOUBLINGS: u8 = 6;

/// What one cycle's errands have left to do on tiered topics.
#[derive(Debug)]
pub struct TieredLookups {
    pub(super) brokers: Vec<Broker>,
    pub(super) tolerance: Tolerance,
    pub(super) by_leader: BTreeMap<BrokerId, Vec<Search>>,
    /// Past it, each broker gets only one request.
    pub(super) deadline: Duration,
}

/// How each broker has fared with earlier lookups. Keep it from one run to the next.
#[derive(Debug, Default)]
pub struct TieredPauses(BTreeMap<BrokerId, Pause>);

#[derive(Clone, Copy, Debug, Default)]
struct Pause {
    errors: u8,
    hangs: u8,
    until: Duration,
}

enum Outcome {
    /// Nothing was learnt about the broker.
    Nothing,
    Answered,
    Error,
    Hung,
}

impl Pause {
    fn record(&mut self, outcome: Outcome, now: Duration) {
        let (count, first_pause) = match outcome {
            Outcome::Nothing => return,
            // It takes back only one error, so that a broker which fails every other time is not asked at full pace.
            Outcome::Answered => {
                self.errors = self.errors.saturating_sub(1);
                self.hangs = 0;
                return;
            }
            Outcome::Error => (&mut self.errors, PAUSE_AFTER_ERROR),
            Outcome::Hung => (&mut self.hangs, PAUSE_AFTER_HANG),
        };
        self.until = now + first_pause * (1 << *count);
        *count = MAX_DOUBLINGS.min(*count + 1);
    }

    fn lookups_at_once(self) -> usize {
        if self.hangs > 0 { 1 } else { (MAX_IN_FLIGHT >> self.errors).max(1) }
    }
}

impl TieredLookups {
    pub async fn run(
        mut self,
        kafka: &impl Extras,
        clock: &impl Clock,
        budget: Budget,
        TieredPauses(pauses): &mut TieredPauses,
    ) -> Findings {
        kafka.use_brokers(&self.brokers);
        let now = clock.now();
        pauses.retain(|_, pause| pause.errors > 0 || pause.hangs > 0);
        self.by_leader.retain(|leader, _| pauses.get(leader).is_none_or(|pause| pause.until <= now));

        let in_time = || clock.now() < self.deadline;
        let leaders = self.by_leader.iter_mut().map(async |(&leader, searches)| {
            let mut lookups = Lookups::new(kafka, leader, &self.tolerance, &budget, &in_time);
            let mut pause = pauses.get(&leader).copied().unwrap_or_default();
            pause.record(search(&mut lookups, searches, pause.lookups_at_once(), clock).await, clock.now());
            (leader, lookups, pause)
        });
        let mut findings = Findings::default();
        for (leader, lookups, pause) in join_all(leaders).await {
            lookups.report(&mut findings);
            pauses.insert(leader, pause);
        }
        findings.searches.extend(self.by_leader.into_values().flatten());
        findings
    }
}

/// Stops at the first error, which the broker has probably logged.
async fn search(
    lookups: &mut Lookups<'_, impl Extras, impl Fn() -> bool>,
    searches: &mut [Search],
    at_once: usize,
    clock: &impl Clock,
) -> Outcome {
    let (tolerance, timeout, most) = (lookups.tolerance, lookups.budget.within.max(TIMEOUT), lookups.budget.probes);
    // The time may not do for all, so those that have waited longest go first, and of those the live groups.
    searches.sort_by_key(|search| {
        (search.failed_before, search.last_searched_at, !search.wanted.iter().any(|wanted| wanted.live))
    });
    let (mut waiting, mut open) = (searches.iter_mut(), Vec::new());
    let mut outcome = Outcome::Nothing;
    while matches!(outcome, Outcome::Nothing) || (lookups.in_time)() {
        let next = |search: &mut Search| search.next_tiered_lookup(tolerance).filter(|_| search.lookups < most);
        let batch = next_batch(open, &mut waiting, at_once, next);
        let (count, sound) = (batch.len(), batch.iter().filter(|(search, _)| !search.failed_before).count());
        if count == 0 {
            break;
        }
        let (sent_at, response) = (clock.now(), lookups.send(batch, timeout).await);
        open = match response {
            (_, Err(FaultKind::Unreachable)) if clock.now() - sent_at >= HUNG_AFTER => return Outcome::Hung,
            (_, Err(_)) => return Outcome::Error,
            (open, Ok(())) => open,
        };
        if open.len() < count {
            // A partition that keeps failing has a pause of its own, and must not hold up the broker's others.
            let is_news = open.iter().filter(|search| !search.failed_before).count() < sound;
            return if is_news { Outcome::Error } else { outcome };
        }
        outcome = Outcome::Answered;
    }
    outcome
}
