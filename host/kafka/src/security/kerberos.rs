//! Runs `kinit` to keep a Kerberos ticket in the cache that both clients authenticate from.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use lagline_engine::model::{ErrorCause, KafkaError};
use lagline_files::Secret;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::authentication_backoff::RetryLimiter;
use crate::environment_and_exit::set_environment_variables;
use crate::errors::{authentication_failed, excerpt};

const RENEW_INTERVAL: Duration = Duration::from_secs(60);
const KINIT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq)]
pub struct KerberosSettings {
    pub service: String,
    pub principal: Option<String>,
    pub credentials: KerberosCredentials,
    /// The path of a `krb5.conf`.
    pub config: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum KerberosCredentials {
    Keytab(PathBuf),
    Password(Secret),
    /// Another program keeps a ticket in this cache, or else in the user's.
    TicketCache(Option<PathBuf>),
}

impl KerberosSettings {
    /// Fails if the system lacks the library for Kerberos.
    pub fn check_library() -> Result<(), String> {
        super::cyrus_sasl::check_installed()
    }

    /// Sets the environment variables that the Kerberos libraries read. Call this before any thread starts.
    ///
    /// The returned folder holds lagline's own ticket cache, so that `kinit` leaves the user's cache alone.
    pub fn set_environment(&self) -> io::Result<Option<TempDir>> {
        let mut variables = Vec::new();
        let mut cache_folder = None;
        if let KerberosCredentials::TicketCache(cache) = &self.credentials {
            variables.extend(cache.as_ref().map(|path| ("KRB5CCNAME", OsString::from(path))));
        } else {
            let folder = create_cache_folder()?;
            variables.push(("KRB5CCNAME", OsString::from(folder.path().join("tickets"))));
            cache_folder = Some(folder);
        }
        if let Some(path) = &self.config {
            variables.push(("KRB5_CONFIG", OsString::from(path)));
        }
        set_environment_variables(&variables)?;
        Ok(cache_folder)
    }
}

/// The folder is in memory where Linux offers that, so that a full disk does not prevent authentication.
fn create_cache_folder() -> io::Result<TempDir> {
    match std::env::var_os("TMPDIR") {
        Some(_) => TempDir::with_prefix("lagline-"),
        None => TempDir::with_prefix_in("lagline-", "/dev/shm").or_else(|_| TempDir::with_prefix("lagline-")),
    }
}

pub struct Kerberos {
    pub(crate) settings: KerberosSettings,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    renewed_at: Option<Instant>,
    retries: RetryLimiter,
}

impl Kerberos {
    pub fn new(settings: KerberosSettings) -> Self {
        Self { settings, state: Mutex::default() }
    }

    /// Gets a new ticket if one is due.
    pub(crate) async fn renew(&self) -> Result<(), KafkaError> {
        let mut state = self.state.lock().await;
        if state.renewed_at.is_some_and(|time| time.elapsed() < RENEW_INTERVAL) {
            return Ok(());
        }
        state.retries.check()?;
        let result = timeout(KINIT_TIMEOUT, self.run_kinit()).await.unwrap_or_else(|_| {
            Err(authentication_failed(format!("kinit took more than {KINIT_TIMEOUT:?}: check that the KDC responds")))
        });
        state.retries.record(&result);
        if result.is_ok() {
            state.renewed_at = Some(Instant::now());
        }
        result
    }

    async fn run_kinit(&self) -> Result<(), KafkaError> {
        let mut kinit = Command::new("kinit");
        let input = match &self.settings.credentials {
            KerberosCredentials::Keytab(keytab) => {
                kinit.arg("-kt").arg(keytab);
                String::new()
            }
            KerberosCredentials::Password(password) => password.read().map_err(authentication_failed)? + "\n",
            KerberosCredentials::TicketCache(_) => return Ok(()),
        };
        kinit.arg("--").args(&self.settings.principal).kill_on_drop(true);
        kinit.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());

        let mut child = kinit.spawn().map_err(cannot_run_kinit)?;
        if let Some(mut stdin) = child.stdin.take() {
            // The write fails if kinit has already exited, and then its standard error gives the reason.
            _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.map_err(cannot_run_kinit)?;
        if output.status.success() {
            return Ok(());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        Err(authentication_failed(excerpt(&stderr)).with_cause(ErrorCause::KinitFailed))
    }
}

fn cannot_run_kinit(error: io::Error) -> KafkaError {
    match error.kind() {
        ErrorKind::NotFound => authentication_failed("kinit is missing: install it (Debian calls it krb5-user)"),
        _ => authentication_failed(format!("cannot run kinit: {error}")),
    }
}
