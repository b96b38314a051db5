use std::time::Duration;

use crate::Name;

/// Why a question to Kafka got no usable answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct Fault {
    pub kind: FaultKind,
    pub reason: Name,
}

/// What the cycle does about a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The broker did not answer. It is left alone for the rest of the cycle.
    Unreachable,
    /// The leader or coordinator has moved, or is not ready. Worth one retry after a fresh look-up.
    Moved,
    /// The client has no way to ask this.
    Unsupported,
    /// The principal lacks an ACL on this kind of resource. The broker logs each such request.
    Denied(Resource),
    /// The answer was an error, too large, or garbled. Asking again would not help.
    Refused,
}

/// What a Kafka ACL can be about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Cluster,
    Group,
    Topic,
}

/// A request that was denied is not sent again for this long, so that it does not fill the broker's authorizer log.
pub const DENIAL_PAUSE: Duration = Duration::from_secs(3600);

impl FaultKind {
    pub fn because(self, reason: impl Into<Name>) -> Fault {
        Fault { kind: self, reason: reason.into() }
    }
}
