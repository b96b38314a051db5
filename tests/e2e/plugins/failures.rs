//! Tests what is published while a plugin fails, under the default of `--plugin.on-failure`.

use lagline_rig::{Lagline, Scrape};

use super::{plugin, unruly};
use crate::Case;
use crate::alerts::BEHIND;
use crate::receiver::Receiver;

fn is_failing(scrape: &Scrape, plugin: &str) -> bool {
    scrape.get("lagline_plugin_up", &[("plugin", plugin)]) == Some(0.0)
}

/// Makes lagline run the plugin again immediately, regardless of its backoff.
fn retry(lagline: &Lagline) {
    lagline.process.signal("HUP");
}

#[test]
fn a_failing_filter_hides_what_it_hid_and_what_it_never_saw() {
    let mut case = Case::new("keep").topic(&[10]);
    // The filter drops groups that are caught up, and fails while a group named "poison" exists.
    let shown = case.group("shown", &[4]);
    let hidden = case.group("hidden", &[10]);
    let filter = plugin(&unruly(), "trap-on-poison");
    let before = plugin("rollup", "gauges: [{name: lag_before, sum: offsets}]");
    let after = plugin("rollup", "gauges: [{name: lag_after, sum: offsets}]");
    let alert = plugin("alert", BEHIND);
    let webhook = Receiver::start();
    let lagline = case.lagline(&[&before.0, &filter.0, &after.0, &alert.0, &webhook.flag()]);
    webhook.expect("Behind", &["firing"]);
    assert_eq!(lagline.fresh().one("lag_after"), Some(6.0));

    let poison = case.group("poison", &[0]);
    lagline.scrape_until("the failure", |scrape| is_failing(scrape, "unruly"));
    case.produce(&[5]);
    let scrape = lagline.scrape_until("fresh figures", |scrape| {
        assert!(!scrape.text.contains(&hidden) && !scrape.text.contains(&poison));
        scrape.lags(&shown) == [Some(11.0)]
    });
    assert!(scrape.label("kafka_topic_partitions", &[], "calls").is_some(), "the plugin's label is gone");
    assert_eq!([scrape.one("lag_before"), scrape.one("lag_after")], [Some(11.0 + 5.0 + 15.0), None]);
    assert_eq!([&shown, &poison].map(|group| lagline.api(&format!("groups/{group}")).0), [200, 503]);
    let (status, error) = lagline.api("topics/keep-unseen");
    assert!(status == 503 && error.to_string().contains("rows are missing because a plugin is failing"), "{error}");
    assert_eq!((lagline.status("/readyz"), webhook.states("Behind").len()), (200, 1));

    case.admin.delete_group(&poison);
    retry(&lagline);
    lagline.scrape_until("the plugin's new decisions", |scrape| scrape.one("lag_after") == Some(16.0));
    assert_eq!(lagline.api(&format!("groups/{poison}")).0, 404);
    assert_eq!(lagline.api("topics/keep-unseen").0, 404);
}

#[test]
fn a_filter_that_has_never_worked_publishes_nothing_and_its_error_stays_in_the_log() {
    let mut case = Case::new("never").topic(&[10]);
    let group = case.group("g", &[4]);
    let filter = plugin(&unruly(), "give-up");
    let lagline = case.lagline(&[&filter.0]);
    let scrape = lagline.after_cycles(3);
    assert!(is_failing(&scrape, "unruly") && !scrape.text.contains(&group));
    assert_eq!([lagline.status("/readyz"), lagline.api("groups").0], [503, 503]);

    lagline.wait_for_log(r"so no snapshot is published: gave up\non purpose");
    for route in ["status", "clusters"] {
        let body = lagline.api(route).1.to_string();
        assert!(body.matches("the plugin returned an error").count() == 2 && !body.contains("purpose"), "{body}");
    }
}

#[test]
fn a_failing_relabel_changes_no_series() {
    let mut case = Case::new("same").topic(&[10]);
    let known = case.group("pay", &[4]);
    let relabel = plugin("relabel", "groups: [{match: '^same-(?<team>.*)', rename: 'new-${team}'}]");
    let lagline = case.lagline(&[&relabel.0, "--plugin.max-answer-size=4KiB"]);
    lagline.fresh();

    // This group's label makes the plugin's response too large.
    let long = case.group(&"x".repeat(9_000), &[0]);
    lagline.scrape_until("the failure", |scrape| is_failing(scrape, "relabel"));
    case.admin.commit(&known, "same", &[7]);
    lagline.scrape_until("fresh figures", |scrape| {
        let lags = scrape.all("kafka_consumergroup_lag", &[]);
        assert!(matches!(lags[..], [(labels, _)] if labels["team"] == "pay" && labels["consumergroup"] == "new-pay"));
        assert!(!scrape.text.contains(&long));
        lags[0].1 == 3.0
    });
}

#[test]
fn plugins_that_only_alert_or_derive_stop_nothing_even_if_they_never_worked() {
    let mut case = Case::new("aside").topic(&[10]);
    let first = case.group("first", &[4]);
    let rules = format!("rules: [{{name: A, offsets: {{above: 0}}, annotations: {{a: {}}}}}]", "x".repeat(4_000));
    // Loaded from a file, the alert plugin is like any other that the Rust SDK builds, and exports every interface.
    let from_the_sdk = plugin(&unruly().replace("unruly.wasm", "alert.wasm"), &rules);
    let bundled = plugin("alert", &rules);
    let rollup = plugin("rollup", "gauges: [{name: by_group, sum: offsets, by: group}]");
    let lagline = case.lagline(&[&from_the_sdk.0, &bundled.0, &rollup.0, "--plugin.max-answer-size=2KiB"]);
    let scrape = lagline.after_cycles(9);
    assert!(is_failing(&scrape, "alert") && is_failing(&scrape, "alert-2"));
    assert_eq!((scrape.lags(&first), scrape.of_group("by_group", &first)), ([Some(6.0)], Some(6.0)));

    // A new group is shown immediately, though the plugins are backing off. Its long name makes the rollup fail too.
    let second = case.group(&"y".repeat(4_000), &[1]);
    let scrape = lagline.fresh();
    assert_eq!((scrape.lags(&second), scrape.of_group("by_group", &first)), ([Some(9.0)], None));
    assert!(is_failing(&scrape, "rollup") && lagline.status("/readyz") == 200);
}
