//! The HTTP listener.

mod guard;
mod listener;
mod page;
mod routes;

pub use self::guard::{Guard, server_tls};
pub use self::listener::{Limits, Listener};
pub use self::routes::{FIXED_PATHS, Watched, router};
