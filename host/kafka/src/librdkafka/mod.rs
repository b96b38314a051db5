//! The librdkafka client. librdkafka routes each call itself, and asks about groups one at a time.

mod assignment;
pub mod ffi;
pub mod handle;
mod properties;
mod records;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use lagline_engine::cluster::{
    Batch, BrokerLayout, Cluster, Commits, Description, Layout, ListedGroup, Listing, Mark, PartitionRef,
};
use lagline_engine::extras::{Probe, Stamped};
use lagline_engine::{BrokerId, Fault, FaultKind, Name};
use rdkafka::consumer::Consumer;
use tokio::sync::OnceCell;

pub use self::assignment::Assignment;
pub use self::ffi::{exit, set_variables};
use self::handle::{Handle, Handles, OwnProperties};
pub use self::properties::check;
pub use self::records::RecordReader;
use crate::errors::{self, no_broker};
use crate::marks::timestamp_for;
use crate::{Address, Settings};

/// librdkafka merges the answers to one call in quadratic time.
const PARTITIONS_PER_CALL: usize = 1_000;

pub struct LibrdkafkaClient {
    handles: Handles,
    cycle: RefCell<Rc<Cycle>>,
}

/// From one layout to the next.
#[derive(Default)]
struct Cycle {
    brokers: Vec<BrokerId>,
    /// One serves for all brokers.
    census: OnceCell<Result<Census, Fault>>,
}

type GroupCall<T> = fn(&Handle, &[Name], Instant) -> Vec<Result<T, Fault>>;

/// librdkafka's listing does not say who coordinates a group, so every group is described too.
struct Census {
    listing: Listing,
    described: HashMap<Name, Result<(BrokerId, Description), Fault>>,
}

pub async fn greet(
    settings: &Settings,
    address: &Address,
    within: Duration,
) -> Result<BTreeMap<BrokerId, Address>, Fault> {
    let client = LibrdkafkaClient::new(Settings { bootstrap: vec![address.clone()], ..settings.clone() });
    let metadata = client.metadata(false, within).await;
    Ok(metadata.map_err(|fault| fault.kind.because(format!("{address}: {fault}")))?.brokers.into_iter().collect())
}

async fn blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(call).await.map_err(|error| FaultKind::Refused.because(error.to_string()))
}

impl LibrdkafkaClient {
    pub fn new(settings: Settings) -> Self {
        Self::with(settings, OwnProperties::new())
    }

    pub fn with(settings: Settings, own_properties: OwnProperties) -> Self {
        Self { handles: Handles::new(settings, own_properties), cycle: RefCell::default() }
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        within: Duration,
        call: impl FnOnce(&Handle, Instant) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let (deadline, handle) = (Instant::now() + within, self.handles.current().await?);
        blocking(move || call(&handle, deadline)).await
    }

    pub async fn one_topic(&self, topic: Name, within: Duration) -> Result<ffi::OneTopic, Fault> {
        self.ask(within, move |it, deadline| it.context().explain(ffi::one_topic(it, &topic, deadline))).await?
    }

    async fn metadata(&self, with_topics: bool, within: Duration) -> Result<ffi::Metadata, Fault> {
        self.ask(within, move |it, deadline| it.context().explain(ffi::metadata(it, with_topics, deadline))).await?
    }

