//! Watches every group in every cycle for signs that it needs a cause. This reads no position, and so costs little.

use serde::{Deserialize, Serialize};

use super::episode::Episode;
use super::membership::MembershipHistory;
use super::usual_input::UsualInput;
use super::usual_wait::{Patience, Rhythm};
use crate::analyze::commit_cadence::GroupWindows;
use crate::analyze::cycle_times::CycleClock;
use crate::model::{BrokerId, CauseKind, Group, Member, Millis, Name, Status, Subscription, Totals, Trend};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GroupWatch {
    rhythm: Rhythm,
    pub(super) usual_input: UsualInput,
    pub(super) membership: MembershipHistory,
    pub(super) last_commit_at: Option<Millis>,
    pub(super) last_coordinator: Option<BrokerId>,
    pub(super) reset: Option<Box<Reset>>,
    /// Set while the group is further behind than one gap between its commits.
    pub(super) episode: Option<Box<Episode>>,
    #[serde(skip)]
    pub(super) patience: Patience,
    /// How far behind the group is in this cycle.
    #[serde(skip)]
    pub(super) behind_by: Millis,
    /// Some status is so bad that the group needs a cause, however far behind it is.
    #[serde(skip)]
    pub(super) has_bad_status: bool,
}

/// Commits that went back in one cycle. The fields are those of the commit that went furthest.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Reset {
    pub topic: Name,
    pub number: i32,
    pub from: u64,
    pub to: u64,
    pub partitions: u32,
    pub at: Millis,
    /// The group had members that were behind already.
    pub was_behind: bool,
}

/// What a group's commits did in one cycle.
#[derive(Default)]
pub struct CommitNotes {
    longest_wait: Option<Millis>,
    /// The longest wait at a commit that then caught up.
    longest_wait_to_catch_up: Option<Millis>,
    has_a_whole_gap: bool,
    reset: Option<Box<Reset>>,
}

impl CommitNotes {
    #[inline]
    pub fn add_move(&mut self, waited: Millis, is_a_whole_gap: bool, trend: &Trend) {
        if trend.time_lag.is_some_and(|lag| lag.at_least == 0.0) {
            self.longest_wait_to_catch_up = self.longest_wait_to_catch_up.max(Some(waited));
        }
        self.longest_wait = self.longest_wait.max(Some(waited));
        self.has_a_whole_gap |= is_a_whole_gap;
    }

    #[cold]
    pub fn add_step_back(&mut self, topic: &Name, number: i32, from: u64, to: u64) {
        self.add_reset(Box::new(Reset {
            topic: topic.clone(),
            number,
            from,
            to,
            partitions: 1,
            at: 0,
            was_behind: false,
        }));
    }

    /// Keeps the longest step back, and counts the partitions of all of them.
    fn add_reset(&mut self, mut new: Box<Reset>) {
        new.partitions += self.reset.as_ref().map_or(0, |reset| reset.partitions);
        match &mut self.reset {
            Some(reset) if reset.from - reset.to >= new.from - new.to => reset.partitions = new.partitions,
            _ => self.reset = Some(new),
        }
    }

    pub fn merge(&mut self, later: Self) {
        self.longest_wait = self.longest_wait.max(later.longest_wait);
        self.longest_wait_to_catch_up = self.longest_wait_to_catch_up.max(later.longest_wait_to_catch_up);
        self.has_a_whole_gap |= later.has_a_whole_gap;
        if let Some(reset) = later.reset {
            self.add_reset(reset);
        }
    }
}

/// The least time for which the oldest unread record has waited, or a cycle more where the estimate says so.
pub(super) fn certain_age(trend: &Trend, interval: Millis) -> Millis {
    let in_millis = |seconds: f64| (seconds * 1e3) as Millis;
    let age = match trend.time_lag {
        Some(lag) if lag.at_least > 0.0 => in_millis(lag.seconds).min(in_millis(lag.at_least).saturating_add(interval)),
        _ => 0,
    };
    age.max(stalled(trend))
}

pub(super) fn stalled(trend: &Trend) -> Millis {
    (trend.stalled.unwrap_or(0.0) * 1e3) as Millis
}

impl GroupWatch {
    pub fn note_commits(&mut self, notes: CommitNotes, windows: &GroupWindows) {
        self.patience.window = windows.status_window;
        if let Some(mut reset) = notes.reset {
            reset.at = windows.now;
            let kind = self.episode.as_ref().and_then(|episode| episode.cause.as_ref()).map(|cause| cause.kind);
            reset.was_behind = kind.is_some_and(|kind| kind != CauseKind::NoConsumers);
            self.reset = Some(reset);
        }
        let Some(waited) = notes.longest_wait else { return };
        self.last_commit_at = Some(windows.now);
        self.membership.note_commit();
        // A consumer that is behind reads its partitions in ever longer turns, and those say nothing about its rhythm.
        let waited = if self.rhythm.is_trusted { notes.longest_wait_to_catch_up } else { Some(waited) };
        let Some(waited) = waited else { return };
        match self.episode.as_mut().filter(|_| self.rhythm.is_trusted) {
            Some(episode) if episode.cause.is_some() => self.rhythm.add_wait_in_trouble(waited),
            Some(episode) => episode.longest_wait = episode.longest_wait.max(Some(waited)),
            None => self.rhythm.add_wait(waited, notes.has_a_whole_gap, windows.now, windows.status_window),
        }
    }

