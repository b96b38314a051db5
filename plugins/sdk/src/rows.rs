//! A snapshot's rows, joined to each other. Each is a small handle. `None` is unknown, never zero.

use std::collections::BTreeMap;

use crate::columns::{Columns, Float, Integer, Text};
use crate::{Owner, Status, Table, Target};

#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub columns: &'a Columns<'a>,
    pub table: Table,
    pub index: u32,
}

impl<'a> Place<'a> {
    #[inline]
    pub fn integer(self, column: Integer) -> i64 {
        self.columns.integers(self.table, column)[self.index as usize]
    }

    #[inline]
    pub fn count<T: TryFrom<i64>>(self, column: Integer) -> Option<T> {
        T::try_from(self.integer(column)).ok()
    }

    #[inline]
    pub fn float(self, column: Float) -> Option<f64> {
        Some(self.columns.floats(self.table, column)[self.index as usize]).filter(|value| !value.is_nan())
    }

    pub fn text(self, column: Text) -> Option<&'a str> {
        self.columns.text(self.table, column, self.index)
    }

    fn label(self, name: &str) -> Option<&'a str> {
        self.columns.label(self.table, name, self.index)
    }

    fn labels(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.columns.label_names(self.table).filter_map(move |name| Some((name, self.label(name)?)))
    }

    #[inline]
    fn linked(self, link: Integer, table: Table) -> Self {
        Self { table, index: self.integer(link) as u32, ..self }
    }

    /// The rows of `table` whose `link` is this one. They are adjacent.
    fn under(self, table: Table, link: Integer) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.columns.rows_under(self.index, table, link).map(move |index| Self { table, index, ..self })
    }
}

macro_rules! rows {
    ($($(#[$doc:meta])* $row:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $row<'a>(pub(crate) Place<'a>);

        impl $row<'_> {
            /// Its place in its table, for this snapshot only.
            pub fn index(self) -> usize {
                self.0.index as usize
            }
        }

        impl From<$row<'_>> for Target {
            fn from(row: $row) -> Self {
                Self::$row(row.0.index)
            }
        }
    )*};
}

rows! {
    Broker
    Topic
    Partition
    Group
    Member
    /// One group on one topic.
    Subscription
    /// One group on one partition.
    Position
}

macro_rules! owners {
    ($($row:ident)*) => {$(
        impl $row<'_> {
            /// Stands for its name in Kafka. It outlasts renames and restarts, so it suits a plugin's state.
            pub fn key(self) -> u64 {
                self.0.integer(Integer::Key) as u64
            }
        }

        impl From<$row<'_>> for Owner {
            fn from(row: $row) -> Self {
                Self::$row(row.0.index)
            }
        }
    )*};
}

owners!(Topic Group Subscription);

macro_rules! consumers {
    ($($row:ident)*) => {$(
        impl<'a> $row<'a> {
            pub fn backlog(self) -> Backlog<'a> {
                Backlog(self.0)
            }

            /// The worst of its positions.
            pub fn status(self) -> Status {
                self.backlog().status()
            }
        }
    )*};
}

consumers!(Group Member Subscription Position);

impl<'a> Broker<'a> {
    pub fn id(self) -> i32 {
        self.0.integer(Integer::Id) as i32
    }

    pub fn address(self) -> &'a str {
        self.0.text(Text::Address).unwrap_or_default()
    }

    pub fn rack(self) -> Option<&'a str> {
        self.0.text(Text::Rack)
    }

    pub fn answering(self) -> bool {
        self.0.integer(Integer::Answering) == 1
    }
}

