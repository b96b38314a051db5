//! The JSON API, from a path and a query to an answer. It knows nothing of HTTP but the status codes.

mod clusters;
mod groups;
mod openapi;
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

    fn stale() -> Self {
        Self::unavailable("there is no fresh snapshot: /api/v1/clusters says why")
    }
}

/// `path` is what follows [`PREFIX`]. It can take milliseconds.
pub fn answer(sources: &[Source], path: &str, query: &str) -> Answer {
    match route(sources, path, query) {
        Ok(json) => Answer { status: StatusCode::OK, json },
        Err(refusal) => Answer { status: refusal.status, json: json::line(&refusal) },
    }
}

fn route(sources: &[Source], path: &str, query: &str) -> Outcome {
    let segments = path.strip_suffix('/').unwrap_or(path).split('/').map(|it| percent_decode_str(it).decode_utf8());
    let segments: Vec<Cow<str>> =
        segments.collect::<Result<_, _>>().map_err(|_| Refusal::bad("the path is not UTF-8"))?;
    let segments = Vec::from_iter(segments.iter().map(|it| &**it));
    let (source, rest) = match (&segments[..], sources) {
        (["openapi.json"], _) => return Ok(json::line(&openapi::document())),
        (["clusters"], _) => return Ok(clusters::list(sources)),
        (["alerts"], _) => return Ok(clusters::alerts(sources)),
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
    (route.answer)(&Request::new(source, arguments, query, route.query)?)
}
