//! The end-to-end probe: writes to each broker, reads the messages back, and commits. It is all that lagline writes.

mod commits;
mod ledger;
mod messages;
mod topic;

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use lagline_engine::Name;
use lagline_engine::end_to_end::{Observation, Route, Timeouts};

use self::ledger::Ledger;
use crate::acls::Operations;
use crate::librdkafka::LibrdkafkaClient;
use crate::librdkafka::handle::{Handles, Role, Writer, own};
use crate::{Settings, Warnings};

#[derive(Clone, Debug)]
pub struct Plan {
    pub topic: Name,
    pub group: Name,
    /// Between two messages on one partition.
    pub interval: Duration,
    pub timeouts: Timeouts,
}

struct Probe {
    plan: Plan,
    questions: LibrdkafkaClient,
    committer: Handles,
    writer: Handles<Writer>,
    reader: Handles,
    routes: RefCell<Vec<Route>>,
    /// What the principal may do on the topic.
    operations: Cell<Operations>,
    ledger: Arc<Ledger>,
    warnings: RefCell<Warnings>,
}

/// Runs for ever.
pub async fn run(settings: &Settings, plan: Plan, observe: impl Fn(Observation) + Send + Sync + 'static) -> Infallible {
    let settings = settings.for_part("end-to-end");
    let timeout = &plan.timeouts.answer.as_millis().to_string();
    // So that lagline's own waits do not count against a broker that is back, or new.
    let eager = [("reconnect.backoff.max.ms", "1000"), ("topic.metadata.refresh.interval.ms", "5000")];
    let with = |more: &[(&'static str, &str)]| own(&[&eager, more].concat());
    let committing =
        with(&[("group.id", &plan.group), ("session.timeout.ms", timeout), ("socket.timeout.ms", timeout)]);
    let writing = with(&[("acks", "all"), ("linger.ms", "0"), ("message.timeout.ms", timeout)]);
    let reading = with(&[
        ("auto.offset.reset", "earliest"),
        ("fetch.wait.max.ms", "500"),
        ("queued.max.messages.kbytes", "1024"),
    ]);
    let probe = Probe {
        questions: LibrdkafkaClient::with(settings.clone(), with(&[("socket.timeout.ms", timeout)])),
        committer: Handles::new(settings.clone(), Role::Writer, committing),
        writer: Handles::new(settings.clone(), Role::Writer, writing),
        reader: Handles::new(settings, Role::Reader, reading),
        operations: Cell::new(Operations::UNKNOWN),
        routes: RefCell::default(),
        ledger: Arc::new(Ledger::new(plan.timeouts, Box::new(observe))),
        warnings: RefCell::default(),
        plan,
    };
    tokio::select! {
        never = probe.keep_topic() => never,
        never = probe.write() => never,
        never = probe.read() => never,
        never = probe.commit() => never,
    }
}

impl Probe {
    fn warn(&self, what: impl std::fmt::Display) {
        self.warnings.borrow_mut().give(format!("the end-to-end probe {what}"));
    }
}
