//! Tests the OTLP push to a real OpenTelemetry Collector.

use std::collections::BTreeMap;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Collector, Labels, Lagline, OtlpPoint, Scrape};
use serde_json::{Value, json};

use crate::plugins::plugin;
use crate::{Case, awkward_group_ids};

pub const PROTOCOLS: [&str; 2] = ["grpc", "http/protobuf"];

const EQUIVALENT_METRICS: [(&str, &str); 13] = [
    ("kafka.brokers", "kafka_brokers"),
    ("kafka.topic.partitions", "kafka_topic_partitions"),
    ("kafka.partition.current_offset", "kafka_topic_partition_current_offset"),
    ("kafka.partition.oldest_offset", "kafka_topic_partition_oldest_offset"),
    ("kafka.partition.replicas", "kafka_topic_partition_replicas"),
    ("kafka.partition.replicas_in_sync", "kafka_topic_partition_in_sync_replica"),
    ("kafka.consumer_group.members", "kafka_consumergroup_members"),
    ("kafka.consumer_group.offset", "kafka_consumergroup_current_offset"),
    ("kafka.consumer_group.offset_sum", "kafka_consumergroup_current_offset_sum"),
    ("kafka.consumer_group.lag", "kafka_consumergroup_lag"),
    ("kafka.consumer_group.lag_sum", "kafka_consumergroup_lag_sum"),
    ("lagline.lag_offsets", "lagline_lag_offsets"),
    ("lagline.group.info", "lagline_group_info"),
];

/// Asserts that a push and a scrape have the same values, and returns how many points were compared.
fn assert_same_values(push: &[OtlpPoint], scrape: &Scrape) -> usize {
    let mut compared = 0;
    for (otlp, prometheus) in EQUIVALENT_METRICS {
        let points = push.iter().filter(|point| point.metric == otlp).map(|point| {
            let mut labels = point.attributes.clone();
            labels.extend(labels.clone().get("group").map(|group| ("consumergroup".to_owned(), group.clone())));
            labels.remove("group");
            (labels, point.value)
        });
        let points: Vec<_> = points.collect();
        assert_eq!(points.len(), scrape.series[prometheus].len(), "{otlp}");
        compared += points.len();
        let set = |(mut labels, value): (Labels, f64)| {
            labels.retain(|_, text| !text.is_empty());
            (labels, value)
        };
        let scraped = BTreeMap::from_iter(scrape.series[prometheus].clone().into_iter().map(set));
        assert!(BTreeMap::from_iter(points.into_iter().map(set)) == scraped, "{otlp} differs");
    }
    compared
}

fn pushing(case: &Case, collector: &Collector, protocol: &str, arguments: &[&str]) -> Lagline {
    let target =
        [format!("--otlp.endpoint=http://{}", collector.address(protocol)), format!("--otlp.protocol={protocol}")];
    case.lagline(&[arguments, &[&target[0], &target[1]]].concat())
}

#[test]
fn all_of_100_000_points_arrive_and_none_for_a_deleted_group() {
    let ends: Vec<_> = (0..100).map(|partition| 50 + partition % 7).collect();
    let mut case = Case::new("bulk").topic(&ends);
    let commits = |group: i64| (0..100).map(|partition| (group + partition) % 50).collect::<Vec<_>>();
    for group in 0..500 {
        _ = case.group(&group.to_string(), &commits(group));
    }

    for protocol in PROTOCOLS {
        let doomed = case.group("doomed", &[1]);
        let has_doomed = |push: &[OtlpPoint]| push.iter().any(|point| point.attributes.get("group") == Some(&doomed));
        let mut collector = Collector::start(Value::Null);
        let patient = ["--collect.interval=1s", "--otlp.timeout=2m"];
        let target = format!("http://{}", collector.address(protocol));
        let environment = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", &*target),
            ("OTEL_EXPORTER_OTLP_PROTOCOL", protocol),
            ("OTEL_METRIC_EXPORT_TIMEOUT", "170000"),
        ];
        let lagline = case.lagline_with(&patient, &environment);
        let push = collector.next_push();
        assert!(assert_same_values(&push, &lagline.scrape()) > 100_000 && has_doomed(&push), "{protocol}");

        case.admin.delete_group(&doomed);
        let scrape = lagline.scrape_until("the group to go", |scrape| !scrape.text.contains(&doomed));
        collector.skip_received();
        let push = collector.next_push();
        assert!(assert_same_values(&push, &scrape) > 100_000 && !has_doomed(&push), "{protocol}");
        assert_eq!(lagline.scrape().one("lagline_otlp_failures_total"), Some(0.0), "{protocol}");
    }
}

