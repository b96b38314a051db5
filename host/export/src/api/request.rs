//! What the routes share: arguments, dating a response, and finding a row.

use std::time::Duration;

use http::StatusCode;
use lagline_engine::snapshot::Snapshot;
use schemars::JsonSchema;
use serde::Serialize;

use super::query::Query;
use super::{Outcome, Refusal, Source, body};
use crate::json;
use crate::views::{Addressee, Views};

pub(super) struct Request<'a> {
    pub source: &'a Source,
    /// From the path, by the names in the route's pattern.
    pub arguments: Vec<(&'static str, &'a str)>,
    pub query: Query<'a>,
    /// The size limit of the response.
    pub max_bytes: usize,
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

impl<'a> Request<'a> {
    pub fn argument(&self, name: &str) -> Option<&'a str> {
        self.arguments.iter().find(|&&(it, _)| it == name).map(|&(_, value)| value)
    }

    pub fn dater(&self, taken_at_unix_ms: u64, age: Duration) -> Dater {
        Dater { taken_at_unix_ms, age, max_bytes: self.max_bytes }
    }

    /// Answers from the published snapshot, while it is fresh.
    pub fn with_snapshot(&self, answer: impl FnOnce(&Views, &Dater) -> Outcome) -> Outcome {
        let view = self.source.board.view();
        let snapshot = &view.fresh.as_ref().ok_or_else(Refusal::stale)?.snapshot;
        answer(
            &Views::of(snapshot),
            &self.dater(snapshot.taken_at_unix_ms, view.health.snapshot_age.unwrap_or_default()),
        )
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
            Ok(()) if self.are_rows_left_out(snapshot) => Refusal::left_out(format!("group {name:?}")),
            Ok(()) => {
                Refusal::unavailable(format!("no group {name:?} is known, but a coordinator did not list its groups"))
            }
        })
    }

    pub fn topic(&self, snapshot: &Snapshot) -> Result<u32, Refusal> {
        let name = self.argument("topic").unwrap_or_default();
        find(&snapshot.topics, name)?.ok_or_else(|| match self.check_shard(name) {
            Err(elsewhere) => elsewhere,
            Ok(()) if self.are_rows_left_out(snapshot) => Refusal::left_out(format!("topic {name:?}")),
            Ok(()) => Refusal::not_found(format!("there is no topic {name:?}")),
        })
    }

    /// Whether the snapshot may lack rows that a failing plugin has never judged.
    pub fn are_rows_left_out(&self, snapshot: &Snapshot) -> bool {
        !snapshot.summary.listing_complete
            && self.source.board.view().health.plugins.values().any(|plugin| plugin.failure.is_some())
    }
}

/// Writes a response with the time and the age of its snapshot.
pub(super) struct Dater {
    taken_at_unix_ms: u64,
    age: Duration,
    max_bytes: usize,
}

impl Dater {
    pub fn date(&self, body: impl Serialize) -> Outcome {
        let age_seconds = self.age.as_millis() as f64 / 1e3;
        body::json(&Dated { body, as_of: json::time(self.taken_at_unix_ms), age_seconds }, self.max_bytes)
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
