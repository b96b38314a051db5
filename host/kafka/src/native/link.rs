//! Keeps one connection to one broker, and replaces it when it breaks.

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::{Fault, FaultKind};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::Settings;
use super::connection::Connection;
use crate::Address;
use crate::errors::no_answer;
use crate::security::{Backoff, is_sign_in_failure};

/// How long a cycle waits for a broker that timed out before, at the least. Connecting goes on in the background.
const GRACE: Duration = Duration::from_millis(250);
/// A load balancer may silently forget an idle connection, so one that was idle for this long is pinged before use.
const PING_AFTER: Duration = Duration::from_secs(15);
/// The same before a request that is never repeated, and on a link that has lost an idle connection.
const EARLIEST_PING: Duration = Duration::from_secs(1);
/// How long a ping may take, unless connecting takes longer.
const PING_TIMEOUT: Duration = Duration::from_secs(1);
/// A response that has not come by then is taken to be lost, as in a proxy.
const LONGEST_WAIT_FOR_ABANDONED: Duration = Duration::from_secs(3600);

pub struct Link {
    pub address: Address,
    settings: Arc<Settings>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    idle: Option<Connection>,
    attempt: Option<Attempt>,
    timed_out: bool,
    /// A request on a connection that had been idle got no response.
    has_lost_idle_connection: bool,
    /// The connection of a request from [`Link::without_overlap`] that timed out.
    abandoned: Option<Connection>,
    last_handshake: Duration,
    refusals: Backoff,
}

struct Attempt {
    began: Instant,
    /// `None` when it timed out.
    task: JoinHandle<Option<Result<(Connection, Duration), Fault>>>,
}

impl Link {
    pub fn new(address: Address, settings: Arc<Settings>) -> Self {
        Self { address, settings, state: Mutex::default() }
    }

    pub fn is_connected(&self) -> bool {
        self.state.try_lock().is_ok_and(|state| state.idle.is_some())
    }

    pub fn disconnect(&self) {
        self.state.try_lock().into_iter().for_each(|mut state| state.idle = None);
    }

    /// Makes sure of a connection, without using it.
    pub async fn connect(&self, within: Duration) -> Result<(), Fault> {
        self.with(within, async |_| Ok(())).await
    }

    /// Runs `work` on the connection. It may run twice, so it must only read.
    pub async fn with<T>(
        &self,
        within: Duration,
        work: impl AsyncFn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let deadline = Instant::now() + within;
        let mut state = self.state.lock().await;
        let mut outcome = None;
        let ping_after = if state.has_lost_idle_connection { EARLIEST_PING } else { PING_AFTER };
        if let Some(kept) = state.take_idle(ping_after, deadline).await {
            let idle_time = kept.idle_time();
            let (result, _) = state.run(kept, deadline, &work).await;
            state.has_lost_idle_connection |= state.timed_out && idle_time >= EARLIEST_PING;
            // Brokers close idle connections and restart, and only using the connection tells.
            let was_closed = !state.timed_out && result.as_ref().is_err_and(|it| it.kind == FaultKind::Unreachable);
            outcome = (!was_closed).then_some(result);
        }
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => match self.reconnect(&mut state, deadline).await {
                Ok(fresh) => state.run(fresh, deadline, &work).await.0,
                Err(fault) => Err(fault),
            },
        };
        outcome.map_err(|fault| self.with_address(fault))
    }

    /// For work that is costly to the broker, which goes on with it even if lagline hangs up. It runs at most once, and
    /// not at all while the broker is still busy with earlier such work that timed out.
    pub async fn without_overlap<T>(
        &self,
        within: Duration,
        work: impl AsyncFn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let deadline = Instant::now() + within;
        let mut state = self.state.lock().await;
        state.abandoned.take_if(|old| !old.is_still_silent() || old.idle_time() > LONGEST_WAIT_FOR_ABANDONED);
        if state.abandoned.is_some() {
            let busy = "the broker is still working on earlier timestamp lookups, so no more are sent";
            return Err(self.with_address(FaultKind::Unreachable.because(busy)));
        }
        let connection = match state.take_idle(EARLIEST_PING, deadline).await {
            Some(kept) => kept,
            None => self.reconnect(&mut state, deadline).await.map_err(|fault| self.with_address(fault))?,
        };
        let outcome;
        (outcome, state.abandoned) = state.run(connection, deadline, &work).await;
        outcome.map_err(|fault| self.with_address(fault))
    }

    fn with_address(&self, fault: Fault) -> Fault {
        fault.kind.because(format!("{}: {fault}", self.address))
    }

    async fn reconnect(&self, state: &mut State, deadline: Instant) -> Result<Connection, Fault> {
        // An attempt that ended while nobody waited.
        if let Some(ended) = state.attempt.take_if(|attempt| attempt.task.is_finished()) {
            match ended.task.await {
                Ok(Some(Ok((connection, _)))) if connection.is_current() => return Ok(connection),
                Ok(Some(Err(fault))) if is_sign_in_failure(&fault) => {
                    state.refusals.note::<()>(&Err(fault));
                    state.timed_out = false;
                }
                _ => {}
            }
        }
        state.refusals.check()?;
        let attempt = state.attempt.get_or_insert_with(|| self.attempt(deadline));
        let patience = attempt.began + GRACE.max(state.last_handshake * 4);
        let wait_until = if state.timed_out { patience.min(deadline) } else { deadline };
        let ended = timeout_at(wait_until, &mut attempt.task).await.inspect(|_| state.attempt = None);
        let Ok(Ok(Some(outcome))) = ended else {
            state.timed_out = true;
            return Err(no_answer());
        };
        if outcome.as_ref().err().is_none_or(is_sign_in_failure) {
            state.refusals.note(&outcome);
        }
        let (connection, handshake) = outcome?;
        state.last_handshake = handshake;
        Ok(connection)
    }

    fn attempt(&self, deadline: Instant) -> Attempt {
        let (address, settings, began) = (self.address.clone(), self.settings.clone(), Instant::now());
        let limit = deadline.duration_since(began);
        let open = async move { Connection::open(&address, settings, limit).await.map(|it| (it, began.elapsed())) };
        Attempt { began, task: tokio::spawn(async move { timeout(limit, open).await.ok() }) }
    }
}

impl State {
    /// The kept connection, unless it is out of date or does not answer a ping.
    async fn take_idle(&mut self, ping_after: Duration, deadline: Instant) -> Option<Connection> {
        let mut connection = self.idle.take().filter(Connection::is_current)?;
        if connection.idle_time() >= ping_after {
            // Most of the time must be left for a new connection and the request itself.
            let limit = PING_TIMEOUT.max(self.last_handshake).min(deadline.duration_since(Instant::now()) / 3);
            timeout(limit, connection.ping()).await.ok()?.ok()?;
        }
        Some(connection)
    }

    /// Keeps the connection if it can be used again, and returns it if the broker has yet to respond on it.
    async fn run<T>(
        &mut self,
        mut connection: Connection,
        deadline: Instant,
        work: &impl AsyncFn(&mut Connection) -> Result<T, Fault>,
    ) -> (Result<T, Fault>, Option<Connection>) {
        let outcome = timeout_at(deadline, work(&mut connection)).await;
        self.timed_out = outcome.is_err();
        let outcome = outcome.unwrap_or_else(|_| Err(no_answer()));
        if connection.in_step() {
            self.idle = Some(connection);
            return (outcome, None);
        }
        (outcome, self.timed_out.then_some(connection))
    }
}
