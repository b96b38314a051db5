//! A plugin's settings, from YAML or JSON text to a JSON value.

use std::path::Path;

use anyhow::{Context, anyhow};
use bytesize::ByteSize;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::granit_parser::ErrorKind;
use serde_saphyr::{Error, ExternalMessageSource};

/// The limits of any settings file, lagline's own too.
pub mod limits {
    use super::ByteSize;

    pub const MAX_FILE: ByteSize = ByteSize::mib(4);
    pub const MAX_DEPTH: usize = 64;
    /// Keys, values, lists and maps, with every alias expanded. A table of 50,000 rows has about 400,000.
    pub const MAX_NODES: usize = 2_000_000;
    /// Of the keys and values, with every alias expanded.
    pub const MAX_TEXT: ByteSize = ByteSize::mib(32);

    /// The parser looks this far for the colon after a key. A group id of Kafka's greatest length must fit.
    pub const MAX_KEY_BYTES: usize = 40_000;

    pub fn too_deep() -> String {
        format!("it nests deeper than the fixed limit of {MAX_DEPTH} levels")
    }

    pub fn too_many_nodes() -> String {
        format!("with its aliases expanded, it has more than the fixed limit of {MAX_NODES} keys and values")
    }

    pub fn too_much_text() -> String {
        format!("with its aliases expanded, it has more than the fixed limit of {MAX_TEXT} of text")
    }
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    lagline_files::read_text(file, limits::MAX_FILE).with_context(|| format!("cannot read {}", file.display()))
}

/// `None` for a file with nothing in it.
pub fn settings_value(file: &Path) -> anyhow::Result<Option<Value>> {
    parse(&read_text(file)?, file)
}

/// `file` is where the text is from.
pub fn parse(text: &str, file: &Path) -> anyhow::Result<Option<Value>> {
    // A list or a map is two events.
    const MAX_EVENTS: usize = 2 * limits::MAX_NODES + 16;
    let mut options = serde_saphyr::options! {
        // `no`, `007` and `1_000` stay as typed: they are far likelier names than a flag or a number.
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
        // Only the expanded size is limited. How often a table uses one anchor says nothing about its cost.
        budget: serde_saphyr::budget! {
            enforce_alias_anchor_ratio: false,
            simple_key_max_lookahead: limits::MAX_KEY_BYTES,
            max_depth: limits::MAX_DEPTH,
            max_nodes: limits::MAX_NODES,
            max_aliases: limits::MAX_NODES,
            max_anchors: limits::MAX_NODES,
            max_merge_keys: limits::MAX_NODES,
            max_events: MAX_EVENTS,
            max_recorded_anchor_events: MAX_EVENTS,
            max_total_scalar_bytes: limits::MAX_TEXT.0 as usize,
            max_recorded_anchor_bytes: limits::MAX_TEXT.0 as usize,
        },
    };
    options.alias_limits.max_total_replayed_events = MAX_EVENTS;
    serde_saphyr::from_str_with_options(text, options).map_err(|error| match passed_limit(&error) {
        Some(limit) => anyhow!("{}: {limit}", file.display()),
        None => {
            let why = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let line = error.location().map_or(1, |location| location.line() as usize);
            anyhow!("{} {}", file.display(), syntax_error(text, line, "YAML or JSON", &shortened(&why)))
        }
    })
}

/// Continues a sentence about the file, and names two causes that the parser's own message, `why`, does not show.
pub fn syntax_error(text: &str, line_number: usize, formats: &str, why: &str) -> String {
    let line = text.lines().nth(line_number.saturating_sub(1)).unwrap_or_default();
    if line.len() > limits::MAX_KEY_BYTES {
        let limit = limits::MAX_KEY_BYTES;
        return format!(
            "has a key over the fixed limit of {limit} bytes, or a syntax error on a line that long: {why}"
        );
    }
    // Text that was copied from a web page often has them, and the parser may stumble only on a later line.
    match text.lines().take(line_number).position(|line| line.contains('\u{a0}')) {
        None => format!("is not valid {formats}: {why}"),
        Some(index) => {
            format!(
                "is not valid {formats}: {why}; line {} has a no-break space, where YAML needs a plain one",
                index + 1
            )
        }
    }
}

