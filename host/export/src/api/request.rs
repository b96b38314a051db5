//! What the routes share: arguments, the query, paging, and finding a row.

use std::borrow::Cow;

use http::StatusCode;
use lagline_engine::snapshot::Snapshot;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Outcome, Refusal, Source};
use crate::json;
use crate::views::{Addressee, Views};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 1_000;

/// A query parameter's name and meaning.
pub(super) type Parameter = (&'static str, &'static str);
pub(super) const OFFSET: Parameter = ("offset", "How many rows to skip.");
pub(super) const LIMIT: Parameter = ("limit", "How many rows to give: by default 100, and at most 1000.");
pub(super) const ORDER: Parameter = ("order", "asc or desc. By default names go up, and all else goes down.");

pub(super) struct Request<'a> {
    pub source: &'a Source,
    /// From the path, by the names in the route's pattern.
    arguments: Vec<(&'static str, &'a str)>,
    query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{Body}Answer")]
pub(super) struct Dated<Body> {
    #[serde(flatten)]
    pub body: Body,
    /// When the snapshot's cycle began.
    pub as_of: String,
    pub age_seconds: f64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Page {
    /// Rows that match, on all pages.
    total: usize,
    offset: usize,
    limit: usize,
}

impl<'a> Request<'a> {
    pub fn new(
        source: &'a Source,
        arguments: Vec<(&'static str, &'a str)>,
        query: &'a str,
        known: &[Parameter],
    ) -> Result<Self, Refusal> {
        // A route without parameters ignores its query, where a scaler may put its own.
        let query = Vec::from_iter(form_urlencoded::parse(query.as_bytes()).filter(|_| !known.is_empty()));
        if let Some((name, _)) = query.iter().find(|(name, _)| known.iter().all(|(it, _)| it != name)) {
            let known = Vec::from_iter(known.iter().map(|&(name, _)| name)).join(", ");
            return Err(Refusal::bad(format!("there is no parameter {name:?}: expected {known}")));
        }
        Ok(Self { source, arguments, query })
    }

    pub fn argument(&self, name: &str) -> Option<&'a str> {
        self.arguments.iter().find(|&&(it, _)| it == name).map(|&(_, value)| value)
    }

    /// An empty value counts as not given.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().rfind(|(it, value)| it == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    /// The first is the default.
    pub fn choice(&self, name: &str, choices: &[&'static str]) -> Result<&'static str, Refusal> {
        let chosen = choices.iter().copied().find(|choice| self.parameter(name).is_none_or(|it| it == *choice));
        chosen.ok_or_else(|| Refusal::bad(format!("{name}: expected {}", choices.join(", "))))
    }

    /// Whether a text holds the parameter `search`, in any case of letters. `None` when there is no search.
    pub fn search(&self) -> Option<impl Fn(&str) -> bool + use<>> {
        let wanted = self.parameter("search")?.to_lowercase();
        Some(move |text: &str| text.to_lowercase().contains(&wanted))
    }

    /// Turns `rows` round if `order` is not the way in which they are sorted.
    pub fn order<Row>(&self, rows: &mut [Row], sorted: &'static str) -> Result<(), Refusal> {
        if self.choice("order", &[sorted, if sorted == "asc" { "desc" } else { "asc" }])? != sorted {
            rows.reverse();
        }
        Ok(())
    }

    pub fn page<'rows, Row>(&self, rows: &'rows [Row]) -> Result<(Page, &'rows [Row]), Refusal> {
        let number = |name, default, most| {
            let number = self.parameter(name).map_or(Some(default), |it| it.parse().ok().filter(|&it| it <= most));
            number.ok_or_else(|| Refusal::bad(format!("{name}: expected a whole number from 0 to {most}")))
        };
        let (offset, limit) = (number("offset", 0, u32::MAX as usize)?, number("limit", DEFAULT_LIMIT, MAX_LIMIT)?);
        let rest = rows.get(offset..).unwrap_or_default();
        Ok((Page { total: rows.len(), offset, limit }, &rest[..rest.len().min(limit)]))
    }

    /// Answers from the published snapshot, while it is fresh.
    pub fn with_snapshot(&self, answer: impl FnOnce(&Views, &Dater) -> Outcome) -> Outcome {
        let view = self.source.board.view();
        let snapshot = &view.fresh.as_ref().ok_or_else(Refusal::stale)?.snapshot;
        answer(&Views::of(snapshot), &Dater(snapshot.taken_at_unix_ms, view.health.snapshot_age.unwrap_or_default()))
    }

    /// A group or a topic that is not here may be another shard's.
    pub fn check_shard(&self, name: &str) -> Result<(), Refusal> {
        let (shard, owner) = (self.source.watched.shard, self.source.watched.shard.owner_of(name));
        let error = format!("it belongs to shard {owner} of {}: ask that one", shard.count());
        if shard.owns(name) {
            Ok(())
        } else {
            Err(Refusal { shard: Some(owner), ..Refusal::new(StatusCode::MISDIRECTED_REQUEST, error) })
        }
    }

    pub fn group(&self, snapshot: &Snapshot) -> Result<u32, Refusal> {
        let name = self.argument("group").unwrap_or_default();
        find(&snapshot.groups, name)?.ok_or_else(|| match self.check_shard(name) {
            Err(elsewhere) => elsewhere,
            Ok(()) if snapshot.summary.listing_complete => Refusal::not_found(format!("there is no group {name:?}")),
            Ok(()) => {
                Refusal::unavailable(format!("no group {name:?} is known, but a coordinator did not list its groups"))
            }
        })
    }

    pub fn topic(&self, snapshot: &Snapshot) -> Result<u32, Refusal> {
        let name = self.argument("topic").unwrap_or_default();
        let missing =
            || self.check_shard(name).err().unwrap_or(Refusal::not_found(format!("there is no topic {name:?}")));
        find(&snapshot.topics, name)?.ok_or_else(missing)
    }
}

/// When a snapshot was taken, in Unix milliseconds, and its age.
pub(super) struct Dater(pub u64, pub std::time::Duration);

impl Dater {
    pub fn date(&self, body: impl Serialize) -> Outcome {
        Ok(json::line(&Dated { body, as_of: json::time(self.0), age_seconds: self.1.as_millis() as f64 / 1e3 }))
    }
}

fn find(rows: &[impl Addressee], name: &str) -> Result<Option<u32>, Refusal> {
    let mut named = (0..).zip(rows).filter(|(_, row)| row.naming().0 == name);
    match (named.next(), named.next()) {
        (Some((at, _)), None) => Ok(Some(at)),
        (Some(_), Some(_)) => Err(Refusal::new(
            StatusCode::CONFLICT,
            format!("a plugin gave several the name {name:?}: use the path from the list"),
        )),
        _ => Ok((0..)
            .zip(rows)
            .take_while(|_| name.starts_with('~'))
            .find(|(_, row)| row.alias() == name)
            .map(|(at, _)| at)),
    }
}
