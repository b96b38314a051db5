//! Merges the `--otlp.*` flags with the `OTEL_*` variables. No message quotes a header or an endpoint's credentials.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use http::{HeaderMap, HeaderName, HeaderValue, Uri};
pub use lagline_files::FileError as SettingsError;
use lagline_files::{NamedFile, TlsFiles};
use percent_encoding::percent_decode_str;

const GRPC_PORT: u16 = 4317;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_PUSH_TIMEOUT: Duration = Duration::from_secs(30);

/// What the flags say. Each beats its variable.
#[derive(Clone, Default)]
pub struct Options {
    pub endpoint: Option<String>,
    pub protocol: Option<Protocol>,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    /// Each is `NAME=VALUE`.
    pub headers: Vec<String>,
    pub compression: Option<Compression>,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Grpc,
    HttpProtobuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Gzip,
}

pub struct Settings {
    pub(super) endpoint: Uri,
    pub(super) protocol: Protocol,
    /// Zero pushes after every cycle.
    pub(super) interval: Duration,
    /// For one request.
    pub(super) timeout: Duration,
    /// For all the requests of one push.
    pub(super) push_timeout: Duration,
    pub(super) headers: HeaderMap,
    pub(super) compression: Compression,
    pub(super) tls: TlsFiles,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Metrics,
    Logs,
}

impl Signal {
    /// As it stands in a variable's name, and the path that takes it over HTTP.
    fn word_and_path(self) -> (&'static str, &'static str) {
        if self == Self::Metrics { ("METRICS", "/v1/metrics") } else { ("LOGS", "/v1/logs") }
    }
}

impl FromStr for Protocol {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "grpc" => Ok(Self::Grpc),
            "http/protobuf" => Ok(Self::HttpProtobuf),
            _ => Err("expected grpc or http/protobuf"),
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Grpc { "grpc" } else { "http/protobuf" })
    }
}

impl FromStr for Compression {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "none" => Ok(Self::None),
            "gzip" => Ok(Self::Gzip),
            _ => Err("expected gzip or none"),
        }
    }
}

impl Settings {
    /// `None` when OTLP is off. `environment` gives a variable's value.
    pub fn resolve(
        signal: Signal,
        options: Options,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, SettingsError> {
        let variables = Variables(environment, signal.word_and_path().0);
        let given = |flag: &str, value: String| Given { setting: flag.to_owned(), value };
        let endpoint = match options.endpoint.clone() {
            Some(endpoint) => given("--otlp.endpoint", endpoint),
            None if variables.turn_off() => return Ok(None),
            None => match variables.exporter("ENDPOINT") {
                Some(endpoint) => endpoint,
                // The flags are then for the lag events.
                None if variables.get("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT").is_some() => return Ok(None),
                None => return options.refuse_without_endpoint().map(|()| None),
            },
        };
        let url = parse_url(&endpoint, variables.exporter("INSECURE").is_some_and(|it| it.is("true")))?;
        let by_port = if url.port_u16() == Some(GRPC_PORT) { Protocol::Grpc } else { Protocol::HttpProtobuf };
        let protocol = or_variable(options.protocol, variables.exporter("PROTOCOL"), str::parse)?.unwrap_or(by_port);

        let compression = or_variable(options.compression, variables.exporter("COMPRESSION"), str::parse)?;
        // The exporter reads that variable itself, and has no way to be told "none".
        if let Some(variable) = variables.exporter("COMPRESSION").filter(|it| it.is("gzip"))
            && compression == Some(Compression::None)
        {
            return Err(variable.refuse("it contradicts --otlp.compression=none: unset it"));
        }

        let file = |flag: &str, path: Option<PathBuf>, suffix| match path {
            Some(path) => Some(NamedFile { setting: flag.to_owned(), path }),
            None => variables.exporter(suffix).map(|it| NamedFile { setting: it.setting, path: it.value.into() }),
        };
        let certificate = file("--otlp.tls.cert-file", options.cert_file, "CLIENT_CERTIFICATE");
        let identity = match (certificate, file("--otlp.tls.key-file", options.key_file, "CLIENT_KEY")) {
            (Some(one), None) | (None, Some(one)) => {
                return Err(SettingsError::new(&one.setting, "a client certificate and its key must both be given"));
            }
            (certificate, key) => certificate.zip(key),
        };

        let settings = Self {
            endpoint: if protocol == Protocol::Grpc { url } else { with_path(url, &endpoint, signal)? },
            protocol,
            interval: or_variable(options.interval, variables.get("OTEL_METRIC_EXPORT_INTERVAL"), millis)?
                .unwrap_or_default(),
            timeout: or_variable(options.timeout, variables.exporter("TIMEOUT"), millis)?.unwrap_or(DEFAULT_TIMEOUT),
            push_timeout: or_variable(None, variables.get("OTEL_METRIC_EXPORT_TIMEOUT"), millis)?
                .unwrap_or(DEFAULT_PUSH_TIMEOUT),
            headers: headers(
                variables.exporter("HEADERS"),
                options.headers.into_iter().map(|it| given("--otlp.header", it)),
            )?,
            compression: compression.unwrap_or(Compression::None),
            tls: TlsFiles { ca: file("--otlp.tls.ca-file", options.ca_file, "CERTIFICATE"), identity },
        };
        match settings.tls.ca.as_ref().or(settings.tls.identity.as_ref().map(|(certificate, _)| certificate)) {
            Some(file) if !settings.uses_tls() => {
                Err(SettingsError::new(&file.setting, "it needs an https:// endpoint"))
            }
            _ => Ok(Some(settings)),
        }
    }

    pub(super) fn uses_tls(&self) -> bool {
        self.endpoint.scheme_str() == Some("https")
    }

    /// The endpoint as it may be logged: without its query.
    pub(super) fn collector(&self) -> String {
        self.endpoint.to_string().split('?').take(1).collect()
    }
}

impl Options {
    fn refuse_without_endpoint(&self) -> Result<(), SettingsError> {
        let files = [&self.ca_file, &self.cert_file, &self.key_file];
        let any_given = self.protocol.is_some()
            || self.interval.or(self.timeout).is_some()
            || self.compression.is_some()
            || !self.headers.is_empty()
            || files.into_iter().any(Option::is_some);
        let missing = SettingsError::new("--otlp.endpoint", "missing, though other --otlp flags are given");
        if any_given { Err(missing) } else { Ok(()) }
    }
}

/// A value, and the flag or variable that it came from.
struct Given {
    setting: String,
    value: String,
}

impl Given {
    fn is(&self, word: &str) -> bool {
        self.value.eq_ignore_ascii_case(word)
    }

