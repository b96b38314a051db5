//! The values that one source gives, how layers override each other, and how the result fills the typed settings.

use std::collections::BTreeSet;

use clap::FromArgMatches;

use super::schema::{Schema, Setting};
use super::value_type::ValueType;
use crate::diagnostics::{Diagnostics, quote};
use crate::plugin_files::argument::PluginArgument;
use crate::settings::Settings;

/// One value for one setting. A list has one assignment for each of its items.
#[derive(Clone)]
pub struct Assignment<'a> {
    pub setting: &'a Setting,
    pub value: String,
    /// Where the value is from, for messages: a flag, a variable, or a file with its line and key.
    pub origin: String,
    /// Whether the value is an item of a YAML list or map.
    pub is_yaml_item: bool,
    /// An item of the settings file's `plugins` is already typed, and `value` is then only its name.
    pub plugin: Option<ListedPlugin>,
}

#[derive(Clone)]
pub struct ListedPlugin {
    pub argument: PluginArgument,
    /// The plugin's index in its list, if its settings are inline.
    pub inline_index: Option<usize>,
}

impl<'a> Assignment<'a> {
    pub fn new(setting: &'a Setting, value: String, origin: String) -> Self {
        Self { setting, value, origin, is_yaml_item: false, plugin: None }
    }
}

#[derive(Default)]
pub struct Layer<'a> {
    pub assignments: Vec<Assignment<'a>>,
}

impl<'a> Layer<'a> {
    /// The first of the layers that has a setting gives all the values of that setting.
    pub fn merge(layers: &[&Self]) -> Self {
        let mut assignments = Vec::<Assignment>::new();
        for layer in layers {
            let overridden: BTreeSet<_> = assignments.iter().map(|higher| &higher.setting.precedence_name).collect();
            let remaining = layer.iter().filter(|lower| !overridden.contains(&lower.setting.precedence_name));
            assignments.extend(remaining.cloned());
        }
        Self { assignments }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Assignment<'a>> {
        self.assignments.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Assignment<'a>> {
        self.iter().find(|assignment| assignment.setting.name == name)
    }

    /// Fills the typed tree. Each value takes the place of its setting's default, so clap hands it unchanged to the
    /// field's parser. The plugins from the settings file are left for the caller to add.
    pub fn to_settings(&self, schema: &Schema) -> Result<Settings, clap::Error> {
        let mut command = clap::Command::new("lagline");
        for setting in &schema.settings {
            let values: Vec<_> = self
                .iter()
                .filter(|assignment| assignment.setting.name == setting.name && assignment.plugin.is_none())
                .map(|assignment| &assignment.value)
                .collect();
            let mut flag = setting.flag.clone();
            if !values.is_empty() {
                flag = flag.default_values(values).value_delimiter(None);
            }
            command = command.arg(flag);
        }
        Settings::from_arg_matches(&command.try_get_matches_from(["lagline"])?)
    }

    /// Reports the values that are valid but have no effect: kafka_exporter's ignored flags, and unused labels.
    pub fn report_unused_values(&self, diagnostics: &mut Diagnostics) {
        let mut seen_labels = BTreeSet::new();
        for Assignment { setting, value, origin, .. } in self.iter() {
            if setting.is_ignored() {
                diagnostics.ignored_flags.insert(format!("--{}", setting.name));
            }
            if setting.value_type != ValueType::Label {
                continue;
            }
            let (label, label_value) = value.split_once('=').unwrap_or((value, ""));
            let quoted = quote(label);
            if label_value.is_empty() {
                diagnostics.warn(format!(
                    "{origin}: {quoted} has no value, so it adds no label: write NAME=VALUE, such as env=production"
                ));
            } else if !seen_labels.insert((&setting.name, label.trim())) {
                diagnostics
                    .warn(format!("{origin}: the label {quoted} is given twice, and only its last value is used"));
            }
        }
    }
}
