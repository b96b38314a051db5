//! Runs serde-saphyr with the limits that every settings file shares, and puts its errors into plain words.

use bytesize::ByteSize;
use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error, ExternalMessageSource, Options};

pub const MAX_FILE: ByteSize = ByteSize::mib(4);
const MAX_DEPTH: usize = 64;
/// Counts keys, values, lists and maps, with every alias expanded. A table of 50,000 rows has about 400,000.
const MAX_NODES: usize = 2_000_000;
/// A list or a map is two events.
const MAX_EVENTS: usize = 2 * MAX_NODES + 16;
/// Limits the text of all keys and values together, with every alias expanded.
const MAX_TEXT: ByteSize = ByteSize::mib(32);
/// The parser looks this far for the colon after a key. The longest group id that Kafka allows must fit.
const MAX_KEY_BYTES: usize = 40_000;

pub struct YamlError {
    pub line: usize,
    pub kind: YamlErrorKind,
}

/// Each message continues a sentence whose subject is the file.
#[derive(Debug, thiserror::Error)]
pub enum YamlErrorKind {
    #[error("is not valid YAML or JSON: {0}")]
    Syntax(String),
    #[error("has a key over the fixed limit of {MAX_KEY_BYTES} bytes, or a syntax error on a line that long: {0}")]
    LongLine(String),
    #[error("nests deeper than the fixed limit of {MAX_DEPTH} levels")]
    TooDeep,
    #[error("has more than the fixed limit of {MAX_NODES} keys and values, with its aliases expanded")]
    TooManyNodes,
    #[error("has more than the fixed limit of {MAX_TEXT} of text, with its aliases expanded")]
    TooMuchText,
    #[error("has a value that starts with !, which YAML reads as a tag: put the value in quotes")]
    TaggedValue,
    #[error("has a list or a map where a key is expected")]
    KeyIsNotText,
}

pub fn default_options() -> Options {
    let mut options = serde_saphyr::options! {
        // `no`, `007` and `1_000` stay as typed, because they are far more often names than booleans or numbers.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        // A snippet of the file could show a secret.
        with_snippet: false,
        // Only the expanded size is limited. How often a table uses one anchor says nothing about its cost.
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            simple_key_max_lookahead: MAX_KEY_BYTES,
            max_depth: MAX_DEPTH,
            max_nodes: MAX_NODES,
            max_aliases: MAX_NODES,
            max_anchors: MAX_NODES,
            max_merge_keys: MAX_NODES,
            max_events: MAX_EVENTS,
            max_recorded_anchor_events: MAX_EVENTS,
            max_total_scalar_bytes: MAX_TEXT.0 as usize,
            max_recorded_anchor_bytes: MAX_TEXT.0 as usize,
        },
    };
    options.alias_limits.max_total_replayed_events = MAX_EVENTS;
    options
}

pub fn parse<T: DeserializeOwned>(text: &str, options: Options) -> Result<T, YamlError> {
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line() as usize);
        let kind = exceeded_limit(&error).unwrap_or_else(|| syntax_error(&error, text, line));
        YamlError { line, kind }
    })
}

fn exceeded_limit(error: &Error) -> Option<YamlErrorKind> {
    match error {
        Error::AliasError { error, .. } => exceeded_limit(error),
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => Some(YamlErrorKind::TooDeep),
            BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
                Some(YamlErrorKind::TooMuchText)
            }
            BudgetBreach::Documents { .. } | BudgetBreach::SequenceUnbalanced => None,
            _ => Some(YamlErrorKind::TooManyNodes),
        },
        Error::AliasReplayLimitExceeded { .. } => Some(YamlErrorKind::TooManyNodes),
        Error::AliasReplayStackDepthExceeded { .. } => Some(YamlErrorKind::TooDeep),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(error) if *error.kind() == ErrorKind::RecursionLimitExceeded => {
                Some(YamlErrorKind::TooDeep)
            }
            _ => None,
        },
        _ => None,
    }
}

/// Adds two causes that the parser's own message does not show: a very long key, and a no-break space.
fn syntax_error(error: &Error, text: &str, line_number: usize) -> YamlErrorKind {
    if let Error::MultipleDocuments { .. } = error {
        return YamlErrorKind::Syntax(format!("a second document starts at line {line_number}, but only one is read"));
    }
    let mut message = shorten(&error.render_with_formatter(&serde_saphyr::UserMessageFormatter));
    let line = text.lines().nth(line_number.saturating_sub(1)).unwrap_or_default();
    if line.len() > MAX_KEY_BYTES {
        return YamlErrorKind::LongLine(message);
    }
    // Text that was copied from a web page often has no-break spaces, and the parser may fail only on a later line.
    if let Some(index) = text.lines().take(line_number).position(|line| line.contains('\u{a0}')) {
        message += &format!("; line {} has a no-break space, where YAML needs a plain space", index + 1);
    }
    YamlErrorKind::Syntax(message)
}

/// Cuts out the middle of a long message, because the parser can quote a key of any length.
fn shorten(message: &str) -> String {
    const BYTES_AT_EACH_END: usize = 200;
    if message.len() <= 2 * BYTES_AT_EACH_END {
        return message.to_owned();
    }
    let start = &message[..message.floor_char_boundary(BYTES_AT_EACH_END)];
    let end = &message[message.floor_char_boundary(message.len() - BYTES_AT_EACH_END)..];
    format!("{start}...{end}")
}
