//! Makes text that a plugin controls safe to log.

use std::fmt::Display;

use lagline_engine::model::escape_controls;

/// The limit on a plugin's error message or log line.
pub(crate) const MAX_MESSAGE_BYTES: usize = 2048;

/// Truncates `text`, and escapes its control characters.
pub(crate) fn one_line(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let mut line = escape_controls(kept);
    if kept.len() < text.len() {
        line += &format!("... (cut at {MAX_MESSAGE_BYTES} bytes)");
    }
    line
}

/// Formats an error from wasmtime with all its causes, which can quote the plugin's names.
pub(crate) fn error_chain(error: impl Display) -> String {
    one_line(&format!("{error:#}"))
}
