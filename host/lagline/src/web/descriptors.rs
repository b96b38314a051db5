//! Shares the process's file descriptors between HTTP clients and everything else, above all Kafka.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Far more than the connections to the brokers of many large clusters. A hard limit can be a billion, and some
/// programs that lagline starts would try to close as many.
const WANTED_BESIDE_HTTP: u64 = 65_536;

/// Raises the soft limit on file descriptors, which is often 1,024, and returns how many connections the listener
/// may hold: `wanted`, but at most half of that limit.
pub fn allow_connections(wanted: u32) -> u32 {
    let Rlimit { current: Some(mut soft), maximum: hard } = getrlimit(Resource::Nofile) else { return wanted };
    let raised = (2 * u64::from(wanted) + WANTED_BESIDE_HTTP).min(hard.unwrap_or(u64::MAX));
    if raised > soft && setrlimit(Resource::Nofile, Rlimit { current: Some(raised), maximum: hard }).is_ok() {
        soft = raised;
    }
    let allowed = u32::try_from(soft / 2).unwrap_or(u32::MAX).max(1);
    if allowed < wanted {
        tracing::warn!(
            "the listener holds at most {allowed} connections, not the {wanted} of --web.max-connections, since the \
             process may open only {soft} files and Kafka needs some of them: raise the hard limit (ulimit -Hn)"
        );
    }
    allowed.min(wanted)
}
