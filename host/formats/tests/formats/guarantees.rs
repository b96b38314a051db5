//! What holds on any bytes. The fuzz target uses this file too.

use std::hint::black_box;

use lagline_formats::offsets::{self, Filter, Table};
use lagline_formats::{list_offsets, metadata, offset_fetch, share_offsets, streams_groups};

/// A streams group's assignments may be 16 topics for each byte, of 40 bytes each in a list that doubles.
const STREAMS_BYTES_PER_BYTE: u64 = 2_048;
const BYTES_PER_BYTE: u64 = 64;
const FIXED_BYTES: u64 = 4_096;

pub fn table() -> Table {
    let mut table = Table::new(Filter { groups: Box::new(|_| true), topics: Box::new(|_| true) });
    table.reset(1);
    table
}

fn assert_linear(input: usize, bytes_per_byte: u64, work: impl FnOnce()) {
    let peak = allocation_counter::measure(work).bytes_max;
    assert!(peak <= FIXED_BYTES + bytes_per_byte * input as u64, "{input} bytes took {peak} of memory");
}

pub fn check_answer(bytes: &[u8]) {
    assert_linear(bytes.len(), BYTES_PER_BYTE, || {
        metadata::VERSIONS.for_each(|version| drop(black_box(metadata::decode(bytes, version))));
        list_offsets::VERSIONS.for_each(|version| drop(black_box(list_offsets::decode(bytes, version))));
        offset_fetch::VERSIONS.for_each(|version| drop(black_box(offset_fetch::decode(bytes, version))));
    });
    assert_linear(bytes.len(), BYTES_PER_BYTE, || drop(black_box(share_offsets::decode(bytes))));
    assert_linear(bytes.len(), STREAMS_BYTES_PER_BYTE, || drop(black_box(streams_groups::decode(bytes))));
}

/// Also that the key's tombstone takes back all that the record added.
pub fn check_record(key: &[u8], value: &[u8]) {
    assert_linear(key.len() + value.len(), BYTES_PER_BYTE, || {
        let mut table = table();
        table.apply(0, offsets::decode(Some(key), Some(value)));
        table.apply(0, offsets::decode(Some(key), None));
        assert_eq!(table.keys(), 0);
    });
}
