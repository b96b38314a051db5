//! koffset's variables, as defaults for lagline's flags.

use std::collections::BTreeMap;

use anyhow::{anyhow, bail};
use lagline_kafka::Address;

use crate::cli::values;

const PREFIX: &str = "KOFFSET_";
/// Each bounds one call, which lagline gives a third of `--kafka.timeout`.
const CALL_TIMEOUTS: [&str; 5] = [
    "COLLECTOR_ADMIN_TIMEOUT",
    "KAFKA_DEFAULT_API_TIMEOUT_MS",
    "KAFKA_REQUEST_TIMEOUT_MS",
    "KAFKA_SOCKET_CONNECTION_SETUP_TIMEOUT_MS",
    "KAFKA_SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS",
];

/// Values by long flag. None at all unless a variable of koffset's is set.
pub fn defaults(environment: impl Iterator<Item = (String, String)>) -> anyhow::Result<BTreeMap<&'static str, String>> {
    let ours =
        environment.filter_map(|(name, value)| Some((name.strip_prefix(PREFIX)?.to_owned(), value.trim().to_owned())));
    let mut variables = Variables(ours.filter(|(_, value)| !value.is_empty()).collect());
    let given = variables.0.len();
    let duration = |millis: u64| format!("{millis}ms");

    let port = variables.number("SERVER_PORT", 0, 65_535)?.unwrap_or(8080);
    let interval = variables.number("COLLECTOR_INITIAL_INTERVAL", 1, u32::MAX.into())?.unwrap_or(5_000);
    let timeouts = CALL_TIMEOUTS.map(|name| variables.number(name, 1, u32::MAX.into()));
    let timeout = timeouts.into_iter().collect::<anyhow::Result<Vec<_>>>()?.into_iter().flatten().max();
    let periods = variables.number("COLLECTOR_VELOCITY_WINDOW_MULTIPLIER", 2, 1_000)?;
    let defaults = [
        ("metrics.names", Some("kafka_exporter,lagline,koffset".to_owned())),
        ("web.listen-address", Some(format!(":{port}"))),
        ("collect.interval", Some(duration(interval))),
        ("kafka.timeout", timeout.map(|call| duration(call * 3))),
        ("rate.window", periods.map(|periods| duration(periods * interval))),
        ("collect.initial-delay", variables.number("COLLECTOR_INITIAL_DELAY", 0, u32::MAX.into())?.map(duration)),
        ("collect.min-interval", variables.number("AUTO_ADJUST_MIN_REFRESH_MS", 1, u32::MAX.into())?.map(duration)),
        ("collect.align-samples", variables.number("AUTO_ADJUST_SAMPLES", 2, 16)?.map(|it| it.to_string())),
        ("time-lag.history", variables.number("COLLECTOR_HISTORY_SIZE", 2, 65_535)?.map(|it| it.to_string())),
        ("collect.align", variables.take("AUTO_ADJUST_ENABLED", |it| values::flag(it).map(|flag| flag.to_string()))?),
        (
            "collect.align-tolerance",
            variables.take("AUTO_ADJUST_TOLERANCE", |it| values::share(it).map(|_| it.to_owned()))?,
        ),
        ("kafka.client-id", variables.take("KAFKA_CLIENT_ID", values::client_id)?),
        ("kafka.server", variables.take("KAFKA_BOOTSTRAP_SERVERS", servers)?),
    ];
    let plaintext = |it: &str| {
        if it.eq_ignore_ascii_case("plaintext") { Ok(()) } else { Err("unset it, and use the --tls and --sasl flags") }
    };
    variables.take("KAFKA_SECURITY_PROTOCOL", plaintext)?;

    // Other names are left alone: Kubernetes makes some from a Service called koffset.
    let refused: Vec<_> =
        variables.0.keys().filter(|name| name.starts_with("KAFKA_")).map(|name| PREFIX.to_owned() + name).collect();
    if !refused.is_empty() {
        bail!(
            "{}: not supported; of {PREFIX}KAFKA_* lagline takes the bootstrap servers, the client id and the timeouts; use the --tls and --sasl flags for the rest",
            refused.join(", ")
        );
    }
    let is_koffset = variables.0.len() < given;
    Ok(defaults.into_iter().filter(|_| is_koffset).filter_map(|(flag, value)| Some((flag, value?))).collect())
}

/// Those not yet read, without their prefix.
struct Variables(BTreeMap<String, String>);

