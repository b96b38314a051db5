//! The native client: Kafka's protocol on one kept connection a broker.

mod answers;
mod commits;
mod connection;
mod directory;
mod errors;
mod extras;
mod groups;
mod layout;
mod link;
mod members;
mod offsets;
mod topic_settings;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use lagline_engine::cluster::{
    Batch, Cluster, Description, Layout, ListedGroup, Listing, Mark, PartitionRef, TopicCommits,
};
use lagline_engine::{BrokerId, Fault, Name};

use self::directory::Directory;
pub use self::extras::ExtrasClient;
use crate::Address;

/// Bounds on one request, and so on the size of its answer. More are asked in further requests, pipelined.
const PARTITIONS_PER_REQUEST: usize = 20_000;
const GROUPS_PER_REQUEST: usize = 2_000;
const TOPICS_PER_REQUEST: usize = 2_000;

pub struct Settings {
    pub bootstrap: Vec<Address>,
    pub client_id: String,
    pub max_response_bytes: u64,
    /// Told the API's name for each request sent.
    pub on_request: Box<dyn Fn(&'static str) + Send + Sync>,
}

/// Connects when first asked, and again whenever it must. It needs a tokio runtime.
pub struct NativeClient {
    directory: Directory,
}

impl NativeClient {
    pub fn new(settings: Settings) -> Self {
        Self { directory: Directory::new(Arc::new(settings)) }
    }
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
