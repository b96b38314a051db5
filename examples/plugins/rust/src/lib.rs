//! Alerts on a partition that is much further behind than the rest of its subscription, and counts such partitions.

use lagline_plugin::{Condition, Gauge, Plugin, Position, Result, Snapshot};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct HotPartitions {
    /// A partition is hot when its lag is more than this many times the mean lag of the other partitions.
    factor: f64,
    min_offsets: u64,
}

impl Default for HotPartitions {
    fn default() -> Self {
        Self { factor: 3.0, min_offsets: 1000 }
    }
}

lagline_plugin::export!(HotPartitions);

impl HotPartitions {
    /// Returns each hot position with its lag.
    fn find_hot_positions<'a>(&self, snapshot: &'a Snapshot) -> Vec<(Position<'a>, u64)> {
        let mut hot = Vec::new();
        for subscription in snapshot.subscriptions() {
            // A position has no lag if it is uncommitted or could not be read.
            let lags = subscription.positions().filter_map(|position| Some((position, position.backlog().offsets()?)));
            let mut count = 0.0;
            let mut total = 0.0;
            for (_, lag) in lags.clone() {
                count += 1.0;
                total += lag as f64;
            }
            for (position, lag) in lags {
                let total_of_others = total - lag as f64;
                if lag >= self.min_offsets && lag as f64 * (count - 1.0) > self.factor * total_of_others {
                    hot.push((position, lag));
                }
            }
        }
        hot
    }
}

impl Plugin for HotPartitions {
    type Settings = Self;

    fn new(settings: Self) -> Result<Self> {
        if settings.factor < 1.0 { Err("factor: expected 1 or more".into()) } else { Ok(settings) }
    }

    fn alert(&mut self, snapshot: &Snapshot) -> Result<Vec<Condition>> {
        let condition = |(position, lag)| {
            let summary = format!("{lag} offsets behind, far more than the other partitions");
            Condition::on(position, "HotPartition").annotation("summary", summary).after_seconds(4)
        };
        Ok(self.find_hot_positions(snapshot).into_iter().map(condition).collect())
    }

    fn derive(&mut self, snapshot: &Snapshot) -> Result<Vec<Gauge>> {
        let mut gauge = Gauge::new("hot_partitions", "Positions far behind the rest of their subscription.");
        gauge.add([], self.find_hot_positions(snapshot).len() as f64);
        Ok(vec![gauge])
    }
}

#[test]
fn only_a_partition_far_behind_the_others_is_hot() -> Result<()> {
    let mut sample = lagline_plugin::testing::Sample::new();
    for (number, lag) in (0..).zip([100, 5000, 300]) {
        sample.position("uneven", "orders", number).offsets(lag);
        sample.position("even", "orders", number).offsets(5000);
    }
    let snapshot = sample.snapshot();
    let hot = lagline_plugin::configure::<HotPartitions>("{}")?.find_hot_positions(&snapshot);
    let named = hot.iter().map(|(position, _)| (position.group().name(), position.partition().number()));
    assert_eq!(named.collect::<Vec<_>>(), [("uneven", 1)]);
    Ok(())
}
