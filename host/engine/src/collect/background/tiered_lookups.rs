//! Sends timestamp lookups on topics that may be tiered.
//!
//! Each such lookup takes one of the broker's remote reader threads, even for local data. Those threads also serve
//! consumers, and the broker logs an error for each lookup that overflows their queue. So only a few lookups are sent
//! at a time, which is slow. They have a plan of their own, so that no other topic waits for them.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::client::BackgroundClient;
use super::lookups::{LookupContext, LookupSender, next_batch};
use super::results::Results;
use super::timestamp_search::Search;
use crate::collect::clock::Clock;
use crate::model::{Backoff, BrokerId, KafkaErrorKind};

/// Kafka's default pool has 10 remote readers, so two lagline replicas together still leave some free.
const MAX_IN_FLIGHT: usize = 4;
/// Reading from an object store can take many seconds.
const MIN_TIMEOUT: Duration = Duration::from_secs(60);
/// A connection that ends sooner than this is taken for a broker's restart. One that ends later may have been closed as
/// idle while the lookup hung.
const HUNG_AFTER: Duration = Duration::from_secs(20);
const FIRST_PAUSE_AFTER_ERROR: Duration = Duration::from_secs(10);
/// A broker's threads go on with lookups that lagline has given up on, so further lookups could come to block them all.
const FIRST_PAUSE_AFTER_HANG: Duration = Duration::from_secs(3600);
const MAX_PAUSE_DOUBLINGS: u8 = 6;

/// Slows down the lookups at each broker where earlier ones failed or hung.
#[derive(Debug, Default)]
pub(super) struct TieredBackoffs(BTreeMap<BrokerId, BrokerBackoff>);

#[derive(Clone, Copy, Debug, Default)]
struct BrokerBackoff {
    errors: Backoff,
    hangs: Backoff,
    paused_until: Duration,
}

/// What one plan's lookups showed about a broker.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Nothing was sent, or only partitions that had failed before failed again.
    Inconclusive,
    Succeeded,
    Failed,
    Hung,
}

impl BrokerBackoff {
    fn record(&mut self, outcome: Outcome, now: Duration) {
        match outcome {
            Outcome::Inconclusive => {}
            Outcome::Succeeded => {
                self.errors.forgive_one_failure();
                self.hangs.reset();
            }
            Outcome::Failed => {
                self.paused_until = now + FIRST_PAUSE_AFTER_ERROR * self.errors.record_failure(MAX_PAUSE_DOUBLINGS);
            }
            Outcome::Hung => {
                self.paused_until = now + FIRST_PAUSE_AFTER_HANG * self.hangs.record_failure(MAX_PAUSE_DOUBLINGS);
            }
        }
    }

    fn has_failures(self) -> bool {
        self.errors.failures() > 0 || self.hangs.failures() > 0
    }

    fn batch_size(self) -> usize {
        if self.hangs.failures() > 0 { 1 } else { (MAX_IN_FLIGHT >> self.errors.failures()).max(1) }
    }
}

pub(super) async fn run_tiered_lookups(
    context: &LookupContext<'_, impl BackgroundClient, impl Clock>,
    mut searches_by_leader: BTreeMap<BrokerId, Vec<Search>>,
    TieredBackoffs(backoffs): &mut TieredBackoffs,
) -> Results {
    let now = context.clock.now();
    backoffs.retain(|_, backoff| backoff.has_failures());
    searches_by_leader.retain(|leader, _| backoffs.get(leader).is_none_or(|backoff| backoff.paused_until <= now));

    let leaders = searches_by_leader.iter_mut().map(async |(&leader, searches)| {
        let mut sender = LookupSender::new(context, leader);
        let mut backoff = backoffs.get(&leader).copied().unwrap_or_default();
        let outcome = run_searches(&mut sender, searches, backoff.batch_size()).await;
        backoff.record(outcome, context.clock.now());
        (sender, backoff)
    });
    let mut results = Results::default();
    for (sender, backoff) in join_all(leaders).await {
        backoffs.insert(sender.leader, backoff);
        sender.report(&mut results);
    }
    results.searches.extend(searches_by_leader.into_values().flatten());
    results
}

/// Stops at the first error, since the broker has probably logged it.
async fn run_searches(
    sender: &mut LookupSender<'_, impl BackgroundClient, impl Clock>,
    searches: &mut [Search],
    batch_size: usize,
) -> Outcome {
    let context = sender.context;
    let timeout = context.budget.request_timeout.max(MIN_TIMEOUT);
    let next_lookup = |search: &mut Search| {
        let lookup = search.next_tiered_lookup(&context.tolerance)?;
        (search.lookups < context.budget.lookups).then_some(lookup)
    };
    // There may not be time for all searches. The ones that have waited longest go first, and among them the ones for
    // active groups.
    searches.sort_by_key(|search| {
        (search.failed_before, search.last_searched_at, !search.wanted.iter().any(|wanted| wanted.is_active))
    });

    let mut waiting = searches.iter_mut();
    let mut in_progress = Vec::new();
    let mut outcome = Outcome::Inconclusive;
    while outcome == Outcome::Inconclusive || context.has_time_left() {
        let batch = next_batch(in_progress, &mut waiting, batch_size, next_lookup);
        if batch.is_empty() {
            break;
        }
        let sent = batch.len();
        let healthy_sent = batch.iter().filter(|(search, _)| !search.failed_before).count();
        let sent_at = context.clock.now();
        in_progress = match sender.send(batch, timeout).await {
            Ok(in_progress) => in_progress,
            Err(KafkaErrorKind::Unreachable) if context.clock.now() - sent_at >= HUNG_AFTER => return Outcome::Hung,
            Err(_) => return Outcome::Failed,
        };
        if in_progress.len() < sent {
            // A partition that keeps failing has a backoff of its own, and must not hold up the broker's others.
            let healthy_left = in_progress.iter().filter(|search| !search.failed_before).count();
            return if healthy_left < healthy_sent { Outcome::Failed } else { outcome };
        }
        outcome = Outcome::Succeeded;
    }
    outcome
}
