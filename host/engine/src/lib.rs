//! The core of lagline: what a snapshot is, how one is collected, and what follows from it.
//!
//! The modules are layers. Each uses only the ones listed before it:
//!
//! 1. [`model`]: the snapshot, and the types that every crate shares.
//! 2. [`collect`]: reads Kafka, in cycles and in background requests.
//! 3. [`analyze`]: works out rates, time lag and status, and plans the background requests.
//! 4. [`scaling`]: tells autoscalers how many consumers a group needs.
//! 5. [`alerts`]: tracks which alerts are pending or firing.
//! 6. [`lateness`]: bounds how many offsets were committed late, for plugins.
//! 7. [`decisions`]: checks and applies what a plugin decided.
//! 8. `sim`: a simulated cluster and clock, for tests only.
//!
//! The engine uses no sockets, files, Wasm or system clock. Kafka is behind [`collect::Cluster`] and
//! [`collect::background::BackgroundClient`], and time is behind [`collect::Clock`].

pub mod alerts;
pub mod analyze;
pub mod collect;
pub mod decisions;
pub mod lateness;
pub mod model;
pub mod scaling;
#[cfg(feature = "sim")]
pub mod sim;

pub use self::model::{BrokerId, Name};
