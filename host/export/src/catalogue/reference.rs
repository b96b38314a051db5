use super::families::ALERT;
use super::points::Level;
use super::{
    HEALTH, Instrument, Names, Rows, Scheme, SnapshotMetric, kafka_exporter, kafka_lag_exporter, koffset, own,
};

/// The catalogue as the Markdown tables of `docs/metrics.md`.
pub fn reference() -> String {
    let health = |scheme| HEALTH.iter().filter(move |it| it.scheme == scheme).map(|it| row(&it.names, it.labels));
    let rows = |scheme, metrics: Vec<SnapshotMetric>| {
        metrics.into_iter().map(move |it| row(&it.names, &label_names(scheme, it.rows)))
    };
    let scheme = |title, scheme, metrics| table(title, rows(scheme, metrics).chain(health(Some(scheme))));
    let tables = [
        scheme("kafka_exporter's names", Scheme::KafkaExporter, kafka_exporter::metrics()),
        scheme("lagline's figures, at each level", Scheme::Lagline, own::figures(own::LEVELS[0])),
        scheme("lagline's other names", Scheme::Lagline, own::others()),
        table("lagline's health", health(None).chain([row(&ALERT, &["alertname", "alertstate", "alert_key"])])),
        scheme("koffset's names", Scheme::Koffset, koffset::metrics()),
        scheme("kafka-lag-exporter's names", Scheme::KafkaLagExporter, kafka_lag_exporter::metrics()),
    ];
    tables.join("\n")
}

/// Without those that plugins add.
fn label_names(scheme: Scheme, rows: Rows) -> Vec<&'static str> {
    let group = if matches!(scheme, Scheme::KafkaExporter | Scheme::Lagline) { "consumergroup" } else { "group" };
    let at = |level| match level {
        Level::Group => vec![group],
        Level::Member => vec![group, "member_id", "client_id", "member_host"],
        Level::Subscription => vec![group, "topic"],
        Level::Position => vec![group, "topic", "partition"],
    };
    let own = match rows {
        Rows::Cluster(_) => vec![],
        Rows::Broker(_) => vec!["address", "id"],
        Rows::Topic(_) => vec!["topic"],
        Rows::Partition(_) => vec!["topic", "partition"],
        Rows::Group(_) => at(Level::Group),
        Rows::GroupInfo if scheme == Scheme::Koffset => vec![group, "state", "coordinator"],
        Rows::GroupInfo => vec![group, "group_state", "group_type"],
        Rows::Figure(level, _) => at(level),
        Rows::Status(level) => [at(level), vec!["status"]].concat(),
        Rows::MarkedCommitSum => at(Level::Subscription),
        Rows::Position(_) | Rows::MarkedPosition(_) => at(Level::Position),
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
        };
        let unit = if otlp.unit.is_empty() { String::new() } else { format!(", `{}`", otlp.unit) };
        format!("`{}` ({instrument}{unit})", otlp.name)
    });
    format!("| `{}` | {} | {otlp} | {} |\n", names.prometheus, labels.join(", "), names.help)
}
