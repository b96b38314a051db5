//! A network between the cycle and the simulated cluster, on which requests take time and overtake each other.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use fastrand::Rng;
use lagline_engine::collect::{
    Batch, Cluster, Collected, Collector, CycleError, GroupCommits, GroupDescription, ListedGroup, ListedGroups,
    Metadata, OffsetSpec, PartitionRef,
};
use lagline_engine::model::KafkaError;
use lagline_engine::sim::Sim;
use lagline_engine::{BrokerId, Name};

/// Time passes in ticks, and the cycle is polled once in each.
pub struct Network<'a> {
    sim: &'a Sim,
    max_ticks: u32,
    rng: RefCell<Rng>,
}

impl<'a> Network<'a> {
    /// Each request is served after 1 to `max_ticks` ticks.
    pub fn new(sim: &'a Sim, max_ticks: u32, seed: u64) -> Self {
        Self { sim, max_ticks, rng: Rng::with_seed(seed).into() }
    }

    /// Runs a cycle, and also returns how many ticks it took.
    pub fn cycle(&self, collector: &mut Collector) -> (Result<Collected, CycleError>, u32) {
        let mut cycle = pin!(collector.collect(self, self.sim));
        let mut ticks = 0;
        loop {
            match cycle.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(result) => return (result, ticks),
                Poll::Pending => ticks += 1,
            }
        }
    }

    async fn travel(&self) {
        let mut ticks = 0..self.rng.borrow_mut().u32(1..=self.max_ticks);
        poll_fn(|_| if ticks.next().is_some() { Poll::Pending } else { Poll::Ready(()) }).await;
    }
}

macro_rules! delay {
    ($($method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(async fn $method(&self, $($argument: $type),*) -> $result {
            self.travel().await;
            self.sim.$method($($argument),*).await
        })*
    };
}

impl Cluster for Network<'_> {
    fn pipelines_requests(&self) -> bool {
        true
    }

    delay! {
        metadata(timeout: Duration, total_timeout: Duration) -> Result<Metadata, KafkaError>;
        list_offsets(leader: BrokerId, specs: &[OffsetSpec], partitions: &[PartitionRef<'_>], timeout: Duration) -> Batch<u64>;
        list_groups(broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError>;
        fetch_commits(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits>;
        fetch_share_offsets(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits>;
        describe_groups(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupDescription>;
        find_coordinators(broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId>;
    }
}
