//! The names of the groups that a snapshot leaves out because lagline's principal may not describe them.

use super::ids::Name;

const MAX_NAMES: usize = 100_000;

/// Lets the scaling snapshot tell a hidden group from a new one.
///
/// The operator has chosen not to show these groups. So the names are no part of a snapshot, where plugins, outputs and
/// recordings would find them, and this type has no way to list them.
#[derive(Clone, Default)]
pub struct HiddenGroups {
    /// In order.
    names: Vec<Name>,
    /// More groups are hidden than `names` holds.
    is_truncated: bool,
}

impl HiddenGroups {
    /// `names` must be in order.
    pub(crate) fn new(mut names: impl Iterator<Item = Name>) -> Self {
        let kept = names.by_ref().take(MAX_NAMES).collect();
        Self { names: kept, is_truncated: names.next().is_some() }
    }

    /// Past the limit on names, any group may be a hidden one.
    pub(crate) fn may_contain(&self, group: &str) -> bool {
        self.is_truncated || self.names.binary_search_by(|name| (**name).cmp(group)).is_ok()
    }
}

impl std::fmt::Debug for HiddenGroups {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("HiddenGroups").field("count", &self.names.len()).finish_non_exhaustive()
    }
}

#[test]
fn past_the_limit_on_names_no_group_is_ruled_out() {
    let hidden = |count: usize| HiddenGroups::new((0..count).map(|number| format!("{number:06}").into()));
    let at_limit = hidden(MAX_NAMES);
    assert!(at_limit.may_contain("000007"));
    assert!(!at_limit.may_contain("other"));

    let past_limit = hidden(MAX_NAMES + 1);
    assert!(past_limit.may_contain("other"));
    assert_eq!(past_limit.names.len(), MAX_NAMES);
}
