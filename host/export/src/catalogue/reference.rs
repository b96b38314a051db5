use super::{HEALTH, Instrument, Names, SNAPSHOT};

/// The catalogue as the Markdown tables of `docs/metrics.md`.
pub fn reference() -> String {
    let snapshot = SNAPSHOT.iter().map(|metric| row(&metric.names, metric.rows.label_names()));
    let health = HEALTH.iter().map(|metric| row(&metric.names, metric.labels));
    table("Kafka", snapshot) + "\n" + &table("lagline's health", health)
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
