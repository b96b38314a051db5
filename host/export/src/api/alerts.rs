//! Pending and firing alerts. This route answers whether or not Kafka does.

use schemars::JsonSchema;
use serde::Serialize;

use super::query::{OFFSET, OPTIONAL_LIMIT, Page, Parameter, Query};
use super::{Outcome, Source, body};
use crate::alerts::Listing;

pub(super) const PARAMETERS: &[Parameter] =
    &[("sort", "source (the default), or state for firing alerts before pending ones."), OFFSET, OPTIONAL_LIMIT];

#[derive(Serialize, JsonSchema)]
pub(super) struct Alerts<'a> {
    #[serde(flatten)]
    listing: Listing<'a>,
    /// How many alerts are firing, on all pages.
    firing: usize,
    #[serde(flatten)]
    page: Page,
}

pub(super) fn list(sources: &[Source], query: &Query, max_bytes: usize) -> Outcome {
    let mut alerts = Vec::from_iter(sources.iter().flat_map(|source| source.board.view().health.alerts.to_vec()));
    if query.choice("sort", &["source", "state"])? == "state" {
        alerts.sort_by_key(|alert| alert.fired_at_unix_ms.is_none());
    }
    let firing = alerts.iter().filter(|alert| alert.fired_at_unix_ms.is_some()).count();
    let paging = query.paging()?;
    let mut window = paging.window();
    let listing = Listing::of(&alerts[window.take(alerts.len())]);
    body::json(&Alerts { listing, firing, page: paging.page(&window) }, max_bytes)
}
