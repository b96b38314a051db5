//! The command line, in kafka_exporter's syntax and a little more.

use std::ffi::OsString;

use bytesize::ByteSize;

use super::catalogue::{Catalogue, MAX_NAME_BYTES, excerpt, find, is_switch, nearest, quotable, value_if_missing};
use super::{Given, Layer, Remarks};
use crate::cli::values;

const MAX_FILE: ByteSize = ByteSize::mib(1);

/// Replaces each `@FILE` by the file's lines.
pub fn expand(arguments: Vec<OsString>, remarks: &mut Remarks) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for argument in arguments {
        match argument.to_str().and_then(|it| it.strip_prefix('@')) {
            None if argument == "--help-long" || argument == "--help-man" => expanded.push("--help".into()),
            None => expanded.push(argument),
            Some(path) => match lagline_files::read_text(path.as_ref(), MAX_FILE) {
                Ok(text) => {
                    let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
                    expanded.extend(lines.map(OsString::from));
                }
                // It may be a password that starts with an @, so it is not quoted.
                Err(error) => remarks.mistakes.push(format!(
                    "an argument starts with @, and its file cannot be read: {error}; for a value, write --flag=@value"
                )),
            },
        }
    }
    expanded
}

/// Also returns the command's name and its other words.
pub(super) fn read<'a>(
    catalogue: &'a Catalogue,
    arguments: Vec<OsString>,
    remarks: &mut Remarks,
) -> (Layer<'a>, Vec<OsString>) {
    let (mut layer, mut words) = (Layer::new(), Vec::new());
    let mut arguments = arguments.into_iter().peekable();
    while let Some(argument) = arguments.next() {
        if remarks.has_too_many_mistakes() {
            break;
        }
        let text = argument.to_string_lossy();
        let (name, value) = match (text.strip_prefix("--"), text.strip_prefix("-X")) {
            (Some(""), _) => {
                words.extend(arguments.by_ref());
                continue;
            }
            (Some(flag), _) => flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value))),
            (_, Some(pair)) => ("kafka.property", Some(pair.trim_start_matches('=')).filter(|it| !it.is_empty())),
            _ if text.starts_with('-') && text.len() > 1 => {
                remarks.mistakes.push(format!("{}: a flag starts with two dashes", quotable(&text)));
                continue;
            }
            _ => {
                words.push(argument);
                continue;
            }
        };
        let negated = name.strip_prefix("no-").and_then(|it| find(&catalogue.flags, it)).filter(|it| is_switch(it));
        let mut next_if =
            |suits: fn(&str) -> bool| arguments.next_if(|it| it.to_str().is_some_and(suits))?.into_string().ok();
        let Some(flag) = find(&catalogue.flags, name).or(negated.filter(|_| value.is_none())) else {
            let (known, shown) = (catalogue.flags.iter().filter_map(|flag| flag.get_long()), quotable(name));
            remarks.mistakes.push(match nearest(known, shown) {
                _ if shown.len() >= MAX_NAME_BYTES => {
                    format!("--{shown}...: a flag's name is over the limit of {MAX_NAME_BYTES} bytes")
                }
                nearest if nearest == shown => format!("--{shown}: expected = between the flag and its value"),
                nearest => format!("--{shown}: there is no such flag; the nearest is --{nearest}"),
            });
            _ = value.is_none() && !catalogue.takes_one_cluster() && next_if(|it| !it.starts_with('-')).is_some();
            continue;
        };
        let value = match value {
            _ if argument.to_str().is_none() => None,
            Some(value) => Some(value.to_owned()),
            None if negated.is_some() => Some("false".to_owned()),
            None if is_switch(flag) => {
                next_if(|it| it.len() > 3 && values::flag(it).is_ok()).or(Some("true".to_owned()))
            }
            None if let Some(value) = value_if_missing(flag) => {
                next_if(|it| values::duration(it).is_ok()).or(Some(value.to_owned()))
            }
            None => next_if(|it| !it.starts_with("--")),
        };
        match value {
            Some(value) => layer.push(Given::new(flag, value, format!("--{name}"))),
            None => remarks.mistakes.push(format!("--{name}: expected a value, in UTF-8")),
        }
    }
    // Those have a file or a group after their name.
    let expected = usize::from(catalogue.command.is_some()) + usize::from(catalogue.takes_one_cluster());
    if let Some(word) = words.get(expected) {
        let may_be_secret = !layer.is_empty() || catalogue.command.is_some() || word.to_string_lossy().contains('=');
        let word = if may_be_secret { "a word among the flags".to_owned() } else { excerpt(&word.to_string_lossy()) };
        remarks.mistakes.push(format!("{word} is neither a flag nor a command that comes first: see --help"));
        words.truncate(expected);
    }
    (layer, words)
}