impl<'a> Topic<'a> {
    pub fn name(self) -> &'a str {
        self.0.text(Text::Name).unwrap_or_default()
    }

    pub fn label(self, name: &str) -> Option<&'a str> {
        self.0.label(name)
    }

    pub fn labels(self) -> BTreeMap<&'a str, &'a str> {
        self.0.labels().collect()
    }

    pub fn internal(self) -> bool {
        self.0.integer(Integer::Internal) == 1
    }

    /// In Kafka, whatever an earlier plugin dropped.
    pub fn partition_count(self) -> u32 {
        self.0.integer(Integer::Partitions) as u32
    }

    /// Offsets a second.
    pub fn produce_rate(self) -> Option<f64> {
        self.0.float(Float::ProduceRate)
    }

    pub fn partitions(self) -> impl ExactSizeIterator<Item = Partition<'a>> + Clone {
        self.0.under(Table::Partitions, Integer::Topic).map(Partition)
    }
}

impl<'a> Partition<'a> {
    pub fn topic(self) -> Topic<'a> {
        Topic(self.0.linked(Integer::Topic, Table::Topics))
    }

    pub fn number(self) -> u32 {
        self.0.integer(Integer::Number) as u32
    }

    /// A broker's id.
    pub fn leader(self) -> Option<i32> {
        self.0.count(Integer::Leader).filter(|&id| id >= 0)
    }

    pub fn replicas(self) -> u32 {
        self.0.integer(Integer::Replicas) as u32
    }

    pub fn in_sync(self) -> u32 {
        self.0.integer(Integer::InSync) as u32
    }

    pub fn start(self) -> Option<u64> {
        self.0.count(Integer::Start)
    }

    pub fn end(self) -> Option<u64> {
        self.0.count(Integer::End)
    }

    /// Offsets a second.
    pub fn produce_rate(self) -> Option<f64> {
        self.0.float(Float::ProduceRate)
    }

    /// Only where an output has lagline keep it current.
    pub fn newest_stamp_unix_ms(self) -> Option<u64> {
        self.0.count(Integer::NewestStamp)
    }
}

impl<'a> Group<'a> {
    pub fn name(self) -> &'a str {
        self.0.text(Text::Name).unwrap_or_default()
    }

    pub fn label(self, name: &str) -> Option<&'a str> {
        self.0.label(name)
    }

    pub fn labels(self) -> BTreeMap<&'a str, &'a str> {
        self.0.labels().collect()
    }

    /// `classic`, `consumer` (KIP-848), `share`, `streams` or `other`.
    pub fn kind(self) -> &'a str {
        self.0.text(Text::Kind).unwrap_or_default()
    }

    /// Kafka's own word, such as `Stable` or `Empty`.
    pub fn state(self) -> Option<&'a str> {
        self.0.text(Text::State)
    }

    /// In Kafka, whatever an earlier plugin dropped.
    pub fn member_count(self) -> Option<u32> {
        self.0.count(Integer::Members)
    }

    pub fn members(self) -> impl ExactSizeIterator<Item = Member<'a>> + Clone {
        self.0.under(Table::Members, Integer::Group).map(Member)
    }

    pub fn subscriptions(self) -> impl ExactSizeIterator<Item = Subscription<'a>> + Clone {
        self.0.under(Table::Subscriptions, Integer::Group).map(Subscription)
    }
}

impl<'a> Member<'a> {
    pub fn group(self) -> Group<'a> {
        Group(self.0.linked(Integer::Group, Table::Groups))
    }

    pub fn id(self) -> &'a str {
        self.0.text(Text::Id).unwrap_or_default()
    }

    pub fn instance_id(self) -> Option<&'a str> {
        self.0.text(Text::InstanceId)
    }

    pub fn client_id(self) -> &'a str {
        self.0.text(Text::ClientId).unwrap_or_default()
    }

    pub fn host(self) -> &'a str {
        self.0.text(Text::Host).unwrap_or_default()
    }
}

