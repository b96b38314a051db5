//! The librdkafka client. It sends one request for each group.

mod fetcher;
pub mod ffi;
pub mod handle;
mod properties;
mod records;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use lagline_engine::cluster::{
    Batch, BrokerLayout, Cluster, Commits, Description, Layout, ListedGroup, Listing, Mark, PartitionRef,
};
use lagline_engine::extras::{Probe, Stamped};
use lagline_engine::snapshot::TopicSettings;
use lagline_engine::{BrokerId, Fault, FaultKind, Name, Resource};
use rdkafka::consumer::Consumer;

use self::ffi::DescribedTopic;
pub use self::ffi::{exit, set_variables};
use self::handle::{Handle, Handles, OwnProperties, Role, own};
pub use self::properties::check;
pub use self::records::RecordReader;
use crate::acls::Operations;
use crate::answers::Answers;
use crate::errors::{self, no_answer, no_broker};
use crate::marks::{FIRST_VERSION_WITH_TIERING, FIRST_VERSION_WITH_TIMEOUT, timestamp_for};
use crate::{Address, Settings};

/// How often to look whether librdkafka's log has told a broker's versions.
const LOG_POLL: Duration = Duration::from_millis(5);
/// librdkafka merges the answers to one call in quadratic time.
const PARTITIONS_PER_CALL: usize = 1_000;

pub struct LibrdkafkaClient {
    handles: Handles,
    /// The brokers that did not list their groups in this cycle.
    unresponsive: RefCell<BTreeSet<BrokerId>>,
}

type GroupCall<T> = fn(&Handle, BrokerId, &[Name], Instant) -> Vec<Result<T, Fault>>;

pub async fn greet(
    settings: &Settings,
    address: &Address,
    within: Duration,
) -> Result<BTreeMap<BrokerId, Address>, Fault> {
    let client = LibrdkafkaClient::new(Settings { bootstrap: vec![address.clone()], ..settings.clone() });
    let metadata = client.metadata(false, within).await;
    Ok(metadata.map_err(|fault| fault.kind.because(format!("{address}: {fault}")))?.brokers.into_iter().collect())
}

pub async fn blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T, Fault> {
    tokio::task::spawn_blocking(call).await.map_err(|error| FaultKind::Refused.because(error.to_string()))
}

impl LibrdkafkaClient {
    pub fn new(settings: Settings) -> Self {
        Self::with(settings, OwnProperties::new())
    }

    pub fn with(settings: Settings, own_properties: OwnProperties) -> Self {
        Self { handles: Handles::new(settings, Role::Admin, own_properties), unresponsive: RefCell::default() }
    }

    /// One that can tell [`Self::supports_tiering`].
    pub fn for_lookups(settings: Settings) -> Self {
        Self::with(settings, own(&[("debug", "feature")]))
    }

    /// Closes its connections, so that librdkafka stops asking about the topics that it knows.
    pub async fn disconnect(&self) {
        self.handles.discard().await;
    }

    pub async fn ask<T: Send + 'static>(
        &self,
        within: Duration,
        call: impl FnOnce(&Handle, Instant) -> T + Send + 'static,
    ) -> Result<T, Fault> {
        let (deadline, handle) = (Instant::now() + within, self.handles.current().await?);
        blocking(move || call(&handle, deadline)).await
    }

    pub async fn one_topic(&self, topic: Name, within: Duration) -> Result<DescribedTopic, Fault> {
        let describe = move |handle: &Handle, deadline| {
            let mut described = handle.context().explain(ffi::describe_topics(handle, None, &[topic], deadline))?;
            described.pop().ok_or_else(no_answer)?.1
        };
        self.ask(within, describe).await?
    }

    /// The live ones.
    pub async fn brokers(&self, within: Duration) -> Result<Vec<BrokerId>, Fault> {
        Ok(self.metadata(false, within).await?.brokers.into_iter().map(|(id, _)| id).collect())
    }

    pub async fn topic_operations(
        &self,
        broker: BrokerId,
        topics: Vec<Name>,
        within: Duration,
    ) -> Result<Vec<(Name, Operations)>, Fault> {
        let described =
            self.ask(within, move |handle, deadline| ffi::describe_topics(handle, Some(broker), &topics, deadline));
        let operations = described.await??.into_iter().filter_map(|(topic, described)| match described {
            Ok(DescribedTopic::Found(_, operations)) => Some((topic, operations)),
            _ => None,
        });
        Ok(operations.collect())
    }

    pub async fn topic_settings(
        &self,
        broker: BrokerId,
        topics: &[Name],
        keys: &[Name],
        within: Duration,
    ) -> Batch<TopicSettings> {
        let (requested, keys) = (topics.to_vec(), keys.to_vec());
        let found =
            self.ask(within, move |handle, deadline| ffi::topic_configs(handle, broker, &requested, &keys, deadline));
        let mut answers = Answers::new(topics.iter());
        for (topic, configs) in found.await?? {
            answers.set(&topic, configs);
        }
        answers.finish()
    }

    pub async fn supports_tiering(&self, broker: BrokerId, within: Duration) -> Result<bool, Fault> {
        let version = self.ask(within, move |handle, deadline| {
            ffi::connect(handle, broker, deadline)?;
            while Instant::now() < deadline {
                match handle.context().list_offsets_version(broker) {
                    Some(version) => return Ok(version),
                    None => std::thread::sleep(LOG_POLL),
                }
            }
            Err(no_answer())
        });
        match version.await?? {
            FIRST_VERSION_WITH_TIMEOUT.. => Err(FaultKind::Unsupported.because(
                "librdkafka cannot safely look up timestamps in a tiered topic on Kafka 4, so older records there have no \
                 lag in seconds. Use --kafka.client=native, or allow DescribeConfigs on the topics that are not tiered",
            )),
            version => Ok(version >= FIRST_VERSION_WITH_TIERING),
        }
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
        for found in batches.await?? {
            if let Ok(at) = asked.binary_search_by_key(&(&*found.topic, found.number), |it| (it.topic, it.number)) {
                answers[at] = found.answer;
            }
        }
        unless_unreachable(answers)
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

    async fn ask_coordinator<T: Send + 'static>(
        &self,
        broker: BrokerId,
        groups: Vec<Name>,
        within: Duration,
        call: GroupCall<T>,
    ) -> Batch<T> {
        unless_unreachable(self.ask(within, move |handle, deadline| call(handle, broker, &groups, deadline)).await?)
    }

    /// Fills in the groups that one of `brokers` coordinates, or that may not be described.
    async fn find_among(
        &self,
        brokers: &[BrokerId],
        groups: &[Name],
        found: &mut [Option<Result<BrokerId, Fault>>],
        within: Duration,
    ) {
        let missing = Vec::from_iter((0..groups.len()).filter(|&at| found[at].is_none()));
        let describe = async |&broker| {
            let names = missing.iter().map(|&at| groups[at].clone()).collect();
            (broker, self.ask_coordinator(broker, names, within, ffi::describe_groups).await.unwrap_or_default())
        };
        let mut responses = FuturesUnordered::from_iter(brokers.iter().map(describe));
        while found.iter().any(Option::is_none)
            && let Some((broker, descriptions)) = responses.next().await
        {
            for (&at, description) in missing.iter().zip(descriptions) {
                match description {
                    Err(error) if matches!(error.kind, FaultKind::Moved | FaultKind::Unreachable) => {}
                    Err(error) if error.kind == FaultKind::Denied(Resource::Group) => found[at] = Some(Err(error)),
                    // Any other error, such as that there is no such group, comes from its coordinator.
                    _ => found[at] = Some(Ok(broker)),
                }
            }
        }
    }
}

