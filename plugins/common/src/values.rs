//! Settings' values. Each error says what is accepted, and the SDK adds the key.

use std::marker::PhantomData;
use std::time::Duration;

use lagline_plugin::{Status, host};
use regex_lite::Regex;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::Memo;

/// Matches anywhere in a name.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Text")]
pub struct Pattern {
    pub regex: Regex,
    matches: Memo<bool>,
}

impl TryFrom<Text> for Pattern {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        let regex = Regex::new(&text).map_err(|why| format!("{text:?} is not a regex: {why}"))?;
        Ok(Self { regex, matches: Memo::default() })
    }
}

impl Pattern {
    pub(crate) fn is_match(&self, name: &str) -> bool {
        self.matches.get(name, || self.regex.is_match(name))
    }

    pub(crate) fn trim(&self, rows: usize) {
        self.matches.trim(rows);
    }
}

/// Also from a whole number or a flag, which YAML leaves unquoted.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
pub struct Text(pub String);

impl TryFrom<Value> for Text {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            // Not a fraction: 1.10 would come out as 1.1.
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            Value::Bool(flag) => Ok(Self(flag.to_string())),
            _ => Err("expected text: put it in quotes"),
        }
    }
}

/// One that a row may carry.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct LabelName(pub String);

impl TryFrom<String> for LabelName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        host::check_label_name(&name).map(|()| Self(name))
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Text")]
pub struct Span(pub Duration);

impl TryFrom<Text> for Span {
    type Error = &'static str;

    fn try_from(Text(text): Text) -> Result<Self, Self::Error> {
        humantime::parse_duration(&text)
            .map(Self)
            .map_err(|_| "expected a duration with its unit, such as 90s or 1h30m")
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct StatusName(pub Status);

impl TryFrom<String> for StatusName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let status = Status::ALL.into_iter().find(|status| status.as_str().eq_ignore_ascii_case(&text));
        let expected = || Status::ALL.map(Status::as_str).join(", ");
        status.map(Self).ok_or_else(|| format!("{text:?} is not a status: expected one of {}", expected()))
    }
}

/// A list, or its one item alone.
#[derive(Debug)]
pub struct List<T>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

// Not serde's `untagged`, which would lose an item's key and message.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Items(PhantomData)).map(Self)
    }
}

struct Items<T>(PhantomData<T>);

fn alone<'de, T: Deserialize<'de>, D: Deserializer<'de>>(item: D) -> Result<Vec<T>, D::Error> {
    Ok(vec![T::deserialize(item)?])
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a list, or one item")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<Vec<T>, A::Error> {
        alone(MapAccessDeserializer::new(keys))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        alone(text.into_deserializer())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Vec<T>, E> {
        alone(number.into_deserializer())
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Vec<T>, E> {
        alone(flag.into_deserializer())
    }
}
