//! Groups and their instances.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use lagline_engine::snapshot::{Snapshot, Status};
use schemars::JsonSchema;
use serde::Serialize;

use super::query::{Page, Paged};
use super::request::Request;
use super::{Outcome, Refusal, body};
use crate::json;
use crate::views::{Group, InstanceDetail, Views, Window};

#[derive(Serialize, JsonSchema)]
pub(super) struct Groups<'a> {
    groups: Vec<Group<'a>>,
    /// How many have each status, among those that match all but the parameter `status`.
    statuses: BTreeMap<&'static str, u32>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Instances<'a> {
    /// The sum over all that match, on all pages. Null if one is unknown or may be missing, or none has a lag.
    lag: Option<u64>,
    /// The worst of theirs.
    lag_seconds: Option<f64>,
    instances: Vec<InstanceDetail<'a>>,
    #[serde(flatten)]
    page: Page,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct History {
    /// Oldest first, and at most 60, spread over --web.history.
    samples: Vec<Sample>,
}

/// Its figures keep 7 digits.
#[derive(Serialize, JsonSchema)]
struct Sample {
    at: String,
    lag: Option<f32>,
    lag_seconds: Option<f32>,
}

pub(super) fn list(request: &Request) -> Outcome {
    let sort = request.query.choice("sort", &["worst", "name", "lag", "lag_seconds", "catch_up_seconds", "members"])?;
    let known = Status::ALL.map(Status::as_str);
    let wanted = Vec::from_iter(request.query.parameter("status").into_iter().flat_map(|it| it.split(',')));
    if wanted.iter().any(|it| !known.contains(it)) {
        return Err(Refusal::bad(format!("status: expected a list out of {}", known.join(", "))));
    }
    request.with_snapshot(|views, dater| {
        let (group, mut statuses) = (|at: u32| &views.snapshot.groups[at as usize], BTreeMap::new());
        let mut rows = matching(request, views.snapshot);
        rows.iter().for_each(|&at| *statuses.entry(group(at).trend.status.as_str()).or_default() += 1);
        rows.retain(|&at| wanted.is_empty() || wanted.contains(&group(at).trend.status.as_str()));
        let millis = |seconds: f64| (seconds * 1e3) as u64;
        match sort {
            "worst" => views.sort_groups_worst_first(&mut rows),
            "name" => rows.sort_by_key(|&at| &group(at).name),
            "lag" => rows.sort_by_key(|&at| Reverse(group(at).totals.lag())),
            "lag_seconds" => rows.sort_by_key(|&at| Reverse(group(at).trend.time_lag.map(|it| millis(it.seconds)))),
            "catch_up_seconds" => rows.sort_by_key(|&at| Reverse(group(at).trend.catch_up.map(|it| millis(it.into())))),
            _ => rows.sort_by_key(|&at| Reverse(group(at).member_count)),
        }
        request.query.order(&mut rows, if sort == "name" { "asc" } else { "desc" })?;
        let (page, rows) = request.query.page(&rows)?;
        dater.date(Groups { groups: rows.iter().map(|&at| views.group(at)).collect(), statuses, page })
    })
}

/// By `search` and `topic`.
fn matching(request: &Request, snapshot: &Snapshot) -> Vec<u32> {
    let topics_of = |group| snapshot.subscriptions[snapshot.subscriptions_of(group)].iter().map(|it| it.topic as usize);
    let mut rows = Vec::from_iter(0..snapshot.groups.len() as u32);
    if let Some(topic) = request.query.parameter("topic") {
        rows.retain(|&at| topics_of(at).any(|at| &*snapshot.topics[at].name == topic));
    }
    if let Some(holds) = request.query.search() {
        let topic_matches = Vec::from_iter(snapshot.topics.iter().map(|it| holds(&it.name)));
        rows.retain(|&at| {
            let (group, members) = (&snapshot.groups[at as usize], &snapshot.members[snapshot.members_of(at)]);
            let of_members = members.iter().flat_map(|it| [&it.client_id, &it.host].into_iter().chain(&it.instance_id));
            [&group.name].into_iter().chain(group.labels.values()).chain(of_members).any(|text| holds(text))
                || topics_of(at).any(|at| topic_matches[at])
        });
    }
    rows
}

pub(super) fn one(request: &Request) -> Outcome {
    let paging = request.query.paging()?;
    request.with_snapshot(|views, dater| {
        let group = request.group(views.snapshot)?;
        let mut counter = Window::page(0, 0);
        views.group_page(group, &mut counter);
        body::check_positions(paging.rows_of(counter.total()), request.max_bytes)?;

        let mut window = paging.window();
        let body = views.group_page(group, &mut window);
        dater.date(Paged { body, page: paging.page(&window) })
    })
}

pub(super) fn on_topic(request: &Request) -> Outcome {
    let paging = request.query.paging()?;
    request.with_snapshot(|views, dater| {
        let (snapshot, group) = (views.snapshot, request.group(views.snapshot)?);
        let missing = || match snapshot.groups[group as usize].commits_read {
            true if request.are_rows_left_out(snapshot) => Refusal::left_out("commit or assignment on that topic"),
            true => Refusal::not_found("the group has neither a commit nor an assignment on that topic"),
            false => Refusal::unavailable("the group's commits could not be read"),
        };
        let topic =
            request.topic(snapshot).map_err(|refusal| if refusal.shard.is_some() { missing() } else { refusal })?;
        let found = snapshot.subscriptions_of(group).find(|&at| snapshot.subscriptions[at].topic == topic);
        let subscription = found.ok_or_else(missing)?;
        let mut window = paging.window();
        let rows = window.take(snapshot.positions_of(subscription as u32).len());
        body::check_positions(rows.len(), request.max_bytes)?;
        dater.date(Paged { body: views.subscription_detail(subscription, rows), page: paging.page(&window) })
    })
}

pub(super) fn history(request: &Request) -> Outcome {
    request.with_snapshot(|views, dater| {
        let group = &views.snapshot.groups[request.group(views.snapshot)? as usize];
        let samples = request.source.board.history().of(&group.kafka_name).into_iter();
        let samples = samples.map(|(at, [lag, lag_seconds])| Sample { at: json::time(at), lag, lag_seconds });
        dater.date(History { samples: samples.collect() })
    })
}

pub(super) fn instances(request: &Request) -> Outcome {
    request.with_snapshot(|views, dater| {
        let (mut rows, all_are_known) = members_asked_for(request, views)?;
        views.sort_members_worst_first(&mut rows);
        let figures = Vec::from_iter(rows.iter().map(|&at| views.instance(at).figures));
        let counted = || figures.iter().filter(|it| it.lag.is_some() || it.unknown_partitions > 0);
        let (lag, lag_seconds) = match counted().next().filter(|_| all_are_known) {
            None => (None, None),
            Some(_) => (
                counted().try_fold(0u64, |sum, it| Some(sum.saturating_add(it.lag?))),
                counted().try_fold(0.0, |worst, it| Some(it.lag_seconds?.max(worst))),
            ),
        };
        let (page, rows) = request.query.page(&rows)?;
        body::check_positions(views.count_owned_positions(rows), request.max_bytes)?;
        dater.date(Instances { lag, lag_seconds, instances: views.instance_details(rows), page })
    })
}

/// With whether it is certain that no other matches.
fn members_asked_for(request: &Request, views: &Views) -> Result<(Vec<usize>, bool), Refusal> {
    let snapshot = views.snapshot;
    let (rows, all_are_known) = match request.argument("group").map(|_| request.group(snapshot)).transpose()? {
        Some(group) if snapshot.groups[group as usize].member_count.is_none() => {
            return Err(Refusal::unavailable("the group's members could not be read"));
        }
        Some(group) => (snapshot.members_of(group), !request.are_rows_left_out(snapshot)),
        None => (
            0..snapshot.members.len(),
            snapshot.summary.listing_complete && snapshot.groups.iter().all(|it| it.member_count.is_some()),
        ),
    };
    let by_field = ["member_id", "client_id", "instance_id", "host"].map(|name| request.query.parameter(name));
    let by_any = request.argument("instance");
    let rows = Vec::from_iter(rows.filter(|&at| {
        let it = views.instance(at);
        let names = [Some(it.member_id), Some(it.client_id), it.instance_id, Some(it.host)];
        // The metrics show a host as Kafka does, with a slash in front.
        let is = |name: Option<&str>, wanted: &str| {
            name == Some(wanted) || (name == names[3] && *wanted == *snapshot.members[at].host)
        };
        by_any.is_none_or(|wanted| names.iter().any(|&name| is(name, wanted)))
            && names.iter().zip(by_field).all(|(&name, wanted)| wanted.is_none_or(|wanted| is(name, wanted)))
    }));
    match by_any {
        Some(name) if rows.is_empty() && all_are_known => Err(Refusal::not_found(format!(
            "no instance has {name:?} as its member id, client id, instance id or host"
        ))),
        Some(name) if rows.is_empty() => {
            Err(Refusal::unavailable(format!("no instance {name:?} is known, but some groups could not be read")))
        }
        _ => Ok((rows, all_are_known)),
    }
}
