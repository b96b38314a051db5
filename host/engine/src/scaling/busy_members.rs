//! Finds the members that work as fast as they can, and measures how fast that is.
//!
//! A member is *busy* when it commits an offset that was already in the log a cycle earlier. A *run* is a series of such
//! commits by one member.

use crate::model::Name;

/// A run ends when its member has not committed for this many rate windows.
const WINDOWS_UNTIL_SILENT: f32 = 10.0;
/// A backlog that takes this many rate windows to read is no mere delay in committing.
const WINDOWS_OF_CERTAIN_BACKLOG: f32 = 5.0;
/// The time between two commits is known only to within a cycle, so one step alone measures nothing.
const STEPS_TO_MEASURE: u8 = 2;

/// When a snapshot was taken.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScalingClock {
    pub now_unix_ms: u64,
    /// The time since the last snapshot.
    pub elapsed_seconds: f32,
    /// The window that the rates are taken over. All waits are multiples of it.
    pub window_seconds: f32,
}

impl ScalingClock {
    pub fn seconds_since(self, unix_ms: u64) -> f32 {
        self.now_unix_ms.saturating_sub(unix_ms) as f32 / 1e3
    }

    pub fn windows_since(self, unix_ms: u64) -> f32 {
        self.seconds_since(unix_ms) / self.window_seconds
    }
}

/// What one cycle saw of one member's positions.
#[derive(Clone, Copy, Default)]
pub(super) struct MemberWork {
    pub commit_sum: u64,
    pub unread: u64,
    pub has_committed: bool,
    pub is_busy: bool,
}

impl MemberWork {
    pub fn add(&mut self, other: &Self) {
        self.commit_sum = self.commit_sum.wrapping_add(other.commit_sum);
        self.unread = self.unread.saturating_add(other.unread);
        self.has_committed |= other.has_committed;
        self.is_busy |= other.is_busy;
    }
}

/// Offsets that busy consumers read, and the sum of the times that each of them took.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Measurement {
    pub offsets: f32,
    pub seconds: f32,
}

impl Measurement {
    pub fn add(&mut self, other: Self) {
        self.offsets += other.offsets;
        self.seconds += other.seconds;
    }

    pub fn per_second(self) -> Option<f32> {
        (self.offsets > 0.0 && self.seconds > 0.0).then(|| self.offsets / self.seconds)
    }
}

/// What the runs of all members show, from the least certain to the most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Activity {
    #[default]
    KeepsUp,
    /// Some member seems busy, but may only be committing with a delay.
    MayBeBusy,
    Busy,
    /// Some busy member's backlog has grown.
    LosingGround,
}

#[derive(Clone, Debug)]
struct Run {
    member: u16,
    /// The member's id shows that its index has kept its meaning.
    id: Name,
    commit_sum: u64,
    committed_at_unix_ms: u64,
    first_unread: u64,
    steps: u8,
    /// What has been measured, but not yet handed on.
    pending: Measurement,
    activity: Activity,
}

/// The runs that are going on, ordered by member.
#[derive(Clone, Debug, Default)]
pub(super) struct Runs(Vec<Run>);

impl Runs {
    pub fn activity(&self) -> Activity {
        self.0.iter().map(|run| run.activity).max().unwrap_or_default()
    }

    pub fn contains(&self, member: u16) -> bool {
        self.0.binary_search_by_key(&member, |run| run.member).is_ok()
    }

    /// Ends the runs of the members that have not committed for a rate window.
    pub fn end_silent_ones(&mut self, clock: ScalingClock) {
        self.0.retain(|run| clock.windows_since(run.committed_at_unix_ms) < 1.0);
    }

    /// Takes in one cycle, and returns what it adds to the measurement. `members` has each member's id and work.
    pub fn follow<'a>(
        &mut self,
        members: impl Iterator<Item = (&'a Name, &'a MemberWork)>,
        clock: ScalingClock,
    ) -> Measurement {
        let mut earlier = std::mem::take(&mut self.0).into_iter().peekable();
        let mut measured = Measurement::default();
        for (member, (id, work)) in (0..=u16::MAX).zip(members) {
            match earlier.next_if(|run| run.member == member).filter(|run| run.id == *id) {
                Some(mut run) if work.is_busy && work.commit_sum > run.commit_sum => {
                    measured.add(run.step(work, clock));
                    self.0.push(run);
                }
                Some(run)
                    if !work.has_committed && clock.windows_since(run.committed_at_unix_ms) < WINDOWS_UNTIL_SILENT =>
                {
                    self.0.push(run);
                }
                _ if work.is_busy => self.0.push(Run::new(member, id.clone(), work, clock)),
                _ => {}
            }
        }
        measured
    }
}

impl Run {
    fn new(member: u16, id: Name, work: &MemberWork, clock: ScalingClock) -> Self {
        Self {
            member,
            id,
            commit_sum: work.commit_sum,
            committed_at_unix_ms: clock.now_unix_ms,
            first_unread: work.unread,
            steps: 0,
            pending: Measurement::default(),
            activity: Activity::MayBeBusy,
        }
    }

    /// A consumer that commits with a fixed delay is always behind, however little it has to do, and its rate says
    /// nothing about its throughput. So a run counts only once its backlog has changed by more than the timing of a
    /// commit explains, which is a cycle's worth.
    fn step(&mut self, work: &MemberWork, clock: ScalingClock) -> Measurement {
        let offsets = (work.commit_sum - self.commit_sum) as f32;
        self.pending.add(Measurement { offsets, seconds: clock.seconds_since(self.committed_at_unix_ms) });
        self.commit_sum = work.commit_sum;
        self.committed_at_unix_ms = clock.now_unix_ms;
        self.steps = self.steps.saturating_add(1);

        let rate = self.pending.per_second().unwrap_or(0.0);
        let has_changed = work.unread.abs_diff(self.first_unread) as f32 > rate * clock.elapsed_seconds;
        let is_large = work.unread as f32 > rate * clock.window_seconds * WINDOWS_OF_CERTAIN_BACKLOG;
        if has_changed && work.unread > self.first_unread {
            self.activity = Activity::LosingGround;
        } else if has_changed || is_large || self.activity > Activity::MayBeBusy {
            self.activity = Activity::Busy;
        }
        if self.steps >= STEPS_TO_MEASURE && self.activity > Activity::MayBeBusy {
            std::mem::take(&mut self.pending)
        } else {
            Measurement::default()
        }
    }
}
