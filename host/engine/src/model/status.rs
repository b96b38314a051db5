//! The consumer status of a position, or the worst status among several positions.

/// The variants are ordered from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// Nothing waits, the oldest unread record is younger than the status window, or the commit is seen to advance.
    Ok,
    /// The position could not be read, or its status cannot be told yet.
    #[default]
    Unknown,
    /// The group is stable, none of its members is assigned the topic, and its commits there stand still.
    Abandoned,
    /// Lag grew over the whole status window.
    FallingBehind,
    /// A member is assigned the partition, records wait, and the commit has not moved over the status window.
    Stalled,
    /// No member is assigned the partition, records wait, and the commit has not moved over the status window.
    Stopped,
    /// The commit went back, or lies past the end, for two cycles running.
    Rewound,
    /// The commit lies before the log start.
    LosingData,
}

impl Status {
    pub const ALL: [Self; 8] = [
        Self::Ok,
        Self::Unknown,
        Self::Abandoned,
        Self::FallingBehind,
        Self::Stalled,
        Self::Stopped,
        Self::Rewound,
        Self::LosingData,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Abandoned => "abandoned",
            Self::FallingBehind => "falling-behind",
            Self::Stalled => "stalled",
            Self::Stopped => "stopped",
            Self::Rewound => "rewound",
            Self::LosingData => "losing-data",
        }
    }
}
