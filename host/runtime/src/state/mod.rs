//! Carries one cluster's state across a restart: finds and reads it at the start, and saves the trends as cycles go by.

mod open;
#[cfg(test)]
mod tests;
mod trends;

pub use self::open::check_state_file;
pub(crate) use self::open::{OpenState, Storage, open_state};
pub(crate) use self::trends::TrendSaver;
