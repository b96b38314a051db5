use lagline_engine::cluster::Mark;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;

/// What ListOffsets takes for a mark, in a timestamp's place. The isolation level tells the two latest apart.
pub fn timestamp_for(mark: Mark) -> i64 {
    if mark == Mark::Start { EARLIEST } else { LATEST }
}

/// The ListOffsets version that came with tiered storage. A broker that does not offer it has no tiered topics.
pub const FIRST_VERSION_WITH_TIERING: i16 = 8;
/// The ListOffsets version of Kafka 4.0. From there on, a lookup on a tiered topic is interrupted when the request's
/// `timeout_ms` expires. That closes the segment's file, and the broker shuts down at the next write.
pub const FIRST_VERSION_WITH_TIMEOUT: i16 = 10;
