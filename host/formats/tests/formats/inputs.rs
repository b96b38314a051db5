//! Builds the tests' inputs: valid messages, random names, and garbled copies.

use fastrand::Rng;

pub const SEEDS: u64 = 30;
/// A count of about two billion as an `i32` and as a varint, each with the size of the small count that it replaces.
const HUGE_COUNTS: [(&[u8], usize); 2] = [(&[0x7f, 0xff, 0xff, 0xff], 4), (&[0xff, 0xff, 0xff, 0xff, 0x07], 1)];

/// Writes Kafka's primitive types.
#[derive(Default)]
pub struct Writer {
    out: Vec<u8>,
    flexible: bool,
}

impl Writer {
    pub fn flexible() -> Self {
        Self { out: Vec::new(), flexible: true }
    }

    pub fn versioned(version: i16, flexible: bool) -> Self {
        Self { out: version.to_be_bytes().into(), flexible }
    }

    pub fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(bytes.as_ref());
        self
    }

    pub fn i16(&mut self, value: i16) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    pub fn i32(&mut self, value: i32) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    pub fn i64(&mut self, value: i64) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    pub fn varint(&mut self, value: usize) -> &mut Self {
        if value < 0x80 { self.raw([value as u8]) } else { self.raw([value as u8 | 0x80]).varint(value >> 7) }
    }

    pub fn count(&mut self, count: usize) -> &mut Self {
        if self.flexible { self.varint(count + 1) } else { self.i32(count as i32) }
    }

    pub fn string(&mut self, text: &str) -> &mut Self {
        if self.flexible {
            self.count(text.len());
        } else {
            self.i16(text.len() as i16);
        }
        self.raw(text)
    }

    pub fn nullable_string(&mut self, text: Option<&str>) -> &mut Self {
        match text {
            Some(text) => self.string(text),
            None if self.flexible => self.varint(0),
            None => self.i16(-1),
        }
    }

    pub fn array<T>(&mut self, items: &[T], item: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self) -> &mut Self {
        items.iter().fold(self.count(items.len()), item)
    }

    /// Ends a struct. In a flexible version this adds one tagged field that no decoder knows.
    pub fn end(&mut self) -> &mut Self {
        if self.flexible { self.raw([1, 99, 2, 0xff, 0xff]) } else { self }
    }

    pub fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }
}

/// Some of the names need two bytes for their compact length.
pub fn name(rng: &mut Rng) -> String {
    let length = if rng.u8(..12) == 0 { 130 } else { rng.usize(..6) };
    (0..length).map(|_| rng.choice(['a', 'b', '-', '\0', 'é', '😀']).unwrap()).collect()
}

/// Makes a list of up to three items.
pub fn random_list<T>(rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..4)).map(|_| item(rng)).collect()
}

/// Copies of `valid` with a huge count at each offset, and copies with a few bytes changed at random.
pub fn garbled(valid: &[u8], rng: &mut Rng) -> Vec<Vec<u8>> {
    let mut copies = Vec::new();
    for offset in 0..valid.len() {
        for (count, replaced_size) in HUGE_COUNTS {
            let rest = valid.get(offset + replaced_size..).unwrap_or_default();
            copies.push([&valid[..offset], count, rest].concat());
        }
    }
    for _ in 0..50 {
        let mut copy = valid.to_vec();
        for _ in 0..rng.u8(1..6) {
            copy[rng.usize(..valid.len())] = rng.u8(..);
        }
        copies.push(copy);
    }
    copies
}
