/// Text from a broker or a plugin, with no control character left to forge a log line or drive a terminal.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}

/// As `{team="pay", tier="gold"}`.
pub fn show_labels<'a>(labels: impl IntoIterator<Item = (&'a crate::Name, &'a crate::Name)>) -> String {
    let pairs: Vec<_> = labels.into_iter().map(|(name, value)| format!("{name}={value:?}")).collect();
    format!("{{{}}}", pairs.join(", "))
}
