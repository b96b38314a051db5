//! Runs all the checks on a plugin's decisions, and only then changes the snapshot.

use std::sync::Arc;

use super::conditions::check_conditions;
use super::cuts::SurvivingRows;
use super::edits::EditedRows;
use super::error::DecisionError;
use super::gauges::check_gauges;
use super::types::{Cut, Decisions, Edit};
use crate::alerts::RaisedAlert;
use crate::model::{Labels, Snapshot};

/// Decisions that were checked and applied.
#[derive(Debug)]
pub struct Accepted {
    pub raised: Vec<RaisedAlert>,
    pub cuts: Vec<Cut>,
    pub edits: Vec<Edit>,
}

impl Decisions {
    /// Like [`Self::apply_with`], for a cluster without constant labels. Returns only the raised alerts.
    pub fn apply(self, snapshot: &mut Arc<Snapshot>) -> Result<Vec<RaisedAlert>, DecisionError> {
        Ok(self.apply_with(snapshot, &Labels::new())?.raised)
    }

    /// Applies all the decisions, or leaves the snapshot as it was. A shared snapshot is copied only if it changes.
    ///
    /// The outputs add `constant_labels` to each series that lacks them, and that must not make two series equal.
    pub fn apply_with(self, snapshot: &mut Arc<Snapshot>, constant_labels: &Labels) -> Result<Accepted, DecisionError> {
        let Self { cuts, edits, conditions, gauges, counters } = self;
        let conditions = check_conditions(snapshot, conditions)?;
        let gauges = check_gauges(&snapshot.gauges, gauges, counters, constant_labels)?;
        if cuts.is_empty() && edits.is_empty() && gauges.is_empty() {
            return Ok(Accepted { raised: conditions.raise(snapshot), cuts, edits });
        }
        let surviving = SurvivingRows::after(snapshot, &cuts)?;
        if !edits.is_empty() {
            let edited = EditedRows::after(snapshot, &edits)?;
            // The size is checked first, because it bounds the text that the next check reads.
            edited.check_size(snapshot)?;
            edited.check_distinct(snapshot, &surviving, constant_labels)?;
            edited.write_to(Arc::make_mut(snapshot));
        }
        let snapshot = Arc::make_mut(snapshot);
        // Here the rows have the labels and names of the same response, and still their indices.
        let raised = conditions.raise(snapshot);
        if !cuts.is_empty() {
            surviving.drop_others_from(snapshot);
        }
        snapshot.gauges.extend(gauges);
        Ok(Accepted { raised, cuts, edits })
    }
}
