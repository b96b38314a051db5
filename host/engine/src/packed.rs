//! Rows of numbers in little memory, for what is held of each position.
//!
//! The positions of a subscription are much alike. So the first row is kept whole, and of the others only the low
//! bytes in which some row differs from it. A column that is the same in all rows takes no room.

const WORD: usize = size_of::<u64>();

/// The count of rows, two widths for each column, the first row, and the columns. Then room to read a whole word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Packed<const COLUMNS: usize>(Box<[u8]>);

/// Reads any number in constant time.
#[derive(Clone)]
pub(crate) struct Rows<'a, const COLUMNS: usize> {
    bytes: &'a [u8],
    len: usize,
    columns: [Column; COLUMNS],
}

#[derive(Clone, Copy)]
struct Column {
    first: u64,
    start: usize,
    width: usize,
}

fn width_of(number: u64) -> usize {
    WORD - number.leading_zeros() as usize / 8
}

/// It cannot panic, so the compiler drops a read whose number is not used.
#[inline(always)]
fn read(bytes: &[u8], at: usize, width: usize) -> u64 {
    let word = bytes.get(at..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u64::from_le_bytes(word));
    word & !u64::MAX.unbounded_shl(8 * width as u32)
}

impl<const COLUMNS: usize> Packed<COLUMNS> {
    const FIRST_ROW_AT: usize = size_of::<u32>() + COLUMNS;

    pub fn of<'a>(rows: impl IntoIterator<Item = &'a [u64; COLUMNS], IntoIter: ExactSizeIterator + Clone>) -> Self {
        let rows = rows.into_iter();
        let Some(first) = rows.clone().next() else { return Self::default() };
        let mut differing = [0; COLUMNS];
        for row in rows.clone() {
            (0..COLUMNS).for_each(|column| differing[column] |= row[column] ^ first[column]);
        }
        let (first_widths, widths) = (first.map(width_of), differing.map(width_of));
        let size = first_widths.iter().sum::<usize>() + rows.len() * widths.iter().sum::<usize>();
        let (mut bytes, mut at) = (vec![0; Self::FIRST_ROW_AT + size + WORD], 0);
        let mut write = |number: u64, width: usize| {
            bytes[at..at + WORD].copy_from_slice(&number.to_le_bytes());
            at += width;
        };
        write(rows.len() as u64, size_of::<u32>());
        (0..COLUMNS).for_each(|column| write((first_widths[column] << 4 | widths[column]) as u64, 1));
        (0..COLUMNS).for_each(|column| write(first[column], first_widths[column]));
        for column in (0..COLUMNS).filter(|&column| widths[column] > 0) {
            rows.clone().for_each(|row| write(row[column] ^ first[column], widths[column]));
        }
        Self(bytes.into())
    }

    pub fn len(&self) -> usize {
        read(&self.0, 0, size_of::<u32>()) as usize
    }

    #[inline]
    pub fn rows(&self) -> Rows<'_, COLUMNS> {
        let mut rows = Rows { bytes: &self.0, len: self.len(), ..Rows::NONE };
        let (widths, mut at) = (self.0.iter().skip(size_of::<u32>()).map(|&it| usize::from(it)), Self::FIRST_ROW_AT);
        for (column, widths) in rows.columns.iter_mut().zip(widths) {
            (column.first, column.width) = (read(&self.0, at, widths >> 4), widths & 0xf);
            at += widths >> 4;
        }
        for column in &mut rows.columns {
            column.start = at;
            at += rows.len * column.width;
        }
        rows
    }

    /// Faster than number by number, when all are needed.
    pub fn unpack(&self) -> Vec<[u64; COLUMNS]> {
        let Rows { bytes, len, columns } = self.rows();
        let mut rows = vec![columns.map(|column| column.first); len];
        for (index, Column { start, width, .. }) in columns.into_iter().enumerate().filter(|(_, it)| it.width > 0) {
            rows.iter_mut().enumerate().for_each(|(at, row)| row[index] ^= read(bytes, start + at * width, width));
        }
        rows
    }
}

impl<const COLUMNS: usize> Rows<'_, COLUMNS> {
    pub const NONE: Self = Self { bytes: &[], len: 0, columns: [Column { first: 0, start: 0, width: 0 }; COLUMNS] };

    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> u64 {
        let Column { first, start, width } = self.columns[column];
        first ^ read(self.bytes, start + row * width, width)
    }
}

/// Zero stands for none, and so for the largest number too.
#[inline(always)]
pub(crate) fn code_of(number: Option<u64>) -> u64 {
    number.map_or(0, |it| it.wrapping_add(1))
}

#[inline(always)]
pub(crate) fn number_of(code: u64) -> Option<u64> {
    code.checked_sub(1)
}

#[test]
fn any_rows_come_back_as_they_were() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        let mut number_of_any_width = || rng.u64(..).unbounded_shr(rng.u32(..=80));
        let [bases, spreads] = [(); 2].map(|()| [(); 5].map(|()| number_of_any_width()));
        let count = rng.usize(..20);
        let row = |_| std::array::from_fn(|column| bases[column].wrapping_add(rng.u64(..=spreads[column])));
        let rows: Vec<[u64; 5]> = (0..count).map(row).collect();
        let packed = Packed::of(&rows);
        assert_eq!((packed.len(), &packed.unpack()), (count, &rows));
        assert!((0..count).all(|at| (0..5).all(|column| packed.rows().get(at, column) == rows[at][column])));
    }
}

#[test]
fn a_row_takes_only_the_bytes_in_which_rows_differ() {
    let size = |count| Packed::of(&Vec::from_iter((0..count).map(|at| [u64::MAX, (1 << 40) + at, 300 * at]))).0.len();
    assert_eq!(size(200) - size(100), 100 * 3);
}
