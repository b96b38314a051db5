//! The direction in which a lag is moving.

/// The variants are ordered so that the greatest among several positions describes them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Course {
    /// Nothing waits.
    CaughtUp,
    /// Only the records that arrived since about the last commit wait.
    KeepingPace,
    Recovering,
    /// The group is behind, and has been watched for long enough to say that its lag neither grows nor shrinks.
    Steady,
    #[default]
    Unknown,
    /// The lag grows, or records wait and the commit stands still.
    Growing,
}

impl Course {
    pub const ALL: [Self; 6] =
        [Self::CaughtUp, Self::KeepingPace, Self::Recovering, Self::Steady, Self::Unknown, Self::Growing];
}