    /// An offset and a timestamp for each partition, at the time that `time` gives for its index.
    async fn list_offsets(
        &self,
        asked: &[PartitionRef<'_>],
        time: impl Fn(usize) -> Option<i64>,
        read_committed: bool,
        within: Duration,
    ) -> Batch<(i64, i64)> {
        let timed = asked.iter().enumerate().filter_map(|(at, it)| Some((it.topic.into(), it.number, time(at)?)));
        let timed: Vec<(Name, _, _)> = timed.collect();
        let batches = self.ask(within, move |handle, deadline| {
            ffi::list_offsets(handle, &Vec::from_iter(timed.chunks(PARTITIONS_PER_CALL)), read_committed, deadline)
        });
        let mut answers = errors::unanswered(asked.len());
        for found in batches.await?.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten() {
            if let Ok(at) = asked.binary_search_by_key(&(&*found.topic, found.number), |it| (it.topic, it.number)) {
                answers[at] = found.answer;
            }
        }
        // All are on one broker, whose silence librdkafka reports for each.
        let mut faults = answers.iter().filter_map(|answer| answer.as_ref().err());
        let silence = faults.find(|fault| fault.kind == FaultKind::Unreachable).cloned();
        silence.filter(|_| answers.iter().all(Result::is_err)).map_or(Ok(answers), Err)
    }

    pub async fn probe(
        &self,
        asked: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> Batch<Option<Stamped>> {
        let time = |at: usize| if let Probe::From(time) = probes[at] { Some(time.max(0)) } else { None };
        let answers = self.list_offsets(asked, time, false, within).await?.into_iter().zip(probes);
        let found = answers.map(|(answer, probe)| match (probe, answer) {
            (Probe::Newest, _) => Err(FaultKind::Unsupported.because("the newest stamp needs --kafka.client=native")),
            (_, answer) => answer.map(|(offset, stamp)| Some(Stamped { offset: offset.try_into().ok()?, stamp })),
        });
        Ok(found.collect())
    }

    async fn with_census<T>(&self, within: Duration, read: impl FnOnce(&Census, &[BrokerId]) -> T) -> Result<T, Fault> {
        let take = async || {
            let listing = self.ask(within / 2, ffi::list_groups).await??;
            let names: Vec<_> = listing.groups.iter().map(|group| group.name.clone()).collect();
            let described = self.ask_coordinators(names.clone(), within / 2, ffi::describe_groups).await?;
            Ok(Census { listing, described: names.into_iter().zip(described).collect() })
        };
        let cycle = self.cycle.borrow().clone();
        let census: &Result<_, Fault> = cycle.census.get_or_init(take).await;
        // It is no one broker's fault, so none is given up.
        let census = census.as_ref().map_err(|fault| FaultKind::Refused.because(fault.reason.clone()))?;
        Ok(read(census, &cycle.brokers))
    }

    async fn ask_coordinators<T: Send + 'static>(
        &self,
        groups: Vec<Name>,
        within: Duration,
        call: GroupCall<T>,
    ) -> Batch<T> {
        let answers = self.ask(within, move |handle, deadline| call(handle, &groups, deadline)).await?;
        let mut faults = answers.iter().filter_map(|answer| answer.as_ref().err());
        if faults.any(|fault| matches!(fault.kind, FaultKind::Moved | FaultKind::Unreachable)) {
            self.handles.forget_coordinators().await;
        }
        Ok(answers)
    }
}

impl Cluster for LibrdkafkaClient {
    async fn layout(&self, within: Duration, _: Duration) -> Result<Layout, Fault> {
        let ffi::Metadata { cluster_id, brokers, topics } =
            self.metadata(true, within).await.map_err(|fault| no_broker(&fault.reason))?;
        self.cycle.replace(Rc::new(Cycle { brokers: brokers.iter().map(|&(id, _)| id).collect(), ..Cycle::default() }));
        let brokers =
            brokers.iter().map(|(id, at)| BrokerLayout { id: *id, address: at.to_string().into(), rack: None });
        Ok(Layout { cluster_id, brokers: brokers.collect(), topics })
    }

    async fn offsets(&self, _: BrokerId, marks: &[Mark], asked: &[PartitionRef<'_>], within: Duration) -> Batch<u64> {
        let (mut offsets, began) = (Vec::new(), Instant::now());
        for &mark in marks {
            let time = |_| Some(timestamp_for(mark));
            let answers = self.list_offsets(asked, time, mark == Mark::Stable, within.saturating_sub(began.elapsed()));
            offsets.extend(answers.await?.into_iter().map(|answer| errors::offset(answer?.0)));
        }
        Ok(offsets)
    }

    async fn list_groups(&self, broker: BrokerId, within: Duration) -> Result<Listing, Fault> {
        self.with_census(within, |Census { listing, described }, brokers| {
            // A group that cannot be described still has its lag, so any broker stands in for its coordinator.
            let coordinator = |group: &ListedGroup| {
                let told = described.get(&group.name).and_then(|it| Some(it.as_ref().ok()?.0));
                told.filter(|id| brokers.contains(id)).or(brokers.iter().copied().min())
            };
            let groups = listing.groups.iter().filter(|group| coordinator(group) == Some(broker)).cloned().collect();
            Listing { groups, partial: listing.partial.clone() }
        })
        .await
    }

    async fn commits(&self, _: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        let groups: Vec<_> = asked.iter().map(|group| group.name.clone()).collect();
        self.ask_coordinators(groups, within, ffi::commits).await
    }

    async fn share_offsets(&self, _: BrokerId, _: &[&ListedGroup], _: Duration) -> Batch<Commits> {
        Err(FaultKind::Unsupported.because("that needs --kafka.client=native"))
    }

    async fn describe_groups(&self, _: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description> {
        self.with_census(within, |census, _| {
            let description = |group: &&ListedGroup| match census.described.get(&group.name).cloned().transpose()? {
                Some((_, description)) if &*description.state != "Dead" => Ok(description),
                _ => Err(errors::group_has_changed()),
            };
            asked.iter().map(description).collect()
        })
        .await
    }

    async fn coordinators(&self, broker: BrokerId, asked: &[Name], within: Duration) -> Batch<BrokerId> {
        let described = self.ask_coordinators(asked.to_vec(), within, ffi::describe_groups).await?.into_iter();
        // A refusal, such as that there is no such group, still comes from a coordinator. Calls find it by themselves.
        let unless_refused = |fault: Fault| if fault.kind == FaultKind::Refused { Ok(broker) } else { Err(fault) };
        Ok(described.map(|answer| answer.map(|(coordinator, _)| coordinator).or_else(unless_refused)).collect())
    }
}
