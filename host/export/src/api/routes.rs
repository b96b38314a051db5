//! Every route of one cluster, defined once. The router and the OpenAPI document both come from here.

use schemars::{JsonSchema, Schema, SchemaGenerator};

use super::query::{LIMIT, OFFSET, OPTIONAL_LIMIT, ORDER, Paged, Parameter};
use super::request::{Dated, Request};
use super::{Outcome, alerts, clusters, groups, scale, topics};
use crate::views::{GroupDetail, SubscriptionDetail, TopicDetail, name_in};

pub(super) struct Route {
    pub pattern: &'static str,
    pub summary: &'static str,
    pub query: &'static [Parameter],
    pub schema: fn(&mut SchemaGenerator) -> Schema,
    pub answer: fn(&Request) -> Outcome,
}

const fn route<Body: JsonSchema>(
    pattern: &'static str,
    summary: &'static str,
    answer: fn(&Request) -> Outcome,
) -> Route {
    Route { pattern, summary, query: &[], schema: SchemaGenerator::subschema_for::<Body>, answer }
}

/// A route that gives all rows of one group or topic, or a page of them on request.
const fn detail<Body: JsonSchema>(
    pattern: &'static str,
    summary: &'static str,
    answer: fn(&Request) -> Outcome,
) -> Route {
    Route { query: &[OFFSET, OPTIONAL_LIMIT], ..route::<Dated<Paged<Body>>>(pattern, summary, answer) }
}

const fn scaling(pattern: &'static str, summary: &'static str) -> Route {
    route::<Dated<scale::Scaling>>(pattern, summary, scale::answer)
}

const fn instances(pattern: &'static str, summary: &'static str) -> Route {
    let query = &[
        ("member_id", "Only this member."),
        ("client_id", "Only those with this client id."),
        ("instance_id", "Only those with this group.instance.id."),
        ("host", "Only those at this address."),
        OFFSET,
        LIMIT,
    ];
    Route { query, ..route::<Dated<groups::Instances>>(pattern, summary, groups::instances) }
}

pub(super) static ROUTES: &[Route] = &[
    route::<clusters::Cluster>(
        "status",
        "Whether the data is fresh, and each phase's and plugin's time and errors",
        clusters::status,
    ),
    Route {
        query: alerts::PARAMETERS,
        ..route::<alerts::Alerts>("alerts", "Pending and firing alerts", |request| {
            alerts::list(std::slice::from_ref(request.source), &request.query, request.max_bytes)
        })
    },
    Route {
        query: &[
            (
                "search",
                "Text in its name, a label's value, a topic's name, or a member's client id, instance id or host.",
            ),
            ("status", "Only those with one of these statuses, separated by commas."),
            ("topic", "Only those on this topic."),
            ("sort", "worst (the default), name, lag, lag_seconds, catch_up_seconds or members."),
            ORDER,
            OFFSET,
            LIMIT,
        ],
        ..route::<Dated<groups::Groups>>("groups", "Groups, worst first", groups::list)
    },
    detail::<GroupDetail>("groups/{group}", "One group, with its topics and instances", groups::one),
    route::<Dated<groups::History>>("groups/{group}/history", "Its recent lag", groups::history),
    detail::<SubscriptionDetail>("groups/{group}/topics/{topic}", "One group on one topic", groups::on_topic),
    instances("groups/{group}/instances", "A group's instances, worst first"),
    instances("groups/{group}/instances/{instance}", "Those of them that go by a name"),
    instances("instances", "All groups' instances, worst first"),
    instances("instances/{instance}", "Those of them that go by a name"),
    Route {
        query: &[
            ("search", "Text in its name or a label's value."),
            (
                "sort",
                "name (the default), partition_count, retained_offsets, produced_per_second, size_bytes or group_count.",
            ),
            ORDER,
            OFFSET,
            LIMIT,
        ],
        ..route::<Dated<topics::Topics>>("topics", "Topics", topics::list)
    },
    detail::<TopicDetail>("topics/{topic}", "One topic, with its partitions and groups", topics::one),
    scaling("scale/{group}", "A group's backlog, for an autoscaler"),
    scaling("scale/{group}/{topic}", "The same on one topic"),
    scaling("scale/{group}/{topic}/{reset}", "The same, counting partitions without a commit by a reset policy"),
    scaling("drain/{time}/{group}", "As scale, with the replicas for a time of your choice"),
    scaling("drain/{time}/{group}/{topic}", "The same on one topic"),
    scaling("drain/{time}/{group}/{topic}/{reset}", "The same with a reset policy"),
];

impl Route {
    /// `None` if these are not its segments.
    pub fn arguments_in<'a>(&self, segments: &[&'a str]) -> Option<Vec<(&'static str, &'a str)>> {
        let parts = self.pattern.split('/');
        let is_literal = |part: &str| !part.starts_with('{');
        let fits = parts.clone().count() == segments.len()
            && parts.clone().zip(segments).all(|(part, segment)| !is_literal(part) || part == *segment);
        let arguments = parts.zip(segments).filter(|(part, _)| !is_literal(part));
        fits.then(|| arguments.map(|(part, segment)| (part.trim_matches(['{', '}']), name_in(segment))).collect())
    }
}
