//! The clients and the state that the end-to-end probe's tasks share.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::model::end_to_end::{Route, Timeouts};
use lagline_engine::model::{DENIAL_PAUSE, KafkaError, KafkaErrorKind, Resource};

use super::message_tracker::{MessageTracker, Observer};
use crate::acls::{AuthorizedOperations, Operation};
use crate::librdkafka::{LibrdkafkaClient, ManagedHandle, ProducerHandle, Role};
use crate::settings::Settings;

/// With these, librdkafka's own waits do not count against a broker that is new, or has just come back.
const QUICK_RECONNECT: [(&str, &str); 2] =
    [("reconnect.backoff.max.ms", "1000"), ("topic.metadata.refresh.interval.ms", "5000")];

/// Where the probe writes, and how often.
#[derive(Clone, Debug)]
pub struct Plan {
    pub topic: Name,
    pub group: Name,
    /// The time between two messages on one partition.
    pub interval: Duration,
    pub timeouts: Timeouts,
}

pub struct Probe {
    pub plan: Plan,
    pub admin: LibrdkafkaClient,
    pub producer: ManagedHandle<ProducerHandle>,
    pub consumer: ManagedHandle,
    pub committer: ManagedHandle,
    /// The topic's partitions, each with its broker. The list is empty while there is no topic to write to.
    pub routes: RefCell<Vec<Route>>,
    pub topic_operations: Cell<AuthorizedOperations>,
    pub tracker: Arc<MessageTracker>,
    settings: Settings,
}

impl Probe {
    pub fn new(settings: &Settings, plan: Plan, observer: Observer) -> Self {
        let settings = settings.with_client_id_suffix("end-to-end");
        let timeout_ms = &plan.timeouts.response.as_millis().to_string();
        let admin = with_quick_reconnect(&[("socket.timeout.ms", timeout_ms)]);
        let producer = with_quick_reconnect(&[("acks", "all"), ("linger.ms", "0"), ("message.timeout.ms", timeout_ms)]);
        let consumer = with_quick_reconnect(&[
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "500"),
            ("queued.max.messages.kbytes", "1024"),
        ]);
        let committer = with_quick_reconnect(&[
            ("group.id", &plan.group),
            ("session.timeout.ms", timeout_ms),
            ("socket.timeout.ms", timeout_ms),
        ]);
        Self {
            admin: LibrdkafkaClient::with_overrides(settings.clone(), &admin),
            producer: ManagedHandle::new(settings.clone(), Role::Writer, &producer),
            consumer: ManagedHandle::new(settings.clone(), Role::Reader, &consumer),
            committer: ManagedHandle::new(settings.clone(), Role::Writer, &committer),
            routes: RefCell::default(),
            topic_operations: Cell::new(AuthorizedOperations::UNKNOWN),
            tracker: Arc::new(MessageTracker::new(plan.timeouts, observer)),
            settings,
            plan,
        }
    }

    /// Whether the topic's authorized operations show that the principal lacks `operation`.
    pub fn lacks(&self, operation: Operation) -> bool {
        self.topic_operations.get().rule_out(operation)
    }

    /// How long to wait after learning that the principal lacks `operation`. Where the authorized operations show the
    /// lack, they also show when the ACL is added. Elsewhere only another attempt can, and each is a denial.
    pub fn pause_without(&self, operation: Operation) -> Duration {
        if self.lacks(operation) { self.plan.interval } else { DENIAL_PAUSE }
    }

    /// `effect` completes a sentence that begins with "the end-to-end probe".
    pub fn warn(&self, effect: &str, error: KafkaError) {
        (self.settings.on_warning)(&error.context(format!("the end-to-end probe {effect}")));
    }

    pub fn warn_of_missing_topic_acl(&self, effect: &str, operations: &str) {
        let message = format!("it needs {operations} on the topic {}", self.plan.topic);
        self.warn(effect, KafkaErrorKind::Denied(Resource::Topic).because(message));
    }
}

fn with_quick_reconnect<'a>(properties: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    [&QUICK_RECONNECT, properties].concat()
}
