//! Turns the values from one source into a layer: splits lists, drops empty values, and reports invalid ones.

use std::collections::BTreeSet;
use std::error::Error;

use clap::Arg;
use clap::error::ContextKind;

use super::layer::{Assignment, Layer};
use super::value_type::ValueType;
use crate::diagnostics::{Diagnostics, quote};
use crate::values;

/// The limit for the flags, for the variables, and for each section of the file. Each cluster copies the shared values.
const MAX_VALUES: usize = 20_000;

/// Every value in the returned layer is accepted by its setting's parser, and each switch is `true` or `false`.
pub fn validate<'a>(assignments: Vec<Assignment<'a>>, diagnostics: &mut Diagnostics) -> Layer<'a> {
    let assignments: Vec<_> = assignments.into_iter().flat_map(split_list).take(MAX_VALUES + 1).collect();
    if let Some(Assignment { origin, .. }) = assignments.get(MAX_VALUES) {
        diagnostics.error(format!("{origin}: the settings have more than the fixed limit of {MAX_VALUES} values"));
        return Layer::default();
    }
    let mut layer = Layer::default();
    let mut seen = BTreeSet::new();
    for mut assignment in assignments {
        if diagnostics.is_full() {
            break;
        }
        let setting = assignment.setting;
        let result = if !seen.insert(&setting.name) && !setting.is_list() {
            Err("this setting is given twice: keep one".to_owned())
        } else {
            check_value(&mut assignment)
        };
        match result {
            Ok(()) => layer.assignments.push(assignment),
            Err(reason) => diagnostics.error(format!("{}: {reason}", assignment.origin)),
        }
    }
    layer
}

/// Returns one assignment for each comma-separated item, and none for an empty value, which counts as not given.
fn split_list(assignment: Assignment) -> Vec<Assignment> {
    let setting = assignment.setting;
    if assignment.value.is_empty() {
        let empty_is_a_value = setting.value_type == ValueType::CacheFolder || setting.is_listener_credential();
        return if empty_is_a_value { vec![assignment] } else { Vec::new() };
    }
    let is_free_text = setting.value_type.is_free_text();
    let Some(delimiter) = setting.flag.get_value_delimiter() else { return vec![assignment] };
    if is_free_text && assignment.is_yaml_item {
        return vec![assignment];
    }
    // A stray comma among labels or scopes is harmless. Among addresses it may mean that one is missing.
    let items = assignment.value.split(delimiter).filter(|item| !is_free_text || !item.is_empty());
    let items = items.take(MAX_VALUES + 1);
    items.map(|item| Assignment::new(setting, item.to_owned(), assignment.origin.clone())).collect()
}

fn check_value(assignment: &mut Assignment) -> Result<(), String> {
    let setting = assignment.setting;
    if assignment.plugin.is_some() {
        return Ok(());
    }
    if assignment.value.is_empty() && setting.is_listener_credential() {
        return Err("the value is empty, which would leave the listener open: give a value, or leave the setting out"
            .to_owned());
    }
    assignment.value = check_text(&setting.flag, &assignment.value)?;
    Ok(())
}

/// Returns the text for the flag's parser, if that accepts it. The error quotes the text unless it may be a secret.
pub fn check_text(flag: &Arg, text: &str) -> Result<String, String> {
    let value_type = ValueType::of(flag);
    let describe = |reason: &str| {
        // An address may have been given as USER:PASSWORD@HOST.
        let may_be_secret = value_type.may_hold_secret() || (text.contains(':') && text.contains('@'));
        if may_be_secret { reason.to_owned() } else { format!("{}: {reason}", quote(text)) }
    };
    let value = match value_type {
        ValueType::Switch => values::boolean(text).map_err(describe)?.to_string(),
        _ => text.to_owned(),
    };
    run_parser(flag, &value).map_err(|reason| describe(&reason))?;
    Ok(value)
}

/// Runs a flag's parser on one value. clap offers no direct call, so the parser gets a command of its own. The error
/// is only the reason, because clap's whole message quotes the value.
pub fn run_parser(flag: &Arg, value: &str) -> Result<(), String> {
    let operand = Arg::new("value").value_parser(flag.get_value_parser().clone());
    let command = clap::Command::new("lagline").arg(operand.ignore_case(flag.is_ignore_case_set()));
    let Err(error) = command.try_get_matches_from(["lagline", "--", value]) else { return Ok(()) };
    if let Some(reason) = error.source() {
        Err(reason.to_string())
    } else if let Some(choices) = error.get(ContextKind::ValidValue) {
        Err(format!("expected one of {choices}"))
    } else {
        Err("the value is not valid".to_owned())
    }
}
