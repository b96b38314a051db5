//! The `alert` plugin: raises alerts on lag, status and retention headroom.

mod active_groups;
mod rule;
mod settings;
mod template;
#[cfg(test)]
mod tests;

use common::Row;
use foldhash::HashSet;
use lagline_plugin::{Condition, FiringAlert, Plugin, Result, Snapshot, Target};

use self::active_groups::ActiveGroups;
use self::rule::Rule;
use self::settings::Settings;

struct Alert {
    rules: Vec<Rule>,
    active_groups: ActiveGroups,
}

lagline_plugin::export!(Alert);

impl Plugin for Alert {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { rules: settings.into_rules()?, active_groups: ActiveGroups::load() })
    }

    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        // Active groups are tracked even if no rule needs them, because a reload may add a rule that does.
        let has_been_active = self.active_groups.update(snapshot);
        let is_in_active_group = |row: Row| row.group().is_some_and(|group| has_been_active[group.index()]);
        let firing_alerts = snapshot.firing();
        let mut conditions = Vec::new();
        for rule in &self.rules {
            let firing = firing_targets(rule, &firing_alerts);
            rule.selector.trim_caches(snapshot);
            for row in rule.row_kind.rows(snapshot) {
                let Some(backlog) = row.backlog() else { continue };
                let is_firing =
                    !firing.is_empty() && TargetKey::of(row.into()).is_some_and(|key| firing.contains(&key));
                if !rule.is_met(backlog, is_firing) {
                    continue;
                }
                let is_ruled_out = match rule.has_been_active {
                    // The plugin's state may have been lost since the alert fired.
                    Some(true) => !is_firing && !is_in_active_group(row),
                    Some(false) => is_in_active_group(row),
                    None => false,
                };
                if is_ruled_out {
                    continue;
                }
                if rule.selector.matches(row) {
                    conditions.push(rule.condition(row));
                }
            }
        }
        Ok(conditions)
    }
}

/// The targets that a rule can have. The SDK's `Target` cannot be hashed.
#[derive(PartialEq, Eq, Hash)]
enum TargetKey {
    Group(u32),
    Subscription(u32),
    Position(u32),
}

impl TargetKey {
    fn of(target: Target) -> Option<Self> {
        match target {
            Target::Group(index) => Some(Self::Group(index)),
            Target::Subscription(index) => Some(Self::Subscription(index)),
            Target::Position(index) => Some(Self::Position(index)),
            _ => None,
        }
    }
}

fn firing_targets(rule: &Rule, firing_alerts: &[FiringAlert]) -> HashSet<TargetKey> {
    let of_this_rule = firing_alerts.iter().filter(|alert| alert.name == rule.name);
    of_this_rule.filter_map(|alert| TargetKey::of(alert.target?)).collect()
}
