//! Converts between the strings of `kafka-protocol` and the engine's names.

use kafka_protocol::messages::GroupId;
use kafka_protocol::protocol::StrBytes;
use lagline_engine::Name;

/// Copies the string, because a slice of a response would keep the whole response in memory.
pub fn to_name(string: &StrBytes) -> Name {
    string.as_str().into()
}

/// Kafka writes "none" as an empty string.
pub fn to_optional_name(string: &StrBytes) -> Option<Name> {
    if string.is_empty() { None } else { Some(to_name(string)) }
}

pub fn to_str_bytes(name: &str) -> StrBytes {
    StrBytes::from_string(name.to_owned())
}

pub fn to_group_id(name: &str) -> GroupId {
    GroupId(to_str_bytes(name))
}
