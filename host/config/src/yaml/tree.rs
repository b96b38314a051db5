//! Reads YAML as a tree that keeps line numbers, and each scalar as it was typed: `0x1F` or `1.10` may be a password.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{DuplicateKeyPolicy, NonFiniteFloatPolicy, Spanned, Tagged};

use super::parser::{self, YamlError, YamlErrorKind};

pub struct Node {
    pub line: usize,
    pub value: Value,
}

pub enum Value {
    /// A null is empty text.
    Text(String),
    List(Vec<Node>),
    /// The line of each entry's node is the line of its key.
    Map(Vec<(String, Node)>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_empty())
    }
}

pub fn parse(text: &str) -> Result<Node, YamlError> {
    let mut options = parser::default_options();
    // The caller reports a repeated key together with the other errors.
    options.duplicate_keys = DuplicateKeyPolicy::PassThrough;
    options.non_finite_float_policy = NonFiniteFloatPolicy::PassThrough;
    match parser::parse::<Option<RawNode>>(text, options)? {
        Some(root) => root.into_node(text),
        None => Ok(Node { line: 1, value: Value::Text(String::new()) }),
    }
}

/// A node as serde delivers it.
struct RawNode {
    line: usize,
    /// The offset and length in bytes of the node in the file's text.
    span: (usize, usize),
    has_tag: bool,
    value: RawValue,
}

enum RawValue {
    Null,
    /// serde delivers only the parsed value, so the text must be taken from the node's span.
    NumberOrBoolean,
    Text(String),
    List(Vec<RawNode>),
    Map(Vec<(RawNode, RawNode)>),
}

impl RawNode {
    fn into_node(self, text: &str) -> Result<Node, YamlError> {
        let line = self.line;
        let (offset, length) = self.span;
        let as_typed = text.get(offset..offset + length).unwrap_or_default();
        let value = match self.value {
            RawValue::List(items) => {
                Value::List(items.into_iter().map(|item| item.into_node(text)).collect::<Result<_, _>>()?)
            }
            RawValue::Map(entries) => Value::Map(into_entries(entries, text)?),
            // An unquoted password that starts with `!` would otherwise be lost.
            _ if self.has_tag => return Err(YamlError { line, kind: YamlErrorKind::TaggedValue }),
            // serde-saphyr reads any casing of `null` as a null, but YAML has only three.
            RawValue::Null if is_unusual_null(as_typed) => Value::Text(as_typed.to_owned()),
            RawValue::Null => Value::Text(String::new()),
            RawValue::NumberOrBoolean => Value::Text(as_typed.to_owned()),
            RawValue::Text(text) => Value::Text(text),
        };
        Ok(Node { line, value })
    }
}

fn is_unusual_null(text: &str) -> bool {
    text.eq_ignore_ascii_case("null") && !matches!(text, "null" | "Null" | "NULL")
}

fn into_entries(raw_entries: Vec<(RawNode, RawNode)>, text: &str) -> Result<Vec<(String, Node)>, YamlError> {
    let mut entries = Vec::new();
    for (key, value) in raw_entries {
        let line = key.line;
        let Value::Text(key) = key.into_node(text)?.value else {
            return Err(YamlError { line, kind: YamlErrorKind::KeyIsNotText });
        };
        entries.push((key, Node { line, value: value.into_node(text)?.value }));
    }
    Ok(entries)
}

impl<'de> Deserialize<'de> for RawNode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Spanned { value: Tagged(value, tag), defined, .. } = Deserialize::deserialize(deserializer)?;
        let offset = defined.span().byte_offset().unwrap_or_default() as usize;
        let length = defined.span().byte_len().unwrap_or_default() as usize;
        Ok(Self { line: defined.line() as usize, span: (offset, length), has_tag: tag.is_some(), value })
    }
}

impl<'de> Deserialize<'de> for RawValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawValueVisitor)
    }
}

struct RawValueVisitor;

impl<'de> Visitor<'de> for RawValueVisitor {
    type Value = RawValue;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a value, a list or a map")
    }

    fn visit_unit<E>(self) -> Result<RawValue, E> {
        Ok(RawValue::Null)
    }

    fn visit_bool<E>(self, _: bool) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_i64<E>(self, _: i64) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_u64<E>(self, _: u64) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_i128<E>(self, _: i128) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_u128<E>(self, _: u128) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_f64<E>(self, _: f64) -> Result<RawValue, E> {
        Ok(RawValue::NumberOrBoolean)
    }

    fn visit_str<E>(self, text: &str) -> Result<RawValue, E> {
        Ok(RawValue::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<RawValue, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(RawValue::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RawValue, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = map.next_entry()? {
            entries.push(entry);
        }
        Ok(RawValue::Map(entries))
    }
}
