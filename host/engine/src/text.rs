/// Text from a broker or a plugin, with no control character left to forge a log line or drive a terminal.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|it| if is_control(it) { it.escape_default().to_string() } else { it.to_string() }).collect()
}

/// Also those that end a line or turn the direction of writing.
pub fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// FNV-1a. Shards and plugins' keys rest on it, so it never changes.
pub fn stable_hash(bytes: impl IntoIterator<Item = u8>) -> u64 {
    bytes.into_iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// As `{team="pay", tier="gold"}`.
pub fn show_labels<'a>(labels: impl IntoIterator<Item = (&'a crate::Name, &'a crate::Name)>) -> String {
    let pairs: Vec<_> = labels.into_iter().map(|(name, value)| format!("{name}={value:?}")).collect();
    format!("{{{}}}", pairs.join(", "))
}

/// `PreparingRebalance` becomes `PREPARING_REBALANCE`.
pub fn upper_snake_case(word: &str) -> String {
    let with_gap =
        |(at, it): (usize, char)| (at > 0 && it.is_uppercase()).then_some('_').into_iter().chain(it.to_uppercase());
    word.char_indices().flat_map(with_gap).collect()
}
