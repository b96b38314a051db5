//! Why an invocation of a plugin failed.

use std::time::Duration;

use bytesize::ByteSize;

use crate::guest_text::one_line;

/// A failed invocation has no effect on the snapshot or on the plugin's state.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The limit that caused the failure, so that the caller can name the setting that raises it.
    pub exceeded_limit: Option<ExceededLimit>,
    /// The guest's functions, innermost first, if the guest was stopped while it ran.
    pub backtrace: Vec<String>,
    pub known: KnownBeforeFailure,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl AsRef<str>) -> Self {
        Self {
            kind,
            message: one_line(message.as_ref()),
            exceeded_limit: None,
            backtrace: Vec::new(),
            known: KnownBeforeFailure::default(),
        }
    }
}

/// One of a plugin's [`Limits`](crate::Limits) that it exceeded. Each message ends with the limit's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExceededLimit {
    #[error("the plugin ran for more than {limit:?}")]
    Time { limit: Duration },
    #[error("the plugin grew {resource} to {requested} in total, over {limit}")]
    Memory { resource: &'static str, requested: ByteSize, limit: ByteSize },
    #[error("the plugin's response is over {limit}")]
    Response { limit: ByteSize },
    #[error("the plugin's state of {size} is over {limit}")]
    State { size: ByteSize, limit: ByteSize },
}

impl From<ExceededLimit> for Failure {
    fn from(exceeded: ExceededLimit) -> Self {
        let kind = match exceeded {
            ExceededLimit::Time { .. } => FailureKind::Timeout,
            ExceededLimit::Memory { .. } => FailureKind::Memory,
            ExceededLimit::Response { .. } | ExceededLimit::State { .. } => FailureKind::Refused,
        };
        Self { exceeded_limit: Some(exceeded), ..Self::new(kind, exceeded.to_string()) }
    }
}

/// What the calls that returned before a failure showed. A plugin built with the Rust SDK exports every interface, so
/// only its responses tell whether it drops or changes rows.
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
    /// The plugin crashed.
    Trap,
    Timeout,
    Memory,
    /// The plugin returned an error.
    Error,
    /// The plugin's response or state was too large, or its decisions could not be applied.
    Refused,
}

impl FailureKind {
    pub const ALL: [Self; 5] = [Self::Trap, Self::Timeout, Self::Memory, Self::Error, Self::Refused];

    /// The value of the `reason` label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Trap => "trap",
            Self::Timeout => "timeout",
            Self::Memory => "memory",
            Self::Error => "error",
            Self::Refused => "refused",
        }
    }

    /// Outputs other than the log show this, because a failure's message can quote a name that the plugin should hide.
    pub fn description(self) -> &'static str {
        match self {
            Self::Trap => "the plugin crashed",
            Self::Timeout => "the plugin exceeded its time limit",
            Self::Memory => "the plugin exceeded its memory limit",
            Self::Error => "the plugin returned an error",
            Self::Refused => "the plugin's response was refused",
        }
    }
}
