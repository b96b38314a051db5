//! The `relabel` plugin: labels and renames groups and topics, from regex captures, lookup tables and version numbers.

mod group_versions;
mod input_tables;
mod label_batch;
mod rule;
mod settings;
#[cfg(test)]
mod tests;
mod unique_names;

use common::Row;
use lagline_plugin::{Condition, Edit, Owner, Plugin, Result, Snapshot, host};

use self::input_tables::InputTables;
use self::label_batch::LabelBatch;
use self::rule::Rules;
use self::settings::Settings;
use self::unique_names::Rename;

struct Relabel {
    group_rules: Rules,
    topic_rules: Rules,
    label_versions: bool,
    input_tables: InputTables,
}

lagline_plugin::export!(Relabel);

impl Plugin for Relabel {
    type Settings = Settings;

    fn new(Settings { groups, topics, versions }: Settings) -> Result<Self> {
        let has_no_settings = groups.is_none() && topics.is_none() && versions.is_none();
        if has_no_settings {
            host::info("the plugin has no settings, so it labels groups with their base name and version");
        }
        let group_rules = settings::build_rules("groups", groups.unwrap_or_default())?;
        let topic_rules = settings::build_rules("topics", topics.unwrap_or_default())?;
        let input_tables = InputTables::new(group_rules.inputs().chain(topic_rules.inputs()));
        Ok(Self { group_rules, topic_rules, label_versions: versions.unwrap_or(has_no_settings), input_tables })
    }

    fn alert(&mut self, _: &Snapshot) -> Result<Vec<Condition>> {
        Ok(self.input_tables.conditions())
    }

    fn relabel(&mut self, snapshot: &Snapshot) -> Result<Vec<Edit>> {
        if self.input_tables.update()? {
            self.group_rules.use_tables(&self.input_tables.tables);
            self.topic_rules.use_tables(&self.input_tables.tables);
        }
        let mut edits = Vec::new();
        if self.label_versions {
            group_versions::add_labels(snapshot, &mut edits);
        }
        if !self.group_rules.is_empty() {
            let groups = snapshot.groups().map(|group| NamedRow {
                row: Row::Group(group),
                owner: group.into(),
                name: group.name(),
            });
            apply_rules(&self.group_rules, groups, &mut edits);
        }
        if !self.topic_rules.is_empty() {
            let topics = snapshot.topics().map(|topic| NamedRow {
                row: Row::Topic(topic),
                owner: topic.into(),
                name: topic.name(),
            });
            apply_rules(&self.topic_rules, topics, &mut edits);
        }
        Ok(edits)
    }
}

/// A group or a topic.
struct NamedRow<'a> {
    row: Row<'a>,
    owner: Owner,
    name: &'a str,
}

impl NamedRow<'_> {
    /// The key is read only for renamed rows, because its column is copied into the plugin on first use.
    fn key(&self) -> u64 {
        match self.row {
            Row::Group(group) => group.key(),
            Row::Topic(topic) => topic.key(),
            Row::Subscription(_) | Row::Position(_) => 0,
        }
    }
}

fn apply_rules<'a>(rules: &Rules, rows: impl ExactSizeIterator<Item = NamedRow<'a>>, edits: &mut Vec<Edit>) {
    rules.trim_cache(rows.len());
    let mut outcomes = Vec::with_capacity(rows.len());
    for named in rows {
        let outcome = rules.outcome_for(named.name, |label| named.row.label(label));
        outcomes.push((named, outcome));
    }

    let mut batch = LabelBatch::new(edits);
    let mut renames = Vec::new();
    let mut unchanged_names = Vec::new();
    for (named, outcome) in &outcomes {
        for (label, value) in &outcome.labels {
            batch.set(named.owner, label, value);
        }
        match &outcome.new_name {
            Some(new_name) if new_name != named.name => {
                renames.push(Rename { owner: named.owner, key: named.key(), new_name: new_name.clone() });
            }
            _ => unchanged_names.push(named.name),
        }
    }
    unique_names::add_suffixes(&mut renames, &unchanged_names);
    edits.extend(renames.into_iter().map(|rename| Edit::rename(rename.owner, rename.new_name)));
}
