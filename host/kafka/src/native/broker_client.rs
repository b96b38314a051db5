//! Keeps one connection to one broker, and replaces it when it breaks or goes out of date.
//!
//! Requests that are sent at the same time share the connection, so together they take one round trip.

use std::sync::Arc;
use std::time::Duration;

use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use tokio::sync::Mutex;
use tokio::task::JoinHandle;
use tokio::time::{self, Instant};

use super::connection::Connection;
use super::sasl;
use crate::address::Address;
use crate::authentication_backoff::RetryLimiter;
use crate::errors::timed_out;
use crate::settings::Settings;

/// After a broker has timed out, a request waits only briefly for a new connection, and connecting goes on in the
/// background. The wait is this long, or a multiple of the time that connecting last took if that is longer.
const MIN_RECONNECT_WAIT: Duration = Duration::from_millis(250);
const RECONNECT_WAIT_FACTOR: u32 = 4;
/// A load balancer may silently drop an idle connection, so one that was idle for this long gets a health check.
const HEALTH_CHECK_AFTER: Duration = Duration::from_secs(15);
/// The idle time that calls for a health check before a request that is never retried, and before every request once
/// an idle connection to the broker has been dropped.
const EARLY_HEALTH_CHECK_AFTER: Duration = Duration::from_secs(1);
/// How long a health check may take, unless connecting takes longer.
const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(1);
/// After this long, the response to an abandoned request counts as lost, for example in a proxy.
const MAX_ABANDONED_WAIT: Duration = Duration::from_secs(3600);

pub struct BrokerClient {
    pub address: Address,
    settings: Arc<Settings>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    current: Option<Arc<Connection>>,
    connecting: Option<ConnectAttempt>,
    /// The connection on which a request from [`BrokerClient::send_without_overlap`] timed out.
    abandoned: Option<Arc<Connection>>,
    /// Whether the last request or connection attempt timed out.
    timed_out: bool,
    /// Whether a request ever timed out on a connection that had been idle.
    has_lost_idle_connection: bool,
    last_connect_time: Duration,
    authentication_retries: RetryLimiter,
}

struct ConnectAttempt {
    started: Instant,
    /// The task returns `None` if it times out.
    task: JoinHandle<Option<Result<Connected, KafkaError>>>,
}

struct Connected {
    connection: Connection,
    connect_time: Duration,
}

impl BrokerClient {
    pub fn new(address: Address, settings: Arc<Settings>) -> Self {
        Self { address, settings, state: Mutex::default() }
    }

    pub fn is_connected(&self) -> bool {
        self.state.try_lock().is_ok_and(|state| state.current.as_ref().is_some_and(|open| !open.is_interrupted()))
    }

