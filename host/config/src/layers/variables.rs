//! Reads the two layers that come from environment variables: lagline's own, and other exporters'.

use std::collections::BTreeMap;

use super::layer::{Assignment, Layer};
use super::names::{MAX_NAME_BYTES, nearest};
use super::schema::{Schema, Setting};
use super::validate::validate;
use super::value_type::ValueType;
use crate::compat;
use crate::diagnostics::Diagnostics;

pub type Environment = BTreeMap<String, String>;

const PREFIX: &str = "LAGLINE_";

pub fn read_own<'a>(schema: &'a Schema, environment: &Environment, diagnostics: &mut Diagnostics) -> Layer<'a> {
    let mut all = Vec::new();
    for (variable, value) in environment.iter().filter(|(variable, _)| variable.starts_with(PREFIX)) {
        match schema.settings.iter().find(|setting| variable_for(&setting.name) == *variable) {
            Some(setting) => all.extend(assignments(setting, variable, value)),
            None => report_unknown(schema, variable, diagnostics),
        }
    }
    validate(all, diagnostics)
}

pub fn read_other_exporters<'a>(
    schema: &'a Schema,
    environment: &Environment,
    diagnostics: &mut Diagnostics,
) -> Layer<'a> {
    let mut all = Vec::new();
    for (name, (variable, value)) in compat::variables::translate(environment, diagnostics) {
        if let Some(setting) = schema.setting(name) {
            all.extend(assignments(setting, &variable, &value));
        }
    }
    validate(all, diagnostics)
}

fn variable_for(setting_name: &str) -> String {
    format!("{PREFIX}{}", setting_name.to_ascii_uppercase().replace(['.', '-'], "_"))
}

/// A list takes one item from each line of the variable.
fn assignments<'a>(setting: &'a Setting, variable: &str, value: &str) -> Vec<Assignment<'a>> {
    // A secret that was copied from a file often ends in a line break.
    let value = value.trim_end_matches(['\r', '\n']);
    let items = if setting.value_type == ValueType::Plugin {
        value.split([',', '\n']).map(str::trim).collect()
    } else if setting.is_list() {
        value.lines().collect()
    } else {
        vec![value]
    };
    items.into_iter().map(|item| Assignment::new(setting, item.to_owned(), variable.to_owned())).collect()
}

fn report_unknown(schema: &Schema, variable: &str, diagnostics: &mut Diagnostics) {
    if variable.len() > MAX_NAME_BYTES {
        let start = &variable[..variable.floor_char_boundary(MAX_NAME_BYTES)];
        diagnostics.error(format!("{start}...: a variable's name is over the limit of {MAX_NAME_BYTES} bytes"));
        return;
    }
    // Kubernetes sets such variables for a Service whose name starts with lagline.
    if variable.contains("_PORT") || variable.ends_with("_SERVICE_HOST") {
        return;
    }
    let known = schema.settings.iter().map(|setting| setting.name.as_str());
    let suggestion = variable_for(nearest(known, &variable[PREFIX.len()..].replacen('_', ".", 1)));
    diagnostics.warn(format!("{variable}: there is no such variable; the nearest is {suggestion}"));
}
