//! How the cycles and the plugins of one cluster are doing, as of the end of the last cycle.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::collect::PhaseTimes;

#[derive(Clone, Debug, Default)]
pub struct CycleStatus {
    /// The number of cycles that have ended, failed ones included.
    pub cycles: u64,
    pub failed_cycles: u64,
    pub last_cycle_began: Option<Instant>,
    pub some_broker_responded: bool,
    /// Whether the last cycle read every broker, group and partition.
    pub all_was_read: bool,
    /// The duration of the last cycle that produced a snapshot.
    pub cycle_time: Option<Duration>,
    /// The phases of that cycle. A replayed cycle has none.
    pub phase_times: Option<PhaseTimes>,
    /// The time that the last cycle spent on rates, lag in seconds and status.
    pub analysis_time: Duration,
    /// When the newest snapshot had been collected, as a time since the Unix epoch.
    pub collected_at_unix: Option<Duration>,
    /// What went wrong in the last cycle. These texts never quote a plugin, which could reveal a name that it hides.
    pub errors: Vec<String>,
    /// The plugins, in the order in which they run.
    pub plugins: Vec<PluginStatus>,
}

#[derive(Clone, Debug, Default)]
pub struct PluginStatus {
    pub name: Name,
    /// The duration of the plugin's last invocation.
    pub last_time: Option<Duration>,
    /// Why the last invocation failed, if it did.
    pub error: Option<String>,
    pub failures_by_reason: BTreeMap<&'static str, u64>,
    pub memory_bytes: u64,
}