fn passed_limit(error: &Error) -> Option<String> {
    match error {
        Error::AliasError { error, .. } => passed_limit(error),
        Error::Budget { breach, .. } => match breach {
            BudgetBreach::Depth { .. } => Some(limits::too_deep()),
            BudgetBreach::ScalarBytes { .. } | BudgetBreach::RecordedAnchorBytes { .. } => {
                Some(limits::too_much_text())
            }
            BudgetBreach::Documents { .. } | BudgetBreach::SequenceUnbalanced => None,
            _ => Some(limits::too_many_nodes()),
        },
        Error::AliasReplayLimitExceeded { .. } => Some(limits::too_many_nodes()),
        Error::AliasReplayStackDepthExceeded { .. } => Some(limits::too_deep()),
        Error::ExternalMessage { source, .. } => match &**source {
            ExternalMessageSource::Parser(error) if *error.kind() == ErrorKind::RecursionLimitExceeded => {
                Some(limits::too_deep())
            }
            _ => None,
        },
        _ => None,
    }
}

/// The parser's message can quote a key of any length.
fn shortened(message: &str) -> String {
    const BYTES_AT_EACH_END: usize = 200;
    if message.len() <= 2 * BYTES_AT_EACH_END {
        return message.to_owned();
    }
    let start = &message[..message.floor_char_boundary(BYTES_AT_EACH_END)];
    let end = &message[message.floor_char_boundary(message.len() - BYTES_AT_EACH_END)..];
    format!("{start}...{end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings_from(bytes: &[u8]) -> anyhow::Result<Option<String>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Ok(settings_value(file.path())?.map(|settings| settings.to_string()))
    }

    #[test]
    fn settings_read_the_same_however_they_were_saved() {
        let clean = "a: [no, 007, 1_000, 2]\nb: é\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let json = r#"{"a":["no","007","1_000",2],"b":"é"}"#;
        for bytes in
            [clean.into(), format!("\u{feff}---\n{}", clean.replace('\n', "\r\n")).into(), utf16, Vec::from(json)]
        {
            assert_eq!(settings_from(&bytes).unwrap().as_deref(), Some(json));
        }
        assert_eq!((settings_from(b"").unwrap(), settings_from(b"# nothing yet\n").unwrap()), (None, None));
    }

    #[test]
    fn settings_that_could_be_misread_are_refused() {
        for bytes in [&b"a: 1\na: 2\n"[..], b"a: 1\n---\na: 2\n", b"a: [\n"] {
            let error = settings_from(bytes).unwrap_err().to_string();
            assert!(error.contains("is not valid YAML or JSON"), "{error}");
        }
        let pasted = settings_from("a:\u{a0}1\nb: 2\n".as_bytes()).unwrap_err().to_string();
        assert!(pasted.contains("line 1 has a no-break space"), "{pasted}");
        assert!(format!("{:#}", settings_from(b"a: caf\xe9\n").unwrap_err()).contains("save it as UTF-8"));
    }

    #[test]
    fn a_key_may_be_the_longest_group_id_and_a_longer_one_names_the_limit() {
        let with_key = |bytes| parse(&format!("a: 1\n{}: 2\n", "k".repeat(bytes)), "file".as_ref());
        assert_eq!(with_key(32_767).unwrap().unwrap()["k".repeat(32_767)], 2);
        let error = with_key(1_000_000).unwrap_err().to_string();
        assert!(error.starts_with("file has a key over the fixed limit of 40000 bytes"), "{error}");
    }

    #[test]
    fn settings_that_pass_a_limit_are_refused_with_that_limit() {
        let doubling = |first: &str| {
            let levels = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
            format!("a0: &a0 {first}\n{}", String::from_iter(levels))
        };
        let cases = [
            ("[".repeat(99) + &"]".repeat(99), limits::too_deep()),
            ("[".repeat(9_999) + &"]".repeat(9_999), limits::too_deep()),
            (doubling("x"), limits::too_many_nodes()),
            (doubling(&"x".repeat(100_000)), limits::too_much_text()),
        ];
        for (text, limit) in cases {
            assert_eq!(parse(&text, "file".as_ref()).unwrap_err().to_string(), format!("file: {limit}"));
        }
    }
}
