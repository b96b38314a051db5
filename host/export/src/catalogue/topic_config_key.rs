//! The key of a topic config that is exported as a label.

use std::str::FromStr;

use lagline_engine::Name;
use lagline_engine::decisions::check_label_name;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicKey {
    /// The key as Kafka spells it, such as `cleanup.policy`.
    pub key: Name,
    pub(crate) label: String,
}

impl FromStr for TopicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = text.trim();
        let label = key.replace('.', "_");
        // If a key could contain an underscore, two keys could map to the same label.
        if key.contains('_') || check_label_name(&label).is_err() {
            return Err("expected the key of a topic config, such as segment.bytes");
        }
        Ok(Self { key: key.into(), label })
    }
}
