//! Stores rows of numbers in little memory. Everything that is kept for each position is stored this way.
//!
//! The positions of a subscription are much alike. So the first row is kept whole, and the other rows keep only the low
//! bytes in which some row differs from the first. A column that is the same in all rows takes no room.

use serde::{Deserialize, Serialize};

const WORD: usize = size_of::<u64>();
const ROW_COUNT_WIDTH: usize = size_of::<u32>();

/// The bytes hold, in order:
///
/// 1. The number of rows.
/// 2. A byte for each column. Its high half is the width of the first row's number, and its low half is the width of
///    the differences.
/// 3. The first row.
/// 4. Column by column, each row's difference (XOR) from the first row.
/// 5. Padding, so that a whole word can be read at any offset.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Packed<const COLUMNS: usize>(#[serde(with = "serde_bytes")] Box<[u8]>);

/// A view of packed rows that reads any number in constant time.
#[derive(Clone)]
pub(crate) struct PackedRows<'a, const COLUMNS: usize> {
    bytes: &'a [u8],
    len: usize,
    columns: [Column; COLUMNS],
}

#[derive(Clone, Copy)]
struct Column {
    /// The number in the first row.
    first: u64,
    /// The byte offset of the column's differences.
    start: usize,
    /// The bytes that each difference takes.
    width: usize,
}

fn width_of(number: u64) -> usize {
    WORD - number.leading_zeros() as usize / 8
}

/// This function cannot panic, so the compiler drops a read whose result is not used.
#[inline(always)]
fn read(bytes: &[u8], offset: usize, width: usize) -> u64 {
    let word = bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u64::from_le_bytes(word));
    word & !u64::MAX.unbounded_shl(8 * width as u32)
}

impl<const COLUMNS: usize> Packed<COLUMNS> {
    const FIRST_ROW_OFFSET: usize = ROW_COUNT_WIDTH + COLUMNS;

    pub fn new<'a>(rows: impl IntoIterator<Item = &'a [u64; COLUMNS], IntoIter: ExactSizeIterator + Clone>) -> Self {
        let rows = rows.into_iter();
        let Some(first) = rows.clone().next() else { return Self::default() };
        let mut differing_bits = [0; COLUMNS];
        for row in rows.clone() {
            for column in 0..COLUMNS {
                differing_bits[column] |= row[column] ^ first[column];
            }
        }
        let first_widths = first.map(width_of);
        let widths = differing_bits.map(width_of);
        let size = first_widths.iter().sum::<usize>() + rows.len() * widths.iter().sum::<usize>();

        let mut bytes = vec![0; Self::FIRST_ROW_OFFSET + size + WORD];
        let mut offset = 0;
        let mut write = |number: u64, width: usize| {
            bytes[offset..offset + WORD].copy_from_slice(&number.to_le_bytes());
            offset += width;
        };
        write(rows.len() as u64, ROW_COUNT_WIDTH);
        for column in 0..COLUMNS {
            write((first_widths[column] << 4 | widths[column]) as u64, 1);
        }
        for column in 0..COLUMNS {
            write(first[column], first_widths[column]);
        }
        for column in (0..COLUMNS).filter(|&column| widths[column] > 0) {
            for row in rows.clone() {
                write(row[column] ^ first[column], widths[column]);
            }
        }
        Self(bytes.into())
    }

    pub fn len(&self) -> usize {
        read(&self.0, 0, ROW_COUNT_WIDTH) as usize
    }

    #[inline]
    pub fn rows(&self) -> PackedRows<'_, COLUMNS> {
        let mut rows = PackedRows { bytes: &self.0, len: self.len(), ..PackedRows::EMPTY };
        let mut offset = Self::FIRST_ROW_OFFSET;
        for (column, &widths) in rows.columns.iter_mut().zip(self.0.iter().skip(ROW_COUNT_WIDTH)) {
            let first_width = usize::from(widths >> 4);
            column.first = read(&self.0, offset, first_width);
            column.width = usize::from(widths & 0xf);
            offset += first_width;
        }
        for column in &mut rows.columns {
            column.start = offset;
            offset += rows.len * column.width;
        }
        rows
    }

    /// When all the numbers are needed, this is faster than reading them one by one.
    pub fn unpack(&self) -> Vec<[u64; COLUMNS]> {
        let PackedRows { bytes, len, columns } = self.rows();
        let mut rows = vec![columns.map(|column| column.first); len];
        for (column, Column { start, width, .. }) in columns.into_iter().enumerate() {
            if width == 0 {
                continue;
            }
            for (index, row) in rows.iter_mut().enumerate() {
                row[column] ^= read(bytes, start + index * width, width);
            }
        }
        rows
    }
}

impl<const COLUMNS: usize> PackedRows<'_, COLUMNS> {
    pub const EMPTY: Self = Self { bytes: &[], len: 0, columns: [Column { first: 0, start: 0, width: 0 }; COLUMNS] };

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> u64 {
        let Column { first, start, width } = self.columns[column];
        first ^ read(self.bytes, start + row * width, width)
    }
}

/// Encodes `None` as zero, and a number as one more than itself. `u64::MAX` therefore decodes as `None`.
#[inline(always)]
pub(crate) fn encode_option(number: Option<u64>) -> u64 {
    number.map_or(0, |number| number.wrapping_add(1))
}

#[inline(always)]
pub(crate) fn decode_option(encoded: u64) -> Option<u64> {
    encoded.checked_sub(1)
}

#[test]
fn random_rows_survive_packing() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let mut number_of_any_width = |_| rng.u64(..).unbounded_shr(rng.u32(..=80));
        let bases: [u64; 5] = std::array::from_fn(&mut number_of_any_width);
        let spreads: [u64; 5] = std::array::from_fn(&mut number_of_any_width);
        let count = rng.usize(..20);
        let random_row = |_| std::array::from_fn(|column| bases[column].wrapping_add(rng.u64(..=spreads[column])));
        let rows: Vec<[u64; 5]> = (0..count).map(random_row).collect();

        let packed = Packed::new(&rows);
        assert_eq!(packed.len(), count);
        assert_eq!(packed.unpack(), rows);
        for (index, row) in rows.iter().enumerate() {
            assert_eq!(std::array::from_fn(|column| packed.rows().get(index, column)), *row);
        }
    }
}

#[test]
fn a_row_takes_only_the_bytes_in_which_rows_differ() {
    let size = |count| {
        let rows = Vec::from_iter((0..count).map(|index| [u64::MAX, (1 << 40) + index, 300 * index]));
        Packed::new(&rows).0.len()
    };
    assert_eq!(size(200) - size(100), 100 * 3);
}
