//! The route for pending and firing alerts. It responds whether or not Kafka is reachable.

use lagline_export::views::alerts::AlertList;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::paging::{OFFSET, OPTIONAL_LIMIT, OptionalPaging, Page};
use crate::api::query::{Choice, Parameter};
use crate::api::request::GlobalRequest;
use crate::api::response::{JsonResult, to_json};

pub const PARAMETERS: &[Parameter] = &[
    Parameter::string("sort", "source (the default), or state to put firing alerts before pending ones."),
    OFFSET,
    OPTIONAL_LIMIT,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum SortKey {
    Source,
    State,
}

impl Choice for SortKey {
    const VALUES: &'static [(&'static str, Self)] = &[("source", Self::Source), ("state", Self::State)];
}

#[derive(Serialize, JsonSchema)]
pub struct Alerts<'a> {
    #[serde(flatten)]
    list: AlertList<'a>,
    /// The number of firing alerts on all pages.
    firing: usize,
    #[serde(flatten)]
    page: Page,
}

pub fn list(request: &GlobalRequest) -> JsonResult {
    let sort_key = request.query.choice("sort")?.unwrap_or(SortKey::Source);
    let paging = OptionalPaging::from_query(&request.query)?;
    let mut alerts = Vec::new();
    for cluster in request.clusters {
        alerts.extend_from_slice(&cluster.feed.current().alerts.list);
    }
    // Each cluster's alerts are already sorted by source.
    if sort_key == SortKey::State {
        alerts.sort_by_key(|alert| alert.fired_at_unix_ms.is_none());
    }
    let firing = alerts.iter().filter(|alert| alert.fired_at_unix_ms.is_some()).count();
    let mut window = paging.window();
    let list = AlertList::of(&alerts[window.take(alerts.len())]);
    to_json(&Alerts { list, firing, page: paging.page(&window) }, request.max_bytes)
}
