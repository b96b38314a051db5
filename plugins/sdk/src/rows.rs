//! A snapshot's rows, and the links between them. A row is a small handle. `None` means unknown, never zero.

use std::collections::BTreeMap;

use crate::bindings::lagline::plugin::data::{Lateness, Owner, Status, Table, Target};
use crate::columns::{Columns, Float, Integer, Text};
use crate::figures::{Figure, figure_accessors};

/// Locates one row in a snapshot.
#[derive(Clone, Copy)]
pub(crate) struct RowRef<'a> {
    pub columns: &'a Columns<'a>,
    pub table: Table,
    pub index: u32,
}

impl<'a> RowRef<'a> {
    #[inline]
    pub fn integer(self, column: Integer) -> i64 {
        self.columns.integers(self.table, column)[self.index as usize]
    }

    /// Returns `None` if the value does not fit `T`. For an unsigned `T` that includes -1, which means unknown.
    #[inline]
    pub fn count<T: TryFrom<i64>>(self, column: Integer) -> Option<T> {
        T::try_from(self.integer(column)).ok()
    }

    #[inline]
    pub fn float(self, column: Float) -> Option<f64> {
        unless_nan(self.columns.floats(self.table, column)[self.index as usize])
    }

    #[inline]
    pub fn figure(self, figure: Figure) -> Option<f64> {
        unless_nan(self.columns.figures(self.table, figure)[self.index as usize])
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

    /// The rows of `table` whose `link` column refers to this row. Such rows are adjacent.
    fn children(self, table: Table, link: Integer) -> impl ExactSizeIterator<Item = Self> + Clone {
        self.columns.child_rows(self.index, table, link).map(move |index| Self { table, index, ..self })
    }
}

/// A float column holds NaN for an unknown value.
#[inline]
fn unless_nan(value: f64) -> Option<f64> {
    if value.is_nan() { None } else { Some(value) }
}

macro_rules! rows {
    ($($(#[$doc:meta])* $row:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub struct $row<'a>(pub(crate) RowRef<'a>);

        impl $row<'_> {
            /// The row's index in its table, which is valid for this snapshot only.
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
            /// A hash of the row's name in Kafka. Renames and restarts do not change a key, so a plugin's state can
            /// hold it.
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

            /// The worst status among the row's positions.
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

    /// Whether the broker responds to lagline's requests.
    pub fn answering(self) -> bool {
        self.0.integer(Integer::Responding) == 1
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

    /// The number of partitions in Kafka, including any that an earlier plugin dropped.
    pub fn partition_count(self) -> u32 {
        self.0.integer(Integer::Partitions) as u32
    }

    /// The offsets produced to the topic per second.
    pub fn produce_rate(self) -> Option<f64> {
        self.0.float(Float::ProduceRate)
    }

    pub fn partitions(self) -> impl ExactSizeIterator<Item = Partition<'a>> + Clone {
        self.0.children(Table::Partitions, Integer::Topic).map(Partition)
    }
}

impl<'a> Partition<'a> {
    pub fn topic(self) -> Topic<'a> {
        Topic(self.0.linked(Integer::Topic, Table::Topics))
    }

    pub fn number(self) -> u32 {
        self.0.integer(Integer::Number) as u32
    }

    /// The id of the leading broker.
    pub fn leader(self) -> Option<i32> {
        self.0.count(Integer::Leader).filter(|&id| id >= 0)
    }

    pub fn replicas(self) -> u32 {
        self.0.integer(Integer::Replicas) as u32
    }

    /// The number of in-sync replicas.
    pub fn in_sync(self) -> u32 {
        self.0.integer(Integer::InSync) as u32
    }

    /// The log start offset.
    pub fn start(self) -> Option<u64> {
        self.0.count(Integer::Start)
    }

    /// The end offset, which is the high watermark.
    pub fn end(self) -> Option<u64> {
        self.0.count(Integer::End)
    }

    /// The offsets produced to the partition per second.
    pub fn produce_rate(self) -> Option<f64> {
        self.0.float(Float::ProduceRate)
    }

    /// The newest record timestamp. lagline keeps this timestamp current only when one of its outputs needs it.
    pub fn newest_stamp_unix_ms(self) -> Option<u64> {
        self.0.count(Integer::NewestTimestamp)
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

    /// The group type: `classic`, `consumer` (KIP-848), `share`, `streams`, `external` (from a source plugin) or
    /// `other`.
    pub fn kind(self) -> &'a str {
        self.0.text(Text::Kind).unwrap_or_default()
    }

    /// The group state as Kafka names it, such as `Stable` or `Empty`.
    pub fn state(self) -> Option<&'a str> {
        self.0.text(Text::State)
    }

    /// The number of members in Kafka, including any that an earlier plugin dropped.
    pub fn member_count(self) -> Option<u32> {
        self.0.count(Integer::Members)
    }

    pub fn members(self) -> impl ExactSizeIterator<Item = Member<'a>> + Clone {
        self.0.children(Table::Members, Integer::Group).map(Member)
    }

    pub fn subscriptions(self) -> impl ExactSizeIterator<Item = Subscription<'a>> + Clone {
        self.0.children(Table::Subscriptions, Integer::Group).map(Subscription)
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

    /// The label as the subscription's series carry it: the subscription's own value, or else its group's, or else its
    /// topic's.
    pub fn label(self, name: &str) -> Option<&'a str> {
        self.0.label(name).or_else(|| self.group().label(name)).or_else(|| self.topic().label(name))
    }

