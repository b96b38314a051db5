//! Shows a consumer that keeps its offsets in JSON, as `{"TOPIC": {"PARTITION": NEXT_OFFSET}}`, as a group.

use std::collections::BTreeMap;

use lagline_plugin::{ExternalGroup, Plugin, Result, inputs};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    group: Option<String>,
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

    fn source(&mut self) -> Result<Vec<ExternalGroup>> {
        let mut group = ExternalGroup::new(self.settings.group.as_deref().unwrap_or("nightly-export"));
        // The operator grants this input with --plugin.input=PLUGIN=offsets=SOURCE.
        for entry in inputs::read("offsets")? {
            for (topic, offsets) in entry.json::<BTreeMap<String, BTreeMap<u32, u64>>>()? {
                group.add(topic, offsets);
            }
        }
        Ok(vec![group])
    }
}

#[test]
fn the_offsets_come_from_the_input() -> Result<()> {
    lagline_plugin::testing::grant_input("offsets", Some(&[("offsets.json", r#"{"orders": {"0": 120}}"#)]));
    let groups = lagline_plugin::configure::<MyPlugin>("{}")?.source()?;
    assert_eq!((groups[0].topics[0].topic.as_str(), groups[0].topics[0].offsets[0].offset), ("orders", 120));
    Ok(())
}
