//! Labels and renames groups and topics, from regex captures, look-up tables and version numbers.

mod batch;
mod renames;
mod rule;
mod settings;
#[cfg(test)]
mod tests;
mod versions;

use common::Row;
use lagline_plugin::{Edit, Owner, Plugin, Result, Snapshot, host};

use self::renames::Renamed;
use self::rule::Rules;
use self::settings::Settings;

struct Relabel {
    groups: Rules,
    topics: Rules,
    versions: bool,
}

lagline_plugin::export!(Relabel);

impl Plugin for Relabel {
    type Settings = Settings;

    fn new(Settings { groups, topics, versions }: Settings) -> Result<Self> {
        let has_none = groups.is_none() && topics.is_none() && versions.is_none();
        if has_none {
            host::info("there are no settings, so it labels groups with their base name and version");
        }
        let (groups, topics) = (settings::compile("groups", groups)?, settings::compile("topics", topics)?);
        Ok(Self { groups, topics, versions: versions.unwrap_or(has_none) })
    }

    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        let mut edits = Vec::new();
        if self.versions {
            versions::label(snapshot, &mut edits);
        }
        if !self.groups.is_empty() {
            let rows = snapshot.groups().map(|row| (Row::Group(row), Owner::from(row), row.name()));
            edit_rows(&self.groups, rows, &mut edits);
        }
        if !self.topics.is_empty() {
            let rows = snapshot.topics().map(|row| (Row::Topic(row), Owner::from(row), row.name()));
            edit_rows(&self.topics, rows, &mut edits);
        }
        Ok(edits)
    }
}

fn edit_rows<'a>(rules: &Rules, rows: impl ExactSizeIterator<Item = (Row<'a>, Owner, &'a str)>, edits: &mut Vec<Edit>) {
    rules.trim(rows.len());
    let rows: Vec<_> =
        rows.map(|(row, owner, name)| (row, owner, name, rules.outcome_for(name, |label| row.label(label)))).collect();
    let labels = rows.iter().flat_map(|(_, owner, _, outcome)| {
        outcome.labels.iter().map(|(label, value)| (*owner, label.as_str(), value.as_str()))
    });
    batch::set_labels(labels, edits);

    let (mut renamed, mut unchanged) = (Vec::new(), Vec::new());
    for (row, owner, name, outcome) in rows {
        match outcome.new_name.as_ref().filter(|&new| new != name) {
            Some(new) => {
                let key = row.group().map(|it| it.key()).or(row.topic().map(|it| it.key()));
                renamed.push(Renamed { owner, key: key.unwrap_or_default(), name: new.clone() });
            }
            None => unchanged.push(name),
        }
    }
    renames::keep_apart(&mut renamed, &unchanged);
    edits.extend(renamed.into_iter().map(|row| Edit::rename(row.owner, row.name)));
}
