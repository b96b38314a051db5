//! The native client: Kafka's protocol on one kept connection a broker.

mod cluster;
mod commits;
mod configs;
mod connection;
mod directory;
mod groups;
mod layout;
mod link;
mod log_dirs;
mod members;
mod offsets;
mod sasl;
mod share_offsets;
mod stream;
mod wire;

use std::sync::Arc;
use std::time::{Duration, Instant};

use kafka_protocol::messages::{ApiKey, GroupId};
use kafka_protocol::protocol::StrBytes;
use lagline_engine::cluster::{
    Batch, Cluster, Commits, Description, GroupKind, Layout, ListedGroup, Listing, Mark, PartitionRef,
};
use lagline_engine::extras::{Probe, Stamped};
use lagline_engine::snapshot::{Broker, TopicSettings};
use lagline_engine::survey::{ClusterDescription, DirectoryUsage};
use lagline_engine::{BrokerId, Fault, Name};

use self::connection::Connection;
use self::directory::Directory;
use self::layout::Addresses;
use self::link::Link;
pub use self::members::assignment;
use crate::acls::{Denials, Operation, Operations};
use crate::marks::FIRST_VERSION_WITH_TIERING;
use crate::{Address, Settings, errors};

/// Bounds on one request, and so on the size of its answer. More are asked in further requests, pipelined.
const PARTITIONS_PER_REQUEST: usize = 20_000;
const GROUPS_PER_REQUEST: usize = 2_000;
const TOPICS_PER_REQUEST: usize = 2_000;

pub struct NativeClient {
    directory: Directory,
    share_offsets: share_offsets::Patience,
    cluster_denials: Denials,
}

impl NativeClient {
    pub fn new(settings: Settings) -> Self {
        Self {
            directory: Directory::new(Arc::new(settings)),
            share_offsets: Default::default(),
            cluster_denials: Denials::default(),
        }
    }

    pub fn use_brokers(&self, brokers: &[Broker]) {
        let addresses = brokers.iter().filter_map(|broker| Some((broker.id, broker.address.parse().ok()?)));
        self.directory.adopt(addresses.collect());
    }

    pub async fn topic_operations(
        &self,
        broker: BrokerId,
        topics: &[Name],
        within: Duration,
    ) -> Result<Vec<(Name, Operations)>, Fault> {
        self.directory.link(broker)?.with(within, async |it| layout::topic_operations(it, topics).await).await
    }

    pub async fn supports_tiering(&self, broker: BrokerId, within: Duration) -> Result<bool, Fault> {
        let offers = async |it: &mut Connection| Ok(it.offers(ApiKey::ListOffsets as i16, FIRST_VERSION_WITH_TIERING));
        self.directory.link(broker)?.with(within, offers).await
    }

    async fn on_cluster<T>(
        &self,
        broker: BrokerId,
        operation: Operation,
        within: Duration,
        request: impl AsyncFn(&mut Connection) -> Answered<T>,
    ) -> Result<T, Fault> {
        let request =
            async |it: &mut Connection| cluster::if_allowed(it, &self.cluster_denials, operation, &request).await;
        self.directory.link(broker)?.with(within, request).await?
    }

    pub async fn topic_settings(
        &self,
        broker: BrokerId,
        topics: &[Name],
        keys: &[Name],
        within: Duration,
    ) -> Batch<TopicSettings> {
        self.directory.link(broker)?.with(within, async |it| configs::of_topics(it, topics, keys).await).await
    }

    pub async fn retention_ms(&self, broker: BrokerId, within: Duration) -> Result<i64, Fault> {
        self.on_cluster(broker, Operation::DescribeConfigs, within, async |it| configs::retention_ms(it, broker).await)
            .await
    }

    pub async fn describe_cluster(&self, broker: BrokerId, within: Duration) -> Result<ClusterDescription, Fault> {
        self.directory.link(broker)?.with(within, cluster::describe).await
    }

    pub async fn controller(&self, broker: BrokerId, within: Duration) -> Result<Option<BrokerId>, Fault> {
        self.directory
            .link(broker)?
            .with(within, async |it| cluster::controller(it, &self.cluster_denials).await)
            .await?
    }

    pub async fn directories(&self, broker: BrokerId, within: Duration) -> Result<Vec<DirectoryUsage>, Fault> {
        self.on_cluster(broker, Operation::Describe, within, log_dirs::read).await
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
            .without_overlap(within, async |connection| offsets::probe(connection, asked, probes).await)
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

    async fn commits(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        self.directory.link(broker)?.with(within, async |connection| commits::read(connection, asked).await).await
    }

    async fn share_offsets(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits> {
        self.share_offsets.read(&*self.directory.link(broker)?, broker, asked, within).await
    }

    async fn describe_groups(&self, broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description> {
        let link = self.directory.link(broker)?;
        let ask = async |groups: &[&ListedGroup], within| match groups.len() {
            0 => Vec::new(),
            count => link
                .with(within, async |it| members::read(it, groups).await)
                .await
                .unwrap_or_else(|it| vec![Err(it); count]),
        };
        // Apart, so that trouble with the newer types costs the others nothing.
        let is_newer = |group: &ListedGroup| matches!(group.kind, GroupKind::Share | GroupKind::Streams);
        let ((newer, older), began): ((Vec<_>, Vec<_>), _) =
            (asked.iter().partition(|it| is_newer(it)), Instant::now());
        let mut older = ask(&older, within).await.into_iter();
        let mut newer = ask(&newer, within.saturating_sub(began.elapsed())).await.into_iter();
        Ok(asked.iter().filter_map(|it| if is_newer(it) { newer.next() } else { older.next() }).collect())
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

/// Kafka writes "none" as an empty text.
fn name_if_any(text: &StrBytes) -> Option<Name> {
    (!text.is_empty()).then(|| name(text))
}

fn text(name: &str) -> StrBytes {
    StrBytes::from_string(name.to_owned())
}

fn group_id(name: &str) -> GroupId {
    GroupId(text(name))
}

/// What came of a question that was answered. Kept apart from the link's faults, a refusal names no address, and so
/// is logged once for all brokers.
type Answered<T> = Result<Result<T, Fault>, Fault>;
