//! Escapes, hashes and respells text.

/// Escapes the control characters in text from a broker or a plugin, so that it cannot forge a log line or drive a
/// terminal.
pub fn escape_controls(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_control(character) {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Like [`char::is_control`], but also true for characters that end a line or change the direction of writing.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The FNV-1a hash. Shards and the row keys that plugins see depend on it, so it must never change.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Turns `PreparingRebalance` into `PREPARING_REBALANCE`.
pub fn upper_snake_case(word: &str) -> String {
    let mut converted = String::with_capacity(word.len());
    for (index, character) in word.char_indices() {
        if index > 0 && character.is_uppercase() {
            converted.push('_');
        }
        converted.extend(character.to_uppercase());
    }
    converted
}
