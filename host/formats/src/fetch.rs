//! Decodes the Fetch response, keeping only the headers of its record batches. No record is parsed or kept.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use lagline_engine::Name;
use lagline_engine::collect::background::BatchHeader;

use crate::reader::Reader;

/// Version 4 is the first with an isolation level, and 10 the first for zstd. From 11 on, a broker may send the client
/// to another replica instead of responding.
pub const VERSIONS: RangeInclusive<i16> = 4..=10;
/// The magic byte of record batches. Earlier formats have no transactions.
const BATCH_FORMAT: i8 = 2;
const LOG_APPEND_TIME: i16 = 1 << 3;
const TRANSACTIONAL: i16 = 1 << 4;
const CONTROL: i16 = 1 << 5;
/// Compaction has put the time at which tombstones expire in place of the first timestamp.
const DELETE_HORIZON: i16 = 1 << 6;

#[derive(Debug, Default)]
pub struct FetchResponse {
    pub error_code: i16,
    pub topics: Vec<(Name, Vec<FetchedPartition>)>,
}

#[derive(Debug)]
pub struct FetchedPartition {
    pub number: i32,
    pub error_code: i16,
    pub high_watermark: i64,
    pub last_stable_offset: i64,
    /// The size of the batches that the broker sent.
    pub record_bytes: usize,
    /// The first offset and the producer id of each aborted transaction.
    aborted: Vec<(i64, i64)>,
    batches: Vec<Batch>,
}

#[derive(Clone, Copy, Debug)]
struct Batch {
    header: BatchHeader,
    producer_id: i64,
    attributes: i16,
    /// Compaction can leave a batch without records.
    is_empty: bool,
}

/// What the fetched batches hold from some offset on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Found {
    Record(BatchHeader),
    /// The batches hold only transaction markers and aborted records, and end before this offset.
    NoRecordBefore(u64),
}

impl FetchedPartition {
    /// The partition must have been fetched as `read_committed`.
    pub fn first_record_from(&self, offset: u64) -> Found {
        let mut aborted = self.aborted.iter().peekable();
        let mut aborting_producers = BTreeSet::new();
        let mut next_offset = offset;
        for batch in &self.batches {
            let last_offset = batch.header.last_offset;
            while let Some(&(_, producer)) = aborted.next_if(|&&(first_offset, _)| first_offset <= last_offset as i64) {
                aborting_producers.insert(producer);
            }
            let is_aborted = batch.attributes & TRANSACTIONAL != 0 && aborting_producers.contains(&batch.producer_id);
            if batch.attributes & CONTROL != 0 {
                // A producer has one transaction at a time, so this marker ends its aborted one, if it has one.
                aborting_producers.remove(&batch.producer_id);
            } else if !is_aborted && !batch.is_empty && last_offset >= offset {
                return Found::Record(batch.header);
            }
            next_offset = next_offset.max(last_offset + 1);
        }
        Found::NoRecordBefore(next_offset)
    }
}

pub fn decode(response: &[u8], version: i16) -> Option<FetchResponse> {
    let mut reader = Reader::new(response, false);
    let _throttle_time = reader.i32()?;
    let mut error_code = 0;
    if version >= 7 {
        error_code = reader.i16()?;
        let _session_id = reader.i32()?;
    }
    let topics =
        reader.array(|reader| Some((reader.string()?.into(), reader.array(|reader| partition(reader, version))?)))?;
    Some(FetchResponse { error_code, topics })
}

fn partition(reader: &mut Reader, version: i16) -> Option<FetchedPartition> {
    let number = reader.i32()?;
    let error_code = reader.i16()?;
    let high_watermark = reader.i64()?;
    let last_stable_offset = reader.i64()?;
    if version >= 5 {
        let _log_start_offset = reader.i64()?;
    }
    let mut aborted = reader.array(|reader| {
        let producer_id = reader.i64()?;
        Some((reader.i64()?, producer_id))
    })?;
    aborted.sort_unstable();

    let records = reader.bytes()?;
    let mut reader = Reader::new(records, false);
    let batches = std::iter::from_fn(|| batch(&mut reader)).collect();
    let record_bytes = records.len();
    Some(FetchedPartition { number, error_code, high_watermark, last_stable_offset, record_bytes, aborted, batches })
}

