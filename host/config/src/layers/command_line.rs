//! Has clap parse the command line into the command, with its own arguments, and the layer of flags.

use std::ffi::OsString;
use std::iter::Peekable;

use clap::{Arg, ArgAction, ArgMatches, FromArgMatches, value_parser};

use super::layer::{Assignment, Layer};
use super::names::{MAX_NAME_BYTES, nearest, printable_part};
use super::schema::Schema;
use super::validate::{check_text, validate};
use super::value_type::ValueType;
use crate::commands::{Cli, Command};
use crate::compat::kingpin;
use crate::diagnostics::{Diagnostics, quote};
use crate::values;

/// The error is clap's usage error, such as a missing file name. Errors in flags and values go to `diagnostics`.
pub fn read<'a>(
    schema: &'a Schema,
    mut arguments: Vec<OsString>,
    diagnostics: &mut Diagnostics,
) -> Result<(Option<Command>, Layer<'a>), clap::Error> {
    kingpin::translate_negations(&mut arguments, |name| schema.flag(name).is_some_and(is_switch));
    let arguments = remove_malformed_arguments(schema, arguments, diagnostics);

    let command = schema.command.clone().mut_args(|flag| relax(schema, flag));
    let parser = match schema.subcommand_name {
        Some(_) => clap::Command::new("lagline").subcommand(command),
        None => command,
    };
    let matches = parser.try_get_matches_from([OsString::from("lagline")].into_iter().chain(arguments))?;

    let flag_matches = matches.subcommand().map_or(&matches, |(_, of_subcommand)| of_subcommand);
    let flags = validate(assignments(schema, flag_matches), diagnostics);
    Ok((Cli::from_arg_matches(&matches)?.command, flags))
}

fn is_switch(flag: &Arg) -> bool {
    ValueType::of(flag) == ValueType::Switch
}

fn has_optional_value(flag: &Arg) -> bool {
    is_switch(flag) || flag.get_num_args().is_some_and(|count| count.min_values() == 0)
}

/// Lets every switch take `=true` or `=false`, and makes clap accept any text for a setting. That text is validated
/// afterwards like the other layers' values, so that all errors are reported together.
fn relax(schema: &Schema, mut flag: Arg) -> Arg {
    let Some(name) = flag.get_long() else { return flag };
    let is_setting = schema.setting(name).is_some();
    if is_switch(&flag) {
        flag = flag.action(ArgAction::Set).value_parser(values::boolean).num_args(0..=1);
        flag = flag.default_value("false").default_missing_value("true");
    }
    flag = if has_optional_value(&flag) { flag.require_equals(true) } else { flag.allow_hyphen_values(true) };
    if is_setting {
        flag = flag.action(ArgAction::Append).value_parser(value_parser!(String));
        flag = flag.default_value(None).value_delimiter(None);
    }
    flag
}

/// The values of all settings, in the order of the command line.
fn assignments<'a>(schema: &'a Schema, matches: &ArgMatches) -> Vec<Assignment<'a>> {
    let mut indexed = Vec::new();
    for setting in &schema.settings {
        let id = setting.flag.get_id().as_str();
        let Ok(Some(values)) = matches.try_get_many::<String>(id) else { continue };
        for (index, value) in matches.indices_of(id).into_iter().flatten().zip(values) {
            indexed.push((index, Assignment::new(setting, value.clone(), format!("--{}", setting.name))));
        }
    }
    indexed.sort_by_key(|(index, _)| *index);
    indexed.into_iter().map(|(_, assignment)| assignment).collect()
}

/// Reports and removes unknown flags, flags without their value, and surplus words. clap would stop at the first of
/// them and quote it, and a misplaced argument may be a password.
fn remove_malformed_arguments(
    schema: &Schema,
    arguments: Vec<OsString>,
    diagnostics: &mut Diagnostics,
) -> Vec<OsString> {
    let argument_count = arguments.len();
    let rest = arguments.into_iter().peekable();
    let mut filter = ArgumentFilter { schema, rest, argument_count, kept: Vec::new(), next_may_be_secret: false };
    let max_words = usize::from(schema.subcommand_name.is_some()) + schema.command.get_positionals().count();
    let mut words = 0;
    let mut flags_have_ended = false;
    while !diagnostics.is_full()
        && let Some(argument) = filter.rest.next()
    {
        let text = argument.to_string_lossy();
        if flags_have_ended || !text.starts_with('-') || text == "-" {
            words += 1;
            if words <= max_words {
                filter.kept.push(argument);
            } else if words == max_words + 1 {
                diagnostics.error(unexpected_word(&text, argument_count - filter.rest.len()));
            }
        } else if text == "--" {
            flags_have_ended = true;
            filter.kept.push(argument);
        } else if let Err(error) = filter.keep_flag(argument) {
            diagnostics.error(error);
        }
    }
    filter.kept
}

