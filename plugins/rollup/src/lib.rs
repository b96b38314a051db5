//! The `rollup` plugin: adds gauges with the sum, maximum or minimum of a figure, by any labels.

mod dimension;
mod figure;
mod rule;
mod settings;
#[cfg(test)]
mod tests;

use lagline_plugin::{Gauge, Plugin, Result, Snapshot};

use self::rule::Rule;
use self::settings::Settings;

struct Rollup {
    rules: Vec<Rule>,
    /// Until every coordinator has listed its groups once, any total may lack groups that lagline has never seen.
    has_seen_all_groups: bool,
}

lagline_plugin::export!(Rollup);

impl Plugin for Rollup {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { rules: settings.into_rules()?, has_seen_all_groups: false })
    }

    fn derive(&mut self, snapshot: &Snapshot) -> Result<Vec<Gauge>> {
        self.has_seen_all_groups |= snapshot.all_groups_listed();
        if !self.has_seen_all_groups {
            return Ok(Vec::new());
        }
        Ok(self.rules.iter().map(|rule| rule.gauge(snapshot)).collect())
    }
}
