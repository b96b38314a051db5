//! Every route of the API.

use lagline_export::views::{Scaling, SubscriptionDetail, TopicDetail};
use schemars::{JsonSchema, json_schema};

use super::capacity::Pool;
use super::handlers::{alerts, clusters, groups, incidents, instances, scaling, topics};
use super::paging::{OFFSET, OPTIONAL_LIMIT, Paged};
use super::request::ClusterRequest;
use super::response::{JsonResult, Timestamped};
use super::route::Handler::{AllClusters, AllClustersOrOne, OneCluster, OpenApi};
use super::route::Route;

pub static ROUTES: &[Route] = &[
    Route {
        response_schema: |_| json_schema!({ "type": "object" }),
        ..Route::new::<()>("openapi.json", "This OpenAPI document", OpenApi)
    },
    Route::new::<clusters::Clusters>("clusters", "The clusters, each with its status", AllClusters(clusters::list)),
    Route::new::<clusters::Cluster>(
        "status",
        "Whether a cluster's data is fresh, with the duration and errors of each phase and plugin",
        OneCluster(clusters::status),
    ),
    Route::new::<alerts::Alerts>("alerts", "Pending and firing alerts", AllClustersOrOne(alerts::list))
        .with_query(alerts::PARAMETERS),
    snapshot_route::<groups::Groups>("groups", "Consumer groups, worst first", groups::list)
        .with_strict_query(groups::PARAMETERS),
    detail_route::<groups::Detail>("groups/{group}", "One group, with its topics and instances", groups::detail),
    snapshot_route::<groups::History>("groups/{group}/history", "A group's recent lag", groups::history)
        .with_query(groups::HISTORY_PARAMETERS),
    incidents_route("groups/{group}/incidents", "A group's changes of status and cause, its alerts and its rebalances"),
    incidents_route("incidents", "The incidents of all groups, newest first"),
    detail_route::<SubscriptionDetail>(
        "groups/{group}/topics/{topic}",
        "One group's lag on each partition of one topic",
        groups::subscription,
    ),
    instances_route("groups/{group}/instances", "A group's instances, worst first"),
    instances_route(
        "groups/{group}/instances/{instance}",
        "A group's instances that have a given member id, client id, instance id or host",
    ),
    instances_route("instances", "The instances of all groups, worst first"),
    instances_route(
        "instances/{instance}",
        "The instances of all groups that have a given member id, client id, instance id or host",
    ),
    snapshot_route::<topics::Topics>("topics", "Topics", topics::list).with_strict_query(topics::PARAMETERS),
    detail_route::<TopicDetail>("topics/{topic}", "One topic, with its partitions and groups", topics::detail),
    scaling_route("scale/{group}", "A group's lag and the replicas that it needs, for an autoscaler"),
    scaling_route("scale/{group}/{topic}", "A group's lag and replicas on one topic"),
    scaling_route(
        "scale/{group}/{topic}/{reset}",
        "A group's lag and replicas on one topic, with a reset policy for partitions that have no committed offset",
    ),
    scaling_route("drain/{time}/{group}", "A group's lag, and the replicas that drain it in a given time"),
    scaling_route(
        "drain/{time}/{group}/{topic}",
        "A group's lag on one topic, and the replicas that drain it in a given time",
    ),
    scaling_route(
        "drain/{time}/{group}/{topic}/{reset}",
        "A group's lag on one topic by a reset policy, and the replicas that drain it in a given time",
    ),
];

/// A route that responds from one cluster's snapshot.
const fn snapshot_route<Body: JsonSchema>(
    pattern: &'static str,
    summary: &'static str,
    handler: fn(&ClusterRequest) -> JsonResult,
) -> Route {
    Route::new::<Timestamped<Body>>(pattern, summary, OneCluster(handler))
}

/// A route that returns all rows of one group or topic, or a page of them on request.
const fn detail_route<Body: JsonSchema>(
    pattern: &'static str,
    summary: &'static str,
    handler: fn(&ClusterRequest) -> JsonResult,
) -> Route {
    snapshot_route::<Paged<Body>>(pattern, summary, handler).with_query(&[OFFSET, OPTIONAL_LIMIT])
}

const fn instances_route(pattern: &'static str, summary: &'static str) -> Route {
    snapshot_route::<instances::Instances>(pattern, summary, instances::list).with_strict_query(instances::PARAMETERS)
}

const fn incidents_route(pattern: &'static str, summary: &'static str) -> Route {
    snapshot_route::<incidents::Incidents>(pattern, summary, incidents::list).with_strict_query(incidents::PARAMETERS)
}

const fn scaling_route(pattern: &'static str, summary: &'static str) -> Route {
    let route = snapshot_route::<Scaling>(pattern, summary, scaling::recommend);
    Route { pool: Pool::Scaling, ..route.with_query(scaling::PARAMETERS) }
}
