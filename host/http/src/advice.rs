//! Every text of this crate that names a flag, because changing that flag is the user's fix.

use std::fmt::Display;

pub const API_IS_OFF: &str = "the API is off: turn it on with --web.api=true";
pub const API_IS_OVERLOADED: &str =
    "the API is overloaded, or slow clients hold all of --web.max-response-memory: try again";
pub const SCALING_IS_OFF: &str = "the scaling routes are off: see --scale.enabled";
pub const FILTERED_OUT: &str = "lagline's filters exclude that group or topic: see --group.filter and --topic.filter";
pub const NOT_READY: &str = "there is no snapshot younger than --collect.stale-after";
pub const HISTORY_SAMPLES: &str =
    "The samples, oldest first. The recent range has at most 60, spread over the duration of --web.history.";
pub const TLS_FLAG: &str = "--server.tls.enabled";

pub fn group_is_missing_or_excluded(group: &str) -> String {
    format!("there is no group {group:?}, or --group.exclude-types excludes it")
}

pub fn response_is_too_large(max_bytes: usize) -> String {
    format!(
        "the response would be over the limit of {max_bytes} bytes: request fewer rows at a time with the parameters \
         limit and offset, or raise --web.max-response-memory"
    )
}

pub fn cannot_listen(address: impl Display, cause: impl Display) -> String {
    format!("--web.listen-address {address}: {cause}; expected a free port on an address of this machine")
}

pub fn too_few_file_descriptors(allowed: u32, wanted: u32, max_open_files: u64) -> String {
    format!(
        "the listener holds at most {allowed} connections, not the {wanted} of --web.max-connections, since the \
         process may open only {max_open_files} files and Kafka needs some of them: raise the hard limit (ulimit -Hn)"
    )
}