fn unexpected_word(word: &str, position: usize) -> String {
    // A first word is most likely a misspelt command. Any later word may be a secret.
    if position == 1 && !word.contains('=') {
        format!("{} is neither a flag nor a command: see --help", quote(word))
    } else {
        format!("unexpected argument at position {position}; a command must come before all flags: see --help")
    }
}

struct ArgumentFilter<'a> {
    schema: &'a Schema,
    rest: Peekable<std::vec::IntoIter<OsString>>,
    argument_count: usize,
    kept: Vec<OsString>,
    /// The last flag may be missing its value, so the next argument may be a password that starts with a dash.
    next_may_be_secret: bool,
}

impl<'a> ArgumentFilter<'a> {
    /// Keeps an argument that starts with a dash, together with its value.
    fn keep_flag(&mut self, argument: OsString) -> Result<(), String> {
        let text = argument.to_string_lossy();
        let may_be_secret = std::mem::take(&mut self.next_may_be_secret);
        let position = self.argument_count - self.rest.len();
        let (flag, attached_value) = match self.look_up(&text) {
            Err(_) if may_be_secret => {
                return Err(format!(
                    "the argument at position {position} is not a flag: join a value to its flag with ="
                ));
            }
            result => result?,
        };
        let lacks_value = match attached_value {
            Some(value) => value.is_empty(),
            None => self.rest.peek().is_some_and(|next| next.as_encoded_bytes().starts_with(b"--")),
        };
        self.next_may_be_secret = lacks_value && ValueType::of(flag).may_hold_secret();
        let name = flag.get_long().unwrap_or_default();
        let missing_value = || format!("--{name}: expected a value, in UTF-8");
        if argument.to_str().is_none() {
            return Err(missing_value());
        }

        let separate_value = match attached_value {
            Some(_) => None,
            None if has_optional_value(flag) => self.next_if(|next| is_optional_value(flag, next)),
            None => Some(self.next_if(|next| !next.starts_with("--")).ok_or_else(missing_value)?),
        };
        // A command's own option is not part of any layer, so the rules for values are applied to it here.
        if self.schema.setting(name).is_none()
            && let Some(value) = attached_value.or(separate_value.as_deref())
        {
            // A switch that is off counts as not given, so that it conflicts with nothing.
            if value.is_empty() || (is_switch(flag) && values::boolean(value) == Ok(false)) {
                return Ok(());
            }
            check_text(flag, value).map_err(|reason| format!("--{name}: {reason}"))?;
        }
        match separate_value {
            // clap takes an optional value only after `=`, or it would take the group in `lag --wait GROUP`.
            Some(value) if has_optional_value(flag) => self.kept.push(format!("{text}={value}").into()),
            Some(value) => self.kept.extend([argument, value.into()]),
            None => self.kept.push(argument),
        }
        Ok(())
    }

    /// Finds the flag that an argument names, and the value that is attached to it.
    fn look_up<'text>(&mut self, text: &'text str) -> Result<(&'a Arg, Option<&'text str>), String> {
        let Some(long) = text.strip_prefix("--") else {
            for flag in self.schema.command.get_arguments() {
                if let Some(value) = flag.get_short().and_then(|letter| text[1..].strip_prefix(letter)) {
                    return Ok((flag, if value.is_empty() { None } else { Some(value) }));
                }
            }
            return Err(format!("{}: a flag starts with two dashes", printable_part(text)));
        };
        let (name, value) = match long.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (long, None),
        };
        if let Some(flag) = self.schema.flag(name) {
            return Ok((flag, value));
        }
        if value.is_none() {
            // Without positional arguments, a next word can only be the unknown flag's value, which needs no error.
            let takes_words = self.schema.command.get_positionals().next().is_some();
            self.next_may_be_secret = takes_words || self.next_if(|next| !next.starts_with('-')).is_none();
        }
        Err(self.unknown_flag(name))
    }

    fn unknown_flag(&self, name: &str) -> String {
        let name = printable_part(name);
        if name.len() >= MAX_NAME_BYTES {
            return format!("--{name}...: a flag's name is over the limit of {MAX_NAME_BYTES} bytes");
        }
        let commands = self.schema.commands_with_flag(name);
        if !commands.is_empty() && self.schema.flag(name).is_none() {
            return format!("--{name}: this command does not take the flag, which is for {}", commands.join(", "));
        }
        let suggestion = nearest(self.schema.command.get_arguments().filter_map(Arg::get_long), name);
        if suggestion == name {
            format!("--{name}: expected = between the flag and its value")
        } else {
            format!("--{name}: there is no such flag; the nearest is --{suggestion}")
        }
    }

    fn next_if(&mut self, is_value: impl FnOnce(&str) -> bool) -> Option<String> {
        self.rest.next_if(|next| next.to_str().is_some_and(is_value))?.into_string().ok()
    }
}

fn is_optional_value(flag: &Arg, text: &str) -> bool {
    if is_switch(flag) {
        // Shorter spellings, such as `on` or `1`, could be a group or a file.
        text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false")
    } else {
        check_text(flag, text).is_ok()
    }
}
