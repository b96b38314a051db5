//! The `filter` plugin: drops rows, or collapses them to their totals.
//!
//! Each step works on the rows that the earlier steps left.

mod budget;
mod cut_list;
mod idle;
mod settings;
#[cfg(test)]
mod tests;
mod worst_positions;

use common::{Row, StateByKey};
use lagline_plugin::{Cut, Plugin, Result, Snapshot, host};

use self::cut_list::CutList;
use self::settings::{Selectors, Settings};

struct Filter {
    settings: Settings,
    idle_timers: StateByKey,
    was_over_budget: bool,
}

lagline_plugin::export!(Filter);

impl Plugin for Filter {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        settings.validate()?;
        Ok(Self { settings: settings.or_default(), idle_timers: common::load_state(), was_over_budget: false })
    }

    fn filter(&mut self, snapshot: &Snapshot) -> Result<Vec<Cut>> {
        let mut cuts = CutList::new(snapshot);
        if let Some(selectors) = &self.settings.drop {
            for_each_selected_row(selectors, snapshot, |row| cuts.drop(row));
        }
        idle::drop_idle_rows(snapshot, &self.settings, &mut self.idle_timers, &mut cuts);
        if let Some(selectors) = &self.settings.collapse {
            for_each_selected_row(selectors, snapshot, |row| cuts.collapse(row));
        }
        if let Some(count) = self.settings.worst_positions {
            worst_positions::keep_only_worst(snapshot, count as usize, &mut cuts);
        }
        if let Some(budget) = self.settings.budget {
            let series = budget::collapse_to_fit(snapshot, budget, &mut cuts);
            let is_over_budget = series > budget;
            if is_over_budget && !self.was_over_budget {
                host::warn(format!(
                    "up to {series} series are left with every row collapsed, which is over the budget of {budget}: \
                     drop rows, or raise `budget`"
                ));
            }
            self.was_over_budget = is_over_budget;
        }
        Ok(cuts.into_vec())
    }
}

fn for_each_selected_row(selectors: &Selectors, snapshot: &Snapshot, mut action: impl FnMut(Row)) {
    for (_, kind, selectors) in selectors.by_row_kind() {
        if selectors.is_empty() {
            continue;
        }
        for selector in selectors {
            selector.trim_caches(snapshot);
        }
        for row in kind.rows(snapshot) {
            if selectors.iter().any(|selector| selector.matches(row)) {
                action(row);
            }
        }
    }
}
