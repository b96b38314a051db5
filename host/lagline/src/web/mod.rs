//! The HTTP listener.

mod api;
mod connections;
mod descriptors;
mod guard;
mod listener;
mod page;
mod routes;
mod scrape_memory;
mod scrapes;
mod socket;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use self::guard::{Guard, server_tls};
pub use self::listener::{Limits, Listener};
pub use self::routes::{FIXED_PATHS, RouteSettings, Watched, router};

/// Bytes of a response, with what must live until hyper has written them. hyper drops a body before that.
struct Holding<Bytes, Held> {
    bytes: Bytes,
    _held: Held,
}

impl<Bytes: AsRef<[u8]>, Held> AsRef<[u8]> for Holding<Bytes, Held> {
    fn as_ref(&self) -> &[u8] {
        self.bytes.as_ref()
    }
}

/// No lock of the listener guards anything that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
