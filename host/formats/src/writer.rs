//! The little that the requests of this crate need. Both are flexible.

pub(crate) const NO_TAGS: u8 = 0;
pub(crate) const NULL: u8 = 0;

/// Of a text or a list.
pub(crate) fn put_length(out: &mut Vec<u8>, length: usize) {
    let mut rest = length + 1;
    while rest >= 0x80 {
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

pub(crate) fn put_text(out: &mut Vec<u8>, text: &str) {
    put_length(out, text.len());
    out.extend_from_slice(text.as_bytes());
}
