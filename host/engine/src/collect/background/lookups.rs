//! Sends timestamp lookups, which are ListOffsets requests by timestamp.
//!
//! A broker serves a lookup on a local topic from an index, so one request carries a lookup for every partition that
//! the broker leads. Lookups that need a remote reader are left for a plan of tiered lookups.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::arrival_span::Tolerance;
use super::budget::Budget;
use super::client::{BackgroundClient, TimestampLookup};
use super::results::Results;
use super::timestamp_search::Search;
use crate::collect::clock::Clock;
use crate::collect::cluster_client::PartitionRef;
use crate::collect::error::ReadError;
use crate::model::{BrokerId, KafkaError, KafkaErrorKind};

/// A request always has room for at least a 256th of a broker's partitions.
const MAX_HALVINGS: u8 = 8;

/// What all the lookups of one plan share.
pub(super) struct LookupContext<'a, C, K> {
    pub client: &'a C,
    pub clock: &'a K,
    pub budget: Budget,
    pub tolerance: Tolerance,
    /// Past this time, each broker gets no request beyond its first.
    pub deadline: Duration,
}

impl<C, K: Clock> LookupContext<'_, C, K> {
    pub fn has_time_left(&self) -> bool {
        self.clock.now() < self.deadline
    }
}

/// Sends every lookup that needs no remote reader. Returns each broker's searches that must go on with tiered lookups.
pub(super) async fn run_local_lookups(
    context: &LookupContext<'_, impl BackgroundClient, impl Clock>,
    mut searches: Vec<Search>,
    results: &mut Results,
) -> BTreeMap<BrokerId, Vec<Search>> {
    for search in &mut searches {
        // A search works from the back of this list, so active groups go first.
        search.wanted.sort_by_key(|wanted| wanted.is_active);
    }
    // Just after a start there is a search for every partition, so they are grouped and filtered in place.
    searches.sort_unstable_by(|left, right| order_of(left).cmp(&order_of(right)));
    let by_leader = searches.chunk_by_mut(|left, right| left.log.leader.broker == right.log.leader.broker);
    let leaders = by_leader.map(async |searches| {
        let mut sender = LookupSender::new(context, searches[0].log.leader.broker);
        let tiered_searches = sender.run_searches(searches).await;
        (sender, tiered_searches)
    });

    let mut tiered_by_leader = BTreeMap::new();
    for (sender, tiered_searches) in join_all(leaders).await {
        if !tiered_searches.is_empty() {
            tiered_by_leader.insert(sender.leader, tiered_searches);
        }
        sender.report(results);
    }
    // A search that has learned nothing is left out, or it could overwrite what tiered lookups have found meanwhile.
    searches.retain(|search| !search.may_be_tiered || search.lookups > 0 || search.has_failed);
    results.searches = searches;
    tiered_by_leader
}

fn order_of(search: &Search) -> (BrokerId, &str, i32) {
    (search.log.leader.broker, &search.log.topic, search.log.number)
}

/// Sends one plan's lookups to one broker, one request at a time.
pub(super) struct LookupSender<'a, C, K> {
    pub context: &'a LookupContext<'a, C, K>,
    pub leader: BrokerId,
    requests_sent: u64,
    first_error: Option<KafkaError>,
}

impl<'a, C: BackgroundClient, K: Clock> LookupSender<'a, C, K> {
    pub fn new(context: &'a LookupContext<'a, C, K>, leader: BrokerId) -> Self {
        Self { context, leader, requests_sent: 0, first_error: None }
    }

    pub fn report(self, results: &mut Results) {
        results.lookup_requests += self.requests_sent;
        if let Some(error) = self.first_error {
            results.errors.push(ReadError { broker: self.leader, subject: "timestamps", error });
        }
    }

