//! Runs a plan of any kind.

use super::client::{BackgroundClient, RecordRead};
use super::cluster_facts::read_cluster_facts;
use super::lookups::{LookupContext, run_local_lookups};
use super::plan::{Budget, LookupRequests, Plan, Requests, TieredLookupRequests};
use super::results::Results;
use super::tiered_lookups::{TieredBackoffs, run_tiered_lookups};
use super::topic_configs::read_topic_configs;
use crate::collect::clock::Clock;
use crate::model::Broker;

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

    pub async fn run(&mut self, plan: Plan, client: &impl BackgroundClient, clock: &impl Clock) -> Results {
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
        let LookupRequests { topic_configs, mut searches, record_reads, tolerance, lookup_time } = requests;
        let deadline = clock.now() + lookup_time;
        let mut results = Results::default();

        // The configs come first. A topic that is not compacted needs fewer lookups, and one that is not tiered can
        // have them all at once.
        if let Some(broker) = brokers.iter().find(|broker| broker.responding) {
            let timeout = self.budget.request_timeout;
            read_topic_configs(client, broker.id, topic_configs, timeout, &mut searches, &mut results).await;
        }

        let context = LookupContext { client, clock, budget: self.budget, tolerance, deadline };
        let searches_by_leader = run_local_lookups(&context, searches, &mut results).await;
        if !searches_by_leader.is_empty() {
            let requests = Requests::TieredLookups(TieredLookupRequests { searches_by_leader, tolerance, deadline });
            results.follow_up = Some(Plan { brokers, requests });
        }

        self.read_records(client, record_reads, &mut results).await;
        results
    }

    async fn read_records(&self, client: &impl BackgroundClient, reads: Vec<RecordRead>, results: &mut Results) {
        if reads.is_empty() {
            return;
        }
        let (first_records, error) = client.read_records(&reads, self.budget.record_read_timeout).await;
        results.record_read_error = error;
        for (read, first_record) in reads.into_iter().zip(first_records) {
            if let Some(first_record) = first_record {
                results.record_reads.push((read, first_record));
            }
        }
    }
}
