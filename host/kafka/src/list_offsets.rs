//! What both clients need to know about the ListOffsets request.

use lagline_engine::collect::OffsetSpec;

const LATEST_TIMESTAMP: i64 = -1;
const EARLIEST_TIMESTAMP: i64 = -2;

/// The ListOffsets version that came with tiered storage. A broker that does not offer it has no tiered topics.
pub const FIRST_VERSION_WITH_TIERING: i16 = 8;
/// The ListOffsets version of Kafka 4.0. From there on, a lookup on a tiered topic is interrupted when the request's
/// `timeout_ms` expires. That closes the segment's file, and the broker shuts down at the next write.
pub const FIRST_VERSION_WITH_TIMEOUT: i16 = 10;

/// The special timestamp that requests an offset. The high watermark and the last stable offset share one, and differ
/// in the request's isolation level.
pub fn timestamp_for(spec: OffsetSpec) -> i64 {
    if spec == OffsetSpec::Earliest { EARLIEST_TIMESTAMP } else { LATEST_TIMESTAMP }
}
