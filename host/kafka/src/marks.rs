use lagline_engine::cluster::Mark;

const LATEST: i64 = -1;
const EARLIEST: i64 = -2;

/// What ListOffsets takes for a mark, in a timestamp's place. The isolation level tells the two latest apart.
pub fn timestamp_for(mark: Mark) -> i64 {
    if mark == Mark::Start { EARLIEST } else { LATEST }
}
