use super::families::ALERT;
use super::points::Level;
use super::{
    Dialect, Instrument, Names, Rows, Scheme, SnapshotMetric, cluster, end_to_end, groups, health, kafka_exporter,
    kafka_lag_exporter, kminion, koffset, own,
};

/// The catalogue as the Markdown tables of `docs/metrics.md`.
pub fn reference() -> String {
    let health = |scheme| {
        let histograms = end_to_end::HISTOGRAMS.iter().filter(move |it| it.scheme == scheme);
        let others = health::all().filter(move |it| it.scheme == scheme).map(|it| row(&it.names, it.labels));
        others.chain(histograms.map(|it| row(&it.names, &[it.label])))
    };
    let rows = |scheme, metrics: Vec<SnapshotMetric>| {
        metrics.into_iter().map(move |it| row(&it.names, &label_names(scheme, it.rows)))
    };
    let scheme = |title, scheme, metrics| table(title, rows(scheme, metrics).chain(health(Some(scheme))));
    let tables = [
        scheme("kafka_exporter's names", Scheme::KafkaExporter, kafka_exporter::metrics()),
        scheme("lagline's figures, at each level", Scheme::Lagline, own::figures(own::LEVELS[0])),
        scheme("lagline's other names", Scheme::Lagline, own::others()),
        scheme("The cluster, brokers and topics", Scheme::Lagline, cluster::metrics()),
        scheme("Groups and their members", Scheme::Lagline, groups::metrics()),
        table("lagline's health", health(None).chain([row(&ALERT, &["alertname", "alertstate", "alert_key"])])),
        scheme("kminion's names", Scheme::Kminion, kminion::metrics()),
        scheme("koffset's names", Scheme::Koffset, koffset::metrics()),
        scheme("kafka-lag-exporter's names", Scheme::KafkaLagExporter, kafka_lag_exporter::metrics()),
    ];
    tables.join("\n")
}

/// Without those that plugins add.
fn label_names(scheme: Scheme, rows: Rows) -> Vec<&'static str> {
    let is_kminion = scheme == Scheme::Kminion;
    let [group, topic, partition] = match scheme {
        Scheme::KafkaExporter | Scheme::Lagline => Dialect::KafkaExporter.words(),
        Scheme::Kminion => Dialect::Kminion.words(),
        Scheme::Koffset | Scheme::KafkaLagExporter => Dialect::Koffset.words(),
    };
    let member = ["member_id", "client_id", "member_host"];
    let at = |level| match level {
        Level::Group => vec![group],
        Level::Member => [&[group][..], &member].concat(),
        Level::Subscription => vec![group, topic],
        Level::Position => vec![group, topic, partition],
    };
    let broker = if is_kminion { &["broker_id", "address", "port", "rack_id"][..] } else { &["address", "id"] };
    let own = match rows {
        Rows::Cluster(_) | Rows::Shard(_) => vec![],
        Rows::ClusterInfo(_) if is_kminion => vec!["cluster_id", "cluster_version", "broker_count", "controller_id"],
        Rows::ClusterInfo(_) => vec!["cluster_id", "kafka_version"],
        Rows::Broker(_) | Rows::BrokerSetting(_) => broker.to_vec(),
        Rows::BrokerInfo(_) => [broker, &[if is_kminion { "is_controller" } else { "rack" }]].concat(),
        Rows::Directory(_) => [broker, &["directory"]].concat(),
        Rows::TopicInfo(_) if is_kminion => vec![topic, "partition_count", "replication_factor"],
        Rows::Topic(_) | Rows::TopicInfo(_) => vec![topic],
        Rows::Partition(_) | Rows::UsersPartition(_) => vec![topic, partition],
        Rows::Group(_) => at(Level::Group),
        Rows::GroupInfo(_) if scheme == Scheme::Koffset => vec![group, "state", "coordinator"],
        Rows::GroupInfo(_) if is_kminion => vec![group, "state", "protocol", "protocol_type", "coordinator_id"],
        Rows::GroupInfo(_) => vec![group, "group_state", "group_type", "protocol", "protocol_type"],
        Rows::Member(_) => at(Level::Member),
        Rows::Ownership => [&at(Level::Position)[..], &member].concat(),
        Rows::Figure(level, _) => at(level),
        Rows::Status(level) => [at(level), vec!["status"]].concat(),
        Rows::Subscription(_) | Rows::MarkedCommitSum => at(Level::Subscription),
        Rows::Position(_) | Rows::Offsets(_) | Rows::MarkedOffsets(_) => at(Level::Position),
        Rows::HeldPosition(_) => [at(Level::Position), vec!["member_host", "consumer_id", "client_id"]].concat(),
    };
    (scheme == Scheme::KafkaLagExporter).then_some("cluster_name").into_iter().chain(own).collect()
}

fn table(title: &str, rows: impl Iterator<Item = String>) -> String {
    format!("## {title}\n\n| Prometheus | Labels | OTLP | Meaning |\n|---|---|---|---|\n{}", rows.collect::<String>())
}

fn row(names: &Names, labels: &[&str]) -> String {
    let labels: Vec<_> = labels.iter().map(|label| format!("`{label}`")).collect();
    let otlp = names.otlp.map_or(String::new(), |otlp| {
        let instrument = match otlp.instrument {
            Instrument::Gauge => "gauge",
            Instrument::Sum => "sum",
            Instrument::Counter => "counter",
            Instrument::Histogram => "histogram",
        };
        let unit = if otlp.unit.is_empty() { String::new() } else { format!(", `{}`", otlp.unit) };
        format!("`{}` ({instrument}{unit})", otlp.name)
    });
    format!("| `{}` | {} | {otlp} | {} |\n", names.prometheus, labels.join(", "), names.help)
}