/// All are from one broker, whose silence librdkafka reports for each.
fn unless_unreachable<T>(answers: Vec<Result<T, Fault>>) -> Batch<T> {
    let mut faults = answers.iter().filter_map(|answer| answer.as_ref().err());
    let silence = faults.find(|fault| fault.kind == FaultKind::Unreachable).cloned();
    silence.filter(|_| answers.iter().all(Result::is_err)).map_or(Ok(answers), Err)
}

fn names(groups: &[&ListedGroup]) -> Vec<Name> {
    groups.iter().map(|group| group.name.clone()).collect()
}

impl Cluster for LibrdkafkaClient {
    async fn layout(&self, within: Duration, _: Duration) -> Result<Layout, Fault> {
        let ffi::Metadata { cluster_id, brokers, topics } =
            self.metadata(true, within).await.map_err(|fault| no_broker(&fault.reason))?;
        self.unresponsive.take();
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
        // It is taken back if the broker responds.
        self.unresponsive.borrow_mut().insert(broker);
        let listing = self.ask(within, move |handle, deadline| ffi::list_groups(handle, broker, deadline)).await??;
        // librdkafka reports a failed request as an empty listing with an error.
        if let Some(error) = listing.partial.as_ref().filter(|error| error.kind == FaultKind::Unreachable) {
            return Err(error.clone());
        }
        self.unresponsive.borrow_mut().remove(&broker);
        Ok(listing)
    }

    async fn commits(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        self.ask_coordinator(broker, names(asked), within, ffi::commits).await
    }

    async fn share_offsets(&self, _: BrokerId, _: &[&ListedGroup], _: Duration) -> Batch<Commits> {
        Err(FaultKind::Unsupported.because("that needs --kafka.client=native"))
    }

    async fn describe_groups(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description> {
        let descriptions = self.ask_coordinator(broker, names(asked), within, ffi::describe_groups).await?;
        let unless_dead =
            |it: Description| if &*it.state == "Dead" { Err(errors::group_has_changed()) } else { Ok(it) };
        Ok(descriptions.into_iter().map(|description| description.and_then(unless_dead)).collect())
    }

    /// librdkafka's own lookup can abort the process, so the brokers are asked to describe the groups instead.
    async fn coordinators(&self, broker: BrokerId, asked: &[Name], within: Duration) -> Batch<BrokerId> {
        let deadline = Instant::now() + within;
        let mut brokers = self.brokers(within).await?;
        brokers.retain(|id| !self.unresponsive.borrow().contains(id));
        brokers.sort_by_key(|&id| id != broker);
        // One broker goes first, so that a group without an ACL causes one denial and not one a broker.
        let (first, others) = brokers.split_at(brokers.len().min(1));
        let mut found = vec![None; asked.len()];
        self.find_among(first, asked, &mut found, within / 2).await;
        self.find_among(others, asked, &mut found, deadline.saturating_duration_since(Instant::now())).await;
        let no_coordinator = FaultKind::Moved.because("no broker that responds is the group's coordinator");
        Ok(found.into_iter().map(|found| found.unwrap_or_else(|| Err(no_coordinator.clone()))).collect())
    }
}
