//! A real Prometheus, and its linter.

use std::collections::BTreeMap;

use lagline_rig::{Prometheus, Scrape, free_address, wait_until};

use crate::plugins::plugin;
use crate::{Case, awkward_group_ids};

#[test]
fn prometheus_stores_every_series_and_promtool_minds_only_inherited_names() {
    let mut case = Case::new("prom").topic(&[100, 100]);
    let ids = awkward_group_ids("prom-");
    (0..).zip(&ids).for_each(|(offset, id)| case.admin.commit(id, "prom", &[offset]));
    let relabel = plugin("relabel", "groups:\n  - match: '(?s)^prom-(?<rest>.{0,9})'\n");
    // So that every family appears.
    let collector = format!("--otlp.endpoint=http://{}", free_address());
    let lagline = case.lagline(&[&relabel.0, &collector, "--group.filter=^(prom-|$)"]);

    let scrape = lagline.fresh();
    for (offset, id) in (0..).zip(&ids) {
        assert_eq!(scrape.lags(id), [Some(f64::from(100 - offset)), None], "{id:?}");
    }
    let findings = Prometheus::lint(&scrape.text);
    let inherited = ["kafka_consumergroup_current_offset_sum", "kafka_consumergroup_lag_sum"];
    let is_about_their_suffix =
        |line: &str| inherited.iter().any(|name| line.starts_with(name)) && line.ends_with("suffix");
    assert!(findings.lines().all(is_about_their_suffix), "{findings}");
    let documented =
        include_str!("../../docs/metrics.md").lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next());
    let mut documented: Vec<_> = documented.filter(|name| !name.starts_with('/')).collect();
    documented.sort_unstable();
    assert_eq!(scrape.series.keys().collect::<Vec<_>>(), documented);

    let plain = lagline.get("/metrics", &[]);
    assert_eq!(plain.headers().get("content-encoding"), None);
    assert_eq!(plain.headers()["content-type"], "text/plain; version=0.0.4; charset=utf-8");
    let plain = Scrape::parse(String::from_utf8(plain.into_body()).unwrap());
    assert_eq!(plain.series["kafka_consumergroup_lag"], scrape.series["kafka_consumergroup_lag"]);

    let prometheus = Prometheus::scraping(&lagline.address);
    wait_until("a scrape", || prometheus.series("up").first().is_some_and(|&(_, up)| up == 1.0));
    for (name, series) in &scrape.series {
        let stored: BTreeMap<_, _> = prometheus.series(name).into_iter().collect();
        let mut expected = series.clone().into_iter().collect::<Vec<_>>();
        // To Prometheus an empty label is no label.
        expected.iter_mut().for_each(|(labels, _)| labels.retain(|_, value| !value.is_empty()));
        let expected: BTreeMap<_, _> = expected.into_iter().collect();
        assert_eq!(stored.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>(), "{name}");
        if !name.ends_with("_seconds") && !name.ends_with("_total") {
            assert_eq!(stored, expected, "{name}");
        }
    }
}
