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
        if let Some(kept) = state.idle.take().filter(Connection::is_current) {
            // Brokers close idle connections and restart, and only using the connection tells.
            let broke =
                |outcome: &Result<T, Fault>| outcome.as_ref().is_err_and(|it| it.kind == FaultKind::Unreachable);
            outcome = Some(state.run(kept, deadline, &work).await).filter(|it| state.timed_out || !broke(it));
        }
        let outcome = match outcome {
            Some(outcome) => outcome,
            None => match self.reconnect(&mut state, deadline).await {
                Ok(fresh) => state.run(fresh, deadline, &work).await,
                Err(fault) => Err(fault),
            },
        };
        outcome.map_err(|fault| fault.kind.because(format!("{}: {fault}", self.address)))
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
        let open = async move { Connection::open(&address, settings).await.map(|it| (it, began.elapsed())) };
        Attempt { began, task: tokio::spawn(async move { timeout(deadline.duration_since(began), open).await.ok() }) }
    }
}

impl State {
    async fn run<T>(
        &mut self,
        mut connection: Connection,
        deadline: Instant,
        work: &impl AsyncFn(&mut Connection) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let outcome = timeout_at(deadline, work(&mut connection)).await;
        self.timed_out = outcome.is_err();
        self.idle = connection.in_step().then_some(connection);
        outcome.unwrap_or_else(|_| Err(no_answer()))
    }
}
