/// Text from a broker or a plugin, with no control character left to forge a log line or drive a terminal.
pub fn escape_controls(text: &str) -> String {
    text.chars().map(|it| if it.is_control() { it.escape_default().to_string() } else { it.to_string() }).collect()
}
