//! Keeps a Kerberos ticket in the cache from which librdkafka signs in.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use lagline_engine::Fault;
use lagline_files::Secret;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::{Backoff, cannot_sign_in, excerpt};
use crate::librdkafka::set_variables;

const RENEW_INTERVAL: Duration = Duration::from_secs(60);
const KINIT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, PartialEq, Eq)]
pub struct KerberosSettings {
    pub service: String,
    pub principal: Option<String>,
    pub proof: Proof,
    pub config: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Proof {
    Keytab(PathBuf),
    Password(Secret),
    /// Someone else keeps it filled.
    TicketCache,
}

impl KerberosSettings {
    pub const IS_BUILT_IN: bool = cfg!(feature = "kerberos");

    /// Kerberos's libraries take their settings from the environment, so call this before any thread starts.
    /// The folder holds lagline's own ticket cache, which leaves the user's alone.
    pub fn enter(&self) -> io::Result<Option<TempDir>> {
        let own_cache = (self.proof != Proof::TicketCache).then(ticket_folder).transpose()?;
        let cache = own_cache.iter().map(|folder| ("KRB5CCNAME", folder.path().join("tickets").into()));
        let config = self.config.iter().map(|path| ("KRB5_CONFIG", OsString::from(path)));
        set_variables(cache.chain(config))?;
        Ok(own_cache)
    }
}

/// In memory where Linux offers that, so that a full disk does not prevent a login.
fn ticket_folder() -> io::Result<TempDir> {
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
    backoff: Backoff,
}

impl Kerberos {
    pub fn new(settings: KerberosSettings) -> Self {
        Self { settings, state: Mutex::default() }
    }

    /// Gets a new ticket if it is time to.
    pub(crate) async fn renew(&self) -> Result<(), Fault> {
        let mut state = self.state.lock().await;
        if state.renewed_at.is_some_and(|at| at.elapsed() < RENEW_INTERVAL) {
            return Ok(());
        }
        state.backoff.check()?;
        let too_slow = |_| Err(format!("kinit took more than {KINIT_TIMEOUT:?}: check that the KDC answers"));
        let outcome = timeout(KINIT_TIMEOUT, self.kinit()).await.unwrap_or_else(too_slow).map_err(cannot_sign_in);
        state.backoff.note(&outcome);
        outcome.map(|()| state.renewed_at = Some(Instant::now()))
    }

    async fn kinit(&self) -> Result<(), String> {
        let (mut kinit, mut input) = (Command::new("kinit"), String::new());
        match &self.settings.proof {
            Proof::Keytab(keytab) => _ = kinit.arg("-kt").arg(keytab),
            Proof::Password(password) => input = password.read().map_err(|error| error.to_string())? + "\n",
            Proof::TicketCache => return Ok(()),
        }
        kinit.arg("--").args(&self.settings.principal).kill_on_drop(true);
        kinit.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let cannot_run = |error: io::Error| match error.kind() {
            ErrorKind::NotFound => "kinit is missing: install it (Debian calls it krb5-user)".to_owned(),
            _ => format!("cannot run kinit: {error}"),
        };
        let mut child = kinit.spawn().map_err(cannot_run)?;
        if let Some(mut stdin) = child.stdin.take() {
            // If it has ended already, it says why below.
            _ = stdin.write_all(input.as_bytes()).await;
        }
        let output = child.wait_with_output().await.map_err(cannot_run)?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(format!("{}: check --sasl.username, --sasl.realm, and the keytab or password", excerpt(&said)))
    }
}
