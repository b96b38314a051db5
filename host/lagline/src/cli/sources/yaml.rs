//! YAML as a tree that keeps each line number, and each scalar as it was typed: `007` and `1.10` may be passwords.

use std::collections::{BTreeMap, BTreeSet};

use serde_saphyr::granit_parser::{self, ErrorKind, Event, Parser, ScalarStyle, ScanError, Span};

use crate::plugins::{settings_limits as limits, syntax_error};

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
    let options = granit_parser::options! { simple_key_max_lookahead: limits::MAX_KEY_BYTES };
    let events = Parser::new_from_str_with_options(text, options);
    let events = events.map(|event| event.map_err(|error| mistake_from(error, text)));
    let mut reader = Reader { events, anchors: BTreeMap::new(), size: Size::default(), anchored: Size::default() };
    let root = reader.node(0)?.unwrap_or(Node { line: 1, value: Value::Text(String::new()) });
    match reader.node(0)? {
        None => Ok(root),
        Some(second) => Err((second.line, "a second document starts here: expected one".to_owned())),
    }
}

struct Reader<Events> {
    events: Events,
    /// Each with its size.
    anchors: BTreeMap<usize, (Node, Size)>,
    /// Of the tree so far. Aliases of aliases multiply.
    size: Size,
    /// Of the copies in `anchors`. An anchor inside another is copied for both.
    anchored: Size,
}

#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    text_bytes: usize,
}

impl Size {
    fn add(&mut self, more: Self, line: usize) -> Result<(), Mistake> {
        self.nodes += more.nodes;
        self.text_bytes += more.text_bytes;
        if self.nodes > limits::MAX_NODES {
            Err((line, limits::too_many_nodes()))
        } else if self.text_bytes as u64 > limits::MAX_TEXT.0 {
            Err((line, limits::too_much_text()))
        } else {
            Ok(())
        }
    }

    fn since(self, earlier: Self) -> Self {
        Self { nodes: self.nodes - earlier.nodes, text_bytes: self.text_bytes - earlier.text_bytes }
    }
}

fn mistake_from(error: ScanError, text: &str) -> Mistake {
    let line = error.marker().line();
    let why = match error.kind() {
        ErrorKind::RecursionLimitExceeded => limits::too_deep(),
        _ => format!("it {}", syntax_error(text, line, "YAML", &error.info())),
    };
    (line, why)
}

impl<'a, Events: Iterator<Item = Result<(Event<'a>, Span), Mistake>>> Reader<Events> {
    /// `None` at the end of a list, a map or the file.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Mistake> {
        loop {
            let Some((event, span)) = self.events.next().transpose()? else { return Ok(None) };
            let line = span.start.line();
            let size_before = self.size;
            if depth > limits::MAX_DEPTH {
                return Err((line, limits::too_deep()));
            }
            let (value, anchor) = match event {
                Event::Scalar { tag: Some(_), .. } => {
                    return Err((line, "a value starts with !: put it in quotes".to_owned()));
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    let is_null =
                        matches!(style, ScalarStyle::Plain { .. }) && ["~", "null", "Null", "NULL"].contains(&&*value);
                    self.size.add(Size { nodes: 0, text_bytes: value.len() }, line)?;
                    (Value::Text(if is_null { String::new() } else { value.into_owned() }), anchor_id)
                }
                Event::SequenceStart { anchor_id, .. } => (Value::List(self.items(depth)?), anchor_id),
                Event::MappingStart { anchor_id, .. } => (Value::Map(entries(self.items(depth)?)?), anchor_id),
                Event::Alias { anchor_id, .. } => {
                    let (node, size) =
                        self.anchors.get(&anchor_id).ok_or((line, "an alias holds itself".to_owned()))?;
                    self.size.add(*size, line)?;
                    return Ok(Some(Node { line, value: node.value.clone() }));
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => return Ok(None),
                _ => continue,
            };
            self.size.add(Size { nodes: 1, text_bytes: 0 }, line)?;
            let node = Node { line, value };
            if anchor != 0 {
                let size = self.size.since(size_before);
                self.anchored.add(size, line)?;
                self.anchors.insert(anchor, (node.clone(), size));
            }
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
    if !merged.is_empty() {
        let own_keys = BTreeSet::from_iter(own.iter().map(|(key, _)| key));
        merged.retain(|(key, _)| !own_keys.contains(key));
        own.append(&mut merged);
    }
    Ok(own)
}
