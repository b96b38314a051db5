//! Advances wasmtime's epoch, which makes running guests check their deadline.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(10);

/// Ticks until it is dropped. The ticker needs its own thread, because a guest in a loop blocks the calling thread.
pub(crate) struct Ticker {
    _stop_on_drop: mpsc::Sender<()>,
}

impl Ticker {
    pub fn start(engine: &Engine) -> io::Result<Self> {
        let (stop, stopped) = mpsc::channel();
        let engine = engine.clone();
        thread::Builder::new().name("plugin-ticker".into()).spawn(move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                engine.increment_epoch();
            }
        })?;
        Ok(Self { _stop_on_drop: stop })
    }
}
