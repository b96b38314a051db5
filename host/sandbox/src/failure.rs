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
    pub known: KnownBeforeFailure,
}

/// What the calls that returned before a failure showed. A plugin built with the Rust SDK exports every interface, so
/// only its answers tell whether it drops or changes rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KnownBeforeFailure {
    pub has_no_cuts: bool,
    pub has_no_edits: bool,
}

impl KnownBeforeFailure {
    pub fn changes_no_row(self) -> bool {
        self.has_no_cuts && self.has_no_edits
    }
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

    /// For outputs other than the log. A failure's own message can quote a name that the plugin is there to hide.
    pub fn description(self) -> &'static str {
        match self {
            Self::Trap => "it crashed",
            Self::Timeout => "it passed its time limit",
            Self::Memory => "it passed its memory limit",
            Self::Error => "it returned an error",
            Self::Refused => "its answer was refused",
        }
    }

    pub(crate) fn because(self, message: impl AsRef<str>) -> Failure {
        let message = one_line(message.as_ref());
        Failure { kind: self, message, backtrace: Vec::new(), known: KnownBeforeFailure::default() }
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