    /// `status_window` is the setting, which the group's own window may exceed.
    pub(super) fn observe(
        &mut self,
        group: &mut Group,
        members: &[Member],
        subscriptions: &[Subscription],
        status_window: Millis,
        clock: &CycleClock,
    ) {
        self.patience = self.rhythm.patience(clock.interval, self.patience.window, Patience::least_for(status_window));
        self.membership.observe(group, members, status_window, clock);
        if group.commits_read {
            self.last_coordinator = group.coordinator.or(self.last_coordinator);
        }

        let consumed = subscriptions.iter().filter(|subscription| subscription.trend.status != Status::Abandoned);
        let ages = consumed.clone().map(|row| (certain_age(&row.trend, clock.interval), &row.totals));
        let (behind_by, totals) = ages.max_by_key(|&(age, _)| age).unwrap_or((0, &group.totals));
        self.behind_by = behind_by;
        self.has_bad_status = consumed
            .clone()
            .any(|row| row.trend.status >= Status::FallingBehind && row.trend.status != Status::Rewound);
        let is_unreadable = group.has_lag && !group.complete();

        let elapsed = clock.watched_since_last_cycle();
        if behind_by > self.patience.gap || self.has_bad_status || is_unreadable {
            self.follow_episode(group, members, totals, is_unreadable, clock);
        } else {
            self.end_episode(clock.ended);
            self.reset.take_if(|reset| clock.ended - reset.at > self.patience.window);
        }

        let is_calm = |episode: &Episode| episode.cause.is_none() && !episode.direction.has_just_risen();
        if !self.is_behind() && self.episode.as_deref().is_none_or(is_calm) {
            let input: Option<f32> = consumed.map(|subscription| subscription.trend.produce_rate).sum();
            if let Some(input) = input {
                self.usual_input.add(input, elapsed, self.patience.least * 3 / 4);
            }
        }
    }

    fn follow_episode(
        &mut self,
        group: &Group,
        members: &[Member],
        totals: &Totals,
        is_unreadable: bool,
        clock: &CycleClock,
    ) {
        let has_caught_up =
            self.behind_by < self.patience.pace().min(self.limit()) && !self.has_bad_status && !is_unreadable;
        if has_caught_up && self.episode.as_ref().is_some_and(|episode| episode.cause.is_some()) {
            self.end_episode(clock.ended);
        }
        let is_behind = self.is_behind();
        let began_unix_ms = clock.unix_ms_before(self.behind_by);
        let episode = self.episode.get_or_insert_with(|| Box::new(Episode::new(began_unix_ms)));
        let elapsed = clock.watched_since_last_cycle();
        if is_unreadable {
            episode.unreadable_for += elapsed;
            return;
        }
        episode.unreadable_for = 0;
        episode.direction.add(totals, elapsed, clock.interval, &self.patience);
        if episode.cause.is_none()
            && episode.direction.total_has_just_fallen()
            && let Some(waited) = episode.longest_wait.take()
        {
            self.rhythm.add_wait(waited, false, clock.ended, self.patience.window);
        }
        episode.behind_for = if is_behind { episode.behind_for + elapsed } else { 0 };
        if !is_behind && episode.cause.is_none() && !episode.direction.has_just_risen() {
            episode.began_unix_ms = began_unix_ms;
        }
        if group.member_count.is_some() && (group.recent_rebalances > Some(0) || group.is_rebalancing()) {
            episode.departures.observe(members);
        }
    }

    fn end_episode(&mut self, now: Millis) {
        let Some(episode) = self.episode.take() else { return };
        if episode.cause.is_some() {
            self.reset = None;
        } else if let Some(waited) = episode.longest_wait {
            self.rhythm.add_wait(waited, false, now, self.patience.window);
        }
    }

    /// No rhythm of commits explains waiting records once the members have left.
    fn limit(&self) -> Millis {
        let has_no_consumers = self.membership.empty_since.is_some() && self.membership.expects_members();
        if has_no_consumers { self.patience.least } else { self.patience.limit }
    }

    pub(super) fn is_behind(&self) -> bool {
        let unreadable_for = self.episode.as_ref().map_or(0, |episode| episode.unreadable_for);
        self.behind_by >= self.limit() || self.has_bad_status || unreadable_for >= self.patience.least
    }

    /// An examination starts a cycle before the group is behind, since a cause takes two.
    pub(super) fn needs_examination(&self, interval: Millis) -> bool {
        let has_cause = self.episode.as_ref().map(|episode| episode.cause.is_some());
        has_cause.is_some_and(|has_cause| has_cause || self.is_behind() || self.behind_by >= self.limit() - interval)
    }
}
