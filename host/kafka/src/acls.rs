//! Tracks which ACLs the principal lacks, so that optional requests do not fill the brokers' authorizer logs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Instant;

use lagline_engine::Name;
use lagline_engine::model::{DENIAL_PAUSE, KafkaError, KafkaErrorKind, Resource};

/// An ACL operation, with Kafka's code for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Read = 3,
    Write = 4,
    Describe = 8,
    DescribeConfigs = 10,
}

impl Operation {
    /// The error for a request that needs this operation on `resource`.
    pub fn denied_on(self, resource: Resource) -> KafkaError {
        let noun = match resource {
            Resource::Cluster => "cluster",
            Resource::Group => "groups",
            Resource::Topic => "topics",
        };
        KafkaErrorKind::Denied(resource).because(format!("lagline's principal needs {self:?} on the {noun}"))
    }
}

/// The authorized operations on one resource, as Kafka reports them: one bit for each operation's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AuthorizedOperations(pub i32);

impl AuthorizedOperations {
    pub const UNKNOWN: Self = Self(i32::MIN);
    pub const NONE: Self = Self(0);

    /// Whether the principal is known to lack `operation`. Kafka reports the operations only to a principal that has
    /// Describe, so without that bit the others mean nothing.
    pub fn rule_out(self, operation: Operation) -> bool {
        self.contains(Operation::Describe) && !self.contains(operation)
    }

    fn contains(self, operation: Operation) -> bool {
        self.0 & (1 << operation as i32) != 0
    }
}

/// The denials of the last hour on one type of resource, for brokers that report no authorized operations.
#[derive(Default)]
pub struct RecentDenials {
    denied_at: RefCell<BTreeMap<(Name, Operation), Instant>>,
}

impl RecentDenials {
    pub fn contains(&self, resource: &Name, operation: Operation) -> bool {
        let denied_at = self.denied_at.borrow();
        denied_at.get(&(resource.clone(), operation)).is_some_and(|time| time.elapsed() < DENIAL_PAUSE)
    }

    pub fn record<'a>(&self, resources: impl IntoIterator<Item = &'a Name>, operation: Operation) {
        let mut denied_at = self.denied_at.borrow_mut();
        denied_at.retain(|_, time| time.elapsed() < DENIAL_PAUSE);
        for resource in resources {
            denied_at.insert((resource.clone(), operation), Instant::now());
        }
    }
}

#[test]
fn only_operations_that_include_describe_rule_anything_out() {
    let describe = 1 << 8;
    let read = 1 << 3;
    assert!(AuthorizedOperations(describe).rule_out(Operation::Read));
    assert!(!AuthorizedOperations(describe | read).rule_out(Operation::Read));
    assert!(!AuthorizedOperations::NONE.rule_out(Operation::Read));
    assert!(!AuthorizedOperations::UNKNOWN.rule_out(Operation::Read));
}
