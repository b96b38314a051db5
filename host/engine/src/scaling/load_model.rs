//! Works out how much the busiest consumer has to read, for any number of consumers.
//!
//! Assignors balance the number of partitions, not their load. So the busiest consumer is taken to have the busiest
//! partition and the largest number of partitions, with the others at the average of the rest.

use super::situation::{Sharing, Situation};
use super::subscription_load::{Backlog, BacklogKind};

/// A share group has no natural limit on its size.
const MAX_SHARE_CONSUMERS: u32 = 100_000;

/// How the work of a partition is counted.
#[derive(Clone, Copy)]
pub(super) struct Weighting {
    /// The share of a backlog that must be read in each second. It is 0 to count the input alone.
    pub drain_rate: f32,
    pub counts_uncommitted: bool,
    pub follows_recent_rise: bool,
    /// No partition counts for more than this, since it cannot be split among consumers.
    pub throughput: f32,
}

/// Partitions that the assignor shares out together. All loads are offsets a second.
#[derive(Clone, Copy, Default)]
struct Pool {
    partitions: u32,
    sum: f32,
    busiest: f32,
}

pub(super) struct LoadModel {
    pools: Vec<Pool>,
    shares_records: bool,
    /// The load of the busiest member with the present assignment, if the group is behind.
    pub present_busiest: Option<f32>,
    /// How many partitions get more than one consumer can read.
    pub hot_partitions: u32,
}

impl LoadModel {
    /// With `without_hot`, the partitions that get more than one consumer can read count as idle.
    pub fn new(situation: &Situation, weighting: Weighting, without_hot: bool) -> Self {
        let shares_records = situation.sharing == Sharing::Records;
        let throughput = if shares_records { f32::INFINITY } else { weighting.throughput };
        let mut model = Self { pools: vec![Pool::default()], shares_records, present_busiest: None, hot_partitions: 0 };
        let mut member_loads = Vec::new();
        for topic in &situation.topics {
            let mut pool =
                if situation.sharing == Sharing::EachTopic { None } else { model.pools.pop() }.unwrap_or_default();
            let rise = if weighting.follows_recent_rise { topic.recent_rise } else { 1.0 };
            for (index, &input) in topic.inputs.iter().flat_map(|inputs| inputs.iter()).enumerate() {
                let backlog = topic.backlogs.as_ref().and_then(|backlogs| backlogs.get(index));
                let is_hot = input * rise > throughput;
                let load = input * rise + backlog.map_or(0.0, |backlog| weighting.of_backlog(backlog));
                let load = if is_hot && without_hot { 0.0 } else { load.min(throughput) };
                model.hot_partitions += u32::from(is_hot);
                pool = Pool { partitions: pool.partitions + 1, sum: pool.sum + load, busiest: pool.busiest.max(load) };
                if let Some(owner) = backlog.and_then(|backlog| backlog.owner).map(usize::from) {
                    member_loads.resize(member_loads.len().max(owner + 1), 0.0);
                    member_loads[owner] += load;
                }
            }
            model.pools.push(pool);
        }
        model.present_busiest = member_loads.into_iter().reduce(f32::max).filter(|_| !shares_records);
        model
    }

    /// Further consumers would get no partition.
    pub fn most_consumers(&self) -> u32 {
        if self.shares_records {
            MAX_SHARE_CONSUMERS
        } else {
            self.pools.iter().map(|pool| pool.partitions).fold(1, u32::max)
        }
    }

    pub fn total(&self) -> f32 {
        self.pools.iter().map(|pool| pool.sum).sum()
    }

    /// The result never rises with the number of consumers.
    pub fn busiest(&self, consumers: u32) -> f32 {
        let consumers = consumers.max(1);
        if self.shares_records {
            return self.total() / consumers as f32;
        }
        let of_pool = |pool: &Pool| match pool.partitions.div_ceil(consumers) {
            0 | 1 => pool.busiest,
            count => {
                pool.busiest + (count - 1) as f32 * (pool.sum - pool.busiest).max(0.0) / (pool.partitions - 1) as f32
            }
        };
        self.pools.iter().map(of_pool).sum()
    }
}

impl Weighting {
    pub const INPUT_ALONE: Self =
        Self { drain_rate: 0.0, counts_uncommitted: false, follows_recent_rise: false, throughput: f32::INFINITY };

    fn of_backlog(self, backlog: &Backlog) -> f32 {
        let counts = backlog.kind == BacklogKind::Work && (self.counts_uncommitted || !backlog.needs_reset);
        if counts { backlog.offsets * self.drain_rate } else { 0.0 }
    }
}
