//! Writes the catalogue as the Markdown tables of `docs/metrics.md`.

use super::health_metrics::STATUS_METRICS;
use super::labels::Dialect;
use super::names::{Instrument, Names};
use super::plugin_metrics::ALERT;
use super::points::{Level, Rows};
use super::process_metrics::PROCESS_METRICS;
use super::scheme::Scheme;
use super::self_metric::Definition;
use super::snapshot_metric::SnapshotMetric;
use super::{cluster, groups, kafka_exporter, kafka_lag_exporter, kminion, koffset, lag};

/// `definitions` are the instruments that the other crates declare.
pub fn reference(definitions: &[&Definition]) -> String {
    let mut self_metrics: Vec<&Definition> = STATUS_METRICS.iter().map(|metric| &metric.definition).collect();
    self_metrics.extend(definitions);
    self_metrics.extend(PROCESS_METRICS.iter().map(|metric| &metric.definition));

    let self_metric_rows = |scheme: Option<Scheme>| {
        let in_scheme = self_metrics.iter().filter(move |definition| definition.scheme == scheme);
        in_scheme.map(|definition| row(&definition.names, definition.label_names))
    };
    let scheme_table = |title, scheme, metrics: Vec<SnapshotMetric>| {
        let rows = metrics.iter().map(|metric| row(&metric.names, &label_names(scheme, metric.rows)));
        table(title, rows.chain(self_metric_rows(Some(scheme))))
    };
    let alert_row = row(&ALERT, &["alertname", "alertstate", "alert_key"]);
    let tables = [
        scheme_table("kafka_exporter's names", Scheme::KafkaExporter, kafka_exporter::metrics()),
        scheme_table("lagline's figures, at each level", Scheme::Lagline, lag::figures(lag::LEVELS[0])),
        scheme_table("lagline's other names", Scheme::Lagline, lag::others()),
        scheme_table("The cluster, brokers and topics", Scheme::Lagline, cluster::metrics()),
        scheme_table("Groups and their members", Scheme::Lagline, groups::metrics()),
        table("lagline's health", self_metric_rows(None).chain([alert_row])),
        scheme_table("kminion's names", Scheme::Kminion, kminion::metrics()),
        scheme_table("koffset's names", Scheme::Koffset, koffset::metrics()),
        scheme_table("kafka-lag-exporter's names", Scheme::KafkaLagExporter, kafka_lag_exporter::metrics()),
    ];
    tables.join("\n")
}

/// The names of a snapshot metric's labels, without the labels that plugins add.
fn label_names(scheme: Scheme, rows: Rows) -> Vec<&'static str> {
    let is_kminion = scheme == Scheme::Kminion;
    let [group, topic, partition] = match scheme {
        Scheme::KafkaExporter | Scheme::Lagline => Dialect::KafkaExporter.words(),
        Scheme::Kminion => Dialect::Kminion.words(),
        Scheme::Koffset | Scheme::KafkaLagExporter => Dialect::Koffset.words(),
    };
    let member = ["member_id", "client_id", "member_host"];
    let labels_at = |level| match level {
        Level::Group => vec![group],
        Level::Member => [&[group][..], &member].concat(),
        Level::Subscription => vec![group, topic],
        Level::Position => vec![group, topic, partition],
    };
    let broker = if is_kminion { &["broker_id", "address", "port", "rack_id"][..] } else { &["address", "id"] };
    let mut names = match rows {
        Rows::Cluster(_) | Rows::Shard(_) => vec![],
        Rows::ClusterInfo(_) if is_kminion => vec!["cluster_id", "cluster_version", "broker_count", "controller_id"],
        Rows::ClusterInfo(_) => vec!["cluster_id", "kafka_version"],
        Rows::Broker(_) | Rows::BrokerConfig(_) => broker.to_vec(),
        Rows::BrokerInfo(_) => [broker, &[if is_kminion { "is_controller" } else { "rack" }]].concat(),
        Rows::Directory(_) => [broker, &["directory"]].concat(),
        Rows::TopicInfo(_) if is_kminion => vec![topic, "partition_count", "replication_factor"],
        Rows::Topic(_) | Rows::TopicInfo(_) => vec![topic],
        Rows::Partition(_) | Rows::NonInternalPartition(_) | Rows::BlockedPartition => vec![topic, partition],
        Rows::Group(_) => labels_at(Level::Group),
        Rows::GroupCause => vec![group, "cause"],
        Rows::GroupInfo(_) if scheme == Scheme::Koffset => vec![group, "state", "coordinator"],
        Rows::GroupInfo(_) if is_kminion => vec![group, "state", "protocol", "protocol_type", "coordinator_id"],
        Rows::GroupInfo(_) => vec![group, "group_state", "group_type", "protocol", "protocol_type"],
        Rows::Member(_) => labels_at(Level::Member),
        Rows::Ownership => [&labels_at(Level::Position)[..], &member].concat(),
        Rows::Figure(level, _) => labels_at(level),
        Rows::Status(level) => [labels_at(level), vec!["status"]].concat(),
        Rows::Subscription(_) | Rows::MarkedCommitSum => labels_at(Level::Subscription),
        Rows::Position(_) | Rows::Offsets(_) | Rows::MarkedOffsets(_) => labels_at(Level::Position),
        Rows::PositionWithMember(_) => {
            [labels_at(Level::Position), vec!["member_host", "consumer_id", "client_id"]].concat()
        }
    };
    if scheme == Scheme::KafkaLagExporter {
        names.insert(0, "cluster_name");
    }
    names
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
