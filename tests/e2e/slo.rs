//! Tests the `slo` plugin against real consumers.

use std::time::Duration;

use lagline_drills::Drill;
use lagline_drills::real::{Plan, lateness};
use lagline_engine::model::CauseKind;
use lagline_rig::{Collector, WAIT_TIMEOUT};
use serde_json::Value;

use crate::Case;
use crate::restarts::{start_at_home, stop};

/// The short form of `tests/bench/run lateness`.
#[test]
fn the_share_of_late_records_that_consumers_measure_is_within_the_bounds() {
    let small_drill =
        |kind| (0..).map(Drill::new).find(|drill| drill.members <= 3 && drill.commit_interval <= 5 && drill.has(kind));
    let kinds = [CauseKind::StuckPartition, CauseKind::SlowGroup, CauseKind::NoConsumers, CauseKind::OffsetReset];
    let plan = Plan {
        healthy_time: Duration::from_secs(15),
        least_trouble_time: Duration::from_secs(55),
        most_trouble_time: WAIT_TIMEOUT,
    };
    let comparisons = lateness::run(kinds.into_iter().filter_map(small_drill).collect(), plan, Duration::from_secs(20));
    for comparison in &comparisons {
        assert!(comparison.is_within_bounds(), "{comparison}");
    }
    assert!(comparisons.iter().any(|comparison| comparison.late_offsets > 0));
}

#[test]
fn a_dead_consumer_burns_budget_and_a_restart_counts_nothing_twice() {
    let mut case = Case::new("budget").topic(&[10]);
    let group = case.group("dead", &[10]);
    let home = tempfile::tempdir().unwrap();
    let settings = home.path().join("slo.yaml");
    std::fs::write(&settings, "objectives: [{name: fresh, match: {group: dead}, within: 1s, target: 99.99}]").unwrap();
    let mut collector = Collector::start(Value::Null);
    let flags = [
        &*format!("--plugin=slo={}", settings.display()),
        &format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
    ];
    let counters = |scrape: &lagline_rig::Scrape| {
        ["slo_offsets_total", "slo_late_offsets_total", "slo_maybe_late_offsets_total"]
            .map(|name| scrape.get(name, &[("slo", "fresh")]))
    };
    let lagline = start_at_home(&case, &home, &flags);
    lagline.scrape_until("the counters", |scrape| counters(scrape) == [Some(0.0); 3]);
    case.produce(&[500]);
    let scrape = lagline.scrape_until("late offsets", |scrape| counters(scrape) == [500.0, 500.0, 0.0].map(Some));
    assert!(scrape.text.contains("# TYPE slo_late_offsets_total counter"));
    let is_burning =
        |alerts: &[Value]| alerts.iter().any(|alert| alert["name"] == "KafkaSloFastBurn" && alert["state"] == "firing");
    lagline_rig::wait_until("the alert", || is_burning(&lagline.alerts()));
    lagline_rig::wait_until("the push", || {
        collector.next_push().iter().any(|point| point.metric == "slo_late_offsets_total" && point.value == 500.0)
    });

    stop(lagline, "TERM");
    let lagline = start_at_home(&case, &home, &flags);
    lagline.fresh();
    case.admin.commit(&group, "budget", &[510]);
    assert_eq!(counters(&lagline.fresh()), [Some(0.0); 3]);
    assert!(is_burning(&lagline.alerts()));
}
