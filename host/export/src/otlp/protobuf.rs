//! Appends fields in protobuf's wire format. Every field number in use is below 16, so a tag is one byte.

const VARINT: u8 = 0;
const FIXED_64: u8 = 1;
const LENGTH_DELIMITED: u8 = 2;
/// The width of a length that is filled in later. Protobuf allows a varint to be padded.
const PADDED_LENGTH_BYTES: usize = 4;

#[inline]
fn varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(super) fn integer(out: &mut Vec<u8>, field: u8, value: u64) {
    out.push(field << 3 | VARINT);
    varint(out, value);
}

#[inline]
pub(super) fn fixed(out: &mut Vec<u8>, field: u8, value: [u8; 8]) {
    out.push(field << 3 | FIXED_64);
    out.extend_from_slice(&value);
}

/// Starts a string or a message whose `length` bytes must follow.
#[inline]
pub(super) fn length(out: &mut Vec<u8>, field: u8, length: usize) {
    out.push(field << 3 | LENGTH_DELIMITED);
    varint(out, length as u64);
}

pub(super) fn bytes(out: &mut Vec<u8>, field: u8, value: &[u8]) {
    length(out, field, value.len());
    out.extend_from_slice(value);
}

/// A message whose length is not known yet.
#[must_use]
pub(super) struct OpenMessage {
    content_start: usize,
}

pub(super) fn open(out: &mut Vec<u8>, field: u8) -> OpenMessage {
    out.push(field << 3 | LENGTH_DELIMITED);
    out.extend_from_slice(&[0; PADDED_LENGTH_BYTES]);
    OpenMessage { content_start: out.len() }
}

impl OpenMessage {
    pub fn close(self, out: &mut [u8]) {
        let length = out.len() - self.content_start;
        let mut padded: [u8; PADDED_LENGTH_BYTES] = std::array::from_fn(|index| (length >> (7 * index)) as u8 | 0x80);
        padded[PADDED_LENGTH_BYTES - 1] &= 0x7f;
        out[self.content_start - PADDED_LENGTH_BYTES..self.content_start].copy_from_slice(&padded);
    }
}
