//! How the process ends: the stop signals, the deadline that they set, and the last lines of the log.

use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::logging;

/// The process ends this long after a stop signal, even if it is blocked on a full pipe or a hung disk.
const DEADLINE_AFTER_SIGNAL: Duration = Duration::from_secs(4);
/// After an error, a log that nobody reads delays the exit, and with it a restart, by at most this long.
const LOG_TIMEOUT_AFTER_ERROR: Duration = Duration::from_secs(30);

/// The exit status at the deadline. A command that has not ended by then has failed.
static STATUS: AtomicI32 = AtomicI32::new(1);

/// The signals that ask lagline to stop.
pub struct StopSignals {
    terminate: Signal,
    interrupt: Signal,
}

impl StopSignals {
    /// From this call on the signals no longer kill the process, so they start a deadline that does.
    pub fn listen() -> std::io::Result<Self> {
        let mut for_deadline = Self::register()?;
        tokio::spawn(async move {
            for_deadline.until_one().await;
            tokio::time::sleep(DEADLINE_AFTER_SIGNAL).await;
            lagline_kafka::exit(STATUS.load(Ordering::Relaxed))
        });
        Self::register()
    }

    fn register() -> std::io::Result<Self> {
        Ok(Self { terminate: signal(SignalKind::terminate())?, interrupt: signal(SignalKind::interrupt())? })
    }

    pub async fn until_one(&mut self) {
        tokio::select! {
            _ = self.terminate.recv() => {}
            _ = self.interrupt.recv() => {}
        }
    }
}

/// Ends the process once the log has been written.
pub fn exit(status: i32) -> ! {
    STATUS.store(status, Ordering::Relaxed);
    logging::queue::flush(if status == 0 { Duration::MAX } else { LOG_TIMEOUT_AFTER_ERROR });
    lagline_kafka::exit(status)
}
