//! Tracks which alerts are pending or firing. Plugins say what holds now, and the store works out what began and ended.

mod alert;
mod resolve_guard;
mod store;
mod subject;

pub use self::alert::{Alert, Event, HOST, Identity, RaisedAlert};
pub use self::store::{AlertSettings, AlertStore, MAX_ALERTS};
pub use self::subject::Subject;
