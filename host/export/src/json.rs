//! JSON that is safe to print: no name in it can drive a terminal.

use std::io::{self, Write};
use std::time::{Duration, UNIX_EPOCH};

use lagline_engine::{MAX_UNIX_MS, is_control};
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// JSON itself escapes only the controls below U+0020.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, control)) = text.char_indices().find(|&(_, it)| is_control(it)) {
            write!(writer, "{}\\u{:04x}", &text[..at], u32::from(control))?;
            text = &text[at + control.len_utf8()..];
        }
        writer.write_all(text.as_bytes())
    }
}

/// Appends one line. Writing to memory fails only for maps whose keys are not text, and no view has one.
pub fn write_line(out: &mut Vec<u8>, value: &impl Serialize) {
    _ = value.serialize(&mut Serializer::with_formatter(&mut *out, Escaping));
    out.push(b'\n');
}

pub fn line(value: &impl Serialize) -> Vec<u8> {
    let mut out = Vec::new();
    write_line(&mut out, value);
    out
}

/// RFC 3339, in UTC.
pub(crate) fn time(unix_ms: u64) -> String {
    humantime::format_rfc3339_millis(UNIX_EPOCH + Duration::from_millis(unix_ms.min(MAX_UNIX_MS))).to_string()
}
