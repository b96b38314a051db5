//! Tests of how the OTLP flags and variables are merged.

use lagline_files::FileError;
use lagline_sinks::otlp::{Compression, Protocol, Settings, Signal, Temporality};

use super::merge::{OtlpFlags, resolve};

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A variable whose name does not start with `OTEL_` gets the exporter's prefix.
fn resolve_metrics(flags: OtlpFlags, variables: Variables) -> Result<Option<Settings>, FileError> {
    resolve(Signal::Metrics, &flags, "here:9308", &|wanted| {
        let found =
            variables.iter().find(|(name, _)| wanted == *name || wanted == format!("OTEL_EXPORTER_OTLP_{name}"));
        found.map(|(_, value)| value.to_string())
    })
}

fn endpoint(url: &str) -> OtlpFlags {
    OtlpFlags { endpoint: Some(url.to_owned()), ..OtlpFlags::default() }
}

#[test]
fn the_target_follows_from_flags_then_variables_then_the_port() {
    let none = OtlpFlags::default;
    let cases: [(OtlpFlags, Variables, Option<&str>); 13] = [
        (none(), &[], None),
        (none(), &[("ENDPOINT", "")], None),
        (none(), &[("ENDPOINT", "http://c:4318"), ("OTEL_SDK_DISABLED", "TRUE")], None),
        (none(), &[("ENDPOINT", "http://c:4318"), ("OTEL_METRICS_EXPORTER", "none")], None),
        (endpoint("http://c:4317"), &[], Some("grpc http://c:4317/")),
        (endpoint("http://c:4318/"), &[("ENDPOINT", "http://other")], Some("http/protobuf http://c:4318/v1/metrics")),
        (endpoint("https://c/otlp?k=v"), &[], Some("http/protobuf https://c/otlp/v1/metrics?k=v")),
        (endpoint("https://c/v1/metrics"), &[], Some("http/protobuf https://c/v1/metrics")),
        (endpoint("https://c"), &[("PROTOCOL", "grpc")], Some("grpc https://c/")),
        (none(), &[("ENDPOINT", "http://a"), ("METRICS_ENDPOINT", "http://b/in")], Some("http/protobuf http://b/in")),
        (none(), &[("ENDPOINT", "c:4317")], Some("grpc https://c:4317/")),
        (none(), &[("ENDPOINT", "c:4317"), ("INSECURE", "true")], Some("grpc http://c:4317/")),
        (endpoint("http://[::1]:4317"), &[], Some("grpc http://[::1]:4317/")),
    ];
    for (flags, variables, expected) in cases {
        let settings = resolve_metrics(flags, variables).unwrap();
        let target = settings.map(|settings| format!("{} {}", settings.protocol, settings.endpoint));
        assert_eq!(target.as_deref(), expected, "{variables:?}");
    }
}

#[test]
fn a_header_flag_overrides_the_variable_and_only_the_variable_is_percent_decoded() {
    let flags = OtlpFlags { headers: vec!["b=50%25,x=y".parse().unwrap()], ..endpoint("http://c") };
    let settings = resolve_metrics(flags, &[("HEADERS", "a=Basic%20eA==, b=old,")]).unwrap().unwrap();
    assert_eq!(settings.headers["a"], "Basic eA==");
    assert_eq!(settings.headers["b"], "50%25,x=y");
}

#[test]
fn an_error_names_its_setting_and_no_secret() {
    let plain = || endpoint("http://c");
    let cases: [(OtlpFlags, Variables, &str); 9] = [
        (endpoint("c:4317"), &[], "--otlp.endpoint: expected an http:// or https:// URL"),
        (endpoint("ftp://c"), &[], "--otlp.endpoint: expected"),
        (endpoint("http://c:99999"), &[], "--otlp.endpoint: expected"),
        (endpoint("http://me:hunter2@c"), &[], "--otlp.endpoint: the URL holds credentials"),
        (OtlpFlags { protocol: Some(Protocol::Grpc), ..OtlpFlags::default() }, &[], "--otlp.endpoint: missing"),
        (
            OtlpFlags { headers: vec!["Bearer,hunter2=".parse().unwrap()], ..plain() },
            &[],
            "--otlp.header: expected NAME=VALUE",
        ),
        (plain(), &[("HEADERS", "Bearer hunter2=")], "OTEL_EXPORTER_OTLP_HEADERS: expected NAME=VALUE"),
        (
            plain(),
            &[("CERTIFICATE", "ca.pem")],
            "OTEL_EXPORTER_OTLP_CERTIFICATE: a TLS file needs an https:// endpoint",
        ),
        (plain(), &[("CLIENT_KEY", "key.pem")], "OTEL_EXPORTER_OTLP_CLIENT_KEY: a client certificate and its key"),
    ];
    for (flags, variables, message) in cases {
        let error = resolve_metrics(flags, variables).err().unwrap().to_string();
        assert!(error.starts_with(message) && !error.contains("hunter2"), "{error}");
    }
}

#[test]
fn a_value_that_a_namespace_may_set_never_stops_lagline() {
    let variables =
        [("PROTOCOL", "http/json"), ("COMPRESSION", "zstd"), ("TIMEOUT", "0"), ("OTEL_METRIC_EXPORT_TIMEOUT", "5s")];
    let settings = resolve_metrics(endpoint("http://c:4318"), &variables).unwrap().unwrap();
    assert_eq!((settings.protocol, settings.compression), (Protocol::HttpProtobuf, Compression::Gzip));
    assert!(settings.request_timeout.duration.as_secs() > 86_400 * 365);
    assert_eq!((settings.push_timeout.duration.as_secs(), settings.temporality), (30, Temporality::Cumulative));

    let flags = OtlpFlags { compression: Some(Compression::None), ..endpoint("http://c") };
    let variables = [("COMPRESSION", "gzip"), ("METRICS_TEMPORALITY_PREFERENCE", "Delta")];
    let settings = resolve_metrics(flags, &variables).unwrap().unwrap();
    assert_eq!((settings.compression, settings.temporality), (Compression::None, Temporality::Delta));
}
