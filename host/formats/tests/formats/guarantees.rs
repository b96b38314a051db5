//! Checks what the decoders guarantee on any input: no panic, and linear memory. The fuzz target uses this file too.

use std::hint::black_box;

use lagline_formats::offsets_topic::{self, Filter, Table};
use lagline_formats::{
    describe_share_group_offsets, fetch, list_offsets, metadata, offset_fetch, streams_group_describe,
};

/// A streams group's assignments may have 16 topics for each byte of input. Each topic takes 40 bytes, in a list whose
/// capacity doubles.
const STREAMS_BYTES_PER_BYTE: u64 = 2_048;
const BYTES_PER_BYTE: u64 = 64;
const FIXED_BYTES: u64 = 4_096;

/// An empty table of one partition that keeps every group and topic.
pub fn table() -> Table {
    let mut table = Table::new(Filter { groups: Box::new(|_| true), topics: Box::new(|_| true) });
    table.reset(1);
    table
}

fn assert_linear(input: usize, bytes_per_byte: u64, work: impl FnOnce()) {
    let peak = allocation_counter::measure(work).bytes_max;
    assert!(peak <= FIXED_BYTES + bytes_per_byte * input as u64, "{input} bytes of input took {peak} bytes of memory");
}

/// Hands the bytes to the decoder of every response, in every version.
pub fn check_response(bytes: &[u8]) {
    assert_linear(bytes.len(), BYTES_PER_BYTE, || {
        for version in metadata::VERSIONS {
            black_box(metadata::decode(bytes, version));
        }
        for version in list_offsets::VERSIONS {
            black_box(list_offsets::decode(bytes, version));
        }
        for version in fetch::VERSIONS {
            let topics = fetch::decode(bytes, version).unwrap_or_default().topics;
            for partition in topics.iter().flat_map(|(_, partitions)| partitions) {
                black_box(partition.first_record_from(0));
            }
        }
        for version in offset_fetch::VERSIONS {
            black_box(offset_fetch::decode(bytes, version));
        }
    });
    assert_linear(bytes.len(), BYTES_PER_BYTE, || drop(black_box(describe_share_group_offsets::decode(bytes))));
    assert_linear(bytes.len(), STREAMS_BYTES_PER_BYTE, || drop(black_box(streams_group_describe::decode(bytes))));
}

/// Applies a record to a table, and also checks that the key's tombstone takes back all that the record added.
pub fn check_record(key: &[u8], value: &[u8]) {
    assert_linear(key.len() + value.len(), BYTES_PER_BYTE, || {
        let mut table = table();
        table.apply(0, offsets_topic::decode(Some(key), Some(value)));
        table.apply(0, offsets_topic::decode(Some(key), None));
        assert_eq!(table.keys(), 0);
    });
}
