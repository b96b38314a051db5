//! Tests that cycles align to scrapes, and that koffset's variables work. A benchmark measures the snapshot's age.

use lagline_rig::{Lagline, Prometheus, wait_until};
use serde_json::json;

use crate::Case;

#[test]
fn cycles_follow_a_primary_prometheus_until_it_stops() {
    let case = Case::new("align").topic(&[10]);
    let arguments = ["--collect.interval=1h", "--collect.min-interval=500ms", "--collect.align-tolerance=0.3"];
    let aligned = case.lagline(&arguments);
    let other = case.lagline(&[&arguments[..], &["--collect.align=false"]].concat());
    let prometheus = Prometheus::scraping(&[&aligned.address, &other.address], "1s");

    let has_period = |scrape: &lagline_rig::Scrape| scrape.one("lagline_scrape_period_seconds");
    aligned.scrape_until("the period", |scrape| has_period(scrape).is_some_and(|period| (0.9..1.1).contains(&period)));
    aligned.after_cycles(3);
    assert_eq!((has_period(&other.scrape()), other.scrape().one("lagline_cycles_total")), (None, Some(1.0)));

    // The test's own scrapes continue, but come too fast for lagline to align to them.
    drop(prometheus);
    aligned.scrape_until("the fixed interval", |scrape| has_period(scrape).is_none());
}

#[test]
fn cycles_run_at_a_whole_fraction_of_any_regular_scrapers_period() {
    let case = Case::new("fraction").topic(&[10]);
    let lagline = case.lagline(&["--collect.interval=2s", "--collect.align-tolerance=0.3"]);
    // Only Prometheus scrapes, since the test's own scrapes would be part of the pattern.
    let prometheus = Prometheus::scraping_with(&[&lagline.address], "3s", json!({}));
    wait_until("eight aligned scrapes", || prometheus.samples("lagline_scrape_period_seconds").len() >= 8);
    let cycles = prometheus.samples("lagline_cycles_total");
    let [(from, first), .., (to, last)] = cycles[cycles.len() - 7..] else { unreachable!() };
    let expected = (to - from) / 1.5;
    assert!((last - first - expected).abs() < 1.5, "{cycles:?}");
}

#[test]
fn koffsets_variables_alone_give_koffsets_series_and_a_flag_overrides_them() {
    let mut case = Case::new("koffset").topic(&[10]);
    let group = case.group("g", &[4]);
    let environment = [
        ("KOFFSET_KAFKA_BOOTSTRAP_SERVERS", &*case.tapped),
        ("KOFFSET_KAFKA_CLIENT_ID", "koffset"),
        ("KOFFSET_COLLECTOR_INITIAL_DELAY", "100"),
        ("KOFFSET_COLLECTOR_INITIAL_INTERVAL", "200"),
        ("KOFFSET_SERVER_PORT", "1"),
    ];
    let lagline = Lagline::start(&["--group.filter=^koffset-", "--topic.filter=^koffset$"], &environment);
    let position = [("group", &*group), ("topic", "koffset"), ("partition", "0")];
    let scrape =
        lagline.scrape_until("lag in seconds", |scrape| scrape.get("koffset_group_lag_seconds", &position).is_some());
    assert_eq!(scrape.get("koffset_group_lag", &position), Some(6.0));
    assert_eq!(scrape.get("koffset_group_info", &[("group", &group), ("state", "EMPTY")]), Some(1.0));
    assert!(!case.tap.requests().is_empty());
}
