//! Shares the process's file descriptors between HTTP clients and everything else, above all Kafka.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::advice;

/// The descriptors wanted for everything but HTTP, which is far more than the brokers of many large clusters need. The
/// soft limit is not raised to the hard limit, which can be a billion: some programs that lagline starts would try to
/// close that many descriptors.
const NON_HTTP_DESCRIPTORS: u64 = 65_536;

/// Raises the soft limit on file descriptors, which is often 1,024, and returns how many connections the listener
/// may hold: `wanted`, but at most half of that limit.
pub fn allow_connections(wanted: u32) -> u32 {
    let Rlimit { current: Some(mut soft_limit), maximum: hard_limit } = getrlimit(Resource::Nofile) else {
        return wanted;
    };
    let raised = (2 * u64::from(wanted) + NON_HTTP_DESCRIPTORS).min(hard_limit.unwrap_or(u64::MAX));
    let new_limits = Rlimit { current: Some(raised), maximum: hard_limit };
    if raised > soft_limit && setrlimit(Resource::Nofile, new_limits).is_ok() {
        soft_limit = raised;
    }
    let allowed = u32::try_from(soft_limit / 2).unwrap_or(u32::MAX).max(1);
    if allowed < wanted {
        tracing::warn!("{}", advice::too_few_file_descriptors(allowed, wanted, soft_limit));
    }
    allowed.min(wanted)
}
