//! The route for pending and firing alerts. It responds whether or not Kafka is reachable.

use std::borrow::Cow;

use lagline_engine::alerts;
use lagline_export::views::Views;
use lagline_export::views::alerts::AlertView;
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::label_selector::{LABELS, LabelSelector};
use crate::api::paging::{OFFSET, OPTIONAL_LIMIT, OptionalPaging, Page};
use crate::api::query::{Choice, Parameter, Search};
use crate::api::request::GlobalRequest;
use crate::api::response::{JsonResult, to_json};

pub const PARAMETERS: &[Parameter] = &[
    Parameter::string("search", "Only alerts with this text in a label's value or in an annotation."),
    LABELS,
    Parameter::string(
        "sort",
        "source (the default); state to put firing alerts before pending ones; or severity to order each state by the \
         label severity too.",
    ),
    OFFSET,
    OPTIONAL_LIMIT,
];

/// The usual values of the label `severity`, from the most severe. Any other value comes after these.
const SEVERITIES: [&str; 8] = ["page", "critical", "error", "major", "warning", "minor", "ticket", "info"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum SortKey {
    Source,
    State,
    Severity,
}

impl Choice for SortKey {
    const VALUES: &'static [(&'static str, Self)] =
        &[("source", Self::Source), ("state", Self::State), ("severity", Self::Severity)];
}

#[derive(Serialize, JsonSchema)]
pub struct Alerts<'a> {
    alerts: Vec<Alert<'a>>,
    /// The number of firing alerts on all pages.
    firing: usize,
    #[serde(flatten)]
    page: Page,
}

/// An alert that a plugin or lagline itself raised.
#[derive(Serialize, JsonSchema)]
struct Alert<'a> {
    #[serde(flatten)]
    alert: AlertView<'a>,
    /// The segment in API URLs of the group that the alert is about. Null if there is no such group.
    group_path: Option<Cow<'a, str>>,
    /// The segment in API URLs of the topic that the alert is about. Null if there is no such topic.
    topic_path: Option<Cow<'a, str>>,
}

pub fn list(request: &GlobalRequest) -> JsonResult {
    let query = &request.query;
    let sort_key = query.choice("sort")?.unwrap_or(SortKey::Source);
    let paging = OptionalPaging::from_query(query)?;
    let selector = LabelSelector::from_query(query)?;
    let search = query.search();

    let published = Vec::from_iter(request.clusters.iter().map(|cluster| cluster.feed.current()));
    let views = Vec::from_iter(
        published.iter().map(|cluster| cluster.snapshot.as_ref().map(|newest| Views::of(&newest.snapshot))),
    );
    let mut alerts = Vec::new();
    for (cluster, views) in published.iter().zip(&views) {
        alerts.extend(cluster.alerts.list.iter().map(|alert| (&**alert, views.as_ref())));
    }
    alerts.retain(|(alert, _)| {
        selector.matches(&alert.labels) && search.as_ref().is_none_or(|search| mentions(alert, search))
    });
    // Each cluster's alerts are already sorted by source.
    match sort_key {
        SortKey::Source => {}
        SortKey::State => alerts.sort_by_key(|(alert, _)| alert.fired_at_unix_ms.is_none()),
        SortKey::Severity => {
            alerts.sort_by_cached_key(|(alert, _)| (alert.fired_at_unix_ms.is_none(), severity_rank(alert)))
        }
    }
    let firing = alerts.iter().filter(|(alert, _)| alert.fired_at_unix_ms.is_some()).count();
    let mut window = paging.window();
    let alerts = alerts[window.take(alerts.len())].iter().map(|&(alert, views)| describe(alert, views)).collect();
    to_json(&Alerts { alerts, firing, page: paging.page(&window) }, request.max_bytes)
}

fn mentions(alert: &alerts::Alert, search: &Search) -> bool {
    let labels = alert.labels.iter().filter(|(name, _)| &***name != "alert_key");
    let annotations = alert.annotations.iter().filter(|(name, _)| &***name != "link");
    labels.chain(annotations).any(|(_, value)| search.matches(value))
}

fn severity_rank(alert: &alerts::Alert) -> usize {
    let severity = alert.labels.get("severity").map_or("", |severity| severity);
    SEVERITIES.iter().position(|known| known.eq_ignore_ascii_case(severity)).unwrap_or(SEVERITIES.len())
}

fn describe<'a>(alert: &'a alerts::Alert, views: Option<&Views<'a>>) -> Alert<'a> {
    let subject = &alert.identity.subject;
    Alert {
        alert: AlertView::of(alert),
        group_path: views.and_then(|views| Some(views.group_path(views.snapshot.find_group(subject.group()?)?))),
        topic_path: views.and_then(|views| Some(views.topic_path(views.snapshot.find_topic(subject.topic()?)?))),
    }
}
