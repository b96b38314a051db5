//! Sends each request to the native client or to librdkafka, as the settings say.

use std::collections::BTreeMap;
use std::time::Duration;

use lagline_engine::collect::{
    Batch, Cluster, GroupCommits, GroupDescription, ListedGroup, ListedGroups, Metadata, OffsetSpec, PartitionRef,
};
use lagline_engine::model::KafkaError;
use lagline_engine::{BrokerId, Name};

use crate::address::Address;
use crate::librdkafka::{self, LibrdkafkaClient};
use crate::native::{self, NativeClient};
use crate::settings::{ClientKind, Settings};

/// A Kafka client that connects at its first request and reconnects as needed. It needs a tokio runtime.
pub struct Client(Backend);

enum Backend {
    Native(NativeClient),
    Librdkafka(LibrdkafkaClient),
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self(match settings.kind {
            ClientKind::Native => Backend::Native(NativeClient::new(settings)),
            ClientKind::Librdkafka => Backend::Librdkafka(LibrdkafkaClient::new(settings)),
        })
    }
}

macro_rules! forward_to_backend {
    ($($method:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(async fn $method(&self, $($argument: $type),*) -> $result {
            match &self.0 {
                Backend::Native(client) => client.$method($($argument),*).await,
                Backend::Librdkafka(client) => client.$method($($argument),*).await,
            }
        })*
    };
}

impl Cluster for Client {
    fn pipelines_requests(&self) -> bool {
        matches!(&self.0, Backend::Native(client) if client.pipelines_requests())
    }

    forward_to_backend! {
        metadata(timeout: Duration, total_timeout: Duration) -> Result<Metadata, KafkaError>;
        list_offsets(leader: BrokerId, specs: &[OffsetSpec], partitions: &[PartitionRef<'_>], timeout: Duration) -> Batch<u64>;
        list_groups(broker: BrokerId, timeout: Duration) -> Result<ListedGroups, KafkaError>;
        fetch_commits(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits>;
        fetch_share_offsets(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupCommits>;
        describe_groups(broker: BrokerId, groups: &[&ListedGroup], timeout: Duration) -> Batch<GroupDescription>;
        find_coordinators(broker: BrokerId, groups: &[Name], timeout: Duration) -> Batch<BrokerId>;
    }
}

/// Connects only to `address`, and returns the brokers that it advertises.
pub async fn list_brokers(
    settings: &Settings,
    address: &Address,
    timeout: Duration,
) -> Result<BTreeMap<BrokerId, Address>, KafkaError> {
    match settings.kind {
        ClientKind::Native => native::list_brokers(settings, address, timeout).await,
        ClientKind::Librdkafka => librdkafka::list_brokers(settings, address, timeout).await,
    }
}

/// Checks, without connecting, that librdkafka accepts the settings.
pub fn check_librdkafka_settings(settings: &Settings) -> Result<(), KafkaError> {
    librdkafka::check_settings(settings)
}

/// Checks that librdkafka knows a property and accepts its value.
pub fn check_librdkafka_property(key: &str, value: &str) -> Result<(), KafkaError> {
    librdkafka::check_property(key, value)
}