impl Variables {
    fn take<T, E: std::fmt::Display>(
        &mut self,
        name: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> anyhow::Result<Option<T>> {
        self.0
            .remove(name)
            .map(|value| parse(&value).map_err(|why| anyhow!("{PREFIX}{name}={value:?}: {why}")))
            .transpose()
    }

    fn number(&mut self, name: &str, least: u64, most: u64) -> anyhow::Result<Option<u64>> {
        self.take(name, |text| {
            let number = text.parse().ok().filter(|number| (least..=most).contains(number));
            number.ok_or_else(|| format!("expected a whole number from {least} to {most}"))
        })
    }
}

fn servers(list: &str) -> Result<String, lagline_kafka::BadAddress> {
    let servers = list
        .split(',')
        .map(|it| it.trim().trim_start_matches("PLAINTEXT://").parse().map(|it: Address| it.to_string()));
    Ok(servers.collect::<Result<Vec<_>, _>>()?.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defaults_for(variables: &[(&str, &str)]) -> anyhow::Result<BTreeMap<&'static str, String>> {
        defaults(variables.iter().map(|(name, value)| (format!("KOFFSET_{name}"), value.to_string())))
    }

    #[test]
    fn every_variable_reaches_its_flag() {
        let defaults = defaults_for(&[
            ("KAFKA_BOOTSTRAP_SERVERS", "PLAINTEXT://a:9092, b:9092"),
            ("KAFKA_CLIENT_ID", "lag"),
            ("KAFKA_REQUEST_TIMEOUT_MS", "4000"),
            ("KAFKA_SECURITY_PROTOCOL", "PLAINTEXT"),
            ("SERVER_PORT", "8081"),
            ("AUTO_ADJUST_ENABLED", "False"),
            ("AUTO_ADJUST_SAMPLES", "6"),
            ("AUTO_ADJUST_TOLERANCE", "0.20"),
            ("AUTO_ADJUST_MIN_REFRESH_MS", "1000"),
            ("COLLECTOR_ADMIN_TIMEOUT", "30000"),
            ("COLLECTOR_INITIAL_DELAY", "0"),
            ("COLLECTOR_INITIAL_INTERVAL", "7000"),
            ("COLLECTOR_VELOCITY_WINDOW_MULTIPLIER", "3"),
            ("COLLECTOR_HISTORY_SIZE", "500"),
        ]);
        let flags: Vec<_> = defaults.unwrap().into_iter().map(|(flag, value)| format!("--{flag}={value}")).collect();
        assert_eq!(
            flags.join(" "),
            "--collect.align=false --collect.align-samples=6 --collect.align-tolerance=0.20 --collect.initial-delay=0ms \
             --collect.interval=7000ms --collect.min-interval=1000ms --kafka.client-id=lag --kafka.server=a:9092,b:9092 \
             --kafka.timeout=90000ms --metrics.names=kafka_exporter,lagline,koffset --rate.window=21000ms \
             --time-lag.history=500 --web.listen-address=:8081"
        );
        <crate::cli::Cli as clap::Parser>::try_parse_from(["lagline".to_owned()].into_iter().chain(flags)).unwrap();
    }

    #[test]
    fn variables_that_kubernetes_adds_change_nothing() {
        assert!(defaults_for(&[("PORT", "tcp://10.0.0.1:8080"), ("SERVICE_HOST", "10.0.0.1")]).unwrap().is_empty());
    }

    #[test]
    fn a_variable_is_refused_by_name_and_a_secret_is_not_quoted() {
        let cases = [
            (("KAFKA_SASL_JAAS_CONFIG", "password=hunter2"), "KOFFSET_KAFKA_SASL_JAAS_CONFIG: not supported"),
            (
                ("KAFKA_SECURITY_PROTOCOL", "SSL"),
                "KOFFSET_KAFKA_SECURITY_PROTOCOL=\"SSL\": unset it, and use the --tls and --sasl flags",
            ),
            (("KAFKA_BOOTSTRAP_SERVERS", "kafka"), "KOFFSET_KAFKA_BOOTSTRAP_SERVERS=\"kafka\": the port is missing"),
            (
                ("COLLECTOR_INITIAL_INTERVAL", "5s"),
                "KOFFSET_COLLECTOR_INITIAL_INTERVAL=\"5s\": expected a whole number",
            ),
        ];
        for (variable, message) in cases {
            let error = defaults_for(&[variable]).unwrap_err().to_string();
            assert!(error.starts_with(message) && !error.contains("hunter2"), "{error}");
        }
    }
}
