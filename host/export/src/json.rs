//! Writes JSON that is safe to print: no name in the output can send control sequences to a terminal.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use lagline_engine::model::{MAX_UNIX_MS, is_control};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// Escapes every control character. JSON itself escapes only the ones below U+0020.
struct ControlEscaper;

impl Formatter for ControlEscaper {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((index, control)) = text.char_indices().find(|&(_, character)| is_control(character)) {
            write!(writer, "{}\\u{:04x}", &text[..index], u32::from(control))?;
            text = &text[index + control.len_utf8()..];
        }
        writer.write_all(text.as_bytes())
    }
}

/// Appends the value as one line.
pub fn write_line(out: &mut Vec<u8>, value: &impl Serialize) {
    // Writing to memory fails only for a map whose keys are not strings, and no view has such a map.
    _ = value.serialize(&mut Serializer::with_formatter(&mut *out, ControlEscaper));
    out.push(b'\n');
}

pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    write_line(&mut out, value);
    out
}

/// Formats a time as RFC 3339, in UTC.
pub fn time(unix_ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms.min(MAX_UNIX_MS))).to_string()
}

/// Like [`time`], but without the milliseconds, for a sentence.
pub fn time_to_the_second(unix_ms: u64) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(unix_ms.min(MAX_UNIX_MS))).to_string()
}
