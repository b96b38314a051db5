//! The `alert` plugin: raises alerts on lag, status, causes, rates and membership.

mod active_groups;
mod default_rules;
mod memory;
mod rule;
mod settings;
mod template;
#[cfg(test)]
mod tests;
mod topic_traffic;

use foldhash::HashSet;
use lagline_plugin::{Condition, FiringAlert, Plugin, Result, Snapshot, Target};

use self::memory::Memory;
use self::rule::Rule;
use self::settings::Settings;

struct Alert {
    rules: Vec<Rule>,
    memory: Memory,
}

lagline_plugin::export!(Alert);

impl Plugin for Alert {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { rules: settings.into_rules()?, memory: Memory::load() })
    }

    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        self.memory.update(snapshot);
        let firing_alerts = snapshot.firing();
        let mut conditions = Vec::new();
        for rule in &self.rules {
            let firing = firing_targets(rule, &firing_alerts);
            rule.selector.trim_caches(snapshot);
            let matching = rule.row_kind.rows(snapshot).filter(|&row| {
                let is_firing =
                    !firing.is_empty() && TargetKey::of(row.into()).is_some_and(|key| firing.contains(&key));
                rule.is_met(row, is_firing, &self.memory) && rule.selector.matches(row)
            });
            if rule.is_per_broker {
                conditions.extend(rule.conditions_by_broker(matching));
            } else {
                conditions.extend(matching.map(|row| rule.condition(row)));
            }
        }
        Ok(conditions)
    }
}

/// The targets that a rule can have. The SDK's `Target` cannot be hashed.
#[derive(PartialEq, Eq, Hash)]
enum TargetKey {
    Topic(u32),
    Group(u32),
    Subscription(u32),
    Position(u32),
}

impl TargetKey {
    fn of(target: Target) -> Option<Self> {
        match target {
            Target::Topic(index) => Some(Self::Topic(index)),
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
