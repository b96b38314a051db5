//! One set of settings, and either client behind it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use lagline_engine::cluster::{Batch, Cluster, Commits, Description, Layout, ListedGroup, Listing, Mark, PartitionRef};
use lagline_engine::{BrokerId, Fault, Name};

use crate::Address;
use crate::librdkafka::{self, LibrdkafkaClient};
use crate::native::{self, NativeClient};
use crate::security::Security;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClientKind {
    Native,
    Librdkafka,
}

#[derive(Clone)]
pub struct Settings {
    pub kind: ClientKind,
    pub bootstrap: Vec<Address>,
    pub client_id: String,
    pub max_response_bytes: u64,
    pub security: Arc<Security>,
    /// librdkafka's own. They beat those that follow from the rest.
    pub properties: Vec<(String, String)>,
    /// Told of each of the native client's requests and answers.
    pub on_traffic: Arc<dyn Fn(Traffic) + Send + Sync>,
    /// How often the cluster has answered REBOOTSTRAP_REQUIRED. All clients replace their connections each time.
    pub rebootstraps: Arc<AtomicU64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    Request {
        api: &'static str,
        bytes: u64,
    },
    /// `throttled` is how long a quota makes the broker hold back the connection's next request.
    Answer {
        bytes: u64,
        throttled: Duration,
    },
}

impl Settings {
    /// Whether librdkafka would take them. It connects to nothing.
    pub fn check_for_librdkafka(&self) -> Result<(), Fault> {
        librdkafka::check(self)
    }

    /// With a client id of its own, so that brokers can give it a quota of its own.
    pub(crate) fn for_part(&self, part: &str) -> Self {
        Self { client_id: format!("{}-{part}", self.client_id), ..self.clone() }
    }

    /// Connects to this address alone, and returns the brokers that it names.
    pub async fn greet(&self, address: &Address, within: Duration) -> Result<BTreeMap<BrokerId, Address>, Fault> {
        match self.kind {
            ClientKind::Native => native::greet(self, address, within).await,
            ClientKind::Librdkafka => librdkafka::greet(self, address, within).await,
        }
    }
}

/// Connects when first asked, and again whenever it must. It needs a tokio runtime.
pub struct Client(Either);

enum Either {
    Native(NativeClient),
    Librdkafka(LibrdkafkaClient),
}

impl Client {
    pub fn new(settings: Settings) -> Self {
        Self(match settings.kind {
            ClientKind::Native => Either::Native(NativeClient::new(settings)),
            ClientKind::Librdkafka => Either::Librdkafka(LibrdkafkaClient::new(settings)),
        })
    }
}

macro_rules! forward {
    ($($question:ident($($argument:ident: $type:ty),*) -> $answer:ty;)*) => {
        $(async fn $question(&self, $($argument: $type),*) -> $answer {
            match &self.0 {
                Either::Native(client) => client.$question($($argument),*).await,
                Either::Librdkafka(client) => client.$question($($argument),*).await,
            }
        })*
    };
}

impl Cluster for Client {
    forward! {
        layout(within: Duration, in_all: Duration) -> Result<Layout, Fault>;
        offsets(leader: BrokerId, marks: &[Mark], asked: &[PartitionRef<'_>], within: Duration) -> Batch<u64>;
        list_groups(broker: BrokerId, within: Duration) -> Result<Listing, Fault>;
        commits(broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits>;
        share_offsets(broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Commits>;
        describe_groups(broker: BrokerId, asked: &[&ListedGroup], within: Duration) -> Batch<Description>;
        coordinators(broker: BrokerId, asked: &[Name], within: Duration) -> Batch<BrokerId>;
    }
}
