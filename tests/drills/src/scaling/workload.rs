//! A Deployment of consumers on one topic, which steps by the second.

use std::collections::VecDeque;
use std::ops::Range;

use fastrand::Rng;

const POD_START_SECONDS: Range<u32> = 20..40;
const REBALANCE_SECONDS: u32 = 5;
const COMMIT_INTERVAL: u32 = 5;
/// The flapping member joins or leaves this often.
const FLAP_SECONDS: u32 = 6;
const FLAPPING_MEMBER: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub partitions: usize,
    /// How many replicas are running at the start.
    pub replicas: u32,
    pub consumers_per_replica: u32,
    /// What one consumer can read.
    pub throughput: f64,
    pub is_share_group: bool,
    pub seed: u64,
}

impl Shape {
    pub const fn new(partitions: usize) -> Self {
        Self { partitions, replicas: 1, consumers_per_replica: 1, throughput: 100.0, is_share_group: false, seed: 1 }
    }
}

/// What happens in one second. Each kind of trouble is on partition 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditions {
    /// This is spread evenly over the partitions.
    pub input: f64,
    pub hot_input: f64,
    pub has_poison_record: bool,
    pub has_open_transaction: bool,
    /// One more member joins and leaves every few seconds.
    pub has_flapping_member: bool,
}

impl Conditions {
    pub fn steady(input: f64) -> Self {
        Self { input, ..Self::default() }
    }
}

/// What running a trace has cost.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub replica_seconds: u64,
    pub records: f64,
    /// The records that waited for longer than [`Workload::LATE_AFTER`].
    pub late_records: f64,
    /// How often the number of replicas was changed.
    pub changes: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Partition {
    produced: f64,
    consumed: f64,
    pub commit: u64,
    /// The offset of the open transaction.
    pub blocked_at: Option<f64>,
    poisoned_at: Option<f64>,
    /// What `produced` was in each of the last seconds, the oldest first.
    history: VecDeque<f64>,
}

impl Partition {
    pub fn end(&self) -> u64 {
        self.produced as u64
    }

    fn readable(&self) -> f64 {
        self.blocked_at.or(self.poisoned_at).map_or(self.produced, |offset| offset.min(self.produced)) - self.consumed
    }
}

pub struct Workload {
    pub shape: Shape,
    pub now: u32,
    pub partitions: Vec<Partition>,
    /// The members' ids.
    pub members: Vec<u32>,
    pub generation: u64,
    pub cost: Cost,
    /// When each pod's consumers join the group.
    pods: Vec<u32>,
    rebalance_ends: u32,
    /// Pods have their own generator, so that every scaler meets the same input.
    input_rng: Rng,
    pod_rng: Rng,
}

impl Workload {
    pub const LATE_AFTER: u32 = 60;

    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            now: 0,
            partitions: vec![Partition::default(); shape.partitions],
            members: Vec::new(),
            generation: 0,
            cost: Cost::default(),
            pods: vec![0; shape.replicas as usize],
            rebalance_ends: 0,
            input_rng: Rng::with_seed(shape.seed),
            pod_rng: Rng::with_seed(!shape.seed),
        }
    }

    pub fn replicas(&self) -> u32 {
        self.pods.len() as u32
    }

    pub fn scale_to(&mut self, replicas: u32) {
        self.cost.changes += u32::from(replicas != self.replicas());
        self.pods.resize_with(replicas as usize, || self.now + self.pod_rng.u32(POD_START_SECONDS));
    }

    pub fn is_rebalancing(&self) -> bool {
        self.now < self.rebalance_ends
    }

    /// The partitions of the member with this index, as the `range` assignor gives them.
    pub fn partitions_of(&self, member: usize) -> Range<usize> {
        let count = self.partitions.len();
        if self.shape.is_share_group {
            return 0..count;
        }
        let first_of = |member: usize| member * (count / self.members.len()) + member.min(count % self.members.len());
        first_of(member)..first_of(member + 1)
    }

    pub fn step(&mut self, conditions: &Conditions) {
        self.now += 1;
        self.cost.replica_seconds += u64::from(self.replicas());
        self.produce(conditions);
        self.follow_membership(conditions);
        if !self.is_rebalancing() {
            for member in 0..self.members.len() {
                self.consume(member);
            }
        }
        self.count_late_records();
    }

    fn produce(&mut self, conditions: &Conditions) {
        let first = &mut self.partitions[0];
        let next_offset = first.produced.ceil();
        first.poisoned_at = conditions.has_poison_record.then(|| first.poisoned_at.unwrap_or(next_offset));
        first.blocked_at = conditions.has_open_transaction.then(|| first.blocked_at.unwrap_or(next_offset));
        let even_share = conditions.input / self.partitions.len() as f64;
        for (index, partition) in self.partitions.iter_mut().enumerate() {
            let count =
                (even_share + if index == 0 { conditions.hot_input } else { 0.0 }) * (0.5 + self.input_rng.f64());
            partition.produced += count;
            self.cost.records += count;
        }
    }

    /// Each change stops all members, as with the classic protocol. They commit first.
    fn follow_membership(&mut self, conditions: &Conditions) {
        let per_pod = self.shape.consumers_per_replica;
        let running = (0..).zip(&self.pods).filter(|&(_, &joins_at)| joins_at <= self.now);
        let flapper =
            (conditions.has_flapping_member && (self.now / FLAP_SECONDS).is_multiple_of(2)).then_some(FLAPPING_MEMBER);
        let members = running.flat_map(|(pod, _)| pod * per_pod..(pod + 1) * per_pod).chain(flapper);
        if members.clone().eq(self.members.iter().copied()) {
            return;
        }
        self.members = members.collect();
        self.generation += 1;
        if self.now > 1 && !self.shape.is_share_group {
            self.rebalance_ends = self.now + REBALANCE_SECONDS;
        }
        self.commit(0..self.partitions.len());
    }

    /// A member shares its time evenly among the partitions on which records wait.
    fn consume(&mut self, member: usize) {
        let owned = self.partitions_of(member);
        let mut credit = self.shape.throughput;
        loop {
            let waiting = self.partitions[owned.clone()].iter().filter(|partition| partition.readable() > 1e-6).count();
            if waiting == 0 || credit < 1e-6 {
                break;
            }
            let share = credit / waiting as f64;
            for partition in &mut self.partitions[owned.clone()] {
                let count = partition.readable().clamp(0.0, share);
                partition.consumed += count;
                credit -= count;
            }
        }
        if (self.now as usize + member).is_multiple_of(COMMIT_INTERVAL as usize) {
            self.commit(owned);
        }
    }

    fn commit(&mut self, partitions: Range<usize>) {
        for partition in &mut self.partitions[partitions] {
            partition.commit = ((partition.consumed + 1e-3) as u64).min(partition.end());
        }
    }

    fn count_late_records(&mut self) {
        for Partition { produced, consumed, history, .. } in &mut self.partitions {
            history.push_back(*produced);
            if history.len() > Self::LATE_AFTER as usize + 1 {
                let counted = history.pop_front().unwrap_or(0.0);
                self.cost.late_records += (history[0] - counted.max(*consumed)).max(0.0);
            }
        }
    }
}
