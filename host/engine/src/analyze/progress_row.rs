//! Converts what is remembered of a position to and from the row of numbers that stores it between cycles.
//!
//! These rows are also saved in the trends file, so a column or a flag never changes its number or its meaning.

use super::commit_progress::{CommitProgress, Rewind};
use super::lag_growth::LagGrowth;
use super::marker_evidence::MarkerEvidence;
use super::rate::Rate;
use super::uncommitted_wait::UncommittedWait;
use crate::model::Millis;
use crate::model::packed::{decode_option, encode_option};

pub(super) const COLUMNS: usize = 20;

const SAMPLED_AT: usize = 0;
const FLAGS: usize = 1;
const WAITED: usize = 2;
/// The commit, or the first end offset of a partition without a commit.
const OFFSET: usize = 3;
/// When the commit moved, or until when the end of a partition without a commit did not.
const TIME: usize = 4;
const REWOUND_FROM: usize = 5;
const REWIND_AGE: usize = 6;
const MARKERS: usize = 7;
/// The growth takes four columns.
const GROWTH: usize = 8;
/// The consume rate takes all the remaining columns, two for each of its buckets.
const CONSUME_RATE: usize = 12;

const WENT_BACK_ONCE_BIT: u32 = 0;
const WAS_AHEAD_BIT: u32 = 1;
const HAS_MEMBER_BIT: u32 = 2;
const IS_ABANDONED_BIT: u32 = 3;
const IS_LOWER_BOUND_BIT: u32 = 4;
const IS_STALLED_BIT: u32 = 5;
const IS_UNCOMMITTED_BIT: u32 = 6;
const HAD_RECORDS_BIT: u32 = 7;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Progress {
    Nothing,
    Committed(CommitProgress),
    Uncommitted(UncommittedWait),
}

#[inline]
fn encode_time(time: Option<Millis>) -> u64 {
    encode_option(time.map(|time| time as u64))
}

impl Progress {
    /// Nothing encodes as a row of zeros.
    #[inline]
    pub fn encode(&self) -> [u64; COLUMNS] {
        let mut row = [0; COLUMNS];
        match self {
            Self::Nothing => {}
            Self::Committed(progress) => {
                row[SAMPLED_AT] = encode_time(Some(progress.sampled_at));
                row[FLAGS] = u64::from(progress.went_back_once) << WENT_BACK_ONCE_BIT
                    | u64::from(progress.was_ahead) << WAS_AHEAD_BIT
                    | u64::from(progress.has_member) << HAS_MEMBER_BIT
                    | u64::from(progress.is_abandoned) << IS_ABANDONED_BIT
                    | u64::from(progress.wait_is_a_lower_bound) << IS_LOWER_BOUND_BIT
                    | u64::from(progress.is_stalled) << IS_STALLED_BIT;
                row[WAITED] = encode_time(progress.waited);
                row[OFFSET] = progress.commit;
                row[TIME] = encode_time(progress.moved_at);
                row[REWOUND_FROM] = progress.rewind.map_or(0, |rewind| rewind.from);
                row[REWIND_AGE] = encode_time(progress.rewind.map(|rewind| rewind.age));
                row[MARKERS] = progress.markers.encode();
                row[GROWTH..CONSUME_RATE].copy_from_slice(&progress.growth.encode());
                row[CONSUME_RATE..].copy_from_slice(progress.consume_rate.encode().as_flattened());
            }
            Self::Uncommitted(wait) => {
                row[SAMPLED_AT] = encode_time(Some(wait.sampled_at));
                row[FLAGS] = 1 << IS_UNCOMMITTED_BIT | u64::from(wait.had_records) << HAD_RECORDS_BIT;
                row[WAITED] = encode_time(Some(wait.waited));
                row[OFFSET] = wait.first_end;
                row[TIME] = encode_time(Some(wait.unchanged_until));
            }
        }
        row
    }

    #[inline]
    pub fn decode(row: &[u64; COLUMNS]) -> Self {
        let time = |column: usize| decode_option(row[column]).map(|time| time as Millis);
        let flag = |bit: u32| (row[FLAGS] >> bit) & 1 == 1;
        let rate_bucket = |bucket: usize| [row[CONSUME_RATE + 2 * bucket], row[CONSUME_RATE + 2 * bucket + 1]];
        let Some(sampled_at) = time(SAMPLED_AT) else { return Self::Nothing };
        if flag(IS_UNCOMMITTED_BIT) {
            return Self::Uncommitted(UncommittedWait {
                sampled_at,
                first_end: row[OFFSET],
                had_records: flag(HAD_RECORDS_BIT),
                unchanged_until: time(TIME).unwrap_or(sampled_at),
                waited: time(WAITED).unwrap_or(0),
            });
        }
        Self::Committed(CommitProgress {
            commit: row[OFFSET],
            moved_at: time(TIME),
            sampled_at,
            waited: time(WAITED),
            wait_is_a_lower_bound: flag(IS_LOWER_BOUND_BIT),
            is_stalled: flag(IS_STALLED_BIT),
            rewind: time(REWIND_AGE).map(|age| Rewind { from: row[REWOUND_FROM], age }),
            went_back_once: flag(WENT_BACK_ONCE_BIT),
            was_ahead: flag(WAS_AHEAD_BIT),
            has_member: flag(HAS_MEMBER_BIT),
            is_abandoned: flag(IS_ABANDONED_BIT),
            markers: MarkerEvidence::decode(row[MARKERS]),
            consume_rate: Rate::decode(std::array::from_fn(rate_bucket)),
            growth: LagGrowth::decode(std::array::from_fn(|index| row[GROWTH + index])),
        })
    }
}

#[test]
fn any_progress_survives_encoding_and_decoding() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1_000 {
        let progress = Progress::decode(&std::array::from_fn(|_| rng.u64(..1 << 30)));
        assert_eq!(Progress::decode(&progress.encode()), progress);
    }
    assert_eq!(Progress::decode(&[0; COLUMNS]), Progress::Nothing);
}