/// The broker cuts the last batch off at the size limit. That batch still counts if its header is whole.
fn batch(records: &mut Reader) -> Option<Batch> {
    let first_offset = records.i64()?;
    let size = usize::try_from(records.i32()?).ok()?;
    let mut reader = Reader::new(records.take(size.min(records.bytes_left()))?, false);
    let _leader_epoch_or_crc = reader.i32()?;
    if reader.i8()? < BATCH_FORMAT {
        let header = BatchHeader::of_one_record(first_offset.try_into().ok()?, -1);
        return Some(Batch { header, producer_id: -1, attributes: 0, is_empty: false });
    }
    let _crc = reader.i32()?;
    let attributes = reader.i16()?;
    let last_offset_delta = u32::try_from(reader.i32()?).ok()?;
    let base_timestamp = reader.i64()?;
    let max_timestamp = reader.i64()?;
    let producer_id = reader.i64()?;
    let _producer_epoch = reader.i16()?;
    let _base_sequence = reader.i32()?;
    let record_count = reader.i32()?;
    let has_first_timestamp = attributes & (LOG_APPEND_TIME | DELETE_HORIZON) == 0;
    let header = BatchHeader {
        first_offset: first_offset.try_into().ok()?,
        last_offset: first_offset.checked_add(last_offset_delta.into())?.try_into().ok()?,
        first_timestamp: if has_first_timestamp { base_timestamp } else { max_timestamp },
        max_timestamp,
    };
    Some(Batch { header, producer_id, attributes, is_empty: record_count == 0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MARKER: i16 = TRANSACTIONAL | CONTROL;

    /// A batch's first offset, its number of offsets, its attributes and its producer id.
    type Shape = (i64, i32, i16, i64);

    fn encode_batch((first_offset, offsets, attributes, producer_id): Shape) -> Vec<u8> {
        let body = [
            &[0, 0, 0, 0, BATCH_FORMAT as u8, 0, 0, 0, 0][..],
            &attributes.to_be_bytes(),
            &(offsets - 1).to_be_bytes(),
            &1_000i64.to_be_bytes(),
            &2_000i64.to_be_bytes(),
            &producer_id.to_be_bytes(),
            &[0; 6],
            &offsets.to_be_bytes(),
            b"the records",
        ]
        .concat();
        [&first_offset.to_be_bytes()[..], &(body.len() as i32).to_be_bytes(), &body].concat()
    }

    fn find(batches: &[Shape], aborted: &[(i64, i64)], cut: usize, offset: u64) -> Found {
        let mut records = batches.iter().copied().flat_map(encode_batch).collect::<Vec<_>>();
        records.truncate(records.len() - cut);
        let mut bytes = [&[0; 22][..], &(aborted.len() as i32).to_be_bytes()].concat();
        for (first_offset, producer_id) in aborted {
            bytes.extend([producer_id.to_be_bytes(), first_offset.to_be_bytes()].concat());
        }
        bytes.extend((records.len() as i32).to_be_bytes());
        bytes.extend(records);
        partition(&mut Reader::new(&bytes, false), 4).unwrap().first_record_from(offset)
    }

    fn first_offset(found: Found) -> Option<u64> {
        if let Found::Record(header) = found { Some(header.first_offset) } else { None }
    }

    #[test]
    fn markers_and_aborted_batches_are_skipped_but_not_the_same_producers_next_transaction() {
        let batches =
            [(10, 1, MARKER, 7), (11, 500, TRANSACTIONAL, 7), (511, 1, MARKER, 7), (512, 3, TRANSACTIONAL, 7)];
        assert_eq!(find(&batches[..3], &[(11, 7)], 0, 10), Found::NoRecordBefore(512));
        assert_eq!(first_offset(find(&batches, &[(11, 7)], 0, 10)), Some(512));
        assert_eq!(first_offset(find(&batches, &[], 0, 10)), Some(11));
    }

    #[test]
    fn another_producers_record_inside_an_aborted_transaction_is_found() {
        let batches = [(11, 5, TRANSACTIONAL, 7), (16, 1, TRANSACTIONAL, 8), (17, 1, MARKER, 7)];
        assert_eq!(first_offset(find(&batches, &[(2, 7)], 0, 13)), Some(16));
    }

    #[test]
    fn a_batch_that_is_cut_off_counts_only_if_its_header_is_whole() {
        let batches = [(10, 1, MARKER, 7), (11, 5, 0, -1)];
        assert_eq!(first_offset(find(&batches, &[], "the records".len(), 10)), Some(11));
        assert_eq!(find(&batches, &[], "the records".len() + 1, 10), Found::NoRecordBefore(11));
    }

    #[test]
    fn with_log_append_time_every_record_has_the_batchs_max_timestamp() {
        for (attributes, first_timestamp) in [(0, 1_000), (LOG_APPEND_TIME, 2_000), (DELETE_HORIZON, 2_000)] {
            let header = BatchHeader { first_offset: 4, last_offset: 6, first_timestamp, max_timestamp: 2_000 };
            assert_eq!(find(&[(4, 3, attributes, -1)], &[], 0, 5), Found::Record(header));
        }
    }
}
