//! Tracks which alerts are pending or firing.
//!
//! In each cycle the plugins return the conditions that are true. The store works out which alerts began and ended.

mod alert;
mod resolve_guard;
mod store;
mod subject;

pub use self::alert::{Alert, Event, HOST, Identity, RaisedAlert};
pub use self::store::{AlertSettings, AlertStore, MAX_ALERTS};
pub use self::subject::Subject;
