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
        let min_members = self.settings.min_members.unwrap_or(1);
        // The member count is `None` when lagline could not read it. Such a group stays.
        let too_small = snapshot.groups().filter(|group| group.member_count().is_some_and(|count| count < min_members));
        Ok(too_small.map(Cut::drop).collect())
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
