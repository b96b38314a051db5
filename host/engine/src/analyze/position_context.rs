//! What the analysis of one position depends on.

use super::commit_cadence::GroupWindows;
use super::cycle_times::CycleClock;
use super::settings::AnalyzerSettings;
use super::topic_history::{LogHistory, TopicHistory};
use crate::model::Partition;

/// Everything about a position's partition, group and cycle that its trend depends on.
pub(super) struct PositionContext<'a> {
    pub settings: &'a AnalyzerSettings,
    pub clock: &'a CycleClock,
    pub topic: &'a TopicHistory,
    pub log: &'a LogHistory,
    pub partition: &'a Partition,
    pub windows: &'a GroupWindows,
    /// Some member of the group is assigned a partition of the topic.
    pub topic_has_member: bool,
}
