//! The routes for instances, which are the members of consumer groups.

use std::ops::Range;

use lagline_engine::model::Snapshot;
use lagline_export::views::{InstanceDetail, Views};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::error::ApiError;
use crate::api::label_selector::{LABELS, LabelSelector};
use crate::api::lookup::{failing_plugin_omits_rows, find_group};
use crate::api::paging::{LIMIT, OFFSET, Page, page_of_list};
use crate::api::query::Parameter;
use crate::api::request::ClusterRequest;
use crate::api::response::{JsonResult, check_position_count};

pub const PARAMETERS: &[Parameter] = &[
    Parameter::string("member_id", "Only the instance with this member id."),
    Parameter::string("client_id", "Only instances with this client id."),
    Parameter::string("instance_id", "Only instances with this group.instance.id."),
    Parameter::string("host", "Only instances on this host."),
    LABELS,
    OFFSET,
    LIMIT,
];

#[derive(Serialize, JsonSchema)]
pub struct Instances<'a> {
    /// The total lag of the matching instances on all pages. Null if the lag of one of them is unknown, if an instance
    /// may be missing, or if none has a lag.
    lag: Option<u64>,
    /// The highest `lag_seconds` of the matching instances on all pages.
    lag_seconds: Option<f64>,
    instances: Vec<InstanceDetail<'a>>,
    #[serde(flatten)]
    page: Page,
}

/// The members that a request searches: those of one group, or those of all groups.
struct Candidates {
    members: Range<usize>,
    /// False if Kafka may have further members that the snapshot lacks.
    is_complete: bool,
}

struct MemberFilter<'a> {
    /// The path's `{instance}`, which may match any of the four fields below.
    any_field: Option<&'a str>,
    member_id: Option<&'a str>,
    client_id: Option<&'a str>,
    instance_id: Option<&'a str>,
    host: Option<&'a str>,
}

#[derive(Default)]
struct TotalLag {
    offsets: Option<u64>,
    seconds: Option<f64>,
}

pub fn list(request: &ClusterRequest) -> JsonResult {
    let snapshot = request.fresh_snapshot()?;
    let views = Views::of(snapshot);
    let Candidates { members, is_complete } = candidates(request, snapshot)?;
    let filter = MemberFilter::of(request);
    let mut members: Vec<usize> = members.filter(|&member| filter.matches(&views, member)).collect();
    let selector = LabelSelector::from_query(&request.query)?;
    members.retain(|&member| selector.matches_group(snapshot, snapshot.members[member].group));
    if let Some(name) = filter.any_field
        && members.is_empty()
    {
        return Err(no_such_instance(name, is_complete));
    }
    views.sort_members_worst_first(&mut members);
    let total = if is_complete { total_lag(&views, &members) } else { TotalLag::default() };
    let (page, members) = page_of_list(&request.query, &members)?;
    check_position_count(views.count_owned_positions(members), request.max_bytes)?;
    let instances = views.instance_details(members);
    request.respond(Instances { lag: total.offsets, lag_seconds: total.seconds, instances, page })
}

fn candidates(request: &ClusterRequest, snapshot: &Snapshot) -> Result<Candidates, ApiError> {
    if request.path.group().is_none() {
        let all_are_described = snapshot.groups.iter().all(|group| group.member_count.is_some());
        let is_complete = snapshot.summary.listing_complete && all_are_described;
        return Ok(Candidates { members: 0..snapshot.members.len(), is_complete });
    }
    let group = find_group(request, snapshot)?;
    if snapshot.groups[group as usize].member_count.is_none() {
        return Err(ApiError::unavailable("the group's members could not be read"));
    }
    Ok(Candidates { members: snapshot.members_of(group), is_complete: !failing_plugin_omits_rows(request, snapshot) })
}

impl<'a> MemberFilter<'a> {
    fn of(request: &'a ClusterRequest) -> Self {
        Self {
            any_field: request.path.instance(),
            member_id: request.query.get("member_id"),
            client_id: request.query.get("client_id"),
            instance_id: request.query.get("instance_id"),
            host: request.query.get("host"),
        }
    }

    fn matches(&self, views: &Views, member: usize) -> bool {
        let instance = views.instance(member);
        let is_member_id = |name: &str| name == instance.member_id;
        let is_client_id = |name: &str| name == instance.client_id;
        let is_instance_id = |name: &str| Some(name) == instance.instance_id;
        // The metrics show a host as Kafka does, with a slash in front, so both spellings match.
        let is_host = |name: &str| name == instance.host || name == &*views.snapshot.members[member].host;
        let is_any_field =
            |name: &str| is_member_id(name) || is_client_id(name) || is_instance_id(name) || is_host(name);
        self.any_field.is_none_or(is_any_field)
            && self.member_id.is_none_or(is_member_id)
            && self.client_id.is_none_or(is_client_id)
            && self.instance_id.is_none_or(is_instance_id)
            && self.host.is_none_or(is_host)
    }
}

fn no_such_instance(name: &str, all_members_are_known: bool) -> ApiError {
    if all_members_are_known {
        ApiError::not_found(format!("no instance has {name:?} as its member id, client id, instance id or host"))
    } else {
        ApiError::unavailable(format!("no instance {name:?} is known, but some groups could not be read"))
    }
}

/// One member with an unknown lag makes the total unknown. A member to which lag does not apply is skipped.
fn total_lag(views: &Views, members: &[usize]) -> TotalLag {
    let mut figures: Vec<_> = members.iter().map(|&member| views.instance(member).figures).collect();
    figures.retain(|member| member.lag.is_some() || member.unknown_partitions > 0);
    if figures.is_empty() {
        return TotalLag::default();
    }
    TotalLag {
        offsets: figures.iter().try_fold(0u64, |sum, member| Some(sum.saturating_add(member.lag?))),
        seconds: figures.iter().try_fold(0.0, |highest, member| Some(member.lag_seconds?.max(highest))),
    }
}
