//! Compares what one real Prometheus has scraped with what another got through the OTLP push and a real Collector.

use std::collections::BTreeMap;

use lagline_rig::tap::Action;
use lagline_rig::{Collector, Labels, Lagline, Prometheus, wait_until};

use crate::Case;

/// The Prometheus name and the OTLP name of each metric that has both and is about groups or topics, from the docs.
fn documented_names() -> Vec<(&'static str, &'static str)> {
    let rows = include_str!("../../docs/metrics.md").lines().filter_map(|line| {
        let [_, prometheus, labels, otlp, ..] = line.split('|').collect::<Vec<_>>()[..] else { return None };
        let is_about_rows = labels.contains("`consumergroup`") || labels.contains("`topic`");
        prometheus.split('`').nth(1).zip(otlp.split('`').nth(1)).filter(|_| is_about_rows)
    });
    rows.collect()
}

fn values(prometheus: &Prometheus, name: &str) -> BTreeMap<Labels, f64> {
    let series = prometheus.series(&name.replace('.', "_")).into_iter().map(|(mut labels, value)| {
        labels.retain(|name, _| !name.starts_with("otel_scope_"));
        if let Some(group) = labels.remove("group") {
            labels.insert("consumergroup".to_owned(), group);
        }
        (labels, value)
    });
    series.collect()
}

#[test]
fn a_push_and_a_scrape_store_the_same_values_for_two_clusters_and_a_deleted_group() {
    let mut case = Case::new("stored").topic(&[10, 20]);
    case.group("kept", &[4, 5]);
    let doomed = case.group("doomed", &[1, 1]);
    let pushed = Prometheus::receiving();
    let collector = Collector::forwarding_to(&pushed);
    let settings = tempfile::NamedTempFile::new().unwrap();
    let text = format!(
        "kafka: {{server: '{}', client-id: stored}}
collect: {{interval: 500ms, stale-after: 1h, align: false}}
status.window: 2s
topic.filter: ^stored$
group.filter: ^stored-
metrics.detail: partition
otlp.endpoint: http://{}
clusters: [{{name: east, kafka.labels: zone=a}}, {{name: west}}]
",
        case.tapped,
        collector.address("http/protobuf")
    );
    std::fs::write(&settings, text).unwrap();
    let mut lagline = Lagline::start(&[format!("--config={}", settings.path().display())], &[]);
    let scraped = Prometheus::scraping(&[&lagline.address], "1s");
    let lags = || values(&pushed, "kafka.consumer_group.lag").into_values().sum::<f64>();
    wait_until("both groups of both clusters", || lags() == 2.0 * (21.0 + 28.0));
    assert_eq!(values(&pushed, "lagline.up").len(), 2);

    // Without a flag, Prometheus would show the series that have ended for five minutes.
    case.admin.delete_group(&doomed);
    wait_until("the deleted group to go", || lags() == 2.0 * 21.0);
    wait_until("the only status to be the new one", || {
        let statuses = values(&pushed, "lagline.group.status");
        statuses.len() == 2 && statuses.keys().all(|labels| labels["status"] == "stopped")
    });

    // While Kafka is away, both outputs keep the last snapshot, in which no time moves on.
    case.tap.rule(|_| Action::Cut);
    wait_until("the outage", || values(&pushed, "lagline.up").into_values().eq([0.0; 2]));
    let mut compared = 0;
    for (prometheus_name, otlp_name) in documented_names() {
        wait_until(otlp_name, || values(&pushed, otlp_name) == values(&scraped, prometheus_name));
        compared += values(&pushed, otlp_name).len();
    }
    assert!(compared > 100, "only {compared} series were compared");

    lagline.process.signal("TERM");
    lagline.process.wait();
    wait_until("the series of a stopped lagline to go", || values(&pushed, "kafka.partition.replicas").is_empty());
}
