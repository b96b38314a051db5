//! Parses the single values in a plugin's settings. Each error says what is accepted, and the SDK adds the key.

use std::time::Duration;

use lagline_plugin::{Status, host};
use regex_lite::Regex;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::name_cache::NameCache;

/// Rejects a key that is written without a value. If such a key counted as absent, a selector would match every row.
pub fn reject_null<'de, T: Deserialize<'de>, D: Deserializer<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// A regex that matches anywhere in a name.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Text")]
pub struct Pattern {
    pub regex: Regex,
    cache: NameCache<bool>,
}

impl TryFrom<Text> for Pattern {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        let regex = Regex::new(&text).map_err(|error| format!("{text:?} is not a regex: {error}"))?;
        Ok(Self { regex, cache: NameCache::default() })
    }
}

impl Pattern {
    pub(crate) fn is_match(&self, name: &str) -> bool {
        self.cache.get_or_compute(name, || self.regex.is_match(name))
    }

    pub(crate) fn trim_cache(&self, row_count: usize) {
        self.cache.trim(row_count);
    }
}

/// A string. An integer or a boolean is accepted too, because people write those without quotes in YAML.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Text(pub String);

impl TryFrom<Value> for Text {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            // A float is rejected, because 1.10 would become "1.1".
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            Value::Bool(boolean) => Ok(Self(boolean.to_string())),
            _ => Err("expected text: put the value in quotes"),
        }
    }
}

/// A label name that lagline accepts on a row.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct LabelName(pub String);

impl TryFrom<String> for LabelName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        host::check_label_name(&name)?;
        Ok(Self(name))
    }
}

/// A duration with its unit, such as `1h30m`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Text")]
pub struct DurationSetting(pub Duration);

impl DurationSetting {
    pub fn seconds(self) -> f64 {
        self.0.as_secs_f64()
    }
}

impl TryFrom<Text> for DurationSetting {
    type Error = &'static str;

    fn try_from(Text(text): Text) -> Result<Self, Self::Error> {
        match humantime::parse_duration(&text) {
            Ok(duration) => Ok(Self(duration)),
            Err(_) => Err("expected a duration with its unit, such as 90s or 1h30m"),
        }
    }
}

/// A status, written in any letter case.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StatusName(pub Status);

impl TryFrom<String> for StatusName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        for status in Status::ALL {
            if status.as_str().eq_ignore_ascii_case(&text) {
                return Ok(Self(status));
            }
        }
        let expected = Status::ALL.map(Status::as_str).join(", ");
        Err(format!("{text:?} is not a status: expected one of {expected}"))
    }
}