#[test]
fn awkward_and_long_names_and_plugin_labels_arrive() {
    // 200 points with the longest id are more than one request may hold.
    let mut case = Case::new("names").topic(&[20; 100]);
    for (offset, id) in (0..).zip(awkward_group_ids("names-")) {
        // The commit is split, because Kafka writes the group id once for each partition and limits a write to 1 MB.
        for from in (0..100).step_by(20) {
            case.admin.commit_on(&id, "names", (from..from + 20).map(|partition| (partition, offset)));
        }
    }
    let relabel = plugin("relabel", "topics:\n  - set: {tier: gold}\n");
    for protocol in PROTOCOLS {
        let mut collector = Collector::start(Value::Null);
        let arguments = [&relabel.0, "--group.filter=^(names-|$)", "--otlp.compression=gzip", "--collect.interval=1s"];
        let lagline = pushing(&case, &collector, protocol, &arguments);
        let push = collector.next_push();
        assert_same_values(&push, &lagline.scrape());
        let lags = push.iter().filter(|point| point.metric == "kafka.consumer_group.lag");
        assert_eq!(lags.filter(|point| point.attributes["tier"] == "gold").count(), 1100);
    }
}

#[test]
fn points_have_the_collectors_types_and_the_clusters_id() {
    let mut case = Case::new("shape").topic(&[10]);
    case.group("g", &[4]);
    let mut collector = Collector::start(Value::Null);
    let target = format!("http://{}/v1/metrics", collector.address("http/protobuf"));
    let environment = [
        ("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", &*target),
        ("OTEL_SERVICE_NAME", "lag-watch"),
        ("OTEL_RESOURCE_ATTRIBUTES", "deployment.environment.name=test"),
    ];
    let lagline = case.lagline_with(&[], &environment);

    // A push is lagline's own metrics, and then the snapshot's gauges, sums and counters.
    let requests: Vec<_> = (0..8).map(|_| collector.next_request()).collect();
    for (resource, _) in &requests {
        assert_eq!(resource["kafka.cluster.id"], case.admin.cluster_id());
        assert_eq!((&*resource["service.name"], &*resource["deployment.environment.name"]), ("lag-watch", "test"));
        assert_eq!(resource["service.instance.id"].rsplit(':').next(), lagline.address.rsplit(':').next());
    }
    let metric = |push: usize, name: &str| {
        let mut metrics = requests[4 * push..][..4].iter().flat_map(|(_, metrics)| metrics);
        metrics.find(|metric| metric["name"] == name).unwrap()
    };
    let lag = metric(0, "kafka.consumer_group.lag");
    let point = &lag["gauge"]["dataPoints"][0];
    assert_eq!(
        (&lag["unit"], &point["asInt"], point.get("startTimeUnixNano")),
        (&json!("{offset}"), &json!("6"), None)
    );
    let partition = json!({ "key": "partition", "value": { "intValue": "0" } });
    assert!(point["attributes"].as_array().unwrap().contains(&partition));
    let brokers = &metric(0, "kafka.brokers")["sum"];
    assert_eq!((&brokers["aggregationTemporality"], brokers.get("isMonotonic")), (&json!(2), None));

    for name in ["lagline.cycles", "lagline.group.rebalances"] {
        let [first, second] = [0, 1].map(|push| &metric(push, name)["sum"]);
        assert_eq!((&first["isMonotonic"], &first["aggregationTemporality"]), (&json!(true), &json!(2)));
        assert!(first["dataPoints"][0]["startTimeUnixNano"].is_string());
        assert_eq!(first["dataPoints"][0]["startTimeUnixNano"], second["dataPoints"][0]["startTimeUnixNano"]);
    }
}

