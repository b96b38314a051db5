//! The JSON view of why a group is behind.

use std::borrow::Cow;
use std::collections::BTreeMap;

use lagline_engine::model::{CauseKind, LagCause, Measure};
use schemars::JsonSchema;
use serde::Serialize;

use super::snapshot_views::Views;
use crate::catalogue::rounded;
use crate::explanation::{Explanation, host_address, topic_of};
use crate::json::time;

/// Why a group is further behind than the rhythm of its commits explains.
#[derive(Serialize, JsonSchema)]
pub struct Cause<'a> {
    /// The kind of cause. It is `undetermined` when the evidence does not decide.
    #[schemars(extend("enum" = CauseKind::ALL.map(CauseKind::as_str)))]
    pub kind: &'static str,
    /// When the trouble began at the latest, in RFC 3339.
    pub since: String,
    /// When the trouble ended, in RFC 3339. Null while it lasts. An ended cause stays until the group has caught up.
    pub ended: Option<String>,
    pub subject: CauseSubject<'a>,
    /// The figures that prove the cause, by name. Rates are in offsets per second.
    #[schemars(with = "BTreeMap<String, f64>")]
    pub evidence: BTreeMap<Measure, f64>,
    /// What is wrong, in a sentence.
    pub summary: String,
    /// What to do next.
    pub next_step: String,
    /// Shell commands for the next step. lagline never runs them.
    pub commands: Vec<String>,
}

/// What a cause is about. The fields that do not apply to its kind are null.
#[derive(Serialize, JsonSchema)]
pub struct CauseSubject<'a> {
    /// The topic's name.
    pub topic: Option<&'a str>,
    /// The topic's segment in API URLs, already percent-encoded.
    pub topic_path: Option<Cow<'a, str>>,
    /// The partition's number.
    pub partition: Option<i32>,
    /// The offset at which the group stands, or to which it was reset.
    pub offset: Option<u64>,
    /// The committed offset before a reset.
    pub from_offset: Option<u64>,
    /// Up to three members, the most affected first. They may have left the group.
    pub instances: Vec<NamedInstance<'a>>,
    /// The broker's id.
    pub broker: Option<i32>,
    /// The producer of the open transaction. Null if lagline may not describe it.
    pub producer_id: Option<i64>,
    /// The transactional id of that producer. Null if lagline may not describe it.
    pub transactional_id: Option<&'a str>,
}

/// A member, by the names that outlast its restart.
#[derive(Serialize, JsonSchema)]
pub struct NamedInstance<'a> {
    /// The consumer's `group.instance.id`, or else its `client.id`.
    pub name: &'a str,
    /// The consumer's address, as the broker sees it.
    pub host: &'a str,
}

impl<'a> Views<'a> {
    pub fn cause(&self, group: u32, cause: &'a LagCause) -> Cause<'a> {
        let Explanation { summary, next_step, commands } = Explanation::new(self.snapshot, group, cause);
        let topic = topic_of(self.snapshot, group, cause);
        let subject = &cause.subject;
        let instances = subject
            .instances
            .iter()
            .map(|instance| NamedInstance { name: &instance.name, host: host_address(&instance.host) });
        let transaction = subject.transaction.as_ref();
        Cause {
            kind: cause.kind.as_str(),
            since: time(cause.since_unix_ms),
            ended: cause.ended_unix_ms.map(time),
            subject: CauseSubject {
                topic: topic.map(|topic| &*topic.name),
                topic_path: topic.map(|topic| self.topic_paths.segment_of(topic)),
                partition: subject.partition,
                offset: subject.offset,
                from_offset: subject.from_offset,
                instances: instances.collect(),
                broker: subject.broker,
                producer_id: transaction.map(|transaction| transaction.producer_id),
                transactional_id: transaction.and_then(|transaction| transaction.transactional_id.as_deref()),
            },
            evidence: cause.evidence.iter().map(|&(measure, value)| (measure, rounded(value))).collect(),
            summary,
            next_step,
            commands,
        }
    }
}