    /// The subscription's labels, including those that it inherits from its group and its topic.
    pub fn labels(self) -> BTreeMap<&'a str, &'a str> {
        let mut labels = self.topic().labels();
        labels.extend(self.group().0.labels().chain(self.0.labels()));
        labels
    }

    pub fn positions(self) -> impl ExactSizeIterator<Item = Position<'a>> + Clone {
        self.0.children(Table::Positions, Integer::Subscription).map(Position)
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

    /// The member that owns the partition. In a share group no member does.
    pub fn member(self) -> Option<Member<'a>> {
        self.0.count(Integer::Member).map(|index| Member(RowRef { table: Table::Members, index, ..self.0 }))
    }

    pub fn commit(self) -> Option<u64> {
        self.0.count(Integer::Commit)
    }

    /// Counts the offsets, from `first_offset` on, that were not committed within `seconds` of reaching the log. The
    /// bounds come from the snapshots in which the plugin has asked, so ask in every snapshot. The result is `None` if
    /// the lag is unknown or uncommitted, and in a share group.
    pub fn lateness(self, seconds: f64, first_offset: u64) -> Option<Lateness> {
        self.0.columns.source.lateness(self.0.index, seconds, first_offset)
    }
}

/// How far behind a group, member, subscription or position is.
#[derive(Clone, Copy)]
pub struct Backlog<'a>(pub(crate) RowRef<'a>);

impl Backlog<'_> {
    figure_accessors!();

    pub fn status(self) -> Status {
        Status::ALL[self.0.integer(Integer::Status) as usize]
    }

    /// False when a partition could not be read. `offsets` and `commits` are then lower bounds, and the other figures
    /// are `None`.
    pub fn complete(self) -> bool {
        self.0.integer(Integer::Complete) == 1
    }

    /// The lag in offsets. The lag is also `None` when nothing is committed.
    pub fn offsets(self) -> Option<u64> {
        self.0.count(Integer::Offsets)
    }

    /// The sum of the committed offsets.
    pub fn commits(self) -> Option<u64> {
        self.0.count(Integer::Commits)
    }

    /// The offsets that were deleted before they were consumed.
    pub fn lost(self) -> Option<u64> {
        self.0.count(Integer::Lost)
    }

    /// The offsets by which committed offsets lie beyond the end offset.
    pub fn ahead(self) -> Option<u64> {
        self.0.count(Integer::Ahead)
    }
}

impl Status {
    /// The statuses from best to worst, which is also the order in which they compare.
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

    /// The value of the `status` label.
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
