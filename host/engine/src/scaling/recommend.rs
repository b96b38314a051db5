//! Decides how many replicas a group needs, and why.

use super::busy_members::Activity;
use super::load_model::{LoadModel, Weighting};
use super::request::{ResetPolicy, ScalingRequest};
use super::situation::Situation;
use super::subscription_load::BacklogKind;

/// More consumers are worth adding only if they take this factor off the busiest one's load.
const WORTHWHILE_RELIEF: f32 = 1.2;
/// A smaller size must leave this share of a consumer's throughput unused, so that noise does not undo the step.
const HEADROOM: f32 = 0.1;
/// Loads that differ by less than this factor are equal.
const SAME_LOAD: f32 = 1.02;
/// One step down removes about one replica in this many. The HPA would ignore a step of a tenth or less.
const REPLICAS_PER_REMOVED: u32 = 3;
/// A group must have kept up for this many rate windows before a step down, and for longer if no measurement vouches for
/// the step.
const WINDOWS_BEFORE_A_STEP: f32 = 1.0;
const WINDOWS_BEFORE_A_TRIAL: f32 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Recommendation {
    pub replicas: u32,
    pub reason: Reason,
    /// The offsets a second that one consumer is taken to read.
    pub throughput: Option<f32>,
    pub left_out: LeftOut,
}

impl Recommendation {
    pub(super) fn for_a_new_group(request: &ScalingRequest) -> Self {
        Self { replicas: 1, reason: Reason::NewGroup, throughput: request.throughput, left_out: LeftOut::default() }
    }
}

/// Work that adds no consumer, since none would help with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOut {
    pub stuck_offsets: u64,
    pub blocked_offsets: u64,
    pub hot_partitions: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Idle,
    NewGroup,
    NoMembers,
    Rebalancing,
    Measuring,
    KeepsUp,
    Draining,
    MoreNeeded,
    MoreWouldNotHelp,
    StepDown,
    StepBack,
}

impl Reason {
    pub const ALL: [Self; 11] = [
        Self::Idle,
        Self::NewGroup,
        Self::NoMembers,
        Self::Rebalancing,
        Self::Measuring,
        Self::KeepsUp,
        Self::Draining,
        Self::MoreNeeded,
        Self::MoreWouldNotHelp,
        Self::StepDown,
        Self::StepBack,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::NewGroup => "new-group",
            Self::NoMembers => "no-members",
            Self::Rebalancing => "rebalancing",
            Self::Measuring => "measuring",
            Self::KeepsUp => "keeps-up",
            Self::Draining => "draining",
            Self::MoreNeeded => "more-needed",
            Self::MoreWouldNotHelp => "more-would-not-help",
            Self::StepDown => "step-down",
            Self::StepBack => "step-back",
        }
    }
}

/// The result is at least one replica.
pub(super) fn recommend(situation: &Situation, request: &ScalingRequest) -> Recommendation {
    let throughput = request.throughput.or(situation.throughput);
    let weighting = Weighting {
        drain_rate: 1.0 / request.effective_drain_time().as_secs_f32(),
        counts_uncommitted: request.reset_policy == Some(ResetPolicy::Earliest),
        follows_recent_rise: situation.activity >= Activity::MayBeBusy,
        throughput: throughput.unwrap_or(f32::INFINITY),
    };
    let model = LoadModel::new(situation, weighting, false);
    let left_out = LeftOut {
        stuck_offsets: sum_backlogs(situation, BacklogKind::Stuck),
        blocked_offsets: sum_backlogs(situation, BacklogKind::Blocked),
        hot_partitions: model.hot_partitions,
    };
    let per_replica = request.consumers_per_replica.get();
    let present = situation.members.div_ceil(per_replica).max(1);
    let (replicas, reason) = if situation.topics.iter().any(|topic| topic.inputs.is_none()) {
        (present, Reason::Measuring)
    } else {
        let most = model.most_consumers().div_ceil(per_replica);
        Sizer { situation, request, weighting, throughput, left_out, present: present.min(most), most, model }.decide()
    };
    Recommendation { replicas, reason, throughput, left_out }
}

fn sum_backlogs(situation: &Situation, kind: BacklogKind) -> u64 {
    let backlogs = situation.topics.iter().flat_map(|topic| topic.backlogs.iter().flat_map(|backlogs| backlogs.iter()));
    backlogs.filter(|backlog| backlog.kind == kind).map(|backlog| backlog.offsets as u64).fold(0, u64::saturating_add)
}

/// All sizes here are numbers of replicas.
struct Sizer<'a> {
    situation: &'a Situation,
    request: &'a ScalingRequest,
    weighting: Weighting,
    model: LoadModel,
    throughput: Option<f32>,
    left_out: LeftOut,
    present: u32,
    most: u32,
}

