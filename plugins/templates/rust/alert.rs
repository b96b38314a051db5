//! Alerts when a group is too far behind on a topic.

use lagline_plugin::{Condition, Plugin, Result, Snapshot};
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

    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        let limit = self.settings.max_offsets.unwrap_or(100);
        let mut conditions = Vec::new();
        for subscription in snapshot.subscriptions() {
            // The lag is `None` when it is unknown, or when the group has not committed.
            let Some(offsets) = subscription.backlog().offsets() else { continue };
            if offsets > limit {
                let summary = format!("{} is {offsets} offsets behind", subscription.group().name());
                conditions.push(Condition::on(subscription, "TooFarBehind").annotation("summary", summary));
            }
        }
        Ok(conditions)
    }
}

#[test]
fn only_a_group_over_the_limit_alerts() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    sample.position("billing", "orders", 0).offsets(101);
    sample.position("search", "orders", 0).offsets(100);
    let conditions = lagline_plugin::configure::<MyPlugin>("{}")?.alert(&sample.snapshot())?;
    assert_eq!(conditions.len(), 1);
    assert_eq!(conditions[0].annotations[0].value, "billing is 101 offsets behind");
    Ok(())
}
