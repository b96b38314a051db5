//! The flags that there are, and whether a value suits one.

use std::collections::BTreeSet;
use std::error::Error;
use std::ffi::OsString;

use clap::builder::Resettable;
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, ArgAction, Command, CommandFactory};

use super::{Given, Layer, Remarks};
use crate::cli::{Cli, values};

const COMMANDS_WITH_SETTINGS: [&str; 4] = ["check", "lag", "record", "replay"];
const FLAGS_FOR_CLAP: [&str; 4] = ["-h", "--help", "-V", "--version"];
/// For a flag, a key or a variable. The longest has about 40.
pub(super) const MAX_NAME_BYTES: usize = 128;
/// Among the flags, among the variables, or in one section of the file. Each cluster gets a copy of the shared ones.
const MAX_VALUES: usize = 20_000;
const MAX_QUOTED_BYTES: usize = 256;
/// Lists whose items may hold a comma themselves. They are split here, because clap would split YAML's items too.
const SPLIT_AT_COMMAS: [&str; 3] = ["kafka.labels", "sasl.oauthbearer-scopes", "sasl.oauthbearer-extensions"];

pub struct Catalogue {
    /// What a variable or the file may hold: the flags for serving.
    pub(super) settings: Vec<Arg>,
    /// What this command takes.
    pub(super) flags: Vec<Arg>,
    pub(super) command: Option<&'static str>,
}

pub(super) fn is_switch(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::SetTrue) || value_name(flag) == "BOOL"
}

/// What a flag whose value may be left out comes to without one.
pub(super) fn value_if_missing(flag: &Arg) -> Option<&'static str> {
    (flag.get_long() == Some("wait")).then_some(values::LONGEST_DURATION)
}

pub(super) fn is_repeatable(flag: &Arg) -> bool {
    matches!(flag.get_action(), ArgAction::Append)
}

pub(super) fn value_name(flag: &Arg) -> &str {
    flag.get_value_names().and_then(<[_]>::first).map_or("", |name| name.as_str())
}

pub(super) fn find<'a>(flags: &'a [Arg], long: &str) -> Option<&'a Arg> {
    flags.iter().find(|flag| flag.get_long() == Some(long))
}

/// A wrong prefix is as likely as a slip of the finger, so the last word counts on its own too.
pub(super) fn nearest<'a>(names: impl Iterator<Item = &'a str>, wrong: &str) -> &'a str {
    let wrong = wrong[..wrong.floor_char_boundary(MAX_NAME_BYTES)].to_ascii_lowercase().replace('_', "-");
    let last_word = |name: &str| name.rsplit('.').next().unwrap_or_default().to_owned();
    let likeness = |name: &str| {
        let words = strsim::jaro_winkler(&last_word(name), &last_word(&wrong));
        strsim::normalized_damerau_levenshtein(name, &wrong) + words / 2.0
    };
    names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

impl Catalogue {
    /// `None` for a command line that clap reads by itself.
    pub fn for_command(arguments: &[OsString]) -> Option<Self> {
        let (all, first) = (Cli::command(), arguments.first().and_then(|it| it.to_str()).unwrap_or_default());
        let command = COMMANDS_WITH_SETTINGS.into_iter().find(|&name| name == first);
        let wants_clap = first == "help" || arguments.iter().any(|it| FLAGS_FOR_CLAP.iter().any(|flag| it == flag));
        if wants_clap || (command.is_none() && all.find_subcommand(first).is_some()) {
            return None;
        }
        let flags_of =
            |command: &Command| command.get_arguments().filter(|it| it.get_long().is_some()).cloned().collect();
        let flags = flags_of(command.and_then(|name| all.find_subcommand(name)).unwrap_or(&all));
        Some(Self { settings: flags_of(&all), flags, command })
    }

    pub(super) fn takes_one_cluster(&self) -> bool {
        matches!(self.command, Some("lag" | "record" | "replay"))
    }

