use lagline_engine::escape_controls;

/// For a plugin's error or log line.
pub(crate) const MAX_MESSAGE_BYTES: usize = 2048;

/// Why a plugin's turn had no effect.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The guest's functions, innermost first, if it was stopped while it ran.
    pub backtrace: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// It crashed.
    Trap,
    Timeout,
    Memory,
    /// It returned an error.
    Error,
    /// Its answer or state was too large, or could not be applied.
    Refused,
}

impl FailureKind {
    pub const ALL: [Self; 5] = [Self::Trap, Self::Timeout, Self::Memory, Self::Error, Self::Refused];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Trap => "trap",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Error => "error",
            Self::Refused => "refused",
        }
    }

    pub(crate) fn because(self, message: impl AsRef<str>) -> Failure {
        Failure { kind: self, message: one_line(message.as_ref()), backtrace: Vec::new() }
    }
}

/// A guest's text, bounded and safe to log.
pub(crate) fn one_line(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let mut line = escape_controls(kept);
    if kept.len() < text.len() {
        line += &format!("... (cut at {MAX_MESSAGE_BYTES} bytes)");
    }
    line
}
