//! The settings of the HTTP listener.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use clap::{ArgAction, Args};
use lagline_files::{NamedFile, Reloading, Secret, TlsFiles};
use lagline_http::{Authenticator, FIXED_PATHS, Limits, ListenAddress, RouteSettings};

use crate::credentials;
use crate::values::{self, duration};

#[derive(Args)]
pub struct Listener {
    /// The address to serve HTTP on. An empty host means every interface
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9308")]
    pub address: ListenAddress,
    /// The URL path to serve the Prometheus metrics at
    #[arg(long = "web.telemetry-path", value_name = "PATH", default_value = "/metrics", value_parser = metrics_path)]
    telemetry_path: String,
    /// Serve the web page at /
    #[arg(long = "web.page", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    page: bool,
    /// The address at which people reach the web page, for the links in alerts. By default it is made of this machine's host name and --web.listen-address
    #[arg(long = "web.external-url", value_name = "URL", value_parser = external_url)]
    external_url: Option<String>,
    /// Serve the JSON API under /api/v1, with the routes for autoscalers. false also turns off the web page, which needs the API
    #[arg(long = "web.api", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    api: bool,
    /// How far back the web page's detailed chart of a group goes, in at most 60 samples. A coarser chart covers 24 hours. With 0 or --web.page=false, neither is kept
    #[arg(id = "web.history", long = "web.history", value_name = "DURATION", default_value = "30m")]
    #[arg(value_parser = values::duration_or_zero)]
    history: Duration,
    /// Serve HTTPS. The other --server.tls flags need this flag, or --server.tls.enabled=false to be ignored
    #[arg(long = "server.tls.enabled")]
    tls_enabled: bool,
    /// The PEM certificate of the HTTPS listener
    #[arg(long = "server.tls.cert-file", value_name = "FILE")]
    server_cert_file: Option<PathBuf>,
    /// The PEM private key of --server.tls.cert-file
    #[arg(long = "server.tls.key-file", value_name = "FILE")]
    server_key_file: Option<PathBuf>,
    /// Require a client certificate on every route except /healthz and /readyz
    #[arg(long = "server.tls.mutual-auth-enabled")]
    mutual_tls: bool,
    /// The PEM certificates of the CAs that sign client certificates
    #[arg(long = "server.tls.ca-file", value_name = "FILE")]
    client_ca_file: Option<PathBuf>,
    /// Require HTTP basic authentication as this user on every route except /healthz and /readyz
    #[arg(long = "web.basic-auth.username", value_name = "NAME")]
    basic_username: Option<String>,
    /// The password for HTTP basic authentication
    #[arg(long = "web.basic-auth.password", value_name = "SECRET", value_parser = values::secret)]
    basic_password: Option<Secret>,
    /// A file that holds the password for HTTP basic authentication
    #[arg(long = "web.basic-auth.password-file", value_name = "FILE")]
    basic_password_file: Option<PathBuf>,
    /// Require this bearer token on every route except /healthz and /readyz. If basic authentication is on too, a client may use either
    #[arg(long = "web.bearer-token", value_name = "SECRET", value_parser = values::secret)]
    bearer_token: Option<Secret>,
    /// A file that holds the value for --web.bearer-token
    #[arg(long = "web.bearer-token-file", value_name = "FILE")]
    bearer_token_file: Option<PathBuf>,
    /// How long an HTTP client may take to finish its TLS handshake, or to send its next request in full
    #[arg(long = "web.read-timeout", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    read_timeout: Duration,
    /// How long an HTTP client may go without reading any of its response
    #[arg(long = "web.write-timeout", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    write_timeout: Duration,
    /// The most open HTTP connections. At the limit, a new connection replaces an idle or stalled one
    #[arg(long = "web.max-connections", value_name = "COUNT", default_value = "512", value_parser = values::count)]
    max_connections: u32,
    /// The memory that all unfinished API responses may hold, which also limits the size of one response. Stalled scrapes may hold half as much again
    #[arg(long = "web.max-response-memory", value_name = "SIZE", default_value = "16MiB")]
    #[arg(value_parser = response_memory)]
    max_response_bytes: u32,
}

