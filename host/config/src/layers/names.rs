//! Helps to report an unknown flag, key or variable: what is safe to show of its name, and which name was meant.

/// The limit for the name of a flag, key or variable. The longest real name has about 40 bytes.
pub const MAX_NAME_BYTES: usize = 128;

/// The start of the text, up to the first character that no name has. A secret may follow that character.
pub fn printable_part(text: &str) -> &str {
    let start = &text[..text.ceil_char_boundary(MAX_NAME_BYTES)];
    let end = start.find(|character: char| !character.is_alphanumeric() && !"._-".contains(character));
    &start[..end.unwrap_or(start.len())]
}

/// The known name that is most like the unknown one. A wrong prefix is as common as a typo, so the part after the
/// last dot is also compared on its own.
pub fn nearest<'a>(known: impl IntoIterator<Item = &'a str>, unknown: &str) -> &'a str {
    let unknown = unknown[..unknown.floor_char_boundary(MAX_NAME_BYTES)].to_ascii_lowercase().replace('_', "-");
    let similarity = |name: &str| {
        let of_whole_names = strsim::normalized_damerau_levenshtein(name, &unknown);
        let of_last_parts = strsim::jaro_winkler(last_part(name), last_part(&unknown));
        of_whole_names + of_last_parts / 2.0
    };
    let scored = known.into_iter().map(|name| (name, similarity(name)));
    scored.max_by(|(_, left), (_, right)| left.total_cmp(right)).map_or("", |(name, _)| name)
}

fn last_part(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or_default()
}
