//! The state of the simulated cluster, which tests set up and change.

use std::collections::{BTreeMap, BTreeSet};

use crate::collect::DescribedMember;
use crate::collect::background::BatchHeader;
use crate::model::{BrokerId, GroupType, KafkaError, KafkaErrorKind, TopicConfigs, TopicId};

#[derive(Clone, Debug, Default)]
pub struct World {
    pub cluster_id: String,
    /// The brokers that are in the metadata.
    pub brokers: BTreeSet<BrokerId>,
    /// Each topic's id, and its partitions' logs.
    pub topics: BTreeMap<String, (TopicId, Vec<Log>)>,
    pub groups: BTreeMap<String, SimGroup>,
    /// Every request to these brokers times out.
    pub hung: BTreeSet<BrokerId>,
    /// These coordinators are still loading, and list no groups.
    pub loading: BTreeSet<BrokerId>,
    /// These coordinators list no groups and report no error, as just after a restart.
    pub silent_listings: BTreeSet<BrokerId>,
    /// The principal lacks Read on the topics.
    pub denies_reads: bool,
    /// How many reads of records there have been.
    pub record_reads: usize,
    /// Reading the configs of any other topic fails.
    pub topic_configs: BTreeMap<String, TopicConfigs>,
    /// The brokers are too old to look up the newest timestamp.
    pub lacks_newest_timestamp: bool,
    /// The brokers are too old to report a share group's lag.
    pub lacks_share_lag: bool,
    pub fenced: BTreeSet<BrokerId>,
    /// A request with more timestamp lookups than this times out.
    pub max_lookups_per_request: Option<usize>,
    /// The brokers' version has tiered storage.
    pub supports_tiering: bool,
    /// For each request so far that looked up timestamps, the times that it looked up.
    pub lookups: Vec<Vec<i64>>,
    /// How many times a request about a group has been denied.
    pub denials: u32,
    /// The brokers' version. The default is 4.2.
    pub version: Option<&'static str>,
    last_topic_id: TopicId,
}

/// One partition.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub leader: Option<BrokerId>,
    pub start: u64,
    pub end: u64,
    pub open_transaction_at: Option<u64>,
    /// Records' timestamps by offset. An offset that is not here was compacted away.
    pub timestamps: BTreeMap<u64, i64>,
    /// The offsets that hold transaction markers or aborted records.
    pub markers: BTreeSet<u64>,
    /// The offsets below this one are only in the remote tier.
    pub local_start: u64,
    /// How many offsets each batch has. By default each record is a batch of its own.
    pub batch_size: Option<u64>,
    /// A lookup finds the first record of the batch, as on Redpanda before 24.3.
    pub finds_whole_batches: bool,
    /// Lookups from this time on find nothing, as when Kafka searches the wrong segment.
    pub finds_nothing_from: Option<i64>,
    /// Lookups by time get an error for this partition alone.
    pub fails_lookups: bool,
}

#[derive(Clone, Debug)]
pub struct SimGroup {
    pub group_type: GroupType,
    pub coordinator: BrokerId,
    /// A second broker that lists the group, as happens while its coordinator moves.
    pub also_listed_by: Option<BrokerId>,
    /// The committed offsets by topic and partition number.
    pub commits: BTreeMap<(String, i32), i64>,
    /// A share group's lags by partition number.
    pub lags: BTreeMap<i32, u64>,
    pub members: Vec<DescribedMember>,
    /// By default the state is `Stable` if there are members, and `Empty` if not.
    pub state: Option<&'static str>,
    pub epoch: Option<i32>,
    pub join_metadata_hash: u64,
    pub assignments_garbled: bool,
    /// The group is listed, but every request about it is denied.
    pub denied: bool,
}

impl World {
    pub(super) fn with_brokers(count: BrokerId) -> Self {
        Self { cluster_id: "sim".into(), brokers: (1..=count).collect(), ..Self::default() }
    }

    /// Creates a topic, or replaces it with a new one. The topic gets a partition for each end offset, and the brokers
    /// lead the partitions round-robin.
    pub fn topic(&mut self, name: &str, ends: &[u64]) -> &mut Self {
        let leaders = self.brokers.iter().cycle();
        let logs = ends.iter().zip(leaders).map(|(&end, &leader)| Log { leader: Some(leader), end, ..Log::default() });
        self.last_topic_id += 1;
        self.topics.insert(name.to_owned(), (self.last_topic_id, logs.collect()));
        self
    }

    pub fn log(&mut self, topic: &str, number: usize) -> &mut Log {
        let (_, logs) = self.topics.get_mut(topic).expect("the test must create the topic first");
        &mut logs[number]
    }

    /// Creates the group if it does not exist. A new group is classic, empty and coordinated by broker 1.
    pub fn group(&mut self, name: &str) -> &mut SimGroup {
        self.groups.entry(name.to_owned()).or_insert_with(|| SimGroup {
            group_type: GroupType::Classic,
            coordinator: 1,
            also_listed_by: None,
            commits: BTreeMap::new(),
            lags: BTreeMap::new(),
            members: Vec::new(),
            state: None,
            epoch: None,
            join_metadata_hash: 0,
            assignments_garbled: false,
            denied: false,
        })
    }

    pub fn commit(&mut self, group: &str, topic: &str, number: i32, offset: i64) -> &mut Self {
        self.group(group).commits.insert((topic.to_owned(), number), offset);
        self
    }

    /// Adds a member that is assigned the partitions `numbers` of `topic`.
    pub fn member(&mut self, group: &str, id: &str, topic: &str, numbers: &[i32]) -> &mut Self {
        self.group(group).members.push(DescribedMember {
            id: id.into(),
            client_id: id.into(),
            host: "/127.0.0.1".into(),
            assignment: vec![(topic.into(), numbers.to_vec())],
            ..DescribedMember::default()
        });
        self
    }

    pub(super) fn find_log(&self, topic: &str, number: i32) -> Result<&Log, KafkaError> {
        self.topics.get(topic).and_then(|(_, logs)| logs.get(number as usize)).ok_or_else(moved_error)
    }
}

impl Log {
    pub(super) fn batch_at(&self, offset: u64) -> BatchHeader {
        let size = self.batch_size.unwrap_or(1);
        let first_offset = offset - offset % size;
        let last_offset = (first_offset + size).min(self.end) - 1;
        let mut timestamps = self.timestamps.range(first_offset..=last_offset).map(|(_, &timestamp)| timestamp);
        let first_timestamp = timestamps.next().unwrap_or(-1);
        BatchHeader {
            first_offset,
            last_offset,
            first_timestamp,
            max_timestamp: timestamps.fold(first_timestamp, i64::max),
        }
    }

    /// Appends a record for each timestamp.
    pub fn append(&mut self, timestamps: impl IntoIterator<Item = i64>) {
        for timestamp in timestamps {
            self.timestamps.insert(self.end, timestamp);
            self.end += 1;
        }
    }
}

pub(super) fn moved_error() -> KafkaError {
    KafkaErrorKind::Moved.because("this broker is not the leader or coordinator")
}

pub(super) fn timeout_error() -> KafkaError {
    KafkaErrorKind::Unreachable.because("the request timed out")
}
