//! The query parameter `labels`, which selects rows by the labels that plugins gave them.

use lagline_engine::model::{Labels, Snapshot};

use super::error::ApiError;
use super::query::{Parameter, Query};

pub const LABELS: Parameter = Parameter::string(
    "labels",
    "Only rows whose labels meet all these terms, separated by commas, as in team=payments,tier!=test. A missing label \
     has an empty value. Write \\, for a comma in a value.",
);
const MAX_TERMS: usize = 64;

/// An empty selector matches every row.
pub struct LabelSelector(Vec<Term>);

struct Term {
    name: String,
    value: String,
    is_negated: bool,
}

impl LabelSelector {
    pub fn from_query(query: &Query) -> Result<Self, ApiError> {
        let terms = split_at_commas(query.get("labels").unwrap_or_default());
        let terms = terms.iter().filter(|term| !term.trim().is_empty()).map(|term| Term::parse(term));
        match terms.collect::<Option<Vec<_>>>() {
            Some(terms) if terms.len() <= MAX_TERMS => Ok(Self(terms)),
            _ => Err(ApiError::bad_request(format!(
                "labels: expected up to {MAX_TERMS} terms such as team=payments,tier!=test"
            ))),
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(|name| labels.get(name).map(|value| &**value))
    }

    /// A group matches if any of its subscriptions does, with the labels that it inherits from the group and the topic.
    pub fn matches_group(&self, snapshot: &Snapshot, group: u32) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let subscriptions = &snapshot.subscriptions[snapshot.subscriptions_of(group)];
        if subscriptions.is_empty() {
            return self.matches(&snapshot.groups[group as usize].labels);
        }
        subscriptions.iter().any(|subscription| {
            let labels = snapshot.inherited_labels(subscription);
            self.matches_with(|name| labels.get(name).copied())
        })
    }

    fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().all(|term| (label(&term.name).unwrap_or_default() == term.value) != term.is_negated)
    }
}

impl Term {
    /// People also copy terms from PromQL and from `kubectl`, so quotes and `==` are accepted.
    fn parse(text: &str) -> Option<Self> {
        let (name, value) = text.split_once('=')?;
        let (name, is_negated) = name.strip_suffix('!').map_or((name, false), |name| (name, true));
        let value = value.strip_prefix('=').unwrap_or(value).trim();
        let value = value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value);
        let name = name.trim();
        let is_a_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        (is_a_name && !value.starts_with("~\"")).then(|| Self {
            name: name.to_owned(),
            value: value.to_owned(),
            is_negated,
        })
    }
}

fn split_at_commas(text: &str) -> Vec<String> {
    let mut terms: Vec<String> = Vec::new();
    for part in text.split(',') {
        match terms.last_mut() {
            Some(term) if term.ends_with('\\') => {
                term.pop();
                term.push(',');
                term.push_str(part);
            }
            _ => terms.push(part.to_owned()),
        }
    }
    terms
}

#[test]
fn a_selector_is_read_as_people_type_it() {
    let labels = Labels::from([("team".into(), "a,b".into()), ("tier".into(), "gold".into())]);
    let matches = |text: &str| {
        LabelSelector::from_query(&Query::parse(&format!("labels={text}")))
            .ok()
            .map(|selector| selector.matches(&labels))
    };
    for text in ["", "tier=gold", " tier = gold ,", "tier==gold", "tier=\"gold\"", "team=a\\,b,tier!=test", "owner="] {
        assert_eq!(matches(text), Some(true), "{text}");
    }
    for text in ["tier=Gold", "tier!=gold", "tier=gold,owner=me", "tier="] {
        assert_eq!(matches(text), Some(false), "{text}");
    }
    for text in ["tier", "=gold", "team=a,b", "{tier=gold}", "tier=~\"g.*\""] {
        assert_eq!(matches(text), None, "{text}");
    }
}
