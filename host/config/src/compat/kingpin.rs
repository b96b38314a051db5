//! Translates the syntax of kingpin, which is kafka_exporter's argument parser, into syntax that clap reads.

use std::ffi::OsString;

use bytesize::ByteSize;

use crate::diagnostics::Diagnostics;

const MAX_ARGUMENT_FILE: ByteSize = ByteSize::mib(1);

/// Replaces each `@FILE` with the file's lines, and kingpin's other help flags with `--help`.
pub fn expand(arguments: Vec<OsString>, diagnostics: &mut Diagnostics) -> Vec<OsString> {
    let mut expanded = Vec::new();
    for argument in arguments {
        if let Some(path) = argument.to_str().and_then(|text| text.strip_prefix('@')) {
            expanded.extend(read_argument_file(path, diagnostics));
        } else if argument == "--help-long" || argument == "--help-man" {
            expanded.push("--help".into());
        } else {
            expanded.push(argument);
        }
    }
    expanded
}

fn read_argument_file(path: &str, diagnostics: &mut Diagnostics) -> Vec<OsString> {
    match lagline_files::read_text(path.as_ref(), MAX_ARGUMENT_FILE) {
        Ok(text) => {
            let lines = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
            lines.map(OsString::from).collect()
        }
        Err(error) => {
            // The argument may be a password that starts with @, so the message does not quote it.
            diagnostics.error(format!(
                "an argument starts with @, and its file cannot be read: {error}; for a value, write --flag=@value"
            ));
            Vec::new()
        }
    }
}

/// Replaces each `--no-SWITCH` with `--SWITCH=false`.
pub fn translate_negations(arguments: &mut [OsString], is_switch: impl Fn(&str) -> bool) {
    for argument in arguments {
        if argument == "--" {
            break;
        }
        if let Some(name) = argument.to_str().and_then(|text| text.strip_prefix("--no-"))
            && is_switch(name)
        {
            *argument = format!("--{name}=false").into();
        }
    }
}