#[test]
fn counters_are_deltas_if_the_variable_prefers_them() {
    let mut case = Case::new("delta").topic(&[10]);
    let group = case.group("g", &[4]);
    let mut collector = Collector::start(Value::Null);
    let target = format!("--otlp.endpoint=http://{}", collector.address("http/protobuf"));
    let lagline = case.lagline_with(&[&target], &[("OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE", "delta")]);
    let pushes = lagline.fresh().one("lagline_otlp_pushes_total");
    lagline.scrape_until("a push of the empty group", |scrape| scrape.one("lagline_otlp_pushes_total") > pushes);
    let _member = consume(&case.direct, &group, "delta", Protocol::Consumer, Pace::Stuck);
    lagline.scrape_until("the member", |scrape| scrape.one("lagline_assigned_partitions") == Some(1.0));
    let scrape = lagline.fresh();

    let mut sums = BTreeMap::<String, f64>::new();
    // A push starts with lagline's own metrics, so the points of earlier cycles have all arrived by then.
    while sums.get("lagline.cycles").copied() <= scrape.one("lagline_cycles_total") {
        for point in collector.next_points() {
            *sums.entry(point.metric).or_default() += point.value;
        }
    }
    assert!(sums["lagline.group.rebalances"] > 0.0);
    assert_eq!(Some(sums["lagline.group.rebalances"]), scrape.one("lagline_group_rebalances_total"));
    assert!(Some(sums["lagline.cycles"]) <= lagline.scrape().one("lagline_cycles_total"));
    for metric in (0..4).flat_map(|_| collector.next_request().1).filter(|metric| metric["sum"]["isMonotonic"] == true)
    {
        assert_eq!(metric["sum"]["aggregationTemporality"], 1, "{metric}");
    }
}

#[test]
fn the_collectors_optional_metrics_and_the_probes_histograms_arrive() {
    let mut case = Case::new("optional").topic(&[10]);
    case.admin.set_topic_configs("optional", &[("retention.ms", "90500"), ("retention.bytes", "4096")]);
    let mut collector = Collector::start(Value::Null);
    let probe = ["--end-to-end.enabled", "--end-to-end.topic=probe-optional", "--end-to-end.group=probe-optional"];
    let flags = [&probe[..], &["--end-to-end.interval=100ms", "--broker-settings.interval=1m"]].concat();
    let _lagline = pushing(&case, &collector, "grpc", &flags);
    let wanted = [
        ("kafka.topic.log_retention_period", ("topic", "optional"), 90.0..=90.0),
        ("kafka.topic.log_retention_size", ("topic", "optional"), 4096.0..=4096.0),
        ("kafka.topic.min_insync_replicas", ("topic", "optional"), 1.0..=1.0),
        ("kafka.topic.replication_factor", ("topic", "optional"), 1.0..=1.0),
        ("kafka.broker.log_retention_period", ("broker", "2"), 604_800.0..=604_800.0),
        ("lagline.end_to_end.round_trip", ("broker", "3"), 2.0..=f64::MAX),
    ];
    lagline_rig::wait_until("every metric", || {
        let push = collector.next_push();
        wanted.iter().all(|(metric, (name, value), range)| {
            let attributes = Labels::from([(name.to_string(), value.to_string())]);
            push.iter()
                .any(|point| point.metric == *metric && point.attributes == attributes && range.contains(&point.value))
        })
    });
}

