//! Seeded property tests. The end-to-end tests hold the same decoders against what real brokers write.

mod answers;
mod guarantees;
mod records;
mod table;

use fastrand::Rng;

const SEEDS: u64 = 30;
/// 2^31 - 1 as a plain and as a compact count.
const HUGE_COUNTS: [&[u8]; 2] = [&[0x7f, 0xff, 0xff, 0xff], &[0xff, 0xff, 0xff, 0xff, 0x07]];

/// Writes Kafka's primitive types.
#[derive(Default)]
struct Writer {
    out: Vec<u8>,
    flexible: bool,
}

impl Writer {
    fn flexible() -> Self {
        Self { out: Vec::new(), flexible: true }
    }

    fn versioned(version: i16, flexible: bool) -> Self {
        Self { out: version.to_be_bytes().into(), flexible }
    }

    fn raw(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(bytes.as_ref());
        self
    }

    fn i16(&mut self, value: i16) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    fn i32(&mut self, value: i32) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    fn i64(&mut self, value: i64) -> &mut Self {
        self.raw(value.to_be_bytes())
    }

    fn varint(&mut self, value: usize) -> &mut Self {
        if value < 0x80 { self.raw([value as u8]) } else { self.raw([value as u8 | 0x80]).varint(value >> 7) }
    }

    fn count(&mut self, count: usize) -> &mut Self {
        if self.flexible { self.varint(count + 1) } else { self.i32(count as i32) }
    }

    fn text(&mut self, text: &str) -> &mut Self {
        if self.flexible { self.count(text.len()) } else { self.i16(text.len() as i16) }.raw(text)
    }

    fn nullable(&mut self, text: Option<&str>) -> &mut Self {
        match text {
            Some(text) => self.text(text),
            None if self.flexible => self.varint(0),
            None => self.i16(-1),
        }
    }

    fn list<T>(&mut self, items: &[T], item: impl for<'a> Fn(&'a mut Self, &T) -> &'a mut Self) -> &mut Self {
        items.iter().fold(self.count(items.len()), item)
    }

    /// With one tagged field that nobody knows.
    fn end(&mut self) -> &mut Self {
        if self.flexible { self.raw([1, 99, 2, 0xff, 0xff]) } else { self }
    }

    fn finish(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.out)
    }
}

/// Some need two bytes for their length.
fn name(rng: &mut Rng) -> String {
    let length = if rng.u8(..12) == 0 { 130 } else { rng.usize(..6) };
    (0..length).map(|_| rng.choice(['a', 'b', '-', '\0', 'é', '😀']).unwrap()).collect()
}

fn some<T>(rng: &mut Rng, mut item: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..4)).map(|_| item(rng)).collect()
}

/// The bytes with a huge count at every place, and changed at random.
fn garbled(sound: &[u8], rng: &mut Rng) -> Vec<Vec<u8>> {
    let with_count = |at: usize| {
        let counts = HUGE_COUNTS.into_iter().zip([4, 1]);
        counts.map(move |(count, old)| [&sound[..at], count, sound.get(at + old..).unwrap_or_default()].concat())
    };
    let changed = (0..50).map(|_| {
        let mut bytes = sound.to_vec();
        (0..rng.u8(1..6)).for_each(|_| bytes[rng.usize(..sound.len())] = rng.u8(..));
        bytes
    });
    (0..sound.len()).flat_map(with_count).chain(changed).collect()
}
