//! A simulated cluster and clock, for tests. No request takes any real time.

mod background_client;
mod cycle_requests;
mod monitor;
mod simulator;
mod world;

pub use self::monitor::{Monitor, add_history, analyzer_settings, collector_settings, snapshot};
pub use self::simulator::{Request, Sim};
pub use self::world::{Log, SimGroup, World};