fn response_memory(text: &str) -> Result<u32, &'static str> {
    match values::size(text) {
        Ok(size) if (ByteSize::mib(1)..=ByteSize::gib(2)).contains(&size) => Ok(size.0 as u32),
        _ => Err("expected a size from 1MiB to 2GiB, such as 64MiB"),
    }
}

fn external_url(text: &str) -> Result<String, &'static str> {
    let has_scheme = text.starts_with("http://") || text.starts_with("https://");
    if !has_scheme || text.contains(|character: char| "?#@".contains(character) || !character.is_ascii_graphic()) {
        return Err("expected a URL without a query or a password, such as https://lagline.example.com");
    }
    Ok(text.trim_end_matches('/').to_owned())
}

fn metrics_path(text: &str) -> Result<String, String> {
    let is_path = text.starts_with('/') && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#".contains(&byte));
    let is_taken = FIXED_PATHS.contains(&text) || text.starts_with("/api/v1/");
    if !is_path || is_taken {
        let fixed_paths = FIXED_PATHS.join(", ");
        return Err(format!("expected a path such as /metrics, outside /api/v1/ and other than {fixed_paths}"));
    }
    Ok(text.to_owned())
}

impl Listener {
    /// How much history to keep for the web page's charts.
    pub fn history(&self) -> Duration {
        if self.serves_page() { self.history } else { Duration::ZERO }
    }

    /// The address of the web page, without a final slash. `None` if the page is off.
    pub fn page_url(&self) -> Option<String> {
        let scheme = if self.tls_enabled { "https" } else { "http" };
        let default_url = || Some(format!("{scheme}://{}", self.address.reachable_at()?));
        self.external_url.clone().or_else(default_url).filter(|_| self.serves_page())
    }

    fn serves_page(&self) -> bool {
        self.page && self.api
    }

    pub fn route_settings(&self) -> RouteSettings {
        RouteSettings {
            telemetry_path: self.telemetry_path.clone(),
            serves_api: self.api,
            serves_page: self.serves_page(),
            max_response_bytes: self.max_response_bytes,
        }
    }

    /// Reads the certificates and secrets, but does not bind the address.
    pub fn build(&self) -> anyhow::Result<lagline_http::Listener> {
        let authenticator = self.authenticator()?;
        let tls =
            if self.tls_enabled { Some(Reloading::new(self.tls_files()?, lagline_http::server_tls)?) } else { None };
        let limits = Limits {
            connections: self.max_connections,
            read_timeout: self.read_timeout,
            write_timeout: self.write_timeout,
        };
        Ok(lagline_http::Listener { limits, authenticator, tls })
    }

    fn authenticator(&self) -> anyhow::Result<Authenticator> {
        let password_file = self.basic_password_file.as_deref();
        let password = credentials::secret("--web.basic-auth.password", self.basic_password.as_ref(), password_file)?;
        ensure!(
            password.is_some() == self.basic_username.is_some(),
            "--web.basic-auth.username and --web.basic-auth.password must both be given"
        );
        let token_file = self.bearer_token_file.as_deref();
        Ok(Authenticator {
            needs_certificate: self.tls_enabled && self.mutual_tls,
            basic: self.basic_username.clone().zip(password),
            bearer: credentials::secret("--web.bearer-token", self.bearer_token.as_ref(), token_file)?,
        })
    }

    fn tls_files(&self) -> anyhow::Result<TlsFiles> {
        let certificate = self.server_cert_file.as_deref();
        let identity = credentials::certificate_and_key("--server.tls", certificate, self.server_key_file.as_deref())?;
        ensure!(identity.is_some(), "--server.tls.enabled: give --server.tls.cert-file and --server.tls.key-file");
        if !self.mutual_tls {
            return Ok(TlsFiles { ca: None, identity });
        }
        let ca = self.client_ca_file.as_ref().context("--server.tls.mutual-auth-enabled: give --server.tls.ca-file")?;
        Ok(TlsFiles { ca: Some(NamedFile::new("--server.tls.ca-file", ca).into()), identity })
    }
}
