//! Walks a message by its shape, stepping over the same bytes as `kafka-protocol` will.

use bytes::Buf;

/// The fields of a struct, in wire order.
pub type Shape = &'static [Field];

pub struct Field {
    first_version: i16,
    last_version: i16,
    kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// This many bytes of numbers, flags or ids.
    Fixed(usize),
    /// `throttle_time_ms`.
    Throttle,
    Text,
    Blob,
    Int32s,
    Texts,
    Struct(Shape),
    Structs(Shape),
}

pub const fn always(kind: Kind) -> Field {
    since(0, kind)
}

pub const fn since(first_version: i16, kind: Kind) -> Field {
    between(first_version, i16::MAX, kind)
}

pub const fn between(first_version: i16, last_version: i16, kind: Kind) -> Field {
    Field { first_version, last_version, kind }
}

pub fn starts_with_throttle(shape: Shape, version: i16) -> bool {
    shape.first().is_some_and(|field| matches!(field.kind, Kind::Throttle) && version >= field.first_version)
}

/// How many bytes the message takes, if all of it is there.
pub fn walk(bytes: &[u8], shape: Shape, version: i16, flexible: bool) -> Option<usize> {
    let mut walker = Walker { rest: bytes, version, flexible };
    walker.fields(shape)?;
    Some(bytes.len() - walker.rest.len())
}

struct Walker<'a> {
    rest: &'a [u8],
    version: i16,
    flexible: bool,
}

impl Walker<'_> {
    fn fields(&mut self, shape: Shape) -> Option<()> {
        for field in shape {
            if (field.first_version..=field.last_version).contains(&self.version) {
                self.value(field.kind)?;
            }
        }
        if self.flexible {
            // No version that the client speaks gives a tag a meaning, so the decoder takes each as plain bytes too.
            for _ in 0..self.varint()? {
                self.varint()?;
                let size = self.varint()?;
                self.skip(size)?;
            }
        }
        Some(())
    }

    /// Every item takes at least one byte, so a false count runs out of bytes at once.
    fn value(&mut self, kind: Kind) -> Option<()> {
        match kind {
            Kind::Fixed(size) => self.skip(size),
            Kind::Throttle => self.skip(size_of::<i32>()),
            Kind::Text => self.text_length().and_then(|size| self.skip(size)),
            Kind::Blob => self.count().and_then(|size| self.skip(size)),
            Kind::Int32s => self.count().and_then(|count| self.skip(count.checked_mul(4)?)),
            Kind::Texts => (0..self.count()?).try_for_each(|_| self.value(Kind::Text)),
            Kind::Struct(shape) => self.fields(shape),
            Kind::Structs(shape) => (0..self.count()?).try_for_each(|_| self.fields(shape)),
        }
    }

    fn skip(&mut self, size: usize) -> Option<()> {
        self.rest = self.rest.get(size..)?;
        Some(())
    }

    /// Null counts as empty.
    fn count(&mut self) -> Option<usize> {
        if self.flexible {
            Some(self.varint()?.saturating_sub(1))
        } else {
            Some(self.rest.try_get_i32().ok()?.max(0) as usize)
        }
    }

    fn text_length(&mut self) -> Option<usize> {
        if self.flexible { self.count() } else { Some(self.rest.try_get_i16().ok()?.max(0) as usize) }
    }

    fn varint(&mut self) -> Option<usize> {
        let mut value = 0u32;
        for shift in [0, 7, 14, 21, 28] {
            let byte = self.rest.try_get_u8().ok()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value as usize);
            }
        }
        None
    }
}
