//! Keeps the memory that reading a recording takes in proportion to the size of the file.
//!
//! gzip expands up to 1,000 times, and a short row of JSON can become a much larger row in memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};
use std::marker::PhantomData;

use bytesize::ByteSize;
use lagline_engine::Name;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// The limit on one decompressed gzip member. The most positions that lagline collects by default fit in this size.
pub(super) const MAX_MEMBER: ByteSize = ByteSize::gib(2);
/// The snapshot of an idle cluster, whose positions are all alike, expands about 90 times.
pub(super) const MAX_EXPANSION: u64 = 200;
/// Any gzip member may decompress to this size, however small it is.
const ALWAYS_ALLOWED: ByteSize = ByteSize::mib(16);
/// The longest real rows are topics whose configs list thousands of throttled replicas.
const MAX_ROW: ByteSize = ByteSize::mib(4);
/// The approximate memory overhead of a map, and of each entry in it.
const MAP_BYTES: usize = 256;
const ENTRY_BYTES: usize = 48;

// serde's derived code cannot pass state to the deserializer of a field, so these counters are thread-local.
thread_local! {
    /// Bytes of JSON that have been read since the last row ended.
    static ROW_BYTES_READ: Cell<u64> = const { Cell::new(0) };
    /// Bytes of memory that the remaining rows of this line may take.
    static MEMORY_LEFT: Cell<u64> = const { Cell::new(0) };
}

/// The most bytes that a gzip member may expand to. The limit applies to its text, and separately to its rows.
pub(super) fn max_expanded_bytes(compressed_bytes: usize) -> u64 {
    ALWAYS_ALLOWED.0 + MAX_EXPANSION * compressed_bytes as u64
}

/// Resets the counters. Call this before parsing each line of a gzip member.
pub(super) fn begin_line(compressed_bytes: usize) {
    ROW_BYTES_READ.set(0);
    MEMORY_LEFT.set(max_expanded_bytes(compressed_bytes));
}

/// A reader that fails when one row is too long, so that the parser never buffers an endless string.
pub(super) struct RowLimit<R>(pub R);

impl<R: Read> Read for RowLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if ROW_BYTES_READ.get() > MAX_ROW.0 {
            return Err(io::Error::other(format!("a row is longer than the fixed limit of {MAX_ROW}")));
        }
        let count = self.0.read(buffer)?;
        ROW_BYTES_READ.set(ROW_BYTES_READ.get() + count as u64);
        Ok(count)
    }
}

/// Deserializes a table, and counts each of its rows against the limits.
pub(super) fn rows<'de, D: Deserializer<'de>, Row: Deserialize<'de>>(deserializer: D) -> Result<Vec<Row>, D::Error> {
    deserializer.deserialize_seq(RowsVisitor(PhantomData))
}

/// Deserializes a topic's configs, whose map takes many times the memory of the topic's row.
pub(super) fn configs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<BTreeMap<Name, Name>>, D::Error> {
    let configs = Option::<BTreeMap<Name, Name>>::deserialize(deserializer)?;
    reserve_memory(configs.as_ref().map_or(0, |configs| MAP_BYTES + configs.len() * ENTRY_BYTES))?;
    Ok(configs)
}

fn reserve_memory<E: Error>(bytes: usize) -> Result<(), E> {
    let Some(left) = MEMORY_LEFT.get().checked_sub(bytes as u64) else {
        return Err(E::custom(format!(
            "a snapshot's rows need more memory than the fixed limit of {MAX_EXPANSION} times their size in the file"
        )));
    };
    MEMORY_LEFT.set(left);
    Ok(())
}

struct RowsVisitor<Row>(PhantomData<Row>);

impl<'de, Row: Deserialize<'de>> Visitor<'de> for RowsVisitor<Row> {
    type Value = Vec<Row>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Vec<Row>, A::Error> {
        let mut rows = Vec::new();
        while let Some(row) = sequence.next_element()? {
            reserve_memory(size_of::<Row>())?;
            ROW_BYTES_READ.set(0);
            rows.push(row);
        }
        Ok(rows)
    }
}
