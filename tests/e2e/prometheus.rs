//! Tests the metrics with a real Prometheus and with promtool's linter.

use std::collections::BTreeMap;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Prometheus, Scrape, free_address, wait_until};

use crate::plugins::plugin;
use crate::{Case, awkward_group_ids};

#[test]
fn prometheus_stores_every_series_and_promtool_flags_only_inherited_names() {
    let mut case = Case::new("prom").topic(&[100, 100]);
    let ids = awkward_group_ids("prom-");
    for (offset, id) in (0..).zip(&ids) {
        case.admin.commit(id, "prom", &[offset]);
    }
    let relabel = plugin("relabel", "groups:\n  - match: '(?s)^prom-(?<rest>.{0,9})'\n");
    // OTLP is turned on so that every metric family appears.
    let collector = format!("--otlp.endpoint=http://{}", free_address());
    let lagline = case.lagline(&[
        &relabel.0,
        &collector,
        "--group.filter=^(prom-|$)",
        "--metrics.names=kafka_exporter,lagline,kminion,koffset,kafka-lag-exporter",
        "--metrics.owners",
        "--offsets.source=topic",
        "--broker-settings.interval=1m",
        "--end-to-end.enabled",
        "--end-to-end.topic=probe-prom",
        "--end-to-end.group=probe-prom",
        "--end-to-end.interval=100ms",
        "--metrics.detail=partition",
        "--collect.align=false",
    ]);

    let _member = consume(&case.direct, &ids[6], "prom", Protocol::Classic, Pace::Stuck);
    lagline.fresh();
    let scrape = lagline.scrape_until("every figure", |scrape| {
        scrape.one("lagline_imprecise_positions") == Some(0.0)
            && ["lagline_retention_headroom_seconds", "lagline_end_to_end_commit_seconds_count"]
                .iter()
                .all(|name| scrape.series.contains_key(*name))
    });
    for (offset, id) in (0..).zip(&ids) {
        assert_eq!(scrape.lags(id), [Some(f64::from(100 - offset)), None], "{id:?}");
    }
    let findings = Prometheus::lint(&scrape.text);
    assert!(
        findings
            .lines()
            .all(|finding| !finding.starts_with("lagline_")
                && scrape.series.keys().any(|name| finding.starts_with(name))),
        "{findings}"
    );
    let page = include_str!("../../docs/metrics.md");
    for name in scrape.text.lines().filter_map(|line| line.strip_prefix("# TYPE ")?.split(' ').next()) {
        let at_subscription_level = ["group_", "member_", "partition_"].map(|level| name.replacen(level, "", 1));
        assert!(
            at_subscription_level
                .iter()
                .map(String::as_str)
                .chain([name])
                .any(|name| page.contains(&format!("| `{name}` |"))),
            "{name}"
        );
    }

    let plain = lagline.get("/metrics", &[]);
    assert_eq!(plain.headers().get("content-encoding"), None);
    assert_eq!(plain.headers()["content-type"], "text/plain; version=0.0.4; charset=utf-8");
    let plain = Scrape::parse(String::from_utf8(plain.into_body()).unwrap());
    assert_eq!(plain.series["kafka_consumergroup_lag"], scrape.series["kafka_consumergroup_lag"]);

    let prometheus = Prometheus::scraping(&[&lagline.address], "1s");
    wait_until("a scrape", || prometheus.series("up").first().is_some_and(|&(_, up)| up == 1.0));
    assert_eq!(prometheus.series("lagline_end_to_end_commit_seconds_count").len(), 1);
    for (name, series) in scrape.series.iter().filter(|(name, _)| !name.contains("end_to_end")) {
        let stored: BTreeMap<_, _> = prometheus.series(name).into_iter().collect();
        let mut expected = series.clone().into_iter().collect::<Vec<_>>();
        // To Prometheus an empty label is no label.
        for (labels, _) in expected.iter_mut() {
            labels.retain(|_, value| !value.is_empty());
        }
        let expected: BTreeMap<_, _> = expected.into_iter().collect();
        assert_eq!(stored.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "{name}");
        if !["_seconds", "_total", "_ts", "_ms", "_bytes", "_fds"].iter().any(|changes| name.ends_with(changes)) {
            assert_eq!(stored, expected, "{name}");
        }
    }
}
