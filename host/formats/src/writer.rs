//! Writes the few primitive types that this crate's requests need. Both requests have flexible versions.

pub(crate) const NO_TAGGED_FIELDS: u8 = 0;
pub(crate) const NULL_ARRAY: u8 = 0;

/// Writes the length of a string or an array, as an unsigned varint of one more than the length.
pub(crate) fn put_compact_length(output: &mut Vec<u8>, length: usize) {
    let mut rest = length + 1;
    while rest >= 0x80 {
        output.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    output.push(rest as u8);
}

pub(crate) fn put_compact_string(output: &mut Vec<u8>, string: &str) {
    put_compact_length(output, string.len());
    output.extend_from_slice(string.as_bytes());
}