    /// Leaves out empty values, which count as not given, and those with a mistake, which it reports.
    pub(super) fn sound<'a>(&self, layer: Layer<'a>, remarks: &mut Remarks) -> Layer<'a> {
        let layer = Vec::from_iter(layer.into_iter().flat_map(split_at_commas).take(MAX_VALUES + 1));
        if let Some(Given { origin, .. }) = layer.get(MAX_VALUES) {
            remarks
                .mistakes
                .push(format!("{origin}: the settings have more than the fixed limit of {MAX_VALUES} values"));
            return Layer::new();
        }
        let mut seen = BTreeSet::new();
        let is_sound = |given: &Given| {
            if remarks.has_too_many_mistakes() {
                return false;
            }
            let is_repeated = !seen.insert(given.long().to_owned()) && !is_repeatable(given.flag);
            let mistake = if is_repeated { Some("it is given twice: keep one".to_owned()) } else { mistake_in(given) };
            remarks.mistakes.extend(mistake.as_ref().map(|why| format!("{}: {why}", given.origin)));
            mistake.is_none()
        };
        // An empty folder turns its cache off.
        let is_stated = |given: &Given| {
            !given.value.is_empty() || value_name(given.flag) == "FOLDER" || given.guards_the_listener()
        };
        layer.into_iter().filter(is_stated).filter(is_sound).collect()
    }

    /// `None` if this command has no such flag, the value is a switch's default, or it is a plugin from the file.
    pub(super) fn as_argument(&self, given: &Given) -> Option<String> {
        let flag = find(&self.flags, given.long()).filter(|_| given.plugin.is_none())?;
        match flag.get_action() {
            ArgAction::SetTrue => (values::flag(&given.value) == Ok(true)).then(|| format!("--{}", given.long())),
            _ => Some(format!("--{}={}", given.long(), given.value)),
        }
    }
}

fn split_at_commas(given: Given) -> Vec<Given> {
    if given.is_one_item || !SPLIT_AT_COMMAS.contains(&given.long()) {
        return vec![given];
    }
    let items = given.value.split(',').take(MAX_VALUES + 1);
    items.map(|item| Given::new(given.flag, item.to_owned(), given.origin.clone())).collect()
}

/// The text in quotes, or its start if it is long.
pub(super) fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    if start.len() < text.len() { format!("{start:?}...") } else { format!("{text:?}") }
}

/// Up to where it stops looking like a name: a secret may have run into it.
pub(super) fn quotable(name: &str) -> &str {
    let name = &name[..name.ceil_char_boundary(MAX_NAME_BYTES)];
    name.split(|it: char| !it.is_alphanumeric() && !"._-".contains(it)).next().unwrap_or_default()
}

fn mistake_in(given: &Given) -> Option<String> {
    if given.plugin.is_some() {
        return None;
    }
    if given.value.is_empty() && given.guards_the_listener() {
        return Some("it is empty, which would leave the listener open: give a value, or leave it out".to_owned());
    }
    let why = match given.flag.get_action() {
        ArgAction::SetTrue => values::flag(&given.value).err()?.to_owned(),
        _ => {
            let flag = given.flag.clone().requires(Resettable::Reset).group(Resettable::Reset);
            let alone = Command::new("lagline").no_binary_name(true).arg(flag);
            let error = alone.try_get_matches_from([format!("--{}={}", given.long(), given.value)]).err()?;
            match (error.source(), error.get(ContextKind::ValidValue)) {
                (Some(why), _) => why.to_string(),
                (None, Some(choices)) => format!("expected one of {choices}"),
                (None, None) => error.kind().as_str().or(ErrorKind::InvalidValue.as_str())?.to_owned(),
            }
        }
    };
    // A pair without its `=` may be all secret.
    let may_be_secret = value_name(given.flag) == "KEY=VALUE";
    Some(if may_be_secret { why } else { format!("{}: {why}", excerpt(&given.value)) })
}
