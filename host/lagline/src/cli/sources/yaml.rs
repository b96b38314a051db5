//! YAML as a tree that keeps each line number, and each scalar as it was typed: `007` and `1.10` may be passwords.

use std::collections::BTreeMap;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, ScanError, Span};

const MAX_DEPTH: usize = 32;
/// Aliases of aliases multiply.
const MAX_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    /// Empty for null.
    Text(String),
    List(Vec<Node>),
    /// Each entry's line is its key's.
    Map(Vec<(String, Node)>),
}

/// A line, and what is wrong there.
pub type Mistake = (usize, String);

pub fn parse(text: &str) -> Result<Node, Mistake> {
    let mut reader = Reader { events: Parser::new_from_str(text), anchors: BTreeMap::new(), bytes: 0 };
    let root = reader.node(0)?.unwrap_or(Node { line: 1, value: Value::Text(String::new()) });
    match reader.node(0)? {
        None => Ok(root),
        Some(second) => Err((second.line, "a second document starts here: expected one".to_owned())),
    }
}

struct Reader<Events> {
    events: Events,
    /// Each with its size.
    anchors: BTreeMap<usize, (Node, usize)>,
    bytes: usize,
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), ScanError>>> Reader<Events> {
    /// `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Mistake> {
        loop {
            let event = self.events.next().transpose();
            let event =
                event.map_err(|error| (error.marker().line(), format!("it is not valid YAML: {}", error.info())))?;
            let Some((event, span)) = event else { return Ok(None) };
            let (line, bytes_before) = (span.start.line(), self.bytes);
            if depth > MAX_DEPTH || self.bytes > MAX_BYTES {
                return Err((line, format!("it nests deeper than {MAX_DEPTH}, or its aliases make it over 16 MiB")));
            }
            let (value, anchor) = match event {
                Event::Scalar { tag: Some(_), .. } => {
                    return Err((line, "a value starts with !: put it in quotes".to_owned()));
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null =
                        matches!(style, ScalarStyle::Plain { .. }) && ["~", "null", "Null", "NULL"].contains(&&*value);
                    self.bytes += value.len();
                    (Value::Text(if is_null { String::new() } else { value.into_owned() }), anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (Value::List(self.items(depth)?), anchor_id),
                Event::MappingStart { anchor_id, .. } => (Value::Map(entries(self.items(depth)?)?), anchor_id),
                Event::Alias { anchor_id, .. } => {
                    let (node, bytes) =
                        self.anchors.get(&anchor_id).ok_or((line, "an alias holds itself".to_owned()))?;
                    self.bytes += bytes;
                    (node.value.clone(), 0)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                _ => continue,
            };
            self.bytes += size_of::<Node>();
            let node = Node { line, value };
            self.anchors.extend((anchor != 0).then(|| (anchor, (node.clone(), self.bytes - bytes_before))));
            return Ok(Some(node));
        }
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Node>, Mistake> {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }
}

/// From keys and values in turn. `<<` brings in another map's entries, which the map's own beat.
fn entries(items: Vec<Node>) -> Result<Vec<(String, Node)>, Mistake> {
    let (mut own, mut merged, mut items) = (Vec::<(String, Node)>::new(), Vec::new(), items.into_iter());
    while let Some((Node { line, value: key }, Node { value, .. })) = items.next().zip(items.next()) {
        match (key, value) {
            (Value::Text(key), Value::Map(entries)) if key == "<<" => merged.extend(entries),
            (Value::Text(key), value) => own.push((key, Node { line, value })),
            _ => return Err((line, "expected a key that is text".to_owned())),
        }
    }
    merged.retain(|(key, _)| own.iter().all(|(own_key, _)| own_key != key));
    Ok([own, merged].concat())
}
