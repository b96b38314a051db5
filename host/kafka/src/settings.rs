//! The connection settings that both clients take.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use lagline_engine::model::KafkaError;

use crate::address::Address;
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
    /// librdkafka properties, which override any value derived from the other settings.
    pub properties: Vec<(String, String)>,
    /// Called for each request and each response of the native client.
    pub on_traffic: Arc<dyn Fn(Traffic) + Send + Sync>,
    /// Called with each error of a long-running task, which has no caller to return it to. The same error can recur
    /// for weeks, and its message can quote a broker, so the callback should log it once and escape it.
    pub on_warning: Arc<dyn Fn(&KafkaError) + Send + Sync>,
    /// Counts the cluster's REBOOTSTRAP_REQUIRED responses. All clients replace their connections when it changes.
    pub rebootstraps: Arc<AtomicU64>,
}

impl Settings {
    /// The same settings under another client id, so that brokers can give that client its own quota.
    pub(crate) fn with_client_id_suffix(&self, suffix: &str) -> Self {
        Self { client_id: format!("{}-{suffix}", self.client_id), ..self.clone() }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Traffic {
    Request {
        api: &'static str,
        bytes: u64,
    },
    Response {
        bytes: u64,
        /// How long a quota makes the broker hold back the connection's next request.
        throttle_time: Duration,
    },
}
