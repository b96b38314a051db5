//! What happens to a snapshot when a plugin fails.

use std::sync::Arc;

use lagline_engine::decisions::{Cut, Edit, KeptDecisions, LeaveOut, RowKeys};
use lagline_engine::model::{Labels, Snapshot};
use lagline_sandbox::{Abilities, KnownBeforeFailure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fallback {
    /// The snapshot goes on unchanged, because the operator chose `bypass`.
    Bypassed,
    /// The snapshot goes on unchanged, because the plugin would have changed no row.
    ChangesNoRow,
    KeptDecisions {
        rows_left_out: bool,
    },
    /// The snapshot is not published, because the operator chose `withhold`.
    Withheld,
    /// The snapshot is not published, because the plugin may hide rows and has no decisions that fit the snapshot.
    NothingToKeep,
}

impl Fallback {
    pub fn is_published(self) -> bool {
        !matches!(self, Self::Withheld | Self::NothingToKeep)
    }

    /// Continues the sentence "plugin NAME failed and".
    pub fn description(self) -> &'static str {
        match self {
            Self::Bypassed => "is bypassed",
            Self::ChangesNoRow => "gives no new alerts or gauges",
            Self::KeptDecisions { .. } => "keeps its last decisions, so rows that it has never seen are left out",
            Self::Withheld => "withholds every snapshot",
            Self::NothingToKeep => "has no decisions to keep, so no snapshot is published",
        }
    }
}

/// What `--plugin.on-failure=keep` remembers of a plugin's accepted decisions.
#[derive(Default)]
pub(super) struct DecisionMemory {
    last: Option<KeptDecisions>,
    has_ever_cut: bool,
    has_ever_edited: bool,
}

/// The keys to remember with a plugin's decisions. `None` for a plugin that cannot change rows.
pub(super) fn keys_for(abilities: Abilities, shown: &Snapshot) -> Option<RowKeys> {
    if abilities.can_cut {
        Some(RowKeys::of_all_rows(shown))
    } else if abilities.can_edit {
        Some(RowKeys::of_owners(shown))
    } else {
        None
    }
}

impl DecisionMemory {
    pub fn remember(&mut self, keys: RowKeys, cuts: Vec<Cut>, edits: Vec<Edit>) {
        self.has_ever_cut |= !cuts.is_empty();
        self.has_ever_edited |= !edits.is_empty();
        self.last = Some(KeptDecisions::new(keys, cuts, edits));
    }

    pub fn has_ever_cut(&self) -> bool {
        self.has_ever_cut
    }

    pub fn has_ever_changed_rows(&self) -> bool {
        self.has_ever_cut || self.has_ever_edited
    }

    pub fn apply(
        &self,
        snapshot: &mut Arc<Snapshot>,
        abilities: Abilities,
        known: KnownBeforeFailure,
        constant_labels: &Labels,
    ) -> Fallback {
        let Some(last) = &self.last else { return Fallback::NothingToKeep };
        // A filter that has had nothing to hide so far may still be there to hide the next new row.
        let may_cut = abilities.can_cut && (self.has_ever_cut || !known.has_no_cuts);
        let leave_out = if may_cut { LeaveOut::AllNewRows } else { LeaveOut::NewOwners };
        match last.apply(snapshot, leave_out, constant_labels) {
            Ok(left_out) => Fallback::KeptDecisions { rows_left_out: left_out > 0 },
            // An earlier plugin has changed its names or labels, so the kept decisions would make two rows one series.
            Err(_) => Fallback::NothingToKeep,
        }
    }
}
