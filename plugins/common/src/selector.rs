//! Picks rows by name, label, state or status.

use std::collections::BTreeMap;

use lagline_plugin::{Group, Snapshot};
use serde::{Deserialize, Deserializer};

use crate::{LabelName, Level, List, Pattern, Row, StatusName, Text};

/// Of every kind of group, as Kafka spells them.
const STATES: &[&str] = &[
    "Stable",
    "Empty",
    "Dead",
    "PreparingRebalance",
    "CompletingRebalance",
    "Assigning",
    "Reconciling",
    "NotReady",
    "Unknown",
];

/// A row must fit every key that is given.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a selector, such as {group: REGEX}")]
pub struct Selector {
    #[serde(default, deserialize_with = "given")]
    group: Option<Pattern>,
    #[serde(default, deserialize_with = "given")]
    topic: Option<Pattern>,
    #[serde(default)]
    labels: BTreeMap<LabelName, List<Text>>,
    #[serde(default, deserialize_with = "given")]
    state: Option<List<State>>,
    #[serde(default, deserialize_with = "given")]
    status: Option<List<StatusName>>,
    #[serde(default, deserialize_with = "given")]
    except: Option<List<Selector>>,
}

/// A key left without its value is refused. Taken as absent, it would widen the selector to every row.
pub fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct State(String);

impl TryFrom<String> for State {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let state = STATES.iter().copied().find(|state| state.eq_ignore_ascii_case(&text));
        state
            .map(|_| Self(text.clone()))
            .ok_or_else(|| format!("{text:?} is not a state: expected one of {}", STATES.join(", ")))
    }
}

impl Selector {
    /// Refuses a key that says nothing about rows of `level`. The message starts with the key.
    pub fn check(&self, level: Level) -> Result<(), String> {
        let of_a_group =
            [("group", self.group.is_some()), ("state", self.state.is_some()), ("status", self.status.is_some())];
        let misplaced = match level {
            Level::Topic => of_a_group.into_iter().find(|&(_, given)| given).map(|(key, _)| (key, "topic")),
            Level::Group => self.topic.is_some().then_some(("topic", "group")),
            Level::Subscription | Level::Position => None,
        };
        if let Some((key, row)) = misplaced {
            return Err(format!("{key}: a {row} has no {key}: pick subscriptions instead"));
        }
        self.exceptions().iter().try_for_each(|it| it.check(level)).map_err(|why| format!("except.{why}"))
    }

    /// Call it once for each snapshot.
    pub fn trim(&self, snapshot: &Snapshot) {
        self.group.iter().for_each(|pattern| pattern.trim(snapshot.groups().len()));
        self.topic.iter().for_each(|pattern| pattern.trim(snapshot.topics().len()));
        self.exceptions().iter().for_each(|selector| selector.trim(snapshot));
    }

    pub fn picks(&self, row: Row) -> bool {
        let has_label = |(name, values): (&LabelName, &List<Text>)| {
            let value = row.label(&name.0).unwrap_or_default();
            values.0.iter().any(|it| it.0 == value)
        };
        let state = || row.group().and_then(|group| group.state()).unwrap_or("Unknown");
        let status = || row.backlog().map(|backlog| backlog.status());
        self.group.as_ref().is_none_or(|it| row.group().is_some_and(|group| it.is_match(group.name())))
            && self.topic.as_ref().is_none_or(|it| row.topic().is_some_and(|topic| it.is_match(topic.name())))
            && self.labels.iter().all(has_label)
            && self.state.as_ref().is_none_or(|states| states.0.iter().any(|it| it.0.eq_ignore_ascii_case(state())))
            && self.status.as_ref().is_none_or(|statuses| statuses.0.iter().any(|it| Some(it.0) == status()))
            && !self.exceptions().iter().any(|selector| selector.picks(row))
    }

    /// For a group whose subscriptions are not known. False only if its name or its own labels rule them all out.
    pub fn may_pick_under(&self, group: Group) -> bool {
        let may_have_label = |(name, values): (&LabelName, &List<Text>)| {
            group.label(&name.0).is_none_or(|value| values.0.iter().any(|it| it.0 == value))
        };
        self.group.as_ref().is_none_or(|it| it.is_match(group.name())) && self.labels.iter().all(may_have_label)
    }

    fn exceptions(&self) -> &[Self] {
        self.except.as_ref().map_or(&[], |list| &list.0)
    }
}
