//! Counts the groups that are too far behind.

use lagline_plugin::{Gauge, Plugin, Result, Snapshot};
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

    fn derive(&mut self, snapshot: &Snapshot) -> Result<Vec<Gauge>> {
        let limit = self.settings.max_offsets.unwrap_or(100);
        let behind = snapshot.groups().filter(|group| group.backlog().offsets() > Some(limit));
        let mut gauge = Gauge::new("groups_behind", "Groups that are known to be too far behind.");
        gauge.add([("over", limit.to_string().as_str())], behind.count() as f64);
        Ok(vec![gauge])
    }
}

#[test]
fn only_a_group_over_the_limit_counts() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    sample.position("billing", "orders", 0).offsets(101);
    sample.position("search", "orders", 0).offsets(100);
    let gauges = lagline_plugin::configure::<MyPlugin>("{}")?.derive(&sample.snapshot())?;
    assert_eq!(gauges[0].points[0].value, 1.0);
    Ok(())
}
