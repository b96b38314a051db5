//! The definition of a metric whose points come from a snapshot.

use super::names::{Names, OtlpName};
use super::points::Rows;
use super::scheme::{Detail, Scheme};

pub struct SnapshotMetric {
    pub names: Names,
    pub rows: Rows,
    pub scheme: Scheme,
    /// The lowest level of detail at which the metric is exported.
    pub detail: Detail,
}

/// The scheme is lagline's until the catalogue assigns the scheme of the metric's file.
pub(super) fn metric(
    prometheus: &'static str,
    otlp: Option<OtlpName>,
    help: &'static str,
    rows: Rows,
) -> SnapshotMetric {
    SnapshotMetric {
        names: Names { prometheus, otlp, help },
        rows,
        scheme: Scheme::Lagline,
        detail: Detail::Subscription,
    }
}

impl SnapshotMetric {
    pub(super) fn only_from(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }
}
