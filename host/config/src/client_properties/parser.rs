//! Parses a properties file.

use std::path::Path;

use bytesize::ByteSize;
use encoding_rs::UTF_8;
use java_properties::{LineContent, PropertiesIter};

use super::properties::{Properties, Property, is_plain_key};

const MAX_FILE: ByteSize = ByteSize::mib(4);
const LIBRDKAFKA_ONLY_KEYS: [&str; 8] = [
    "metadata.broker.list",
    "sasl.kerberos.keytab",
    "sasl.mechanisms",
    "sasl.oauthbearer.method",
    "sasl.password",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
];

pub fn read(path: &Path) -> Result<Properties, String> {
    let bytes = lagline_files::read_bounded(path, MAX_FILE)
        .map_err(|error| format!("--kafka.config-file: cannot read {}: {error}", path.display()))?;
    // A comment may be in any encoding. A value that is not UTF-8 is refused when it is used.
    let text = UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");

    // The tools that are built on librdkafka know no escapes, so a backslash in their files is a backslash.
    let literal = parse(&text.replace('\\', "\\\\"), path)?;
    let is_for_librdkafka = LIBRDKAFKA_ONLY_KEYS.iter().any(|key| literal.contains_key(*key));
    let is_for_java = literal.keys().any(|key| key == "sasl.jaas.config" || key.starts_with("ssl.truststore."));
    if is_for_librdkafka && !is_for_java { Ok(literal) } else { parse(&text, path) }
}

/// The last value of a repeated key wins, as in Java.
pub fn parse(text: &str, path: &Path) -> Result<Properties, String> {
    let mut properties = Properties::new();
    // The parser drops a last line that ends in a backslash.
    let ended = format!("{text}\n\n");
    let mut lines = text.lines().zip(1..);
    for parsed in PropertiesIter::new_with_encoding(ended.as_bytes(), UTF_8) {
        let line = match parsed {
            Ok(line) => line,
            Err(error) => {
                let number = error.line_number().unwrap_or_default();
                // The parser also looks for escapes in comments, such as in `# C:\users`.
                if lines.any(|(line, at)| at == number && line.trim_start().starts_with(['#', '!'])) {
                    continue;
                }
                let reason =
                    "\\u must be followed by the four hexadecimal digits of a character: for a backslash, write \\\\";
                return Err(format!("{}:{number}: {reason}", path.display()));
            }
        };
        let mut origin = format!("{}:{}", path.display(), line.line_number());
        if let LineContent::KVPair(key, value) = line.consume_content() {
            // Text that was copied from a web page often has no-break spaces, which the parser takes for a part of the key.
            let (key, value) = (key.trim(), value.trim());
            if is_plain_key(key, value) {
                origin += &format!(": {key}");
            }
            properties.insert(key.to_owned(), Property { value: value.to_owned(), origin });
        }
    }
    Ok(properties)
}
