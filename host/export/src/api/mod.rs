//! The JSON API, from a path and a query to an answer. It knows nothing of HTTP but the status codes.

mod alerts;
mod body;
mod clusters;
mod groups;
mod openapi;
mod query;
mod request;
mod routes;
mod scale;
mod topics;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use lagline_engine::cycle;
use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::Serialize;

use self::query::Query;
use self::request::Request;
use self::routes::ROUTES;
use crate::views::name_in;
use crate::{Board, json};

pub const PREFIX: &str = "/api/v1/";

/// What the API knows of one cluster.
#[derive(Clone)]
pub struct Source {
    pub name: String,
    pub board: Arc<Board>,
    pub watched: cycle::Settings,
    /// `None` when the scaling routes are off.
    pub drain_time: Option<Duration>,
}

pub struct Answer {
    pub status: StatusCode,
    pub json: Vec<u8>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Error")]
struct Refusal {
    #[serde(skip)]
    status: StatusCode,
    /// The cause, and what to do.
    error: String,
    /// With 421, the shard to ask.
    shard: Option<u32>,
}

type Outcome = Result<Vec<u8>, Refusal>;

impl Refusal {
    fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), shard: None }
    }

    fn bad(error: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    fn not_found(error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error)
    }

    fn unavailable(error: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error)
    }

    fn left_out(row: impl std::fmt::Display) -> Self {
        Self::unavailable(format!("no {row} is known, but a failing plugin has left rows out"))
    }

    fn stale() -> Self {
        Self::unavailable("there is no fresh snapshot: /api/v1/clusters says why")
    }
}

impl Answer {
    /// An error in the same form as those of the routes.
    pub fn error(status: StatusCode, error: &str) -> Self {
        Refusal::new(status, error).into()
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self { status: refusal.status, json: json::line(&refusal) }
    }
}

/// `path` is what follows [`PREFIX`]. It can take milliseconds. A response of over `max_bytes` is refused.
pub fn answer(sources: &[Source], path: &str, query: &str, max_bytes: usize) -> Answer {
    match route(sources, path, query, max_bytes) {
        Ok(json) => Answer { status: StatusCode::OK, json },
        Err(refusal) => refusal.into(),
    }
}

/// Whether `path`, which follows [`PREFIX`], is one of the routes for autoscalers. Their responses are small.
pub fn is_scaling(path: &str) -> bool {
    let mut segments = path.split('/');
    let first = match segments.next() {
        Some("clusters") => segments.nth(1),
        first => first,
    };
    matches!(first, Some("scale" | "drain"))
}

fn route(sources: &[Source], path: &str, query: &str, max_bytes: usize) -> Outcome {
    let segments = path.strip_suffix('/').unwrap_or(path).split('/').map(|it| percent_decode_str(it).decode_utf8());
    let segments: Vec<Cow<str>> =
        segments.collect::<Result<_, _>>().map_err(|_| Refusal::bad("the path is not UTF-8"))?;
    let segments = Vec::from_iter(segments.iter().map(|it| &**it));
    let (source, rest) = match (&segments[..], sources) {
        (["openapi.json"], _) => return body::json(&openapi::document(), max_bytes),
        (["clusters"], _) => return clusters::list(sources, max_bytes),
        (["alerts"], _) => return alerts::list(sources, &Query::parse(query, alerts::PARAMETERS)?, max_bytes),
        (["clusters", name, rest @ ..], _) => {
            let found = sources.iter().find(|it| it.name == name_in(name));
            (found.ok_or_else(|| Refusal::not_found("there is no such cluster: see /api/v1/clusters"))?, rest)
        }
        (rest, [only]) => (only, rest),
        _ => return Err(Refusal::not_found("there are several clusters: put /clusters/{cluster} after /api/v1")),
    };
    let found = ROUTES.iter().find_map(|route| Some((route, route.arguments_in(rest)?)));
    let (route, arguments) =
        found.ok_or_else(|| Refusal::not_found("there is no such route: see /api/v1/openapi.json"))?;
    (route.answer)(&Request { source, arguments, query: Query::parse(query, route.query)?, max_bytes })
}
