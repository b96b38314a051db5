//! Reads YAML or JSON text as a JSON value, which is the form in which a plugin gets its settings.

use std::path::Path;

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::parser;

/// Returns `None` for a file with nothing in it.
pub fn read_yaml_as_json(file: &Path) -> anyhow::Result<Option<Value>> {
    parse(&read_text(file)?, file)
}

pub fn read_text(file: &Path) -> anyhow::Result<String> {
    lagline_files::read_text(file, parser::MAX_FILE).with_context(|| format!("cannot read {}", file.display()))
}

/// `file` is the source of the text, for error messages.
pub fn parse(text: &str, file: &Path) -> anyhow::Result<Option<Value>> {
    parser::parse(text, parser::default_options()).map_err(|error| anyhow!("{} {}", file.display(), error.kind))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::parser::YamlErrorKind;

    fn settings_from(bytes: &[u8]) -> anyhow::Result<Option<String>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Ok(read_yaml_as_json(file.path())?.map(|settings| settings.to_string()))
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
        assert_eq!(settings_from(b"").unwrap(), None);
        assert_eq!(settings_from(b"# nothing yet\n").unwrap(), None);
    }

    #[test]
    fn settings_that_could_be_misread_are_rejected() {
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
    fn settings_that_exceed_a_limit_are_rejected_with_that_limit() {
        let doubling = |first: &str| {
            let levels = (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1));
            format!("a0: &a0 {first}\n{}", String::from_iter(levels))
        };
        let cases = [
            ("[".repeat(99) + &"]".repeat(99), YamlErrorKind::TooDeep),
            ("[".repeat(9_999) + &"]".repeat(9_999), YamlErrorKind::TooDeep),
            (doubling("x"), YamlErrorKind::TooManyNodes),
            (doubling(&"x".repeat(100_000)), YamlErrorKind::TooMuchText),
        ];
        for (text, limit) in cases {
            assert_eq!(parse(&text, "file".as_ref()).unwrap_err().to_string(), format!("file {limit}"));
        }
    }
}
