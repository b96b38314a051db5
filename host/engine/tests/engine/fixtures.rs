//! The simulated clusters that several test files start from.

use std::cell::RefMut;

use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::collect::Collector;
use lagline_engine::model::{Lag, Position, Row, Snapshot, Table, Trend};
use lagline_engine::sim::{self, Monitor, Sim, World};

/// Formats each position as `group topic/partition=lag`, with `?` for unknown and `-` for uncommitted.
pub fn lags(snapshot: &Snapshot) -> Vec<String> {
    let describe = |position: Position| {
        let subscription = &snapshot.subscriptions[position.subscription as usize];
        let partition = &snapshot.partitions[position.partition as usize];
        assert_eq!(subscription.topic, partition.topic);
        let lag = match position.lag {
            Lag::Unknown => "?".to_owned(),
            Lag::Uncommitted => "-".to_owned(),
            Lag::Offsets(offsets) => offsets.to_string(),
        };
        let group = &snapshot.groups[subscription.group as usize];
        let topic = &snapshot.topics[partition.topic as usize];
        format!("{} {}/{}={lag}", group.name, topic.name, partition.number)
    };
    snapshot.positions().map(describe).collect()
}

pub fn all_rows(snapshot: &Snapshot) -> Vec<Row> {
    let rows_of = |table| (0..snapshot.count(table) as u32).map(move |index| Row(table, index));
    Table::ALL.into_iter().flat_map(rows_of).collect()
}

/// A collector on two brokers that each lead one partition of `orders`. Broker 2 coordinates the group `billing`, which
/// is behind by 6 and 13.
pub struct OrdersCluster {
    pub sim: Sim,
    pub collector: Collector,
}

impl OrdersCluster {
    pub fn new() -> Self {
        let sim = Sim::new(2);
        sim.world().topic("orders", &[10, 20]).commit("billing", "orders", 0, 4).commit("billing", "orders", 1, 7);
        sim.world().group("billing").coordinator = 2;
        Self { sim, collector: Collector::new(sim::collector_settings()) }
    }

    /// Like [`Self::new`], after one cycle.
    pub fn warm() -> Self {
        let mut cluster = Self::new();
        assert_eq!(lags(&cluster.cycle()), HEALTHY);
        cluster
    }

    pub fn cycle(&mut self) -> Snapshot {
        self.sim.cycle(&mut self.collector).unwrap().snapshot
    }
}

/// The lags of an [`OrdersCluster`] when everything is read, and when nothing is.
pub const HEALTHY: [&str; 2] = ["billing orders/0=6", "billing orders/1=13"];
pub const UNKNOWN: [&str; 2] = ["billing orders/0=?", "billing orders/1=?"];

/// A monitor on a topic `t` with one partition, on which the group `g` has committed offset 0.
pub struct Scenario {
    pub monitor: Monitor,
}

impl Scenario {
    pub fn new() -> Self {
        Self::with(sim::analyzer_settings())
    }

    pub fn with(settings: AnalyzerSettings) -> Self {
        let monitor = Monitor::new(settings);
        monitor.sim.world().topic("t", &[0]).commit("g", "t", 0, 0);
        Self { monitor }
    }

    pub fn world(&self) -> RefMut<'_, World> {
        self.monitor.sim.world()
    }

    pub fn with_member(self) -> Self {
        self.world().member("g", "m", "t", &[0]);
        self
    }

    /// Appends a record for each age, with a timestamp that many seconds ago.
    pub fn append(&self, ages: impl IntoIterator<Item = f64>) {
        let now = self.monitor.sim.true_unix_ms();
        self.world().log("t", 0).append(ages.into_iter().map(|age| now - (age * 1e3) as i64));
    }

    pub fn commit(&self, offset: i64) {
        self.world().commit("g", "t", 0, offset);
    }

    pub fn committed(&self) -> i64 {
        self.world().group("g").commits[&("t".to_owned(), 0)]
    }

    /// The age of a record's timestamp at the start of the next cycle.
    pub fn true_age(&self, offset: u64) -> f64 {
        (self.monitor.sim.true_unix_ms() - self.world().log("t", 0).timestamps[&offset]) as f64 / 1e3
    }

    /// Runs a cycle, and returns the trend of the first position.
    pub fn cycle(&mut self) -> Trend {
        self.monitor.cycle().position(0).trend
    }

    /// Before each cycle, produces `produced` records evenly over the interval and commits up to `consumed` offsets
    /// further. Returns the last trend.
    pub fn run(&mut self, cycles: u32, produced: u32, consumed: i64) -> Trend {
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
