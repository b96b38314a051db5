//! A lagline with default settings that watches a [`Workload`] through the simulator.

use lagline_engine::model::GroupType;
use lagline_engine::scaling::{Recommendation, ScalingRequest, ScalingSnapshot};
use lagline_engine::sim::{Monitor, World, analyzer_settings};

use super::closed_loop::Scaler;
use super::workload::Workload;

const NAME: &str = "orders";
const CYCLE_SECONDS: u32 = Monitor::INTERVAL.as_secs() as u32;

pub struct Observer {
    pub request: ScalingRequest,
    /// The second of the first cycle.
    starts_at: u32,
    monitor: Monitor,
    scaling: ScalingSnapshot,
}

impl Observer {
    pub fn new(request: ScalingRequest, starts_at: u32) -> Self {
        Self { request, starts_at, monitor: Monitor::new(analyzer_settings()), scaling: ScalingSnapshot::default() }
    }

    pub fn recommendation(&self) -> Option<Recommendation> {
        Some(self.scaling.for_topic(NAME, NAME, &self.request).ok()?.recommendation)
    }

    /// Forgets all about scaling that a restart would.
    pub fn restart(&mut self) {
        self.scaling = ScalingSnapshot::from_memory(self.scaling.memory());
    }
}

impl Scaler for Observer {
    fn observe(&mut self, workload: &Workload) {
        if workload.now.checked_sub(self.starts_at).is_some_and(|age| age.is_multiple_of(CYCLE_SECONDS)) {
            describe(workload, &mut self.monitor.sim.world());
            let snapshot = self.monitor.cycle();
            self.scaling =
                ScalingSnapshot::new(&snapshot, Default::default(), &self.scaling, analyzer_settings().rate_window);
        }
    }

    fn replicas(&mut self, _: &Workload) -> Option<f64> {
        Some(self.recommendation()?.replicas.into())
    }
}

fn describe(workload: &Workload, world: &mut World) {
    if world.topics.is_empty() {
        world.topic(NAME, &vec![0; workload.partitions.len()]);
    }
    for (index, partition) in workload.partitions.iter().enumerate() {
        let log = world.log(NAME, index);
        log.end = partition.end();
        log.open_transaction_at = partition.blocked_at.map(|offset| offset as u64);
        world.commit(NAME, NAME, index as i32, partition.commit as i64);
        if workload.shape.is_share_group {
            world.group(NAME).lags.insert(index as i32, partition.end() - partition.commit);
        }
    }
    let group = world.group(NAME);
    group.group_type = if workload.shape.is_share_group { GroupType::Share } else { GroupType::Classic };
    group.state = workload.is_rebalancing().then_some("PreparingRebalance");
    group.join_metadata_hash = workload.generation;
    group.members.clear();
    for (index, id) in workload.members.iter().enumerate() {
        let owned = if workload.is_rebalancing() { 0..0 } else { workload.partitions_of(index) };
        world.member(NAME, &format!("consumer-{id}"), NAME, &Vec::from_iter(owned.map(|number| number as i32)));
    }
}
