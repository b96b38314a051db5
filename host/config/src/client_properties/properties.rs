//! A Kafka client's properties, each with the place that it came from.

use std::collections::BTreeMap;

pub type Properties = BTreeMap<String, Property>;

/// This type does not implement `Debug`, because a value can be a password.
#[derive(Clone)]
pub struct Property {
    /// The value has no white space at its ends, as in both Java and librdkafka.
    pub value: String,
    /// The file, line and key, or the variable. It leaves out a key that may be a piece of a secret.
    pub origin: String,
}

impl Property {
    pub fn upper_case(&self) -> String {
        self.unquoted().to_ascii_uppercase()
    }

    /// Neither Java nor librdkafka removes quotes, but they cannot be meant as a part of anything but a password.
    pub fn unquoted(&self) -> &str {
        let without = |quote| self.value.strip_prefix(quote)?.strip_suffix(quote);
        without('"').or_else(|| without('\'')).unwrap_or(&self.value)
    }
}

/// Whether a key is safe to show. The rest of a value whose line lacks its backslash is also read as a key.
pub fn is_plain_key(key: &str, value: &str) -> bool {
    const MAX_KEY_BYTES: usize = 100;
    const ONE_WORD_KEYS: [&str; 3] = ["acks", "debug", "retries"];
    let is_key_byte = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte);
    let is_known_family = ["ssl.", "sasl.", "security."].iter().any(|family| key.starts_with(family));
    (key.contains('.') || ONE_WORD_KEYS.contains(&key))
        && key.len() <= MAX_KEY_BYTES
        && key.bytes().all(is_key_byte)
        && (is_known_family || !value.is_empty())
}
