//! Generates drills from seeds. All times are seconds, and all rates are records per second.

use fastrand::Rng;
use lagline_engine::model::CauseKind;

/// One group on a topic of its own. It is healthy until its troubles begin.
#[derive(Clone, Debug)]
pub struct Drill {
    pub seed: u64,
    pub partitions: usize,
    pub members: usize,
    pub commit_interval: u32,
    /// The group uses the consumer protocol of KIP-848.
    pub is_kip_848: bool,
    /// The usual input of each partition.
    pub input: f64,
    /// What one member can consume.
    pub capacity: f64,
    pub habit: Habit,
    pub troubles: Vec<Trouble>,
}

/// What a healthy group does that might be taken for trouble.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    Steady,
    /// All the input of each period arrives in its first seconds.
    Bursts {
        period: u32,
        length: u32,
    },
    /// One member after another stops, and starts again.
    RollingRestarts {
        period: u32,
        downtime: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    /// No consumer gets past the next record of the partition.
    PoisonRecord {
        partition: usize,
        reaction: Poison,
    },
    /// The member hangs, but its heartbeats go on.
    StuckMember {
        member: usize,
    },
    /// The member manages only this share of its input.
    SlowMember {
        member: usize,
        share: f64,
    },
    HotPartition {
        partition: usize,
        input: f64,
    },
    Surge {
        factor: f64,
    },
    /// Each member manages only this much.
    SlowGroup {
        capacity: f64,
    },
    /// One more member joins and leaves at this period, and each new assignment stops a member for `warm_up`.
    FlappingMember {
        period: u32,
        warm_up: u32,
    },
    OpenTransaction {
        partition: usize,
    },
    AllMembersLeave,
    /// The broker that has the only replica of partition 0 dies.
    BrokerDies,
    /// The members stop, the offsets are reset to the start, and the members start again.
    OffsetReset,
}

/// What a consumer does at a record that it cannot process.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Poison {
    /// It pauses the partition, and goes on with its others.
    PausesThePartition,
    /// It hangs, and so does the only member of a second group.
    HangsInTwoGroups,
    /// It pauses the partition and retries, then exits after this long and is started again.
    ExitsAfter(u32),
}

impl Trouble {
    pub fn kind(self) -> CauseKind {
        match self {
            Self::PoisonRecord { .. } => CauseKind::StuckPartition,
            Self::StuckMember { .. } => CauseKind::StuckMember,
            Self::SlowMember { .. } => CauseKind::SlowMember,
            Self::HotPartition { .. } => CauseKind::HotPartition,
            Self::Surge { .. } => CauseKind::TrafficSurge,
            Self::SlowGroup { .. } => CauseKind::SlowGroup,
            Self::FlappingMember { .. } => CauseKind::Rebalancing,
            Self::OpenTransaction { .. } => CauseKind::OpenTransaction,
            Self::AllMembersLeave => CauseKind::NoConsumers,
            Self::BrokerDies => CauseKind::Broker,
            Self::OffsetReset => CauseKind::OffsetReset,
        }
    }
}

/// The kinds of trouble that are staged two at a time.
const COMBINED_KINDS: [CauseKind; 5] = [
    CauseKind::StuckPartition,
    CauseKind::StuckMember,
    CauseKind::SlowMember,
    CauseKind::HotPartition,
    CauseKind::OpenTransaction,
];
const KINDS: u64 = 11;
const PAIRS: u64 = 2;
const HABITS: u64 = 3;

fn between(rng: &mut Rng, low: f64, high: f64) -> f64 {
    low + (high - low) * rng.f64()
}

impl Drill {
    /// This many seeds in a row stage each kind once, two pairs of troubles, and each healthy habit.
    pub const SEEDS_IN_A_ROUND: u64 = KINDS + PAIRS + HABITS;
    /// A member that exits is started again after this long.
    pub const RESTART_TIME: u32 = 3;
    /// The name of the member of [`Trouble::FlappingMember`].
    pub const FLAPPER: &str = "flapper";

    pub fn new(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let turn = seed % Self::SEEDS_IN_A_ROUND;
        let mut kinds = Vec::new();
        if turn < KINDS {
            kinds.push(CauseKind::ALL[turn as usize]);
        } else if turn < KINDS + PAIRS {
            kinds.extend(rng.choose_multiple(COMBINED_KINDS, 2));
        }

        let needs_peers = kinds.iter().any(|kind| matches!(kind, CauseKind::StuckMember | CauseKind::SlowMember));
        let restarts_in_turn = turn == Self::SEEDS_IN_A_ROUND - 1;
        let members = rng.usize(1 + usize::from(needs_peers || restarts_in_turn)..=12);
        // A paused partition can be told from a stuck member only if its owner has another.
        let mut least_partitions =
            if kinds.contains(&CauseKind::StuckPartition) { 2 * members } else { members.max(2) };
        // A member that comes and goes does harm only if it is given a partition.
        if kinds.contains(&CauseKind::Rebalancing) {
            least_partitions = members + 1;
        }
        let partitions = rng.usize(least_partitions..=50);
        let input = between(rng, 1.0, 3.0);
        let busiest_member = input * partitions.div_ceil(members) as f64;
        let mut drill = Self {
            seed,
            partitions,
            members,
            commit_interval: if rng.bool() { rng.u32(1..=5) } else { rng.u32(6..=30) },
            is_kip_848: rng.bool(),
            input,
            capacity: busiest_member * between(rng, 1.3, 2.0),
            habit: Habit::Steady,
            troubles: Vec::new(),
        };
        let is_alone = kinds.len() == 1;
        drill.troubles = kinds.into_iter().map(|kind| drill.trouble_of(kind, is_alone, rng)).collect();
        match turn.checked_sub(KINDS + PAIRS) {
            Some(0) => drill.habit = Habit::Bursts { period: rng.u32(15..=60), length: rng.u32(1..=8) },
            Some(1) => drill.commit_interval = rng.u32(30..=90),
            Some(_) => drill.habit = Habit::RollingRestarts { period: rng.u32(12..=25), downtime: rng.u32(2..=8) },
            None => {}
        }
        if let Habit::RollingRestarts { .. } = drill.habit {
            // The members that are left can do the work of the one that is down.
            drill.capacity *= 2.0;
        }
        drill
    }

