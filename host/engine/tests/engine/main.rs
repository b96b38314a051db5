mod alerts;
mod cadence;
mod decisions;
mod demand;
mod denials;
mod facts;
mod faults;
mod groups;
mod interleaving;
mod offset_lag;
mod rates;
mod shards;
mod status;
mod tiered;
mod time_lag;

use std::cell::RefMut;

use lagline_engine::cycle::Collector;
use lagline_engine::sim::{self, Monitor, Sim, World};
use lagline_engine::snapshot::{Lag, Snapshot, Trend};
use lagline_engine::trends;

/// Each position as `group topic/partition=lag`, with `?` for unknown and `-` for uncommitted.
fn lags(snapshot: &Snapshot) -> Vec<String> {
    let describe = |position: lagline_engine::snapshot::Position| {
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
    snapshot.positions().map(describe).collect()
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

/// A monitor on the one partition of topic `t`, which group `g` has yet to read.
struct Story(Monitor);

impl Story {
    fn new() -> Self {
        Self::with(sim::trend_settings())
    }

    fn with(settings: trends::Settings) -> Self {
        let monitor = Monitor::new(settings);
        monitor.sim.world().topic("t", &[0]).commit("g", "t", 0, 0);
        Self(monitor)
    }

    fn world(&self) -> RefMut<'_, World> {
        self.0.sim.world()
    }

    fn with_member(self) -> Self {
        self.world().member("g", "m", "t", &[0]);
        self
    }

    /// Appends records stamped so many seconds ago.
    fn append(&self, ages: impl IntoIterator<Item = f64>) {
        let now = self.0.sim.true_unix_ms();
        self.world().log("t", 0).append(ages.into_iter().map(|age| now - (age * 1e3) as i64));
    }

    fn commit(&self, offset: i64) {
        self.world().commit("g", "t", 0, offset);
    }

    fn committed(&self) -> i64 {
        self.world().group("g").commits[&("t".to_owned(), 0)]
    }

    /// The age of a record's stamp, at the start of the next cycle.
    fn true_age(&self, offset: u64) -> f64 {
        (self.0.sim.true_unix_ms() - self.world().log("t", 0).stamps[&offset]) as f64 / 1e3
    }

    /// The trend of the first position.
    fn cycle(&mut self) -> Trend {
        self.0.cycle().position(0).trend
    }

    /// Before each cycle, produces evenly over the interval and consumes. Returns the last trend.
    fn run(&mut self, cycles: u32, produced: u32, consumed: i64) -> Trend {
        let mut trend = Trend::default();
        for _ in 0..cycles {
            self.append((0..produced).map(|nth| 10.0 - 10.0 * (f64::from(nth) + 0.5) / f64::from(produced)));
            let end = self.world().log("t", 0).end as i64;
            self.commit((self.committed() + consumed).min(end.max(self.committed())));
            trend = self.cycle();
        }
        trend
    }
}