    fn refuse(&self, problem: &str) -> SettingsError {
        SettingsError::new(&self.setting, problem)
    }
}

/// With the signal's word.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<String>, &'static str);

impl Variables<'_> {
    /// An empty variable counts as unset.
    fn get(&self, name: &str) -> Option<Given> {
        let value = self.0(name)?.trim().to_owned();
        (!value.is_empty()).then(|| Given { setting: name.to_owned(), value })
    }

    /// The variable for this signal beats the one for all signals.
    fn exporter(&self, suffix: &str) -> Option<Given> {
        self.get(&format!("OTEL_EXPORTER_OTLP_{}_{suffix}", self.1))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{suffix}")))
    }

    fn turn_off(&self) -> bool {
        let names_otlp = |list: Given| list.value.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp"));
        self.get("OTEL_SDK_DISABLED").is_some_and(|it| it.is("true"))
            || !self.get(&format!("OTEL_{}_EXPORTER", self.1)).is_none_or(names_otlp)
    }
}

fn or_variable<T>(
    flag: Option<T>,
    variable: Option<Given>,
    parse: impl Fn(&str) -> Result<T, &'static str>,
) -> Result<Option<T>, SettingsError> {
    match (flag, variable) {
        (None, Some(it)) => {
            parse(&it.value).map(Some).map_err(|problem| it.refuse(&format!("{problem}, not {:?}", it.value)))
        }
        (flag, _) => Ok(flag),
    }
}

fn millis(text: &str) -> Result<Duration, &'static str> {
    let millis = text.parse::<u32>().ok().filter(|&millis| millis > 0);
    millis.map(|millis| Duration::from_millis(millis.into())).ok_or("expected a number of milliseconds above 0")
}

fn parse_url(endpoint: &Given, insecure: bool) -> Result<Uri, SettingsError> {
    let expected = || endpoint.refuse("expected an http:// or https:// URL, such as http://collector:4317");
    // The OpenTelemetry specification lets a variable leave out the scheme.
    let url: Uri = match (endpoint.value.contains("://") || endpoint.setting.starts_with("--"), insecure) {
        (true, _) => endpoint.value.parse(),
        (false, true) => format!("http://{}", endpoint.value).parse(),
        (false, false) => format!("https://{}", endpoint.value).parse(),
    }
    .map_err(|_| expected())?;
    let authority =
        url.authority().filter(|_| matches!(url.scheme_str(), Some("http" | "https"))).ok_or_else(expected)?;
    if authority.as_str().contains('@') {
        return Err(endpoint.refuse("it holds credentials: send them with --otlp.header or OTEL_EXPORTER_OTLP_HEADERS"));
    }
    let port_is_sound = authority.as_str() == authority.host() || authority.port_u16().is_some_and(|port| port != 0);
    if port_is_sound && !authority.host().is_empty() { Ok(url) } else { Err(expected()) }
}

fn with_path(url: Uri, endpoint: &Given, signal: Signal) -> Result<Uri, SettingsError> {
    let (word, own_path) = signal.word_and_path();
    if endpoint.setting == format!("OTEL_EXPORTER_OTLP_{word}_ENDPOINT") {
        return Ok(url);
    }
    let query = url.query().map_or(String::new(), |query| format!("?{query}"));
    let path = format!("{}{own_path}{query}", url.path().trim_end_matches('/').trim_end_matches("/v1/metrics"));
    http::uri::Builder::from(url).path_and_query(path).build().map_err(|_| endpoint.refuse("its path is not valid"))
}

fn headers(variable: Option<Given>, flags: impl Iterator<Item = Given>) -> Result<HeaderMap, SettingsError> {
    let mut headers = HeaderMap::new();
    let mut add = |given: &Given, pair: &str, percent_encoded: bool| {
        let header = pair.split_once('=').and_then(|(name, value)| {
            let value = value.trim();
            let bytes = if percent_encoded { percent_decode_str(value).collect() } else { value.as_bytes().to_vec() };
            HeaderName::from_str(name.trim()).ok().zip(HeaderValue::from_bytes(&bytes).ok())
        });
        let (name, mut value) =
            header.ok_or_else(|| given.refuse("expected NAME=VALUE, both valid in an HTTP header"))?;
        value.set_sensitive(true);
        headers.insert(name, value);
        Ok::<_, SettingsError>(())
    };
    if let Some(list) = variable {
        list.value.split(',').filter(|pair| !pair.trim().is_empty()).try_for_each(|pair| add(&list, pair, true))?;
    }
    flags.into_iter().try_for_each(|flag| add(&flag, &flag.value, false))?;
    Ok(headers)
}

#[cfg(test)]
mod tests;
