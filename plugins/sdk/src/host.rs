//! The functions that lagline offers to a plugin: logging, saved state and name checks.
//!
//! In a unit test the log goes to standard error, each test has a state of its own, and every name is valid.

use serde::Serialize;
use serde::de::DeserializeOwned;

#[cfg(target_family = "wasm")]
use crate::bindings::lagline::plugin::host as lagline;
use crate::bindings::lagline::plugin::host::Level;
use crate::plugin::Result;

#[cfg(not(target_family = "wasm"))]
mod lagline {
    use std::cell::RefCell;

    use crate::bindings::lagline::plugin::host::Level;

    thread_local! {
        static STATE: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }

    pub fn log(level: Level, message: &str) {
        eprintln!("{level:?} {message}");
    }

    pub fn load_state() -> Vec<u8> {
        STATE.with_borrow(Vec::clone)
    }

    pub fn save_state(state: &[u8]) {
        STATE.set(state.to_vec());
    }

    pub fn check_label_name(_: &str) -> Result<(), String> {
        Ok(())
    }

    pub use self::check_label_name as check_gauge_name;
}

pub fn debug(message: impl AsRef<str>) {
    lagline::log(Level::Debug, message.as_ref());
}

pub fn info(message: impl AsRef<str>) {
    lagline::log(Level::Info, message.as_ref());
}

pub fn warn(message: impl AsRef<str>) {
    lagline::log(Level::Warn, message.as_ref());
}

pub fn error(message: impl AsRef<str>) {
    lagline::log(Level::Error, message.as_ref());
}

/// Returns the value that [`save`] stored. Returns `None` if nothing is stored yet, or if an earlier version of the
/// plugin stored another type.
pub fn load<T: DeserializeOwned>() -> Option<T> {
    serde_json::from_slice(&load_bytes()).ok()
}

/// Stores a value as JSON. The value is kept only if lagline accepts all the plugin's decisions for this snapshot.
pub fn save(state: &impl Serialize) -> Result<()> {
    save_bytes(&serde_json::to_vec(state)?);
    Ok(())
}

pub fn load_bytes() -> Vec<u8> {
    lagline::load_state()
}

pub fn save_bytes(state: &[u8]) {
    lagline::save_state(state);
}

/// Returns the reason if lagline would reject this name for a label on a row.
pub fn check_label_name(name: &str) -> std::result::Result<(), String> {
    lagline::check_label_name(name)
}

/// Returns the reason if lagline would reject this name for a gauge.
pub fn check_gauge_name(name: &str) -> std::result::Result<(), String> {
    lagline::check_gauge_name(name)
}
