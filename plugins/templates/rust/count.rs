//! Counts the snapshots in which each group was too far behind.

use lagline_plugin::{Counter, Plugin, Result, Snapshot};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    max_offsets: Option<u64>,
}

struct MyPlugin {
    settings: Settings,
}

lagline_plugin::export!(MyPlugin);

impl Plugin for MyPlugin {
    type Settings = Settings;

    fn new(settings: Settings) -> Result<Self> {
        Ok(Self { settings })
    }

    fn count(&mut self, snapshot: &Snapshot) -> Result<Vec<Counter>> {
        let limit = self.settings.max_offsets.unwrap_or(100);
        let mut counter = Counter::new("snapshots_behind_total", "Snapshots in which the group was too far behind.");
        for group in snapshot.groups() {
            // Adding 0 keeps the series.
            let is_behind = group.backlog().offsets() > Some(limit);
            counter.add([("group", group.name())], if is_behind { 1.0 } else { 0.0 });
        }
        Ok(vec![counter])
    }
}

#[test]
fn only_a_group_over_the_limit_counts() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    sample.position("billing", "orders", 0).offsets(101);
    sample.position("search", "orders", 0).offsets(100);
    let counters = lagline_plugin::configure::<MyPlugin>("{}")?.count(&sample.snapshot())?;
    assert_eq!((counters[0].increments[0].value, counters[0].increments[1].value), (1.0, 0.0));
    Ok(())
}
