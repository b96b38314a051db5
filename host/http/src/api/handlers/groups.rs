//! The routes for consumer groups.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lagline_engine::model::{CauseKind, Snapshot, Status};
use lagline_export::json;
use lagline_export::views::{Group, GroupDetail, Scaling, Views, Window};
use schemars::JsonSchema;
use serde::Serialize;

use super::scaling;
use crate::advice;
use crate::api::error::ApiError;
use crate::api::label_selector::{LABELS, LabelSelector};
use crate::api::lookup::{failing_plugin_omits_rows, find_group, find_topic};
use crate::api::paging::{LIMIT, OFFSET, OptionalPaging, Page, Paged, page_of_list};
use crate::api::query::{Choice, ORDER, Order, Parameter, Query, Search};
use crate::api::request::ClusterRequest;
use crate::api::response::{JsonResult, check_position_count};

pub const PARAMETERS: &[Parameter] = &[
    Parameter::string(
        "search",
        "Only groups with this text in their name, a label's value, a topic's name, or a member's id, client id, \
         instance id or host.",
    ),
    Parameter::string("status", "Only groups with one of these statuses, separated by commas."),
    Parameter::string("cause", "Only groups with one of these kinds of cause, separated by commas, or with any."),
    LABELS,
    Parameter::string("topic", "Only groups that consume this topic."),
    Parameter::string("sort", "worst (the default), name, lag, lag_seconds, catch_up_seconds or members."),
    ORDER,
    OFFSET,
    LIMIT,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum SortKey {
    Worst,
    Name,
    Lag,
    LagSeconds,
    CatchUpSeconds,
    Members,
}

impl Choice for SortKey {
    const VALUES: &'static [(&'static str, Self)] = &[
        ("worst", Self::Worst),
        ("name", Self::Name),
        ("lag", Self::Lag),
        ("lag_seconds", Self::LagSeconds),
        ("catch_up_seconds", Self::CatchUpSeconds),
        ("members", Self::Members),
    ];
}

#[derive(Serialize, JsonSchema)]
pub struct Groups<'a> {
    groups: Vec<Group<'a>>,
    /// The number of groups with each status, counted before the parameter `status` is applied.
    statuses: BTreeMap<&'static str, u32>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize, JsonSchema)]
pub struct History {
    #[schemars(description = advice::HISTORY_SAMPLES)]
    samples: Vec<Sample>,
}

/// A group's lag at one time, with 7 significant digits.
#[derive(Serialize, JsonSchema)]
struct Sample {
    at: String,
    lag: Option<f32>,
    lag_seconds: Option<f32>,
}

pub fn list(request: &ClusterRequest) -> JsonResult {
    let query = &request.query;
    let sort_key = query.choice("sort")?.unwrap_or(SortKey::Worst);
    let wanted_statuses = query.list("status", &Status::ALL, Status::as_str)?;
    let wanted_causes = match query.get("cause") {
        Some("any") => Some(CauseKind::ALL.to_vec()),
        _ => query.list("cause", &CauseKind::ALL, CauseKind::as_str)?,
    };
    let selector = LabelSelector::from_query(query)?;
    let snapshot = request.fresh_snapshot()?;
    let views = Views::of(snapshot);
    let status_of = |group: u32| snapshot.groups[group as usize].trend.status;

    let mut groups = filter_by_topic_and_search(snapshot, query);
    groups.retain(|&group| selector.matches_group(snapshot, group));
    if let Some(kinds) = wanted_causes {
        groups.retain(|&group| {
            snapshot.groups[group as usize].cause.as_ref().is_some_and(|cause| kinds.contains(&cause.kind))
        });
    }
    let mut statuses = BTreeMap::new();
    for &group in &groups {
        *statuses.entry(status_of(group).as_str()).or_default() += 1;
    }
    if let Some(wanted_statuses) = wanted_statuses {
        groups.retain(|&group| wanted_statuses.contains(&status_of(group)));
    }
    let order = sort(&mut groups, sort_key, &views);
    query.apply_order(&mut groups, order)?;
    let (page, groups) = page_of_list(query, &groups)?;
    request.respond(Groups { groups: groups.iter().map(|&group| views.group(group)).collect(), statuses, page })
}

/// Returns the indexes of the matching groups.
fn filter_by_topic_and_search(snapshot: &Snapshot, query: &Query) -> Vec<u32> {
    let mut groups: Vec<u32> = (0..snapshot.groups.len() as u32).collect();
    if let Some(name) = query.get("topic") {
        groups.retain(|&group| topics_of(snapshot, group).any(|topic| &*snapshot.topics[topic].name == name));
    }
    if let Some(search) = query.search() {
        // Many groups share a topic, so each topic's name is searched only once.
        let topic_matches: Vec<bool> = snapshot.topics.iter().map(|topic| search.matches(&topic.name)).collect();
        groups.retain(|&group| {
            group_or_member_matches(snapshot, group, &search)
                || topics_of(snapshot, group).any(|topic| topic_matches[topic])
        });
    }
    groups
}

/// The indexes of the topics that a group consumes.
fn topics_of(snapshot: &Snapshot, group: u32) -> impl Iterator<Item = usize> {
    snapshot.subscriptions[snapshot.subscriptions_of(group)].iter().map(|subscription| subscription.topic as usize)
}

