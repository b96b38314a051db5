//! One group that is behind, with its positions in the form that the checks for causes need.

use super::group_watch::{certain_age, stalled};
use super::usual_wait::Patience;
use crate::analyze::cycle_times::CycleClock;
use crate::model::{
    CauseKind, CauseSubject, Group, Instance, Lag, LagCause, Measure, Millis, Partition, Snapshot, Status, seconds,
};

pub(super) struct Suspect<'a> {
    pub snapshot: &'a Snapshot,
    pub clock: &'a CycleClock,
    pub index: u32,
    pub group: &'a Group,
    pub patience: Patience,
    /// The positions with a commit, ordered by topic. Those on abandoned topics are left out.
    pub positions: Vec<SeenPosition<'a>>,
    /// The partitions whose positions could not be read.
    pub unreadable: Vec<u32>,
}

pub(super) struct SeenPosition<'a> {
    pub partition_index: u32,
    pub partition: &'a Partition,
    pub member: Option<u32>,
    pub commit: u64,
    /// The commit, moved past the known transaction markers.
    pub oldest_unread: u64,
    /// How long the oldest unread record has waited.
    pub age: Millis,
    pub stalled: Millis,
    pub since_move: Option<Millis>,
    pub consumed: f32,
    pub produced: f32,
}

impl<'a> Suspect<'a> {
    pub fn new(snapshot: &'a Snapshot, index: u32, patience: Patience, clock: &'a CycleClock) -> Self {
        let group = &snapshot.groups[index as usize];
        let positions = Vec::with_capacity(group.totals.0.with_commit as usize);
        let mut suspect = Self { snapshot, clock, index, group, patience, positions, unreadable: Vec::new() };
        for subscription in snapshot.subscriptions_of(index) {
            if snapshot.subscriptions[subscription].trend.status != Status::Abandoned {
                suspect.add_positions(subscription as u32);
            }
        }
        suspect
    }

    fn add_positions(&mut self, subscription: u32) {
        for position in self.snapshot.positions_of(subscription) {
            let partition = &self.snapshot.partitions[position.partition as usize];
            match (position.lag, position.commit) {
                (Lag::Offsets(_), Some(commit)) => self.positions.push(SeenPosition {
                    partition_index: position.partition,
                    partition,
                    member: position.member,
                    commit,
                    oldest_unread: commit.saturating_add(position.markers),
                    age: certain_age(&position.trend, self.clock.interval),
                    stalled: stalled(&position.trend),
                    since_move: position.seconds_since_move.map(|seconds| (seconds * 1e3) as Millis),
                    consumed: position.trend.consume_rate.unwrap_or(0.0),
                    produced: partition.produce_rate.unwrap_or(0.0),
                }),
                (Lag::Unknown, _) => self.unreadable.push(position.partition),
                _ => {}
            }
        }
    }

    /// The positions whose commits have stood still for longer than the group's rhythm explains, the longest first.
    pub fn stuck_positions(&self) -> Vec<&SeenPosition<'a>> {
        let mut stuck =
            Vec::from_iter(self.positions.iter().filter(|position| position.stalled >= self.patience.limit));
        // Times that differ by less than a cycle are equal.
        stuck.sort_by_key(|position| -((position.stalled + self.clock.interval / 2) / self.clock.interval));
        stuck
    }

    /// One gap between commits, and what the timing of the cycles adds to it.
    pub fn longest_usual_stall(&self) -> Millis {
        self.patience.gap + self.clock.interval / 2
    }

    /// Whether the position has missed a commit.
    pub fn is_paused(&self, position: &SeenPosition) -> bool {
        position.stalled > self.longest_usual_stall()
    }

    /// Whether `position` has been worked on after `stuck` came to a stop. The last commits of a member that hangs may be
    /// a gap apart, and show no such thing.
    pub fn has_worked_beside(&self, position: &SeenPosition, stuck: &SeenPosition) -> bool {
        let margin = self.longest_usual_stall();
        !self.is_paused(position) && position.since_move.is_some_and(|since_move| since_move + margin < stuck.stalled)
    }

    pub fn instance(&self, member: u32) -> Instance {
        self.snapshot.members[member as usize].instance()
    }

    /// A cause whose subject is the position, and the member that owns it.
    pub fn cause_at(&self, kind: CauseKind, position: &SeenPosition, since_unix_ms: u64) -> LagCause {
        let subject = CauseSubject {
            topic: Some(self.snapshot.topics[position.partition.topic as usize].kafka_name.clone()),
            partition: Some(position.partition.number),
            instances: Vec::from_iter(position.member.map(|member| self.instance(member))),
            ..CauseSubject::default()
        };
        LagCause { subject, ..LagCause::new(kind, since_unix_ms) }
    }

    /// Like [`Self::cause_at`], for a position whose commit stands still.
    pub fn stall_at(&self, kind: CauseKind, position: &SeenPosition) -> LagCause {
        let mut cause = self.cause_at(kind, position, self.clock.unix_ms_before(position.stalled));
        cause.subject.offset = Some(position.oldest_unread);
        cause.with(Measure::StalledSeconds, seconds(position.stalled))
    }
}
