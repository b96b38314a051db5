//! The types of names and ids.

/// Text that many rows and snapshots share.
pub type Name = std::sync::Arc<str>;

/// A broker's node id.
pub type BrokerId = i32;

/// Tells a topic from an earlier one of the same name. The id is zero where brokers are too old to have topic ids.
pub type TopicId = u128;
