//! Alert delivery. Each receiver has its own sink and bounded queue, so none can delay a cycle or another receiver.

mod notifier;
mod payloads;
mod receivers;
#[cfg(test)]
mod tests;

pub use self::notifier::Notifier;
pub(crate) use self::notifier::{DELIVERED_NOTIFICATIONS, DROPPED_NOTIFICATIONS, FAILED_REQUESTS};
pub use self::receivers::{Credentials, ReceiverKind, Settings, receiver_names};
