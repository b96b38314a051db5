//! One type for a topic, group, subscription or position, so that selectors and rules work on any of them.

use lagline_plugin::{Backlog, Group, Position, Snapshot, Subscription, Target, Topic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    Topic,
    Group,
    Subscription,
    Position,
}

#[derive(Clone, Copy)]
pub enum Row<'a> {
    Topic(Topic<'a>),
    Group(Group<'a>),
    Subscription(Subscription<'a>),
    Position(Position<'a>),
}

impl RowKind {
    pub fn rows<'a>(self, snapshot: &'a Snapshot) -> Box<dyn Iterator<Item = Row<'a>> + 'a> {
        match self {
            Self::Topic => Box::new(snapshot.topics().map(Row::Topic)),
            Self::Group => Box::new(snapshot.groups().map(Row::Group)),
            Self::Subscription => Box::new(snapshot.subscriptions().map(Row::Subscription)),
            Self::Position => Box::new(snapshot.positions().map(Row::Position)),
        }
    }
}

impl<'a> Row<'a> {
    pub fn group(self) -> Option<Group<'a>> {
        match self {
            Self::Topic(_) => None,
            Self::Group(row) => Some(row),
            Self::Subscription(row) => Some(row.group()),
            Self::Position(row) => Some(row.group()),
        }
    }

    pub fn topic(self) -> Option<Topic<'a>> {
        match self {
            Self::Topic(row) => Some(row),
            Self::Group(_) => None,
            Self::Subscription(row) => Some(row.topic()),
            Self::Position(row) => Some(row.topic()),
        }
    }

    pub fn backlog(self) -> Option<Backlog<'a>> {
        match self {
            Self::Topic(_) => None,
            Self::Group(row) => Some(row.backlog()),
            Self::Subscription(row) => Some(row.backlog()),
            Self::Position(row) => Some(row.backlog()),
        }
    }

    /// The value that the label has on the series of this row, whether it is set here or inherited.
    pub fn label(self, name: &str) -> Option<&'a str> {
        match self {
            Self::Topic(row) => row.label(name),
            Self::Group(row) => row.label(name),
            Self::Subscription(row) => row.label(name),
            Self::Position(row) => row.subscription().label(name),
        }
    }
}

impl From<Row<'_>> for Target {
    fn from(row: Row) -> Self {
        match row {
            Row::Topic(row) => row.into(),
            Row::Group(row) => row.into(),
            Row::Subscription(row) => row.into(),
            Row::Position(row) => row.into(),
        }
    }
}
