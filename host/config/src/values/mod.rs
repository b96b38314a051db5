//! The types and parsers of settings' values. Each parser's error says what is accepted.

mod input_grants;
mod pairs;
mod pattern;
mod per_plugin;
mod scalars;
mod secrets_and_paths;

pub use self::input_grants::{GrantedSource, InputGrant, InputHeader, grant_in_folder, header_in_folder};
pub use self::pairs::{Label, ReceiverFile, SecretPair, alert_label, constant_label, oauth_extension};
pub use self::pattern::Pattern;
pub use self::per_plugin::{OnFailure, PerPlugin};
pub use self::scalars::{
    LONGEST_DURATION, boolean, count, duration, duration_between, duration_or_zero, fraction, group_type, identifier,
    log_level, seconds, sha256, size, speed, topic, unix_ms,
};
pub use self::secrets_and_paths::{CacheFolder, UrlOrFile, secret};
