//! The payload of a probe message: an id of this process, and the message's number.

use std::sync::LazyLock;

/// The random id tells this process's messages from those of another lagline that shares the topic.
static PREFIX: LazyLock<String> = LazyLock::new(|| format!("lagline {:016x} ", fastrand::u64(..)));

pub fn encode(number: u64) -> String {
    format!("{}{number}", *PREFIX)
}

/// Returns the message's number, or `None` if this process did not write the message.
pub fn decode(payload: &[u8]) -> Option<u64> {
    str::from_utf8(payload).ok()?.strip_prefix(&*PREFIX)?.parse().ok()
}
