//! Hides the groups that have too few members.

use lagline_plugin::{Cut, Plugin, Result, Snapshot};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    min_members: Option<u32>,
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

    fn filter(&mut self, snapshot: &Snapshot) -> Result<Vec<Cut>> {
        let least = self.settings.min_members.unwrap_or(1);
        // A count that lagline could not read is `None`, and hides nothing.
        let small = snapshot.groups().filter(|group| group.member_count().is_some_and(|count| count < least));
        Ok(small.map(Cut::drop).collect())
    }
}

#[test]
fn an_empty_group_is_hidden() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    sample.group("busy").members(2);
    sample.group("empty").members(0);
    let cuts = lagline_plugin::configure::<MyPlugin>("{}")?.filter(&sample.snapshot())?;
    assert_eq!(cuts, [Cut::drop(lagline_plugin::Target::Group(1))]);
    Ok(())
}
