//! The result of one cycle before the plugins see it, whether it was collected from Kafka or read from a recording.

use std::time::{Duration, Instant};

use lagline_engine::collect::PhaseTimes;
use lagline_engine::model::HiddenGroups;
use lagline_store::recording::Entry;

pub struct Cycle {
    pub began: Instant,
    /// The snapshot, or the fact that the cycle failed.
    pub entry: Entry,
    /// The groups that lagline's principal may not describe. Only the scaling routes learn of them.
    pub hidden_groups: HiddenGroups,
    /// `None` for a cycle that failed or is replayed.
    pub phases: Option<PhaseTimes>,
    /// The time spent on rates, lag in seconds and status.
    pub analysis_time: Duration,
    /// What went wrong in this cycle, as sentences for the log and the API.
    pub errors: Vec<String>,
}

impl Cycle {
    /// A cycle of which nothing was measured.
    pub(crate) fn new(began: Instant, entry: Entry, errors: Vec<String>) -> Self {
        Self {
            began,
            entry,
            hidden_groups: HiddenGroups::default(),
            phases: None,
            analysis_time: Duration::ZERO,
            errors,
        }
    }
}
