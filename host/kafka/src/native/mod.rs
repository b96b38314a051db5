//! The native client: Kafka's protocol on one kept connection a broker.

mod answers;
mod commits;
mod connection;
mod directory;
mod groups;
mod layout;
mod link;
mod members;
mod offsets;
mod sasl;
mod stream;
mod topic_settings;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use lagline_engine::cluster::{
    Batch, Cluster, Description, Layout, ListedGroup, Listing, Mark, PartitionRef, TopicCommits,
};
use lagline_engine::extras::{Probe, Stamped, TopicSettings};
use lagline_engine::snapshot::Broker;
use lagline_engine::{BrokerId, Fault, Name};

use self::directory::Directory;
use self::layout::Addresses;
use self::link::Link;
use crate::{Address, Settings, errors};

/// Bounds on one request, and so on the size of its answer. More are asked in further requests, pipelined.
const PARTITIONS_PER_REQUEST: usize = 20_000;
const GROUPS_PER_REQUEST: usize = 2_000;
const TOPICS_PER_REQUEST: usize = 2_000;

pub struct NativeClient {
    directory: Directory,
}

impl NativeClient {
    pub fn new(settings: Settings) -> Self {
        Self { directory: Directory::new(Arc::new(settings)) }
    }

    pub fn use_brokers(&self, brokers: &[Broker]) {
        let addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.parse().ok()?)));
        self.directory.adopt(addresses.collect());
    }

    pub async fn topic_settings(&self, broker: BrokerId, topics: &[Name], within: Duration) -> Batch<TopicSettings> {
        self.directory
            .link(broker)?
            .with(within, async |connection| topic_settings::read(connection, topics).await)
            .await
    }

    pub async fn probe(
        &self,
        leader: BrokerId,
        asked: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> Batch<Option<Stamped>> {
        self.directory
            .link(leader)?
            .with(within, async |connection| offsets::probe(connection, asked, probes, within).await)
            .await
    }
}

pub async fn greet(settings: &Settings, address: &Address, within: Duration) -> Result<Addresses, Fault> {
    Link::new(address.clone(), Arc::new(settings.clone())).with(within, layout::brokers).await
}

impl Cluster for NativeClient {
    async fn layout(&self, within: Duration, in_all: Duration) -> Result<Layout, Fault> {
        self.directory.layout(within, in_all).await
    }

    async fn offsets(
        &self,
        leader: BrokerId,
        marks: &[Mark],
        asked: &[PartitionRef<'_>],
        within: Duration,
    ) -> Batch<u64> {
        self.directory
            .link(leader)?
            .with(within, async |connection| offsets::read(connection, marks, asked).await)
            .await
    }

    async fn list_groups(&self, broker: BrokerId, within: Duration) -> Result<Listing, Fault> {
        self.directory.link(broker)?.with(within, groups::list).await
    }

    async fn commits(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Vec<TopicCommits>> {
        self.directory.link(broker)?.with(within, async |connection| commits::read(connection, asked).await).await
    }

    async fn describe_groups(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description> {
        self.directory.link(broker)?.with(within, async |connection| members::read(connection, asked).await).await
    }

    async fn coordinators(&self, broker: BrokerId, asked: &[Name], within: Duration) -> Batch<BrokerId> {
        self.directory
            .link(broker)?
            .with(within, async |connection| groups::coordinators(connection, asked).await)
            .await
    }
}

/// A copy, since a slice of the answer would keep all of it in memory.
fn name(text: &StrBytes) -> Name {
    text.as_str().into()
}

fn text(name: &str) -> StrBytes {
    StrBytes::from_string(name.to_owned())
}

fn group_id(name: &str) -> GroupId {
    GroupId(text(name))
}
