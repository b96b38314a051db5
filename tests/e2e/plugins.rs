//! Real guests in the running binary.

use tempfile::NamedTempFile;

use crate::Case;

const UNRULY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist/unruly.wasm");

/// The `--plugin` argument, and the settings file that it names.
pub fn plugin(name: &str, settings: &str) -> (String, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, settings).unwrap();
    (format!("--plugin={name}={}", file.path().display()), file)
}

#[test]
fn plugins_filter_and_relabel_in_order() {
    let mut case = Case::new("label").topic(&[10]);
    let (behind, caught_up) = (case.group("pay-api", &[4]), case.group("web-ui", &[10]));
    let captures = plugin("relabel", "groups:\n  - match: '^label-(?<team>\\w+)-'\ntopics:\n  - set: {tier: 1}\n");
    let table = plugin("relabel", "groups:\n  - by: team\n    table:\n      pay: {pager: money}\n");
    let drops_the_caught_up = plugin(UNRULY, "behave");

    let scrape = case.lagline(&[&captures.0, &table.0, &drops_the_caught_up.0]).fresh();
    let labels = [("consumergroup", &*behind), ("team", "pay"), ("pager", "money"), ("tier", "1")];
    assert_eq!(scrape.get("kafka_consumergroup_lag", &labels), Some(6.0));
    assert_eq!(scrape.get("lagline_group_lag_offsets", &labels[..3]), Some(6.0));
    assert_eq!(scrape.get("kafka_topic_partition_current_offset", &labels[3..]), Some(10.0));
    assert!(!scrape.text.contains(&caught_up));
    for name in ["relabel", "relabel-2", "unruly"] {
        assert!(scrape.get("lagline_plugin_duration_seconds", &[("plugin", name)]).unwrap() > 0.0);
    }
    assert!(scrape.series["lagline_plugin_failures_total"].values().all(|&failures| failures == 0.0));
}

#[test]
fn a_failing_plugin_is_bypassed_counted_and_started_anew() {
    let mut case = Case::new("trap").topic(&[10]);
    let group = case.group("g", &[4]);
    let guests = ["trap-on-second-call", "spin", "hoard"].map(|act| plugin(UNRULY, act));
    let lagline =
        case.lagline(&[&guests[0].0, &guests[1].0, &guests[2].0, "--plugin.timeout=1s", "--plugin.max-memory=8MiB"]);
    lagline.after_cycles(1);

    let mut worked_after_a_trap = false;
    let scrape = lagline.scrape_until("each failure twice", |scrape| {
        let failures =
            |plugin, reason| scrape.get("lagline_plugin_failures_total", &[("plugin", plugin), ("reason", reason)]);
        assert_eq!(scrape.lags(&group), [Some(6.0)]);
        worked_after_a_trap |= failures("unruly", "trap") >= Some(2.0) && scrape.text.contains("calls=\"1\"");
        worked_after_a_trap
            && failures("unruly-2", "timeout") >= Some(2.0)
            && failures("unruly-3", "memory") >= Some(2.0)
    });
    assert_eq!(scrape.one("lagline_cycle_failures_total"), Some(0.0));
    let log = lagline.process.log();
    assert!(log.contains("plugin unruly failed and is bypassed: wasm trap"), "{log}");
    assert_eq!(log.matches("plugin unruly-2 failed and is bypassed: it ran for more than 1s").count(), 1, "{log}");
}
