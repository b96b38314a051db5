//! Adds labels to groups and topics, from regex captures and look-up tables.

mod rule;
mod settings;

#[cfg(target_family = "wasm")]
mod guest;

pub use rule::{Labels, Rules};
pub use settings::Relabel;