impl<'a> Subscription<'a> {
    pub fn group(self) -> Group<'a> {
        Group(self.0.linked(Integer::Group, Table::Groups))
    }

    pub fn topic(self) -> Topic<'a> {
        Topic(self.0.linked(Integer::Topic, Table::Topics))
    }

    /// As on its series: its own, or else its group's, or else its topic's.
    pub fn label(self, name: &str) -> Option<&'a str> {
        self.0.label(name).or_else(|| self.group().label(name)).or_else(|| self.topic().label(name))
    }

    /// With those that it inherits.
    pub fn labels(self) -> BTreeMap<&'a str, &'a str> {
        let mut labels = self.topic().labels();
        labels.extend(self.group().0.labels().chain(self.0.labels()));
        labels
    }

    pub fn positions(self) -> impl ExactSizeIterator<Item = Position<'a>> + Clone {
        self.0.under(Table::Positions, Integer::Subscription).map(Position)
    }
}

impl<'a> Position<'a> {
    pub fn subscription(self) -> Subscription<'a> {
        Subscription(self.0.linked(Integer::Subscription, Table::Subscriptions))
    }

    pub fn group(self) -> Group<'a> {
        self.subscription().group()
    }

    pub fn topic(self) -> Topic<'a> {
        self.subscription().topic()
    }

    pub fn partition(self) -> Partition<'a> {
        Partition(self.0.linked(Integer::Partition, Table::Partitions))
    }

    /// The member that owns it. In a share group none does.
    pub fn member(self) -> Option<Member<'a>> {
        self.0.count(Integer::Member).map(|index| Member(Place { table: Table::Members, index, ..self.0 }))
    }

    pub fn commit(self) -> Option<u64> {
        self.0.count(Integer::Commit)
    }
}

/// How far behind a group, member, subscription or position is.
#[derive(Clone, Copy)]
pub struct Backlog<'a>(Place<'a>);

impl Backlog<'_> {
    pub fn status(self) -> Status {
        Status::ALL[self.0.integer(Integer::Status) as usize]
    }

    /// False when a partition could not be read. `offsets` and `commits` are then lower bounds, and the rest `None`.
    pub fn complete(self) -> bool {
        self.0.integer(Integer::Complete) == 1
    }

    /// Also `None` when nothing is committed.
    pub fn offsets(self) -> Option<u64> {
        self.0.count(Integer::Offsets)
    }

    /// The sum of its commits.
    pub fn commits(self) -> Option<u64> {
        self.0.count(Integer::Commits)
    }

    /// Offsets deleted unread.
    pub fn lost(self) -> Option<u64> {
        self.0.count(Integer::Lost)
    }

    /// Offsets by which commits lie past the end.
    pub fn ahead(self) -> Option<u64> {
        self.0.count(Integer::Ahead)
    }

    /// How long the oldest unread record has waited.
    pub fn seconds(self) -> Option<f64> {
        self.0.float(Float::Seconds)
    }

    /// Infinite when `seconds` is only a lower bound.
    pub fn uncertainty_seconds(self) -> Option<f64> {
        self.0.float(Float::Uncertainty)
    }

    pub fn stalled_seconds(self) -> Option<f64> {
        self.0.float(Float::Stalled)
    }

    /// Offsets a second.
    pub fn consume_rate(self) -> Option<f64> {
        self.0.float(Float::ConsumeRate)
    }

    /// Offsets a second.
    pub fn produce_rate(self) -> Option<f64> {
        self.0.float(Float::ProduceRate)
    }

    /// Infinite when it is not gaining.
    pub fn catch_up_seconds(self) -> Option<f64> {
        self.0.float(Float::CatchUp)
    }

    /// Infinite when retention is unlimited.
    pub fn retention_headroom_seconds(self) -> Option<f64> {
        self.0.float(Float::Headroom)
    }
}

impl Status {
    /// From best to worst, which is also how they compare.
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

    /// As in the `status` label.
    pub fn as_str(self) -> &'static str {
        ["ok", "unknown", "abandoned", "falling-behind", "stalled", "stopped", "rewound", "losing-data"][self as usize]
    }
}
