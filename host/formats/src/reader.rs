//! Kafka's primitive types. `None` is cut short or invalid.

use lagline_engine::cluster::TopicId;

pub(crate) struct Reader<'a> {
    rest: &'a [u8],
    /// Lengths are varints, and each struct ends in tagged fields.
    flexible: bool,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8], flexible: bool) -> Self {
        Self { rest: bytes, flexible }
    }

    /// The version that starts a record's key or value, and what follows it.
    pub fn versioned(bytes: &'a [u8], first_flexible: i16) -> Option<(i16, Self)> {
        let mut reader = Self::new(bytes, false);
        let version = reader.i16()?;
        Some((version, Self::new(reader.rest, version >= first_flexible)))
    }

    pub fn unread(&self) -> usize {
        self.rest.len()
    }

    fn take(&mut self, size: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..size)
    }

    pub fn skip(&mut self, size: usize) -> Option<()> {
        self.take(size).map(drop)
    }

    fn fixed<const SIZE: usize>(&mut self) -> Option<[u8; SIZE]> {
        self.take(SIZE)?.try_into().ok()
    }

    pub fn i8(&mut self) -> Option<i8> {
        self.fixed().map(i8::from_be_bytes)
    }

    pub fn i16(&mut self) -> Option<i16> {
        self.fixed().map(i16::from_be_bytes)
    }

    pub fn i32(&mut self) -> Option<i32> {
        self.fixed().map(i32::from_be_bytes)
    }

    /// A field that only some versions have.
    pub fn i32_if(&mut self, is_there: bool) -> Option<Option<i32>> {
        if is_there { self.i32().map(Some) } else { Some(None) }
    }

    pub fn i64(&mut self) -> Option<i64> {
        self.fixed().map(i64::from_be_bytes)
    }

    pub fn uuid(&mut self) -> Option<TopicId> {
        self.fixed().map(TopicId::from_be_bytes)
    }

    #[inline]
    pub fn varint(&mut self) -> Option<usize> {
        let mut value = 0u32;
        for shift in [0, 7, 14, 21, 28] {
            let [byte] = self.fixed()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(value as usize);
            }
        }
        None
    }

    /// The inner `None` is null.
    fn length(&mut self, plain: impl FnOnce(&mut Self) -> Option<i32>) -> Option<Option<usize>> {
        Some(if self.flexible { self.varint()?.checked_sub(1) } else { plain(self)?.try_into().ok() })
    }

    pub fn nullable_text(&mut self) -> Option<Option<&'a str>> {
        match self.length(|it| it.i16().map(i32::from))? {
            Some(size) => str::from_utf8(self.take(size)?).ok().map(Some),
            None => Some(None),
        }
    }

    pub fn text(&mut self) -> Option<&'a str> {
        self.nullable_text()?
    }

    /// Whether or not it is null, or UTF-8.
    #[inline]
    pub fn skip_text(&mut self) -> Option<()> {
        let size = self.length(|it| it.i16().map(i32::from))?;
        self.skip(size.unwrap_or(0))
    }

    /// Null is empty.
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let size = self.length(Self::i32)?;
        self.take(size.unwrap_or(0))
    }

    /// The count is trusted with no more memory than there are bytes left. Each item must take at least one.
    pub fn nullable_list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Option<Vec<T>>> {
        let Some(count) = self.length(Self::i32)? else { return Some(None) };
        let mut items = Vec::with_capacity(count.min(self.unread() / size_of::<T>().max(1)));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Some(Some(items))
    }

    /// A list of them, as they are on the wire. Null is empty.
    #[inline]
    pub fn i32s(&mut self) -> Option<&'a [[u8; 4]]> {
        let count = self.length(Self::i32)?.unwrap_or(0);
        Some(self.take(count.checked_mul(4)?)?.as_chunks().0)
    }

    /// Null is empty.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.nullable_list(item).map(Option::unwrap_or_default)
    }

    pub fn structs<T>(&mut self, mut fields: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.list(|it| it.whole(&mut fields))
    }

    /// A struct's fields, and then its tagged ones, which are skipped.
    pub fn whole<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let value = fields(self)?;
        self.tagged(|_, _| Some(())).map(|()| value)
    }

    pub fn nullable<T>(&mut self, fields: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if self.i8()? < 0 { Some(None) } else { self.whole(fields).map(Some) }
    }

    pub fn tagged(&mut self, mut field: impl FnMut(usize, Self) -> Option<()>) -> Option<()> {
        let count = if self.flexible { self.varint()? } else { 0 };
        (0..count).try_for_each(|_| {
            let (tag, size) = (self.varint()?, self.varint()?);
            field(tag, Self::new(self.take(size)?, true))
        })
    }
}