    /// Closes the connection once no request is using it.
    pub fn disconnect(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            state.current = None;
        }
    }

    /// Opens a connection if there is none.
    pub async fn connect(&self, timeout: Duration) -> Result<(), KafkaError> {
        self.send(timeout, async |_| Ok(())).await
    }

    /// Runs `request` on the connection. The request may run again, so it must change nothing on the broker.
    pub async fn send<T>(
        &self,
        timeout: Duration,
        request: impl AsyncFn(&Connection) -> Result<T, KafkaError>,
    ) -> Result<T, KafkaError> {
        let deadline = Instant::now() + timeout;
        // Brokers close idle connections and restart, which shows only when the connection is used.
        let mut may_have_been_closed = true;
        loop {
            let mut state = self.state.lock().await;
            let check_after =
                if state.has_lost_idle_connection { EARLY_HEALTH_CHECK_AFTER } else { HEALTH_CHECK_AFTER };
            let kept = state.healthy_connection(check_after, deadline).await;
            may_have_been_closed &= kept.is_some();
            let connection = match kept {
                Some(connection) => connection,
                None => self.reconnect(&mut state, deadline).await.map_err(|error| self.add_address(error))?,
            };
            drop(state);

            let was_idle = may_have_been_closed && connection.idle_time() >= EARLY_HEALTH_CHECK_AFTER;
            let finished = time::timeout_at(deadline, request(&connection)).await.ok();
            let mut state = self.state.lock().await;
            state.record(&finished);
            state.has_lost_idle_connection |= finished.is_none() && was_idle;
            match finished {
                Some(Err(error)) if error.has_cause(ErrorCause::EarlierRequestFailed) => {}
                Some(Err(error)) if error.kind == KafkaErrorKind::Unreachable && may_have_been_closed => {
                    may_have_been_closed = false;
                    state.current.take_if(|current| Arc::ptr_eq(current, &connection));
                }
                _ => return finished.unwrap_or_else(|| Err(timed_out())).map_err(|error| self.add_address(error)),
            }
        }
    }

    /// Runs a request that is costly for the broker, which keeps working on it even if the client disconnects. The
    /// request runs at most once, and not at all while the broker is still busy with an earlier one that timed out.
    pub async fn send_without_overlap<T>(
        &self,
        timeout: Duration,
        request: impl AsyncFn(&Connection) -> Result<T, KafkaError>,
    ) -> Result<T, KafkaError> {
        let deadline = Instant::now() + timeout;
        let mut state = self.state.lock().await;
        if let Some(abandoned) = &state.abandoned
            && abandoned.is_still_silent()
            && abandoned.idle_time() <= MAX_ABANDONED_WAIT
        {
            let message = "the broker is still working on earlier timestamp lookups or fetches, so no more are sent";
            return Err(self.add_address(KafkaErrorKind::Unreachable.because(message)));
        }
        state.abandoned = None;

        let connection = match state.healthy_connection(EARLY_HEALTH_CHECK_AFTER, deadline).await {
            Some(connection) => connection,
            None => self.reconnect(&mut state, deadline).await.map_err(|error| self.add_address(error))?,
        };
        let finished = time::timeout_at(deadline, request(&connection)).await.ok();
        state.record(&finished);
        state.abandoned = (finished.is_none() && connection.is_interrupted()).then_some(connection);
        finished.unwrap_or_else(|| Err(timed_out())).map_err(|error| self.add_address(error))
    }

    fn add_address(&self, error: KafkaError) -> KafkaError {
        error.context(&self.address)
    }

    async fn reconnect(&self, state: &mut State, deadline: Instant) -> Result<Arc<Connection>, KafkaError> {
        if let Some(connection) = state.take_finished_attempt().await {
            return Ok(state.current.insert(Arc::new(connection)).clone());
        }
        state.authentication_retries.check()?;

        let attempt = state.connecting.get_or_insert_with(|| self.start_connecting(deadline));
        let mut wait_until = deadline;
        if state.timed_out {
            let short_wait = MIN_RECONNECT_WAIT.max(state.last_connect_time * RECONNECT_WAIT_FACTOR);
            wait_until = deadline.min(attempt.started + short_wait);
        }
        let finished = time::timeout_at(wait_until, &mut attempt.task).await;
        if finished.is_ok() {
            state.connecting = None;
        }
        let Ok(Ok(Some(result))) = finished else {
            state.timed_out = true;
            return Err(timed_out());
        };

        // A broker that is down is tried again at once. Only a failure to authenticate starts a pause.
        if result.as_ref().err().is_none_or(|error| error.has_cause(ErrorCause::AuthenticationFailed)) {
            state.authentication_retries.record(&result);
        }
        let connected = result?;
        state.last_connect_time = connected.connect_time;
        Ok(state.current.insert(Arc::new(connected.connection)).clone())
    }

    fn start_connecting(&self, deadline: Instant) -> ConnectAttempt {
        let address = self.address.clone();
        let settings = self.settings.clone();
        let started = Instant::now();
        let timeout = deadline.duration_since(started);
        let connect = async move {
            let connection = open_and_authenticate(&address, settings, timeout).await?;
            Ok(Connected { connection, connect_time: started.elapsed() })
        };
        ConnectAttempt { started, task: tokio::spawn(async move { time::timeout(timeout, connect).await.ok() }) }
    }
}

async fn open_and_authenticate(
    address: &Address,
    settings: Arc<Settings>,
    timeout: Duration,
) -> Result<Connection, KafkaError> {
    let mut connection = Connection::open(address, settings.clone(), timeout).await?;
    if let Some(credentials) = &settings.security.sasl {
        let started = Instant::now();
        if let Some(lifetime) = sasl::authenticate(&connection, &address.host, credentials).await? {
            connection.set_session_lifetime(started, lifetime);
        }
    }
    connection.finish_setup();
    Ok(connection)
}

impl State {
    /// Returns the current connection, or drops it if it is out of date or fails its health check.
    async fn healthy_connection(&mut self, check_after: Duration, deadline: Instant) -> Option<Arc<Connection>> {
        let connection = self.current.take()?;
        if connection.is_interrupted() || connection.needs_replacing() {
            return None;
        }
        if connection.idle_time() >= check_after {
            // Most of the time must be left for a new connection and the request itself.
            let time_left = deadline.duration_since(Instant::now());
            let timeout = HEALTH_CHECK_TIMEOUT.max(self.last_connect_time).min(time_left / 3);
            let Ok(Ok(())) = time::timeout(timeout, connection.check_health()).await else { return None };
        }
        Some(self.current.insert(connection).clone())
    }

    /// Takes the result of a connection attempt that finished while no request was waiting for it.
    async fn take_finished_attempt(&mut self) -> Option<Connection> {
        let attempt = self.connecting.take_if(|attempt| attempt.task.is_finished())?;
        match attempt.task.await {
            Ok(Some(Ok(Connected { connection, .. }))) if !connection.needs_replacing() => Some(connection),
            Ok(Some(Err(error))) if error.has_cause(ErrorCause::AuthenticationFailed) => {
                self.authentication_retries.record_failure(error);
                self.timed_out = false;
                None
            }
            _ => None,
        }
    }

    /// `finished` is the result of a request, or `None` if it timed out.
    fn record<T>(&mut self, finished: &Option<Result<T, KafkaError>>) {
        if !matches!(finished, Some(Err(error)) if error.has_cause(ErrorCause::EarlierRequestFailed)) {
            self.timed_out = finished.is_none();
        }
        self.current.take_if(|connection| connection.is_interrupted());
    }
}
