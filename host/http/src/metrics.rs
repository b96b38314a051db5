//! The HTTP server's own metric, which counts evicted connections.

use std::sync::LazyLock;

use lagline_export::instruments::{Counter, Definition, Instruments};

pub static METRICS: &[&Definition] = &[&EVICTED_CONNECTIONS];

static EVICTED_CONNECTIONS: Definition = Definition::counter(
    "lagline_http_connections_evicted_total",
    "Idle or slow HTTP connections that lagline closed to stay within a limit: connections or response_memory.",
)
.labels(&["limit"]);

static EVICTION_COUNTER: LazyLock<Counter> = LazyLock::new(|| Instruments::of_process().counter(&EVICTED_CONNECTIONS));

/// The limit that a connection was closed for.
#[derive(Clone, Copy)]
pub enum EvictionReason {
    Connections,
    ResponseMemory,
}

impl EvictionReason {
    fn label_value(self) -> &'static str {
        match self {
            Self::Connections => "connections",
            Self::ResponseMemory => "response_memory",
        }
    }
}

/// Starts both series at zero, so that the first eviction shows as an increase.
pub fn create_series() {
    for reason in [EvictionReason::Connections, EvictionReason::ResponseMemory] {
        EVICTION_COUNTER.add(0, &[reason.label_value()]);
    }
}

pub fn count_eviction(reason: EvictionReason) {
    EVICTION_COUNTER.add(1, &[reason.label_value()]);
}