    /// Returns copies of the searches that must go on with tiered lookups.
    async fn run_searches(&mut self, searches: &mut [Search]) -> Vec<Search> {
        let LookupContext { client, budget, .. } = self.context;
        let mut supports_tiering = Ok(true);
        if searches.iter().any(Search::needs_tiered_lookup) {
            supports_tiering = client.supports_tiering(self.leader, budget.request_timeout).await;
        }
        for search in searches.iter_mut() {
            if supports_tiering == Ok(false) {
                search.may_be_tiered = false;
            }
            // Tiered lookups are costly, so none is spent on a commit that will soon need none.
            if search.may_be_tiered {
                search.wanted.retain(|wanted| !wanted.will_soon_be_seen);
                search.wants_newest &= search.newest_is_shown || !search.wanted.is_empty();
            }
        }

        let outcome = self.send_local_lookups(searches).await;
        if outcome.is_err() || !searches.iter().any(Search::needs_tiered_lookup) {
            return Vec::new();
        }
        if let Err(error) = supports_tiering {
            self.first_error.get_or_insert(error);
            return Vec::new();
        }
        searches.iter().filter(|search| search.needs_tiered_lookup()).cloned().collect()
    }

    /// Halves the size of later plans' requests after a timeout. A broker with a slow disk would otherwise get the same
    /// request that it cannot finish, forever.
    async fn send_local_lookups(&mut self, searches: &mut [Search]) -> Result<(), KafkaErrorKind> {
        let halvings = searches.iter().map(|search| search.timestamps.request_halvings).max().unwrap_or(0);
        let batch_size = searches.len().div_ceil(1 << halvings);
        let outcome = self.send_local_batches(searches, batch_size).await;
        let halvings = match outcome {
            Err(KafkaErrorKind::Unreachable) => MAX_HALVINGS.min(halvings + 1),
            _ => halvings.saturating_sub(1),
        };
        for search in searches {
            search.timestamps.request_halvings = halvings;
        }
        outcome
    }

    async fn send_local_batches(&mut self, searches: &mut [Search], batch_size: usize) -> Result<(), KafkaErrorKind> {
        let context = self.context;
        let mut waiting = searches.iter_mut();
        let mut in_progress = Vec::new();
        for request in 0..context.budget.lookups {
            if request > 0 && !context.has_time_left() {
                break;
            }
            let next_lookup = |search: &mut Search| search.next_local_lookup(&context.tolerance);
            let batch = next_batch(in_progress, &mut waiting, batch_size, next_lookup);
            if batch.is_empty() {
                break;
            }
            in_progress = self.send(batch, context.budget.request_timeout).await?;
        }
        Ok(())
    }

    /// Sends one request. Returns the searches that can go on, or the kind of error if the whole request failed.
    pub async fn send<'s>(
        &mut self,
        batch: Vec<(&'s mut Search, TimestampLookup)>,
        timeout: Duration,
    ) -> Result<Vec<&'s mut Search>, KafkaErrorKind> {
        let lookups = Vec::from_iter(batch.iter().map(|&(_, lookup)| lookup));
        let partitions = Vec::from_iter(batch.iter().map(|(search, _)| PartitionRef {
            topic: &search.log.topic,
            number: search.log.number,
            leader_epoch: search.log.leader.epoch,
        }));
        self.requests_sent += 1;
        let responses = match self.context.client.look_up_timestamps(self.leader, &partitions, &lookups, timeout).await
        {
            Ok(responses) => responses,
            Err(error) => {
                let kind = error.kind;
                self.first_error.get_or_insert(error);
                return Err(kind);
            }
        };
        let mut in_progress = Vec::new();
        for ((search, lookup), response) in batch.into_iter().zip(responses) {
            match search.apply_response(lookup, response) {
                Ok(()) => in_progress.push(search),
                Err(error) => {
                    self.first_error.get_or_insert(error);
                }
            }
        }
        Ok(in_progress)
    }
}

/// Takes up to `size` searches with their next lookups, and orders them by partition. Searches that are in progress are
/// finished before waiting ones are begun.
pub(super) fn next_batch<'s>(
    in_progress: Vec<&'s mut Search>,
    waiting: &mut impl Iterator<Item = &'s mut Search>,
    size: usize,
    next_lookup: impl Fn(&mut Search) -> Option<TimestampLookup>,
) -> Vec<(&'s mut Search, TimestampLookup)> {
    let searches = in_progress.into_iter().chain(waiting);
    let unfinished = searches.filter_map(|search| next_lookup(search).map(|lookup| (search, lookup)));
    let mut batch = Vec::from_iter(unfinished.take(size));
    batch
        .sort_by(|(left, _), (right, _)| (&left.log.topic, left.log.number).cmp(&(&right.log.topic, right.log.number)));
    batch
}
