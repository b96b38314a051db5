//! Values of the form `NAME=VALUE`. The value runs from the first `=` to the end.

use std::path::PathBuf;
use std::str::FromStr;

use lagline_engine::decisions::{check_label_name, check_well_formed};

/// lagline's own series use these labels, so a constant label cannot have such a name.
const SERIES_LABELS: [&str; 7] = ["address", "consumergroup", "id", "le", "partition", "partition_id", "topic"];

#[derive(Clone)]
pub struct Label {
    pub name: String,
    pub value: String,
}

pub fn alert_label(text: &str) -> Result<Label, String> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    check_label_name(name).map_err(|error| error.to_string())?;
    Ok(Label { name: name.to_owned(), value: value.to_owned() })
}

/// An item without a value adds no label. kafka_exporter accepts such an item, so it causes only a warning.
pub fn constant_label(text: &str) -> Result<Label, String> {
    let (name, value) = text.split_once('=').unwrap_or((text, ""));
    let name = name.trim();
    if !value.is_empty() {
        check_well_formed(name).map_err(|error| error.to_string())?;
        if SERIES_LABELS.contains(&name) {
            return Err(format!("the series already have the label {name:?}: choose another name"));
        }
    }
    Ok(Label { name: name.to_owned(), value: value.to_owned() })
}

/// A pair that may hold a credential, such as a librdkafka property or an HTTP header. No message quotes one.
#[derive(Clone, PartialEq, Eq)]
pub struct SecretPair {
    pub key: String,
    pub value: String,
}

impl FromStr for SecretPair {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // With a colon or a space in place of the =, the key would hold the secret up to its own first =.
        let pair = text.split_once('=').filter(|(key, _)| !key.trim().contains([':', ' ']));
        let (key, value) = pair.ok_or("expected KEY=VALUE, with = after the key")?;
        Ok(Self { key: key.trim().to_owned(), value: value.to_owned() })
    }
}

/// A file for one alert receiver.
#[derive(Clone)]
pub struct ReceiverFile {
    pub receiver: String,
    pub path: PathBuf,
}

impl FromStr for ReceiverFile {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (receiver, path) = text.split_once('=').ok_or("expected RECEIVER=FILE, such as alertmanager=FILE")?;
        Ok(Self { receiver: receiver.trim().to_owned(), path: path.trim().into() })
    }
}

/// Parses a SASL/OAUTHBEARER extension, as RFC 7628 defines it.
pub fn oauth_extension(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.trim().split_once('=').unwrap_or_default();
    let is_valid_name = !name.is_empty() && name != "auth" && name.bytes().all(|byte| byte.is_ascii_alphabetic());
    let is_valid_value = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
    if !is_valid_name || !is_valid_value {
        return Err("expected NAME=VALUE, with a name of letters only, such as logicalCluster=lkc-abc123");
    }
    Ok((name.to_owned(), value.to_owned()))
}
