//! Unit tests of the `slo` plugin.

use lagline_plugin::testing::Sample;
use lagline_plugin::{Lateness, OffsetCount, configure};
use serde_json::json;

use super::*;

/// One position, with a new instance of the plugin for each snapshot, as after a restart.
#[derive(Default)]
struct Run {
    sample: Sample,
    alerts: Vec<String>,
}

impl Run {
    /// Returns the three increments. `late` has the overdue offsets that wait, and the bounds of the committed ones.
    fn step(&mut self, seconds: u64, end: u32, commit: u32, late: (u64, [u64; 2])) -> Vec<f64> {
        let (overdue, [at_least, at_most]) = late;
        let waiting = OffsetCount { at_least: overdue, at_most: overdue };
        let lateness = Lateness { waiting, consumed: OffsetCount { at_least, at_most } };
        self.sample.taken_at_unix_ms += seconds * 1_000;
        self.sample.partition("orders", 0).set("end", end);
        self.sample.position("billing", "orders", 0).set("commit", commit).lateness(lateness);

        let objective = json!({ "name": "fresh", "match": { "group": "^billing$" }, "within": "30s", "target": 99.9 });
        let mut plugin = configure::<Slo>(&json!({ "objectives": [objective] }).to_string()).unwrap();
        let snapshot = self.sample.snapshot();
        let counters = Plugin::count(&mut plugin, &snapshot).unwrap();
        let conditions = plugin.alert(&snapshot).unwrap();
        self.alerts = conditions.iter().map(|condition| condition.name.clone()).collect();
        self.sample.fire(&conditions);
        counters.iter().map(|counter| counter.increments[0].value).collect()
    }
}

const ON_TIME: (u64, [u64; 2]) = (0, [0, 0]);

#[test]
fn each_offset_is_judged_once_whether_it_waits_or_is_committed() {
    let mut run = Run::default();
    assert_eq!(run.step(10, 100, 40, ON_TIME), [0.0, 0.0, 0.0], "the backlog from before the start is left out");
    assert_eq!(run.step(10, 200, 150, (0, [5, 20])), [50.0, 5.0, 15.0]);
    assert_eq!(run.step(60, 300, 150, (50, [0, 0])), [50.0, 50.0, 0.0], "a dead consumer burns budget");
    assert_eq!(run.step(10, 300, 300, ON_TIME), [100.0, 0.0, 0.0], "the overdue offsets do not count again");
}

/// The file was saved after the first three steps of the test above.
#[test]
fn released_state_opens_whole() {
    let saved = include_bytes!("../../../tests/released/inputs-1/slo.state");
    let state: BTreeMap<String, Progress> = postcard::from_bytes(saved).unwrap();
    assert_eq!(Vec::from_iter(state["fresh"].cursors.values().map(|cursor| cursor.next)), [200]);
    assert_eq!(state["fresh"].history.late_share(1, 60), Some(0.55));
}

#[test]
fn a_rewind_or_a_shorter_log_makes_no_offset_certainly_late() {
    let mut run = Run::default();
    run.step(10, 100, 100, ON_TIME);
    assert_eq!(run.step(60, 200, 0, (100, [0, 0])), [100.0, 0.0, 100.0]);
    assert_eq!(run.step(10, 10, 0, ON_TIME), [0.0, 0.0, 0.0]);
    assert_eq!(run.step(10, 30, 30, ON_TIME), [20.0, 0.0, 0.0]);
}

#[test]
fn the_fast_alert_needs_both_windows_and_holds_while_nothing_is_judged() {
    let mut run = Run::default();
    let mut end = 0;
    let mut minute = |run: &mut Run, offsets: u32, late: u64| {
        end += offsets;
        run.step(60, end, end, (0, [late, late]));
        run.alerts.contains(&"KafkaSloFastBurn".to_owned())
    };
    minute(&mut run, 0, 0);
    assert!(!minute(&mut run, 1_000, 200), "a few late offsets at the start are not 2% of a month's budget");
    assert!((0..60).all(|_| !minute(&mut run, 1_000, 0)));
    assert!(minute(&mut run, 1_000, 1_000));
    assert!((0..10).all(|_| minute(&mut run, 0, 0)));
    assert!(!minute(&mut run, 1_000, 0));
    assert!((0..10).all(|_| !minute(&mut run, 0, 0)));
}

#[test]
fn an_objective_that_matches_nothing_alerts() {
    let settings =
        json!({ "objectives": { "name": "a", "match": { "group": "biling" }, "within": "1m", "target": "99%" } });
    let mut plugin = configure::<Slo>(&settings.to_string()).unwrap();
    let mut sample = Sample::new();
    sample.position("billing", "orders", 0);
    Plugin::count(&mut plugin, &sample.snapshot()).unwrap();
    assert_eq!(plugin.alert(&sample.snapshot()).unwrap()[0].name, "KafkaSloUnmeasured");
}

#[test]
fn an_error_in_the_settings_names_its_key() {
    let good = json!({ "name": "a", "within": "30s", "target": 99 });
    let cases = [
        (json!([]), "objectives: give at least one"),
        (json!([good, good]), "objectives[1].name"),
        (json!([{ "name": "a", "within": 30, "target": 99 }]), "objectives[0].within: expected a duration"),
        (json!([{ "name": "a", "within": "30s", "target": 0.999 }]), "objectives[0].target: expected a percentage"),
        (json!([{ "name": "a", "within": "30s", "target": 99, "match": null }]), "objectives[0].match"),
    ];
    for (objectives, message) in cases {
        let error = configure::<Slo>(&json!({ "objectives": objectives }).to_string()).err().unwrap().to_string();
        assert!(error.starts_with(message), "{error}");
    }
}
