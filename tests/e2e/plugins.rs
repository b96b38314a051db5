//! Tests real plugins in the running binary.

mod failures;

use std::path::PathBuf;

use lagline_rig::Prometheus;
use tempfile::NamedTempFile;

use crate::Case;

/// Returns the path of the test plugin that misbehaves on request. `RIG_PLUGINS` names a folder of fresh builds to use
/// instead of the committed ones.
pub fn unruly() -> String {
    let committed = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist");
    let folder = std::env::var_os("RIG_PLUGINS").map_or(committed.into(), PathBuf::from);
    folder.join("unruly.wasm").display().to_string()
}

/// Writes a settings file, and returns the `--plugin` argument together with that file.
pub fn plugin(name: &str, settings: &str) -> (String, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, settings).unwrap();
    (format!("--plugin={name}={}", file.path().display()), file)
}

#[test]
fn plugins_filter_and_relabel_in_order() {
    let mut case = Case::new("label").topic(&[10]);
    let behind = case.group("pay-api", &[4]);
    let caught_up = case.group("web-ui", &[10]);
    let captures = plugin("relabel", "groups:\n  - match: '^label-(?<team>\\w+)-'\ntopics:\n  - set: {tier: 1}\n");
    let table = plugin("relabel", "groups:\n  - by: team\n    table:\n      pay: {pager: money}\n");
    let drops_the_caught_up = plugin(&unruly(), "behave");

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
fn a_failing_plugin_is_restarted_or_backs_off() {
    let mut case = Case::new("trap").topic(&[10]);
    let group = case.group("g", &[4]);
    let guests = ["trap-on-second-call", "trap"].map(|act| plugin(&unruly(), act));
    let lagline = case.lagline(&[&guests[0].0, &guests[1].0, "--plugin.on-failure=bypass"]);
    lagline.after_cycles(1);

    let mut worked_after_a_trap = false;
    let failures = |scrape: &lagline_rig::Scrape, plugin| {
        scrape.get("lagline_plugin_failures_total", &[("plugin", plugin), ("reason", "trap")]).unwrap()
    };
    let scrape = lagline.scrape_until("twenty cycles", |scrape| {
        assert_eq!(scrape.lags(&group), [Some(6.0)]);
        worked_after_a_trap |= failures(scrape, "unruly") >= 2.0 && scrape.text.contains("calls=\"1\"");
        worked_after_a_trap && scrape.one("lagline_cycles_total") >= Some(20.0)
    });
    assert!(failures(&scrape, "unruly-2") <= scrape.one("lagline_cycles_total").unwrap().log2() + 2.0);
    assert_eq!(scrape.get("lagline_plugin_up", &[("plugin", "unruly-2")]), Some(0.0));
    assert_eq!(scrape.one("lagline_cycle_failures_total"), Some(0.0));
    assert_eq!(lagline.process.log().matches("plugin unruly-2 failed and is bypassed: the plugin crashed").count(), 1);
}

#[test]
fn a_failing_filter_can_withhold_what_it_would_hide() {
    let mut case = Case::new("hide").topic(&[10]);
    let shown = case.group("shown", &[4]);
    let hidden = case.group("hidden", &[10]);
    let filter = plugin(&unruly(), "trap-on-poison");
    let lagline = case.lagline(&[&filter.0, "--plugin.on-failure=unruly=withhold", "--collect.stale-after=3s"]);
    assert_eq!(lagline.fresh().lags(&shown), [Some(6.0)]);

    let poison = case.group("poison", &[0]);
    let scrape = lagline.scrape_until("the snapshot to go stale, and lagline to say so", |scrape| {
        assert!(!scrape.text.contains(&hidden) && !scrape.text.contains(&poison));
        scrape.lags(&shown) == [None] && scrape.all("lagline_alert", &[("alertstate", "firing")]).len() == 2
    });
    assert!(scrape.get("lagline_alert", &[("alertname", "LaglinePluginFailing"), ("plugin", "unruly")]).is_some());
    assert!(scrape.get("lagline_alert", &[("alertname", "LaglineDataStale")]).is_some());
    assert!(lagline.process.log().contains("plugin unruly failed and withholds every snapshot"));

    case.admin.delete_group(&poison);
    lagline.scrape_until("recovery", |scrape| {
        scrape.lags(&shown) == [Some(6.0)] && scrape.all("lagline_alert", &[]).is_empty()
    });
}

#[test]
fn the_bundled_plugins_work_together() {
    let mut case = Case::new("four").topic(&[10; 8]);
    let groups = ["pay-v1", "pay-v2", "web-v1"].map(|suffix| case.group(suffix, &[9; 8]));
    case.group("pay-v1", &[1; 8]);
    let relabel = plugin("relabel", "versions: true\ngroups:\n  - {match: '^four-(?<team>\\w+)', rename: '${team}'}\n");
    let alert = plugin("alert", "rules:\n  - {name: Behind, match: {labels: {team: pay}}, offsets: {above: 50}}\n");
    let rollup = plugin("rollup", "gauges:\n  - {name: team_lag_offsets, sum: offsets, by: team}\n");
    let filter = plugin("filter", "drop: {groups: {labels: {team: web}}}\nbudget: 220\n");
    let scrape = case.lagline(&[&relabel.0, &alert.0, &rollup.0, &filter.0]).fresh();

    let team_lag = |team| scrape.get("team_lag_offsets", &[("team", team)]);
    assert_eq!([team_lag("pay"), team_lag("web")], [Some(80.0), Some(8.0)]);
    let (alert, _) = scrape.all("lagline_alert", &[("alertname", "Behind"), ("group_is_latest", "false")])[0];
    assert!(alert["consumergroup"].starts_with("pay~"), "{alert:?}");
    assert_eq!(scrape.all("lagline_lag_offsets", &[]).len(), 2);
    // The budget keeps only the partitions of the group that is further behind.
    assert_eq!(scrape.all("kafka_consumergroup_lag", &[]).len(), 8);
    assert_eq!(scrape.lags(&alert["consumergroup"]), [Some(9.0)]);
    let of_rows =
        scrape.series.iter().filter(|(name, _)| *name != "lagline_alert").flat_map(|(_, series)| series.keys());
    let of_rows =
        of_rows.filter(|labels| ["topic", "consumergroup", "address"].iter().any(|name| labels.contains_key(*name)));
    assert!(of_rows.count() <= 220);
    assert!(groups.iter().all(|group| !scrape.text.contains(&format!("\"{group}\""))));

    let added = scrape.text.lines().filter(|line| line.contains("team_lag") || line.contains("lagline_alert"));
    assert_eq!(Prometheus::lint(&added.map(|line| format!("{line}\n")).collect::<String>()), "");
}
