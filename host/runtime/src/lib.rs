//! Runs lagline. For each cluster, data flows one way:
//!
//! ```text
//! scheduler (or playback) -> plugin pipeline -> publisher -> Published -> sinks and HTTP
//! ```
//!
//! The only feedback is the hints that HTTP requests give to the scheduler. [`serve`] wires it all together.

pub mod advice;
mod clock;
mod cluster_runner;
mod command_cycles;
mod cycle_result;
pub mod logging;
mod metrics;
mod outside_data;
mod playback;
pub mod plugins;
mod publisher;
pub mod scheduler;
mod serve;
pub mod shutdown;
mod state;
mod threads;

pub use self::clock::SystemClock;
pub use self::command_cycles::CommandCycles;
pub use self::cycle_result::Cycle;
pub use self::playback::open_recording;
pub use self::serve::{replay, serve};
pub use self::state::check_state_file;

/// The definitions of every component's instruments, for the metrics reference.
pub fn all_instruments() -> Vec<&'static lagline_export::instruments::Definition> {
    [metrics::METRICS, lagline_sinks::METRICS, lagline_http::METRICS].concat()
}
