//! Keeps the memory that reading a recording takes in proportion to the size of the file.
//!
//! gzip expands up to 1,000 times, and a short row of JSON can stand for a much larger row in memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};
use std::marker::PhantomData;

use bytesize::ByteSize;
use lagline_engine::Name;
use serde::de::{Deserialize, Deserializer, Error, SeqAccess, Visitor};

/// For one gzip member, unpacked. It is room for the most positions that lagline collects by default.
pub(super) const MAX_MEMBER: ByteSize = ByteSize::gib(2);
/// The snapshot of an idle cluster, whose positions are all alike, expands about 90 times.
pub(super) const MAX_EXPANSION: u64 = 200;
/// Any gzip member may unpack to this size, however small it is.
const ALWAYS_ALLOWED: ByteSize = ByteSize::mib(16);
/// The longest real rows are topics whose configs list thousands of throttled replicas.
const MAX_ROW: ByteSize = ByteSize::mib(4);
/// Roughly what a map takes, and each entry in it, beside their text.
const MAP_BYTES: usize = 256;
const ENTRY_BYTES: usize = 48;

// serde's derived code cannot pass state to the deserializer of a field, so these two belong to the parsing thread.
thread_local! {
    /// Bytes of JSON that have been read since the last row ended.
    static ROW_TEXT: Cell<u64> = const { Cell::new(0) };
    /// Bytes of memory that the remaining rows of this line may take.
    static MEMORY_LEFT: Cell<u64> = const { Cell::new(0) };
}

/// How many bytes a gzip member of `packed` bytes may become, as text and again as rows.
pub(super) fn allowance(packed: usize) -> u64 {
    ALWAYS_ALLOWED.0 + MAX_EXPANSION * packed as u64
}

/// Call it before parsing each line of a gzip member of `packed` bytes.
pub(super) fn begin_line(packed: usize) {
    ROW_TEXT.set(0);
    MEMORY_LEFT.set(allowance(packed));
}

/// Fails when one row goes on for too long, before the parser has collected an endless string.
pub(super) struct RowLimit<R>(pub R);

impl<R: Read> Read for RowLimit<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if ROW_TEXT.get() > MAX_ROW.0 {
            return Err(io::Error::other(format!("a row is longer than the fixed limit of {MAX_ROW}")));
        }
        let count = self.0.read(buffer)?;
        ROW_TEXT.set(ROW_TEXT.get() + count as u64);
        Ok(count)
    }
}

/// Deserializes a table, and counts each of its rows against the limits.
pub(super) fn rows<'de, D: Deserializer<'de>, Row: Deserialize<'de>>(deserializer: D) -> Result<Vec<Row>, D::Error> {
    deserializer.deserialize_seq(Rows(PhantomData))
}

/// Deserializes a topic's configs, whose map takes many times the memory of the topic's row.
pub(super) fn configs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<BTreeMap<Name, Name>>, D::Error> {
    let configs = Option::<BTreeMap<Name, Name>>::deserialize(deserializer)?;
    take_memory(configs.as_ref().map_or(0, |configs| MAP_BYTES + configs.len() * ENTRY_BYTES))?;
    Ok(configs)
}

fn take_memory<E: Error>(bytes: usize) -> Result<(), E> {
    let left = MEMORY_LEFT.get().checked_sub(bytes as u64).ok_or_else(|| {
        E::custom(format!(
            "its rows need more memory than the fixed limit of {MAX_EXPANSION} times their size in the file"
        ))
    })?;
    MEMORY_LEFT.set(left);
    Ok(())
}

struct Rows<Row>(PhantomData<Row>);

impl<'de, Row: Deserialize<'de>> Visitor<'de> for Rows<Row> {
    type Value = Vec<Row>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Vec<Row>, A::Error> {
        let mut rows = Vec::new();
        while let Some(row) = sequence.next_element()? {
            take_memory(size_of::<Row>())?;
            ROW_TEXT.set(0);
            rows.push(row);
        }
        Ok(rows)
    }
}
