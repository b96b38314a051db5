//! Runs async work on a thread of its own, so that long computations never delay the threads that serve sockets.

use std::io;

use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tracing::{Instrument, Span};

/// The returned channel gets the work's result, or closes if the thread panics. The work logs in the caller's span.
pub fn spawn_thread<T: Send + 'static>(
    name: &str,
    work: impl AsyncFnOnce() -> T + Send + 'static,
) -> io::Result<oneshot::Receiver<T>> {
    let runtime = Handle::current();
    let span = Span::current();
    let (sender, result) = oneshot::channel();
    let run = move || _ = sender.send(runtime.block_on(work().instrument(span)));
    std::thread::Builder::new().name(name.to_owned()).spawn(run)?;
    Ok(result)
}

/// A thread that should run for as long as lagline does.
pub struct EndlessThread {
    name: &'static str,
    ended: oneshot::Receiver<()>,
}

#[derive(Debug, thiserror::Error)]
#[error("the thread \"{0}\" crashed")]
pub struct ThreadCrashed(pub &'static str);

impl EndlessThread {
    pub fn spawn<T>(name: &'static str, work: impl AsyncFnOnce() -> T + Send + 'static) -> io::Result<Self> {
        let ended = spawn_thread(name, async move || drop(work().await))?;
        Ok(Self { name, ended })
    }

    pub fn check(&mut self) -> Result<(), ThreadCrashed> {
        match self.ended.try_recv() {
            Err(oneshot::error::TryRecvError::Empty) => Ok(()),
            _ => Err(ThreadCrashed(self.name)),
        }
    }

    pub async fn until_crashed(self) -> ThreadCrashed {
        _ = self.ended.await;
        ThreadCrashed(self.name)
    }
}
