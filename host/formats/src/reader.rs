//! Reads the primitive types of Kafka's protocol. Every read returns `None` if the input is cut short or invalid.

use lagline_engine::model::TopicId;

pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    /// In a flexible version, lengths are varints, and each struct ends in tagged fields.
    flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], flexible: bool) -> Self {
        Self { rest: bytes, flexible }
    }

    /// Returns the version that starts a record's key or value, and a reader for the rest.
    pub fn versioned(bytes: &'a [u8], first_flexible: i16) -> Option<(i16, Self)> {
        let mut reader = Self::new(bytes, false);
        let version = reader.i16()?;
        Some((version, Self::new(reader.rest, version >= first_flexible)))
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }

    pub fn take(&mut self, size: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..size)
    }

    fn take_fixed<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        self.take(SIZE)?.try_into().ok()
    }

    pub fn i8(&mut self) -> Option<i8> {
        self.take_fixed().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Option<i16> {
        self.take_fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.take_fixed().map(i32::from_be_bytes)
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.take_fixed().map(i64::from_be_bytes)
    }

    pub fn uuid(&mut self) -> Option<TopicId> {
        self.take_fixed().map(TopicId::from_be_bytes)
    }

    #[inline]
    pub fn unsigned_varint(&mut self) -> Option<usize> {
        let mut value = 0u32;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.take_fixed()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value as usize);
            }
        }
        None
    }

    /// `read_fixed` reads the length in a version that is not flexible. Returns `Some(None)` for null.
    fn length(&mut self, read_fixed: impl FnOnce(&mut Self) -> Option<i32>) -> Option<Option<usize>> {
        Some(if self.flexible { self.unsigned_varint()?.checked_sub(1) } else { read_fixed(self)?.try_into().ok() })
    }

    #[inline]
    fn string_length(&mut self) -> Option<Option<usize>> {
        self.length(|reader| reader.i16().map(i32::from))
    }

    pub fn nullable_string(&mut self) -> Option<Option<&'a str>> {
        let Some(size) = self.string_length()? else { return Some(None) };
        str::from_utf8(self.take(size)?).ok().map(Some)
    }

    pub fn string(&mut self) -> Option<&'a str> {
        self.nullable_string()?
    }

    /// Reads a string without checking that it is UTF-8, for a field that is not used. Null reads as empty.
    #[inline]
    pub fn raw_string(&mut self) -> Option<&'a [u8]> {
        let size = self.string_length()?;
        self.take(size.unwrap_or(0))
    }

    /// Null reads as empty.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let size = self.length(Self::i32)?;
        self.take(size.unwrap_or(0))
    }

    /// The count on the wire may be false, so no more memory is reserved than there are bytes left. `item` must consume
    /// at least one byte.
    pub fn nullable_array<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Option<Vec<T>>> {
        let Some(count) = self.length(Self::i32)? else { return Some(None) };
        let mut items = Vec::with_capacity(count.min(self.bytes_left() / size_of::<T>().max(1)));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Some(Some(items))
    }

    /// Reads an array of `i32` without decoding or copying its items. Null reads as empty.
    #[inline]
    pub fn raw_i32_array(&mut self) -> Option<&'a [[u8; 4]]> {
        let count = self.length(Self::i32)?.unwrap_or(0);
        let (items, _) = self.take(count.checked_mul(4)?)?.as_chunks();
        Some(items)
    }

    /// Null reads as empty.
    pub fn array<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.nullable_array(item).map(Option::unwrap_or_default)
    }

    pub fn struct_array<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.array(|reader| reader.structure(&mut fields))
    }

    /// Reads a struct's fields, and then skips its tagged fields.
    pub fn structure<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let value = fields(self)?;
        self.tagged_fields(|_, _| Some(()))?;
        Some(value)
    }

    pub fn nullable_structure<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        let is_null = self.i8()? < 0;
        if is_null { Some(None) } else { self.structure(fields).map(Some) }
    }

    /// Calls `field` with the tag of each tagged field, and a reader for its bytes.
    pub fn tagged_fields(&mut self, mut field: impl FnMut(usize, Self) -> Option<()>) -> Option<()> {
        let count = if self.flexible { self.unsigned_varint()? } else { 0 };
        for _ in 0..count {
            let tag = self.unsigned_varint()?;
            let size = self.unsigned_varint()?;
            field(tag, Self::new(self.take(size)?, true))?;
        }
        Some(())
    }
}
