//! Checks that a message is complete before `kafka-protocol` decodes it.
//!
//! `kafka-protocol` 0.18 passes the count that it reads for an array straight to `Vec::with_capacity`. Four corrupt
//! bytes can therefore request hundreds of gigabytes, and a failed allocation aborts the process instead of returning an
//! error. This module first steps over the same bytes without allocating, to see that every counted item is there. It
//! can be deleted when the library bounds the count by the bytes that remain.

use bytes::Buf;

/// The fields of a struct, in wire order.
pub type Schema = &'static [Field];

pub struct Field {
    first_version: i16,
    last_version: i16,
    field_type: FieldType,
}

#[derive(Clone, Copy)]
pub enum FieldType {
    /// A fixed number of bytes: integers, booleans or UUIDs.
    Fixed(usize),
    /// The `throttle_time_ms` field.
    ThrottleTime,
    Str,
    ByteArray,
    Int32s,
    Strs,
    Struct(Schema),
    Structs(Schema),
}

pub const fn always(field_type: FieldType) -> Field {
    since(0, field_type)
}

pub const fn since(first_version: i16, field_type: FieldType) -> Field {
    between(first_version, i16::MAX, field_type)
}

pub const fn between(first_version: i16, last_version: i16, field_type: FieldType) -> Field {
    Field { first_version, last_version, field_type }
}

pub fn starts_with_throttle_time(schema: Schema, version: i16) -> bool {
    schema
        .first()
        .is_some_and(|field| matches!(field.field_type, FieldType::ThrottleTime) && version >= field.first_version)
}

/// How many bytes the message takes, or `None` if it is truncated.
pub fn message_size(bytes: &[u8], schema: Schema, version: i16, is_flexible: bool) -> Option<usize> {
    let mut walker = Walker { rest: bytes, version, is_flexible };
    walker.skip_struct(schema)?;
    Some(bytes.len() - walker.rest.len())
}

struct Walker<'a> {
    rest: &'a [u8],
    version: i16,
    is_flexible: bool,
}

impl Walker<'_> {
    fn skip_struct(&mut self, schema: Schema) -> Option<()> {
        for field in schema {
            if (field.first_version..=field.last_version).contains(&self.version) {
                self.skip_field(field.field_type)?;
            }
        }
        if self.is_flexible {
            // No supported version defines a tagged field, so the decoder also treats each one as plain bytes.
            for _ in 0..self.read_varint()? {
                self.read_varint()?;
                let size = self.read_varint()?;
                self.skip(size)?;
            }
        }
        Some(())
    }

    /// Every item takes at least one byte, so a corrupt count runs out of bytes at once.
    fn skip_field(&mut self, field_type: FieldType) -> Option<()> {
        match field_type {
            FieldType::Fixed(size) => self.skip(size),
            FieldType::ThrottleTime => self.skip(size_of::<i32>()),
            FieldType::Str => self.read_string_length().and_then(|size| self.skip(size)),
            FieldType::ByteArray => self.read_count().and_then(|size| self.skip(size)),
            FieldType::Int32s => self.read_count().and_then(|count| self.skip(count.checked_mul(4)?)),
            FieldType::Strs => (0..self.read_count()?).try_for_each(|_| self.skip_field(FieldType::Str)),
            FieldType::Struct(schema) => self.skip_struct(schema),
            FieldType::Structs(schema) => (0..self.read_count()?).try_for_each(|_| self.skip_struct(schema)),
        }
    }

    fn skip(&mut self, size: usize) -> Option<()> {
        self.rest = self.rest.get(size..)?;
        Some(())
    }

    /// Reads the length of an array or of bytes. Null counts as empty.
    fn read_count(&mut self) -> Option<usize> {
        if self.is_flexible {
            Some(self.read_varint()?.saturating_sub(1))
        } else {
            Some(self.rest.try_get_i32().ok()?.max(0) as usize)
        }
    }

    fn read_string_length(&mut self) -> Option<usize> {
        if self.is_flexible { self.read_count() } else { Some(self.rest.try_get_i16().ok()?.max(0) as usize) }
    }

    fn read_varint(&mut self) -> Option<usize> {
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
