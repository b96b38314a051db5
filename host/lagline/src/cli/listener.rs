//! The listener's flags, and what they come to.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::ensure;
use bytesize::ByteSize;
use clap::{ArgAction, Args};
use lagline_files::{NamedFile, Reloading, TlsFiles};

use super::listen::ListenAddress;
use super::security::{identity, secret};
use super::values::{count, duration, duration_or_zero, flag, size};
use crate::web::{self, FIXED_PATHS, Guard, Limits, RouteSettings};

#[derive(Args)]
pub struct Listener {
    /// Where to serve HTTP. An empty host means every interface
    #[arg(long = "web.listen-address", value_name = "[HOST]:PORT", default_value = ":9308")]
    pub address: ListenAddress,
    /// The path of the metrics
    #[arg(long = "web.telemetry-path", value_name = "PATH", default_value = "/metrics", value_parser = path)]
    telemetry_path: String,
    /// Serve the web page at /
    #[arg(long = "web.page", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = flag)]
    page: bool,
    /// Serve the JSON API under /api/v1, with the routes for autoscalers. false also turns off the web page, which needs the API
    #[arg(long = "web.api", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = flag)]
    api: bool,
    /// How far back a group's chart goes, in at most 60 samples. 0 keeps none, as does --web.page=false
    #[arg(id = "web.history", long = "web.history", value_name = "DURATION", default_value = "30m", value_parser = duration_or_zero)]
    history: Duration,
    /// Serve HTTPS. The other --server.tls flags need it, or --server.tls.enabled=false to have them ignored
    #[arg(long = "server.tls.enabled")]
    tls_enabled: bool,
    /// The listener's PEM certificate
    #[arg(long = "server.tls.cert-file", value_name = "FILE")]
    server_cert_file: Option<PathBuf>,
    /// Its PEM key
    #[arg(long = "server.tls.key-file", value_name = "FILE")]
    server_key_file: Option<PathBuf>,
    /// Ask for a client certificate, except on /healthz and /readyz
    #[arg(long = "server.tls.mutual-auth-enabled")]
    mutual: bool,
    /// The PEM certificates that sign clients'
    #[arg(long = "server.tls.ca-file", value_name = "FILE")]
    client_ca_file: Option<PathBuf>,
    /// Ask for this user, except on /healthz and /readyz
    #[arg(long = "web.basic-auth.username", value_name = "NAME")]
    basic_username: Option<String>,
    /// That user's password
    #[arg(long = "web.basic-auth.password", value_name = "SECRET")]
    basic_password: Option<String>,
    /// A file that holds it
    #[arg(long = "web.basic-auth.password-file", value_name = "FILE")]
    basic_password_file: Option<PathBuf>,
    /// Ask for this bearer token, except on /healthz and /readyz. With a user too, either will do
    #[arg(long = "web.bearer-token", value_name = "SECRET")]
    bearer_token: Option<String>,
    /// A file that holds it
    #[arg(long = "web.bearer-token-file", value_name = "FILE")]
    bearer_token_file: Option<PathBuf>,
    /// How long a client may take over its TLS handshake, or until its next request is whole
    #[arg(long = "web.read-timeout", value_name = "DURATION", default_value = "10s", value_parser = duration)]
    read_timeout: Duration,
    /// How long a client may take none of an answer
    #[arg(long = "web.write-timeout", value_name = "DURATION", default_value = "30s", value_parser = duration)]
    write_timeout: Duration,
    /// The most open HTTP connections. At the limit, a new connection replaces an idle or stalled one
    #[arg(long = "web.max-connections", value_name = "COUNT", default_value = "512", value_parser = count)]
    max_connections: u32,
    /// The memory that unfinished API responses may hold together, and so the size of the largest one. Stalled scrapes may hold half as much beside that
    #[arg(long = "web.max-response-memory", value_name = "SIZE", default_value = "16MiB", value_parser = response_memory)]
    max_response_bytes: u32,
}

fn response_memory(text: &str) -> Result<u32, &'static str> {
    match size(text) {
        Ok(size) if (ByteSize::mib(1)..=ByteSize::gib(2)).contains(&size) => Ok(size.0 as u32),
        _ => Err("expected a size from 1MiB to 2GiB, such as 64MiB"),
    }
}

fn path(text: &str) -> Result<String, String> {
    let is_sound = text.starts_with('/') && text.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#".contains(&byte));
    let is_free = !FIXED_PATHS.contains(&text) && !text.starts_with("/api/v1/");
    let expected =
        || format!("expected a path such as /metrics, outside /api/v1/ and other than {}", FIXED_PATHS.join(", "));
    (is_sound && is_free).then(|| text.to_owned()).ok_or_else(expected)
}

impl Listener {
    pub fn history(&self) -> Duration {
        if self.serves_page() { self.history } else { Duration::ZERO }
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

    pub fn build(&self) -> anyhow::Result<web::Listener> {
        let password = secret("--web.basic-auth.password", &self.basic_password, &self.basic_password_file)?;
        ensure!(
            password.is_some() == self.basic_username.is_some(),
            "--web.basic-auth.username and --web.basic-auth.password must both be given"
        );
        let guard = Guard {
            needs_certificate: self.tls_enabled && self.mutual,
            basic: self.basic_username.clone().zip(password),
            bearer: secret("--web.bearer-token", &self.bearer_token, &self.bearer_token_file)?,
        };
        let tls =
            self.tls_enabled.then(|| anyhow::Ok(Reloading::new(self.tls_files()?, web::server_tls)?)).transpose()?;
        let Self { max_connections: connections, read_timeout, write_timeout, .. } = *self;
        Ok(web::Listener { limits: Limits { connections, read_timeout, write_timeout }, guard, tls })
    }

    fn tls_files(&self) -> anyhow::Result<TlsFiles> {
        let identity = identity("--server.tls", self.server_cert_file.as_deref(), self.server_key_file.as_deref())?;
        ensure!(identity.is_some(), "--server.tls.enabled: give --server.tls.cert-file and --server.tls.key-file");
        let ca = self.client_ca_file.as_ref().filter(|_| self.mutual);
        ensure!(ca.is_some() == self.mutual, "--server.tls.mutual-auth-enabled: give --server.tls.ca-file");
        Ok(TlsFiles { ca: ca.map(|path| NamedFile::new("--server.tls.ca-file", path)), identity })
    }
}
