//! Reads lookup tables from inputs.
//!
//! The last good tables are saved, so that labels do not change while an input is down or wrong, even over a restart.

use std::collections::BTreeMap;

use lagline_plugin::inputs::{self, Entry};
use lagline_plugin::{Condition, Result, host};
use serde_json::{Map, Value};

use crate::rule::{MAX_VALUE_BYTES, Table};
use crate::settings::{LabelSettings, into_labels};

pub struct InputTables {
    /// By the name of the input.
    pub tables: BTreeMap<String, Table>,
    inputs: BTreeMap<String, LastRead>,
    has_loaded_state: bool,
}

#[derive(Default)]
struct LastRead {
    version: Option<u64>,
    is_invalid: bool,
}

impl InputTables {
    pub fn new<'a>(inputs: impl Iterator<Item = &'a String>) -> Self {
        let inputs = inputs.map(|name| (name.clone(), LastRead::default())).collect();
        Self { tables: BTreeMap::new(), inputs, has_loaded_state: false }
    }

    /// Returns whether the tables may have changed.
    pub fn update(&mut self) -> Result<bool> {
        if self.inputs.is_empty() {
            return Ok(false);
        }
        let mut has_changed = !std::mem::replace(&mut self.has_loaded_state, true);
        if has_changed {
            self.tables = host::load().unwrap_or_default();
            self.tables.retain(|name, _| self.inputs.contains_key(name));
        }
        let granted = inputs::granted();
        for (name, last) in &mut self.inputs {
            let Some(input) = granted.iter().find(|input| input.name == *name) else {
                return Err(format!("a rule has `input: {name}`, so add --plugin.input=PLUGIN={name}=SOURCE").into());
            };
            if input.version.is_none() || input.version == last.version {
                continue;
            }
            let table = parse_table(inputs::read(name)?);
            *last = LastRead { version: input.version, is_invalid: table.is_err() };
            match table {
                Ok(table) => {
                    self.tables.insert(name.clone(), table);
                    has_changed = true;
                }
                Err(error) => host::error(format!(
                    "the input {name} is not a table of labels, so the last good table stays: {error}"
                )),
            }
        }
        if has_changed {
            host::save_bytes(&serde_json::to_vec(&self.tables)?);
        }
        Ok(has_changed)
    }

    /// The error stays in the log, because it can quote names that a filter plugin hides.
    pub fn conditions(&self) -> Vec<Condition> {
        let condition = |name: &String| {
            let summary =
                format!("The input {name} is not a table of labels, so labels may be out of date: see lagline's log");
            let condition = Condition::new("LaglineTableInvalid").label("input", name).label("severity", "warning");
            condition.annotation("summary", summary)
        };
        self.inputs.iter().filter(|(_, last)| last.is_invalid).map(|(name, _)| condition(name)).collect()
    }
}

/// An entry is a table, `{"KEY": {"LABEL": "VALUE"}}`, or else the labels of the entry's own key, as in a topic.
fn parse_table(entries: Vec<Entry>) -> Result<Table> {
    let mut table = Table::new();
    for entry in entries {
        let key = String::from_utf8_lossy(&entry.key);
        let located = |error| if key.is_empty() { format!("{error}") } else { format!("{key}: {error}") };
        let has_objects = || entry.json().map(|object: Map<String, Value>| object.values().any(Value::is_object));
        // A URL, whose key is empty, and a JSON file must hold a whole table.
        if key.is_empty() || key.ends_with(".json") || has_objects().map_err(located)? {
            let rows: BTreeMap<String, LabelSettings> = entry.json().map_err(located)?;
            table.extend(rows.into_iter().map(|(key, labels)| (key, into_labels(labels))));
        } else {
            table.insert(key.to_string(), into_labels(entry.json().map_err(located)?));
        }
    }
    match table.iter().find(|(_, labels)| labels.values().any(|value| value.len() > MAX_VALUE_BYTES)) {
        Some((key, _)) => Err(format!("{key}: a value is longer than {MAX_VALUE_BYTES} bytes").into()),
        None => Ok(table),
    }
}