#[test]
fn mutual_tls_works_and_follows_certificates_replaced_on_disk() {
    let case = Case::new("tls").topic(&[10]);
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    for name in ["server", "client", "stranger"] {
        lagline_rig::issue_certificate(folder.path(), name);
    }
    let tls = json!({ "cert_file": path("server.pem"), "key_file": path("server.key"), "client_ca_file": path("client-ca.pem") });
    let collector = Collector::start(tls);

    for protocol in PROTOCOLS {
        let install = |from: &str, to: &str| _ = std::fs::copy(path(from), path(to)).unwrap();
        install("stranger-ca.pem", "ca");
        install("stranger.pem", "cert");
        install("stranger.key", "key");
        let arguments = [
            format!("--otlp.endpoint=https://{}", collector.address(protocol)),
            format!("--otlp.protocol={protocol}"),
            format!("--otlp.tls.ca-file={}", path("ca")),
            format!("--otlp.tls.cert-file={}", path("cert")),
        ];
        let lagline = case.lagline_with(
            &arguments.each_ref().map(String::as_str),
            &[("OTEL_EXPORTER_OTLP_CLIENT_KEY", &path("key"))],
        );
        lagline.scrape_until("a first push", |scrape| scrape.one("lagline_otlp_pushes_total") >= Some(1.0));
        let counts = |scrape: &Scrape| {
            ["pushes", "failures"].map(|counter| scrape.one(&format!("lagline_otlp_{counter}_total")).unwrap())
        };
        let after_two_more = || {
            let [pushes, _] = counts(&lagline.scrape());
            counts(&lagline.scrape_until("more pushes", |scrape| counts(scrape)[0] >= pushes + 2.0))
        };

        let [pushes, failures] = after_two_more();
        assert!(pushes == failures && lagline.process.log().contains("certificate"), "{}", lagline.process.log());
        install("server-ca.pem", "ca");
        let [pushes, failures] = after_two_more();
        assert_eq!(pushes, failures, "{protocol}: the collector must refuse an unknown client");

        install("client.pem", "cert");
        install("client.key", "key");
        let [_, failures] = after_two_more();
        assert_eq!(after_two_more()[1], failures, "{protocol}: {}", lagline.process.log());

        for bad in ["stranger.key", "client.pem"] {
            install(bad, "key");
            assert_eq!(after_two_more()[1], failures, "{protocol}: a bad new file leaves the old one in use");
        }
        assert!(lagline.process.log().contains("OTLP keeps its old TLS files"));
    }
}

#[test]
fn a_constant_label_and_a_rollup_by_that_label_give_no_series_twice() {
    let mut case = Case::new("twice").topic(&[10]);
    case.group("loose", &[9]);
    let relabel = plugin("relabel", "groups: [match: '^twice-(?<team>core)']");
    let rollup = plugin("rollup", "gauges: [{name: by_team, sum: offsets, by: team}]");
    let alert = plugin("alert", "rules: [{name: Behind, offsets: {above: 0}}]");
    let mut collector = Collector::start(Value::Null);
    let flags = [&*relabel.0, &rollup.0, &alert.0, "--kafka.labels=team=core,zone=a"];
    let lagline = pushing(&case, &collector, "grpc", &flags);
    let totals = |scrape: &Scrape| {
        Vec::from_iter(scrape.text.lines().filter(|line| line.starts_with("by_team")).map(String::from))
    };
    assert_eq!(totals(&lagline.fresh()), [r#"by_team{zone="a"} 1"#]);

    case.group("core", &[4]);
    let scrape = lagline.fresh();
    assert_eq!(totals(&scrape), [r#"by_team{zone="a"} 1"#, r#"by_team{team="core",zone="a"} 6"#]);
    assert_eq!(scrape.all("lagline_alert", &[("team", "core")]).len(), 2);
    // A back end copies the resource's attributes onto each point.
    let resource = lagline_rig::wait_for("both totals in one request", || {
        let (resource, metrics) = collector.next_request();
        let totals = metrics.iter().find(|metric| metric["name"] == "by_team")?;
        (totals["gauge"]["dataPoints"].as_array()?.len() == 2).then_some(resource)
    });
    assert_eq!((resource.get("team"), &*resource["zone"]), (None, "a"));
}