    fn trouble_of(&self, kind: CauseKind, is_alone: bool, rng: &mut Rng) -> Trouble {
        let partition = rng.usize(..self.partitions);
        let member = rng.usize(..self.members);
        let mean_input = self.input * self.partitions as f64 / self.members as f64;
        match kind {
            CauseKind::StuckPartition => {
                let reaction = match rng.u8(..3) {
                    1 if is_alone => Poison::HangsInTwoGroups,
                    2 if is_alone => Poison::ExitsAfter(rng.u32(10..=40)),
                    _ => Poison::PausesThePartition,
                };
                Trouble::PoisonRecord { partition, reaction }
            }
            CauseKind::StuckMember => Trouble::StuckMember { member },
            CauseKind::SlowMember => Trouble::SlowMember { member, share: between(rng, 0.2, 0.5) },
            CauseKind::HotPartition => {
                Trouble::HotPartition { partition, input: self.capacity * between(rng, 2.0, 4.0) }
            }
            CauseKind::TrafficSurge => Trouble::Surge { factor: self.capacity / mean_input * between(rng, 2.0, 3.0) },
            CauseKind::SlowGroup => Trouble::SlowGroup { capacity: mean_input * between(rng, 0.2, 0.5) },
            CauseKind::Rebalancing => {
                let period = rng.u32(6..=14);
                Trouble::FlappingMember { period, warm_up: period + rng.u32(..=4) }
            }
            CauseKind::OpenTransaction => Trouble::OpenTransaction { partition },
            CauseKind::NoConsumers => Trouble::AllMembersLeave,
            CauseKind::Broker => Trouble::BrokerDies,
            CauseKind::OffsetReset => Trouble::OffsetReset,
            CauseKind::Undetermined => unreachable!("no drill stages this kind"),
        }
    }

    /// The name of both the group and its topic.
    pub fn name(&self) -> String {
        format!("drill-{}", self.seed)
    }

    pub fn member_name(member: usize) -> String {
        format!("pod-{member}")
    }

    pub fn has(&self, kind: CauseKind) -> bool {
        self.troubles.iter().any(|trouble| trouble.kind() == kind)
    }

    pub fn poison(&self) -> Option<(usize, Poison)> {
        self.troubles.iter().find_map(|trouble| match *trouble {
            Trouble::PoisonRecord { partition, reaction } => Some((partition, reaction)),
            _ => None,
        })
    }

    /// Returns the period at which the flapping member joins, and the time that a new assignment costs.
    pub fn flapping(&self) -> Option<(u32, u32)> {
        self.troubles.iter().find_map(|trouble| match *trouble {
            Trouble::FlappingMember { period, warm_up } => Some((period, warm_up)),
            _ => None,
        })
    }

    /// What a partition gets in this second of the drill.
    pub fn input_of(&self, partition: usize, second: u32, is_in_trouble: bool) -> f64 {
        let mut input = match self.habit {
            Habit::Bursts { period, length } if second % period < length => {
                self.input * f64::from(period) / f64::from(length)
            }
            Habit::Bursts { .. } => 0.0,
            Habit::Steady | Habit::RollingRestarts { .. } => self.input,
        };
        for trouble in self.troubles.iter().filter(|_| is_in_trouble) {
            match *trouble {
                Trouble::HotPartition { partition: hot, input: hot_input } if hot == partition => input = hot_input,
                Trouble::Surge { factor } => input *= factor,
                _ => {}
            }
        }
        input
    }

    /// What a member with this many partitions can consume.
    pub fn capacity_of(&self, member: usize, partitions: usize, is_in_trouble: bool) -> f64 {
        let mut capacity = self.capacity;
        for trouble in self.troubles.iter().filter(|_| is_in_trouble) {
            capacity = capacity.min(match *trouble {
                Trouble::StuckMember { member: stuck } if stuck == member => 0.0,
                Trouble::SlowMember { member: slow, share } if slow == member => share * self.input * partitions as f64,
                Trouble::SlowGroup { capacity } => capacity,
                _ => capacity,
            });
        }
        capacity
    }

    /// Whether a member runs in this second of the drill. The flapping member's index is [`Self::members`].
    /// `trouble_age` is the time since the troubles began.
    pub fn is_running(&self, member: usize, second: u32, trouble_age: Option<u32>) -> bool {
        if member == self.members {
            return self.flapping().zip(trouble_age).is_some_and(|((period, _), age)| age % period < period / 2);
        }
        match (self.habit, trouble_age) {
            (Habit::RollingRestarts { period, downtime }, _) => {
                (second / period) as usize % self.members != member || second % period < period - downtime
            }
            (_, Some(_)) if self.has(CauseKind::NoConsumers) => false,
            (_, Some(age)) if self.has(CauseKind::OffsetReset) => age >= Self::RESET_TIME,
            _ => true,
        }
    }

    /// The members are down for this long around a reset of their offsets.
    pub const RESET_TIME: u32 = 8;
}