impl Sizer<'_> {
    fn decide(&self) -> (u32, Reason) {
        let Self { situation, present, .. } = *self;
        if situation.members == 0 {
            return (self.throughput.map_or(1, |throughput| self.needed(throughput)), Reason::NoMembers);
        }
        // Consumers that keep up have shown that there are enough of them, whatever was measured earlier.
        let may_grow = situation.activity > Activity::KeepsUp || self.request.throughput.is_some();
        let needed = self.throughput.filter(|_| may_grow).map_or(0, |throughput| self.needed(throughput));
        let failed = situation.failed.filter(|failed| failed.members == situation.members);
        let earlier_size = failed
            .filter(|_| situation.activity == Activity::LosingGround)
            .map_or(0, |failed| failed.shrank_from.div_ceil(self.request.consumers_per_replica.get()).min(self.most));
        if needed > present.max(earlier_size) {
            (needed, Reason::MoreNeeded)
        } else if earlier_size > present {
            (earlier_size, Reason::StepBack)
        } else if let Some(smaller) = self.smaller_size().filter(|&smaller| smaller.max(needed) < present) {
            (smaller.max(needed), Reason::StepDown)
        } else {
            (present, self.reason_to_stay())
        }
    }

    fn load(&self, model: &LoadModel, replicas: u32) -> f32 {
        model.busiest(replicas.saturating_mul(self.request.consumers_per_replica.get()))
    }

    /// The fewest replicas with which the busiest consumer's load is at most `limit`, or else the most that can work.
    fn fewest(&self, model: &LoadModel, limit: f32) -> u32 {
        let mut candidates = 1..self.most;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            if self.load(model, middle) <= limit { candidates.end = middle } else { candidates.start = middle + 1 }
        }
        candidates.start
    }

    /// The fewest replicas that drain the backlog in time, or as soon as any number would.
    fn needed(&self, throughput: f32) -> u32 {
        // However small the relief, it is worthwhile if the busiest consumer cannot keep up with its input without it.
        let inputs = LoadModel::new(self.situation, Weighting { drain_rate: 0.0, ..self.weighting }, true);
        self.needed_for(&inputs, throughput.max(self.load(&inputs, self.most))).max(self.needed_to_drain(throughput))
    }

    fn needed_to_drain(&self, throughput: f32) -> u32 {
        let worthwhile =
            |model: &LoadModel| self.needed_for(model, throughput.max(WORTHWHILE_RELIEF * self.load(model, self.most)));
        if self.model.hot_partitions != 1 {
            return worthwhile(&self.model);
        }
        // A hot partition drains at no size. It takes up one consumer, and the other partitions decide the rest.
        let others = LoadModel::new(self.situation, self.weighting, true);
        let consumers = (others.total() / throughput + 1.0 - HEADROOM).ceil() as u32;
        let replicas = consumers.div_ceil(self.request.consumers_per_replica.get()).min(self.most);
        replicas.max(worthwhile(&others))
    }

    fn needed_for(&self, model: &LoadModel, limit: f32) -> u32 {
        let estimate = self.fewest(model, limit);
        // At the present size, the real assignment is known.
        match model.present_busiest {
            Some(load) if load <= limit => estimate.min(self.present),
            Some(_) => estimate.max(self.fewest(model, self.load(model, self.present).next_down())),
            None => estimate,
        }
    }

    /// Returns `None` if the group must not shrink now.
    fn smaller_size(&self) -> Option<u32> {
        let Self { situation, model, present, .. } = self;
        let same_load = SAME_LOAD * self.load(model, *present);
        if situation.activity >= Activity::Busy {
            // Only consumers that take nothing off the busiest are spared. Two hot partitions must stay apart.
            let may_shrink = self.throughput.is_some() && situation.steady_windows >= WINDOWS_BEFORE_A_STEP;
            return (may_shrink && model.hot_partitions < 2).then(|| self.fewest(model, same_load));
        }
        let is_near_max_lag =
            self.request.max_lag.zip(situation.lag_seconds).is_some_and(|(max, lag)| 2.0 * lag > max.as_secs_f64());
        if is_near_max_lag {
            return None;
        }
        let limit = if let Some(throughput) = self.request.throughput {
            (1.0 - HEADROOM) * throughput
        } else {
            let next_size = present - (present / REPLICAS_PER_REMOVED).max(1);
            self.highest_load_to_try()?.min(self.load(model, next_size))
        };
        Some(self.fewest(model, limit.max(same_load)))
    }

    /// Returns `None` if the group has not kept up for long enough.
    fn highest_load_to_try(&self) -> Option<f32> {
        let Self { situation, left_out, .. } = self;
        let calm_windows = situation.steady_windows.min(situation.windows_kept_up);
        // Consumers that wait at a stuck partition show nothing about what they could do.
        let may_try =
            calm_windows >= WINDOWS_BEFORE_A_TRIAL && left_out.stuck_offsets == 0 && left_out.blocked_offsets == 0;
        let measured = match self.throughput {
            _ if may_try && !situation.is_throughput_recent => f32::INFINITY,
            Some(throughput) if situation.steady_windows >= WINDOWS_BEFORE_A_STEP => throughput,
            _ => return None,
        };
        let failed = situation.failed.map_or(f32::INFINITY, |failed| {
            let inputs = LoadModel::new(situation, Weighting::INPUT_ALONE, false);
            inputs.busiest(failed.members) * failed.input / inputs.total()
        });
        Some((1.0 - HEADROOM) * measured.min(failed))
    }

    fn reason_to_stay(&self) -> Reason {
        let LeftOut { stuck_offsets, blocked_offsets, hot_partitions } = self.left_out;
        let is_busy = self.situation.activity >= Activity::Busy;
        let is_too_much = |throughput: f32| self.model.present_busiest.is_some_and(|load| load >= throughput);
        if stuck_offsets > 0
            || blocked_offsets > 0
            || (is_busy && (hot_partitions > 0 || self.throughput.is_some_and(is_too_much)))
        {
            return Reason::MoreWouldNotHelp;
        }
        match (self.situation.activity, self.throughput) {
            (Activity::KeepsUp, _) => Reason::KeepsUp,
            (_, Some(_)) => Reason::Draining,
            (_, None) => Reason::Measuring,
        }
    }
}
