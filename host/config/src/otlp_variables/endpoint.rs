//! Parses the collector's URL, and adds the signal's path for HTTP.

use http::Uri;
use lagline_files::FileError;
use lagline_sinks::otlp::Signal;

use super::environment::{Environment, NamedValue, own_variable};

pub(super) const ENDPOINT_FLAG: &str = "--otlp.endpoint";

pub(super) fn parse_url(endpoint: &NamedValue, environment: &Environment) -> Result<Uri, FileError> {
    let invalid = || endpoint.error("expected an http:// or https:// URL, such as http://collector:4317");
    let url: Uri = with_scheme(endpoint, environment).parse().map_err(|_| invalid())?;
    let (Some("http" | "https"), Some(authority)) = (url.scheme_str(), url.authority()) else {
        return Err(invalid());
    };
    if authority.as_str().contains('@') {
        let reason = "the URL holds credentials: send them with --otlp.header or OTEL_EXPORTER_OTLP_HEADERS";
        return Err(endpoint.error(reason));
    }
    let has_port = authority.as_str() != authority.host();
    let has_invalid_port = has_port && matches!(authority.port_u16(), None | Some(0));
    if authority.host().is_empty() || has_invalid_port {
        return Err(invalid());
    }
    Ok(url)
}

/// The OpenTelemetry specification lets a variable leave out the scheme. The flag must have one.
fn with_scheme(endpoint: &NamedValue, environment: &Environment) -> String {
    if endpoint.value.contains("://") || endpoint.setting == ENDPOINT_FLAG {
        endpoint.value.clone()
    } else if environment.exporter_variable("INSECURE").is_some_and(|insecure| insecure.is("true")) {
        format!("http://{}", endpoint.value)
    } else {
        format!("https://{}", endpoint.value)
    }
}

pub(super) fn with_signal_path(url: Uri, endpoint: &NamedValue, signal: Signal) -> Result<Uri, FileError> {
    // The specification says that the URL in a signal's own variable is used as it is.
    if endpoint.setting == own_variable(signal, "ENDPOINT") {
        return Ok(url);
    }
    let prefix = url.path().trim_end_matches('/').trim_end_matches("/v1/metrics");
    let mut path = match signal {
        Signal::Metrics => format!("{prefix}/v1/metrics"),
        Signal::Logs => format!("{prefix}/v1/logs"),
    };
    if let Some(query) = url.query() {
        path += &format!("?{query}");
    }
    http::uri::Builder::from(url)
        .path_and_query(path)
        .build()
        .map_err(|_| endpoint.error("the URL's path is not valid"))
}
