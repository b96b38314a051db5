//! What the principal may do, so that optional requests do not fill the brokers' authorizer logs with denials.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Instant;

use lagline_engine::{DENIAL_PAUSE, Fault, FaultKind, Name, Resource};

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
    pub fn denied_on(self, resource: Resource) -> Fault {
        let noun = match resource {
            Resource::Cluster => "cluster",
            Resource::Group => "groups",
            Resource::Topic => "topics",
        };
        FaultKind::Denied(resource).because(format!("lagline's principal needs {self:?} on the {noun}"))
    }
}

/// The authorized operations on one resource, as Kafka reports them: one bit for each operation's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operations(pub i32);

impl Operations {
    pub const UNKNOWN: Self = Self(i32::MIN);
    pub const NONE: Self = Self(0);

    /// Kafka reports them only to a principal that has Describe. Without that bit, they say nothing about the others.
    pub fn rule_out(self, operation: Operation) -> bool {
        let has = |operation: Operation| self.0 & (1 << operation as i32) != 0;
        has(Operation::Describe) && !has(operation)
    }
}

/// The denials of the last hour, for one kind of resource. They stand in where a broker reports no operations.
#[derive(Default)]
pub struct Denials(RefCell<BTreeMap<(Name, Operation), Instant>>);

impl Denials {
    pub fn has(&self, resource: &Name, operation: Operation) -> bool {
        self.0.borrow().get(&(resource.clone(), operation)).is_some_and(|at| at.elapsed() < DENIAL_PAUSE)
    }

    pub fn add<'a>(&self, resources: impl IntoIterator<Item = &'a Name>, operation: Operation) {
        let mut denials = self.0.borrow_mut();
        denials.retain(|_, at| at.elapsed() < DENIAL_PAUSE);
        denials.extend(resources.into_iter().map(|resource| ((resource.clone(), operation), Instant::now())));
    }
}

#[test]
fn only_operations_that_include_describe_rule_anything_out() {
    let (describe, read) = (1 << 8, 1 << 3);
    assert!(Operations(describe).rule_out(Operation::Read));
    assert!(
        ![Operations(describe | read), Operations::NONE, Operations::UNKNOWN]
            .iter()
            .any(|it| it.rule_out(Operation::Read))
    );
}
