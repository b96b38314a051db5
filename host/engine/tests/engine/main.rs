mod decisions;
mod faults;
mod interleaving;
mod offset_lag;

use lagline_engine::cycle::Collector;
use lagline_engine::sim::{self, Sim};
use lagline_engine::snapshot::{Lag, Snapshot};

/// Each position as `group topic/partition=lag`, with `?` for unknown and `-` for uncommitted.
fn lags(snapshot: &Snapshot) -> Vec<String> {
    let describe = |position: &lagline_engine::snapshot::Position| {
        let subscription = &snapshot.subscriptions[position.subscription as usize];
        let partition = &snapshot.partitions[position.partition as usize];
        assert_eq!(subscription.topic, partition.topic);
        let lag = match position.lag {
            Lag::Unknown => "?".to_owned(),
            Lag::Uncommitted => "-".to_owned(),
            Lag::Offsets(offsets) => offsets.to_string(),
        };
        let (group, topic) =
            (&snapshot.groups[subscription.group as usize], &snapshot.topics[partition.topic as usize]);
        format!("{} {}/{}={lag}", group.name, topic.name, partition.number)
    };
    snapshot.positions.iter().map(describe).collect()
}

/// Two brokers that each lead a partition of `orders`, and `billing`, on broker 2, behind by 6 and 13.
struct Watch {
    sim: Sim,
    collector: Collector,
}

impl Watch {
    fn new() -> Self {
        let sim = Sim::new(2);
        sim.world().topic("orders", &[10, 20]).commit("billing", "orders", 0, 4).commit("billing", "orders", 1, 7);
        sim.world().group("billing").coordinator = 2;
        Self { sim, collector: Collector::new(sim::settings()) }
    }

    /// As [`Self::new`], after one cycle.
    fn warm() -> Self {
        let mut watch = Self::new();
        assert_eq!(lags(&watch.cycle()), HEALTHY);
        watch
    }

    fn cycle(&mut self) -> Snapshot {
        self.sim.cycle(&mut self.collector).unwrap().snapshot
    }
}

const HEALTHY: [&str; 2] = ["billing orders/0=6", "billing orders/1=13"];
const UNKNOWN: [&str; 2] = ["billing orders/0=?", "billing orders/1=?"];