fn group_or_member_matches(snapshot: &Snapshot, index: u32, search: &Search) -> bool {
    let group = &snapshot.groups[index as usize];
    if search.matches(&group.name) || group.labels.values().any(|value| search.matches(value)) {
        return true;
    }
    snapshot.members[snapshot.members_of(index)].iter().any(|member| {
        search.matches(&member.id)
            || search.matches(&member.client_id)
            || search.matches(&member.host)
            || member.instance_id.as_ref().is_some_and(|instance_id| search.matches(instance_id))
    })
}

/// Sorts in the key's default order, and returns that order.
fn sort(groups: &mut [u32], key: SortKey, views: &Views) -> Order {
    let group = |index: u32| &views.snapshot.groups[index as usize];
    let millis = |seconds: f64| (seconds * 1e3) as u64;
    match key {
        SortKey::Worst => views.sort_groups_worst_first(groups),
        SortKey::Name => groups.sort_by_key(|&index| &group(index).name),
        SortKey::Lag => groups.sort_by_key(|&index| Reverse(group(index).totals.lag())),
        SortKey::LagSeconds => {
            groups.sort_by_key(|&index| Reverse(group(index).trend.time_lag.map(|lag| millis(lag.seconds))));
        }
        SortKey::CatchUpSeconds => {
            groups.sort_by_key(|&index| Reverse(group(index).trend.catch_up.map(|seconds| millis(seconds.into()))));
        }
        SortKey::Members => groups.sort_by_key(|&index| Reverse(group(index).member_count)),
    }
    if key == SortKey::Name { Order::Ascending } else { Order::Descending }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "GroupDetail")]
pub struct Detail<'a> {
    #[serde(flatten)]
    group: GroupDetail<'a>,
    /// What `scale/{group}` tells an autoscaler. Null if that route is off or has no figures.
    scaling: Option<Scaling>,
}

pub fn detail(request: &ClusterRequest) -> JsonResult {
    let paging = OptionalPaging::from_query(&request.query)?;
    let snapshot = request.fresh_snapshot()?;
    let group = find_group(request, snapshot)?;
    let views = Views::of(snapshot);

    // An empty page counts the group's rows without building them.
    let mut empty_page = Window::page(0, 0);
    views.group_page(group, &mut empty_page);
    check_position_count(paging.rows_on_page(empty_page.total()), request.max_bytes)?;

    let mut window = paging.window();
    let scaling = scaling::of_group(request, &snapshot.groups[group as usize].kafka_name);
    let body = Detail { group: views.group_page(group, &mut window), scaling };
    request.respond(Paged { body, page: paging.page(&window) })
}

pub fn subscription(request: &ClusterRequest) -> JsonResult {
    let paging = OptionalPaging::from_query(&request.query)?;
    let snapshot = request.fresh_snapshot()?;
    let subscription = find_subscription(request, snapshot)?;
    let mut window = paging.window();
    let positions = window.take(snapshot.positions_of(subscription as u32).len());
    check_position_count(positions.len(), request.max_bytes)?;
    let body = Views::of(snapshot).subscription_detail(subscription, positions);
    request.respond(Paged { body, page: paging.page(&window) })
}

fn find_subscription(request: &ClusterRequest, snapshot: &Snapshot) -> Result<usize, ApiError> {
    let group = find_group(request, snapshot)?;
    match find_topic(request, snapshot) {
        Ok(topic) => {
            let mut subscriptions = snapshot.subscriptions_of(group);
            if let Some(index) = subscriptions.find(|&index| snapshot.subscriptions[index].topic == topic) {
                return Ok(index);
            }
        }
        // The group's shard reads every topic that the group consumes, so the topic's shard knows no more.
        Err(error) if error.is_wrong_shard() => {}
        Err(error) => return Err(error),
    }
    if !snapshot.groups[group as usize].commits_read {
        Err(ApiError::unavailable("the group's committed offsets could not be read"))
    } else if failing_plugin_omits_rows(request, snapshot) {
        Err(ApiError::omitted_by_plugin("commit or assignment on that topic"))
    } else {
        Err(ApiError::not_found("the group has neither a commit nor an assignment on that topic"))
    }
}

pub const HISTORY_PARAMETERS: &[Parameter] = &[Parameter::string(
    "range",
    "recent (the default), or day for the highest lag of each 10 minutes in the last 24 hours.",
)];

#[derive(Clone, Copy)]
enum HistoryRange {
    Recent,
    Day,
}

impl Choice for HistoryRange {
    const VALUES: &'static [(&'static str, Self)] = &[("recent", Self::Recent), ("day", Self::Day)];
}

pub fn history(request: &ClusterRequest) -> JsonResult {
    let range = request.query.choice("range")?.unwrap_or(HistoryRange::Recent);
    let snapshot = request.fresh_snapshot()?;
    let group = &snapshot.groups[find_group(request, snapshot)? as usize];
    let mut samples = Vec::new();
    let points = match range {
        HistoryRange::Recent => request.published.history.of(&group.kafka_name),
        HistoryRange::Day => request.published.history.day_of(&group.kafka_name),
    };
    for point in points {
        samples.push(Sample { at: json::time(point.unix_ms), lag: point.lag, lag_seconds: point.lag_seconds });
    }
    request.respond(History { samples })
}
