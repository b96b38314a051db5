//! Runs a plan of any kind.

use futures_util::future::LocalBoxFuture;

use super::budget::Budget;
use super::client::{BackgroundClient, RecordRead};
use super::cluster_facts::read_cluster_facts;
use super::lookups::{LookupContext, run_local_lookups};
use super::open_transactions::read_stable_offsets;
use super::plan::{LookupRequests, Plan, Requests, TieredLookupRequests};
use super::results::Results;
use super::tiered_lookups::{TieredBackoffs, run_tiered_lookups};
use super::timestamp_search::Search;
use super::topic_configs::read_topic_configs;
use crate::collect::clock::Clock;
use crate::model::{Broker, TopicConfigs};

/// Keep a worker's runner from one plan to the next, because it remembers which brokers need a pause.
#[derive(Debug)]
pub struct Runner {
    pub budget: Budget,
    tiered_backoffs: TieredBackoffs,
}

impl Runner {
    pub fn new(budget: Budget) -> Self {
        Self { budget, tiered_backoffs: TieredBackoffs::default() }
    }

    // Unboxed, all the requests would be compiled again in each crate that awaits them.
    #[inline(never)]
    pub fn run<'a>(
        &'a mut self,
        plan: Plan,
        client: &'a impl BackgroundClient,
        clock: &'a impl Clock,
    ) -> LocalBoxFuture<'a, Results> {
        Box::pin(self.run_plan(plan, client, clock))
    }

    async fn run_plan(&mut self, plan: Plan, client: &impl BackgroundClient, clock: &impl Clock) -> Results {
        let Plan { brokers, requests } = plan;
        client.use_brokers(&brokers);
        match requests {
            Requests::Lookups(requests) => self.run_lookups(requests, brokers, client, clock).await,
            Requests::TieredLookups(TieredLookupRequests { searches_by_leader, tolerance, deadline }) => {
                let context = LookupContext { client, clock, budget: self.budget, tolerance, deadline };
                run_tiered_lookups(&context, searches_by_leader, &mut self.tiered_backoffs).await
            }
            Requests::ClusterFacts(requests) => {
                read_cluster_facts(client, requests, &brokers, self.budget.request_timeout).await
            }
        }
    }

    async fn run_lookups(
        &self,
        requests: LookupRequests,
        brokers: Vec<Broker>,
        client: &impl BackgroundClient,
        clock: &impl Clock,
    ) -> Results {
        let LookupRequests { topic_configs, mut searches, mut record_reads, stable_offsets, tolerance, lookup_time } =
            requests;
        let deadline = clock.now() + lookup_time;
        let mut results = Results::default();

        // The configs come first. A topic that is not compacted needs fewer lookups, and one that is not tiered can
        // have them all at once.
        if let Some(broker) = brokers.iter().find(|broker| broker.responding) {
            let timeout = self.budget.request_timeout;
            read_topic_configs(client, broker.id, topic_configs, timeout, &mut searches, &mut results).await;
        }
        // Batch headers come next, because they show where timestamps are out of order, and the searches depend on that.
        for read in &mut record_reads {
            if let Ok(index) = results.topic_configs.binary_search_by(|(topic, _)| topic.cmp(&read.log.topic)) {
                read.may_be_tiered = results.topic_configs[index].1.as_deref().is_none_or(TopicConfigs::may_be_tiered);
            }
        }
        self.read_records(client, record_reads, &mut searches, &mut results).await;
        read_stable_offsets(client, stable_offsets, &brokers, self.budget.request_timeout, &mut results).await;

        let context = LookupContext { client, clock, budget: self.budget, tolerance, deadline };
        let searches_by_leader = run_local_lookups(&context, searches, &mut results).await;
        if !searches_by_leader.is_empty() {
            let requests = Requests::TieredLookups(TieredLookupRequests { searches_by_leader, tolerance, deadline });
            results.follow_up = Some(Plan { brokers, requests });
        }
        results
    }

    /// `searches` must be ordered by topic name, and then by partition.
    async fn read_records(
        &self,
        client: &impl BackgroundClient,
        reads: Vec<RecordRead>,
        searches: &mut [Search],
        results: &mut Results,
    ) {
        if reads.is_empty() {
            return;
        }
        let (first_records, error) = client.read_records(&reads, self.budget).await;
        results.record_read_error = error;
        for (read, first_record) in reads.into_iter().zip(first_records) {
            let Some(first_record) = first_record else { continue };
            let partition = (&read.log.topic, read.log.number);
            if let Ok(index) =
                searches.binary_search_by(|search| (&search.log.topic, search.log.number).cmp(&partition))
            {
                searches[index].apply_record_read(read.from, first_record);
            }
            results.record_reads.push((read, first_record));
        }
    }
}
