//! Labels each group with its team, which is the start of its name.

use lagline_plugin::{Edit, Plugin, Result, Snapshot};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    separator: Option<String>,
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

    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        let separator = self.settings.separator.as_deref().unwrap_or("-");
        let mut edits = Vec::new();
        for group in snapshot.groups() {
            if let Some((team, _)) = group.name().split_once(separator) {
                edits.push(Edit::set(group, "team", team));
            }
        }
        Ok(edits)
    }
}

#[test]
fn the_start_of_a_name_is_the_team() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    sample.group("billing-api");
    let edits = lagline_plugin::configure::<MyPlugin>("{}")?.relabel(&sample.snapshot())?;
    assert_eq!(edits, [Edit::set(lagline_plugin::Owner::Group(0), "team", "billing")]);
    Ok(())
}
