//! The routes for the timeline of incidents.

use std::borrow::Cow;
use std::cmp::Reverse;

use lagline_engine::model::Labels;
use lagline_export::incidents::{self, Change};
use lagline_export::json;
use lagline_export::views::{Cause, Views};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::label_selector::{LABELS, LabelSelector};
use crate::api::lookup::find_group;
use crate::api::paging::{LIMIT, OFFSET, Page, page_of_list};
use crate::api::query::Parameter;
use crate::api::request::ClusterRequest;
use crate::api::response::JsonResult;

pub const PARAMETERS: &[Parameter] =
    &[Parameter::string("search", "Only incidents of groups with this text in their name."), LABELS, OFFSET, LIMIT];

#[derive(Serialize, JsonSchema)]
pub struct Incidents<'a> {
    /// The incidents of the last 7 days, newest first.
    incidents: Vec<Incident<'a>>,
    #[serde(flatten)]
    page: Page,
}

/// One change that lagline saw. The fields that do not apply to its `event` are null.
#[derive(Serialize, JsonSchema)]
struct Incident<'a> {
    /// When lagline saw the change, in RFC 3339.
    at: String,
    /// What changed. `cause` means that a cause was found or that its trouble ended, and `caught-up` that it is gone.
    #[schemars(extend("enum" = ["status", "cause", "caught-up", "alert-fired", "alert-resolved", "rebalances"]))]
    event: &'static str,
    /// The group's name. Null for an alert that is about no group.
    group: Option<&'a str>,
    /// The group's segment in API URLs, already percent-encoded.
    group_path: Option<Cow<'a, str>>,
    /// The new status.
    status: Option<&'a str>,
    /// The cause as it was then.
    cause: Option<Cause<'a>>,
    /// The alert's name.
    alert: Option<&'a str>,
    /// The topic that the alert is about.
    topic: Option<&'a str>,
    /// How many rebalances followed each other, none more than 5 minutes after the one before.
    rebalances: Option<u32>,
    /// When the last of those rebalances was seen, in RFC 3339.
    until: Option<String>,
}

/// Only the groups that the snapshot has are listed, so that a group which a plugin hides stays hidden.
pub fn list(request: &ClusterRequest) -> JsonResult {
    let snapshot = request.fresh_snapshot()?;
    let selector = LabelSelector::from_query(&request.query)?;
    let search = request.query.search();
    let timelines = &request.published.incidents;

    let mut incidents = Vec::new();
    let mut groups = 0..snapshot.groups.len() as u32;
    if request.path.group().is_some() {
        let group = find_group(request, snapshot)?;
        groups = group..group + 1;
    } else if search.is_none() && selector.matches(&Labels::new()) {
        incidents.extend(timelines.of(None).map(|incident| (incident, None)));
    }
    for index in groups.filter(|&group| selector.matches_group(snapshot, group)) {
        let group = &snapshot.groups[index as usize];
        if search.as_ref().is_none_or(|search| search.matches(&group.name)) {
            incidents.extend(timelines.of(Some(&group.kafka_name)).map(|incident| (incident, Some(index))));
        }
    }
    incidents.reverse();
    incidents.sort_by_key(|(incident, _)| Reverse(incident.at_unix_ms));

    let (page, incidents) = page_of_list(&request.query, &incidents)?;
    let views = Views::of(snapshot);
    let incidents = incidents.iter().map(|&(incident, group)| describe(incident, group, &views)).collect();
    request.respond(Incidents { incidents, page })
}

fn describe<'a>(incident: &'a incidents::Incident, group: Option<u32>, views: &Views<'a>) -> Incident<'a> {
    let snapshot = views.snapshot;
    let base = Incident {
        at: json::time(incident.at_unix_ms),
        event: "caught-up",
        group: group.map(|group| &*snapshot.groups[group as usize].name),
        group_path: group.map(|group| views.group_path(group)),
        status: None,
        cause: None,
        alert: None,
        topic: None,
        rebalances: None,
        until: None,
    };
    match &incident.change {
        Change::CaughtUp => base,
        Change::Status(status) => Incident { event: "status", status: Some(status), ..base },
        Change::Cause(cause) => {
            Incident { event: "cause", cause: group.map(|group| views.cause(group, cause)), ..base }
        }
        Change::Alert { name, topic, is_resolved } => {
            let topic = topic.as_ref().and_then(|topic| snapshot.find_topic(topic));
            Incident {
                event: if *is_resolved { "alert-resolved" } else { "alert-fired" },
                alert: Some(name),
                topic: topic.map(|topic| &*snapshot.topics[topic as usize].name),
                ..base
            }
        }
        Change::Rebalances { count, last_unix_ms } => {
            Incident { event: "rebalances", rebalances: Some(*count), until: Some(json::time(*last_unix_ms)), ..base }
        }
    }
}
