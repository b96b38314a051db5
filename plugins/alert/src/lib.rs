//! Alerts on lag, status and retention headroom.

mod at_work;
mod rule;
mod settings;
mod template;
#[cfg(test)]
mod tests;

use foldhash::HashSet;
use lagline_plugin::{Condition, Plugin, Result, Snapshot, Target};

use self::at_work::AtWork;
use self::rule::Rule;
use self::settings::Settings;

struct Alert {
    rules: Vec<Rule>,
    at_work: AtWork,
}

lagline_plugin::export!(Alert);

impl Plugin for Alert {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { rules: settings.compile()?, at_work: AtWork::load() })
    }

    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        // Even if no rule asks, since a reload may bring one that does.
        let seen_at_work = self.at_work.update(snapshot);
        let all_firing = snapshot.firing();
        let mut conditions = Vec::new();
        for rule in &self.rules {
            let own = all_firing.iter().filter(|alert| alert.name == rule.name);
            let firing: HashSet<_> = own.filter_map(|alert| identity(alert.target?)).collect();
            rule.selector.trim(snapshot);
            for row in rule.level.rows(snapshot) {
                let is_firing = !firing.is_empty() && identity(row.into()).is_some_and(|it| firing.contains(&it));
                let counts =
                    || is_firing || !rule.only_seen_at_work || row.group().is_some_and(|it| seen_at_work[it.index()]);
                if row.backlog().is_some_and(|it| rule.holds(it, is_firing)) && counts() && rule.selector.picks(row) {
                    conditions.push(rule.condition(row));
                }
            }
        }
        Ok(conditions)
    }
}

/// A target in a form that can be hashed.
fn identity(target: Target) -> Option<(std::mem::Discriminant<Target>, u32)> {
    match target {
        Target::Group(at) | Target::Subscription(at) | Target::Position(at) => {
            Some((std::mem::discriminant(&target), at))
        }
        _ => None,
    }
}
