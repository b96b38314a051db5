//! Takes each OTLP setting from its flag, or else from its variable, or else from its default.

use std::path::PathBuf;
use std::time::Duration;

use http::Uri;
use lagline_files::{FileError, NamedFile, TlsFiles, TlsInput};
use lagline_sinks::NamedTimeout;
use lagline_sinks::otlp::{Compression, Protocol, Settings, Signal, Temporality};

use super::endpoint::{ENDPOINT_FLAG, parse_url, with_signal_path};
use super::environment::{Environment, NamedValue, own_variable};
use super::headers::parse_headers;
use crate::values::SecretPair;

const GRPC_PORT: u16 = 4317;
const DEFAULT_REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PUSH_TIMEOUT: Duration = Duration::from_secs(30);
const PUSH_TIMEOUT_VARIABLE: &str = "OTEL_METRIC_EXPORT_TIMEOUT";
const TEMPORALITY_VARIABLE: &str = "OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE";
/// What a timeout of 0 stands for.
const NO_LIMIT: Duration = Duration::from_secs(u32::MAX as u64);

/// The values of the `--otlp.*` flags.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct OtlpFlags {
    pub endpoint: Option<String>,
    pub protocol: Option<Protocol>,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub headers: Vec<SecretPair>,
    pub compression: Option<Compression>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

/// Returns `None` when OTLP is off for `signal`. `lookup` returns the value of an environment variable.
pub fn resolve(
    signal: Signal,
    flags: &OtlpFlags,
    instance_id: &str,
    lookup: &dyn Fn(&str) -> Option<String>,
) -> Result<Option<Settings>, FileError> {
    let environment = Environment { signal, lookup };
    let Some(endpoint) = endpoint(flags, &environment)? else { return Ok(None) };
    let mut url = parse_url(&endpoint, &environment)?;
    let protocol = protocol(flags, &environment, &url);
    if protocol == Protocol::HttpProtobuf {
        url = with_signal_path(url, &endpoint, signal)?;
    }
    let interval = flag_or_variable(flags.interval, environment.variable("OTEL_METRIC_EXPORT_INTERVAL"), parse_millis);
    let request_timeout = flag_or_variable(flags.timeout, environment.exporter_variable("TIMEOUT"), parse_timeout);
    let push_timeout = flag_or_variable(None, environment.variable(PUSH_TIMEOUT_VARIABLE), parse_timeout);
    let compression = flag_or_variable(flags.compression, environment.exporter_variable("COMPRESSION"), str::parse);
    let temporality = flag_or_variable(None, environment.variable(TEMPORALITY_VARIABLE), parse_temporality);
    let settings = Settings {
        signal,
        endpoint: url,
        protocol,
        interval: interval.unwrap_or(Duration::ZERO),
        request_timeout: NamedTimeout::new("--otlp.timeout", request_timeout.unwrap_or(DEFAULT_REQUEST_TIMEOUT)),
        push_timeout: NamedTimeout::new(PUSH_TIMEOUT_VARIABLE, push_timeout.unwrap_or(DEFAULT_PUSH_TIMEOUT)),
        headers: parse_headers(environment.exporter_variable("HEADERS"), &flags.headers)?,
        compression: compression.unwrap_or(Compression::Gzip),
        tls: tls_files(flags, &environment)?,
        temporality: temporality.unwrap_or_default(),
        instance_id: instance_id.to_owned(),
    };
    check_tls_files_are_used(&settings)?;
    Ok(Some(settings))
}

fn endpoint(flags: &OtlpFlags, environment: &Environment) -> Result<Option<NamedValue>, FileError> {
    if let Some(url) = &flags.endpoint {
        return Ok(Some(NamedValue::new(ENDPOINT_FLAG, url)));
    }
    if environment.disables_otlp() {
        return Ok(None);
    }
    if let Some(variable) = environment.exporter_variable("ENDPOINT") {
        return Ok(Some(variable));
    }
    // With an endpoint for logs only, the other flags are meant for the lag events.
    let has_logs_endpoint = environment.variable(&own_variable(Signal::Logs, "ENDPOINT")).is_some();
    if *flags != OtlpFlags::default() && !has_logs_endpoint {
        return Err(FileError::new(ENDPOINT_FLAG, "missing, though other --otlp flags are given"));
    }
    Ok(None)
}

fn protocol(flags: &OtlpFlags, environment: &Environment, url: &Uri) -> Protocol {
    let default = if url.port_u16() == Some(GRPC_PORT) { Protocol::Grpc } else { Protocol::HttpProtobuf };
    flag_or_variable(flags.protocol, environment.exporter_variable("PROTOCOL"), str::parse).unwrap_or(default)
}

fn tls_files(flags: &OtlpFlags, environment: &Environment) -> Result<TlsFiles, FileError> {
    let file = |flag: &str, path: &Option<PathBuf>, variable_suffix: &str| {
        if let Some(path) = path {
            return Some(TlsInput::from(NamedFile::new(flag, path)));
        }
        let variable = environment.exporter_variable(variable_suffix)?;
        Some(NamedFile::new(&variable.setting, variable.value.as_ref()).into())
    };
    let ca = file("--otlp.tls.ca-file", &flags.ca_file, "CERTIFICATE");
    let certificate = file("--otlp.tls.cert-file", &flags.cert_file, "CLIENT_CERTIFICATE");
    let key = file("--otlp.tls.key-file", &flags.key_file, "CLIENT_KEY");
    match (certificate, key) {
        (Some(certificate), Some(key)) => Ok(TlsFiles { ca, identity: Some((certificate, key)) }),
        (None, None) => Ok(TlsFiles { ca, identity: None }),
        (Some(file), None) | (None, Some(file)) => {
            Err(FileError::new(&file.setting, "a client certificate and its key must both be given"))
        }
    }
}

fn check_tls_files_are_used(settings: &Settings) -> Result<(), FileError> {
    let certificate = settings.tls.identity.as_ref().map(|(certificate, _key)| certificate);
    if !settings.uses_tls()
        && let Some(file) = settings.tls.ca.as_ref().or(certificate)
    {
        return Err(FileError::new(&file.setting, "a TLS file needs an https:// endpoint"));
    }
    Ok(())
}

fn flag_or_variable<T>(
    flag: Option<T>,
    variable: Option<NamedValue>,
    parse: impl Fn(&str) -> Result<T, &'static str>,
) -> Option<T> {
    flag.or_else(|| {
        let NamedValue { setting, value } = variable?;
        let warn = |expected: &&str| tracing::warn!("{setting} is ignored: {expected}, not {value:?}");
        parse(&value).inspect_err(warn).ok()
    })
}

fn parse_millis(text: &str) -> Result<Duration, &'static str> {
    Ok(Duration::from_millis(text.parse::<u32>().map_err(|_| "expected a number of milliseconds")?.into()))
}

fn parse_timeout(text: &str) -> Result<Duration, &'static str> {
    parse_millis(text).map(|timeout| if timeout.is_zero() { NO_LIMIT } else { timeout })
}

fn parse_temporality(text: &str) -> Result<Temporality, &'static str> {
    match text.to_ascii_lowercase().as_str() {
        "cumulative" => Ok(Temporality::Cumulative),
        "delta" => Ok(Temporality::Delta),
        "lowmemory" => Ok(Temporality::LowMemory),
        _ => Err("expected cumulative, delta or lowmemory"),
    }
}
