//! The routes for topics.

use std::cmp::Reverse;

use lagline_engine::model::Snapshot;
use lagline_export::views::{Topic, Views};
use schemars::JsonSchema;
use serde::Serialize;

use crate::api::label_selector::{LABELS, LabelSelector};
use crate::api::lookup::{check_shard, find_topic};
use crate::api::paging::{LIMIT, OFFSET, OptionalPaging, Page, Paged, page_of_list};
use crate::api::query::{Choice, ORDER, Order, Parameter};
use crate::api::request::ClusterRequest;
use crate::api::response::JsonResult;

pub const PARAMETERS: &[Parameter] = &[
    Parameter::string("search", "Only topics with this text in their name or in a label's value."),
    LABELS,
    Parameter::string(
        "sort",
        "name (the default), partition_count, retained_offsets, produced_per_second, size_bytes or group_count.",
    ),
    ORDER,
    OFFSET,
    LIMIT,
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum SortKey {
    Name,
    PartitionCount,
    RetainedOffsets,
    ProducedPerSecond,
    SizeBytes,
    GroupCount,
}

impl Choice for SortKey {
    const VALUES: &'static [(&'static str, Self)] = &[
        ("name", Self::Name),
        ("partition_count", Self::PartitionCount),
        ("retained_offsets", Self::RetainedOffsets),
        ("produced_per_second", Self::ProducedPerSecond),
        ("size_bytes", Self::SizeBytes),
        ("group_count", Self::GroupCount),
    ];
}

#[derive(Serialize, JsonSchema)]
pub struct Topics<'a> {
    topics: Vec<Topic<'a>>,
    #[serde(flatten)]
    page: Page,
}

pub fn list(request: &ClusterRequest) -> JsonResult {
    let query = &request.query;
    let sort_key = query.choice("sort")?.unwrap_or(SortKey::Name);
    let snapshot = request.fresh_snapshot()?;

    let mut topics: Vec<u32> = (0..snapshot.topics.len() as u32).collect();
    topics.retain(|&index| snapshot.owns(&snapshot.topics[index as usize]));
    let selector = LabelSelector::from_query(query)?;
    topics.retain(|&index| selector.matches(&snapshot.topics[index as usize].labels));
    if let Some(search) = query.search() {
        topics.retain(|&index| {
            let topic = &snapshot.topics[index as usize];
            search.matches(&topic.name) || topic.labels.values().any(|value| search.matches(value))
        });
    }
    let order = sort(&mut topics, sort_key, snapshot);
    query.apply_order(&mut topics, order)?;
    let (page, topics) = page_of_list(query, &topics)?;
    let views = Views::of(snapshot);
    request.respond(Topics { topics: topics.iter().map(|&index| views.topic(index)).collect(), page })
}

/// Sorts in the key's default order, with ties by name, and returns that order.
fn sort(topics: &mut [u32], key: SortKey, snapshot: &Snapshot) -> Order {
    topics.sort_by_key(|&index| &snapshot.topics[index as usize].name);
    topics.sort_by_key(|&index| {
        let topic = &snapshot.topics[index as usize];
        Reverse(match key {
            SortKey::Name => None,
            SortKey::PartitionCount => Some(topic.partition_count.into()),
            SortKey::RetainedOffsets => topic.totals.retained_offsets(),
            SortKey::ProducedPerSecond => topic.produce_rate.map(|rate| (f64::from(rate) * 1e6) as u64),
            SortKey::SizeBytes => topic.size_bytes,
            SortKey::GroupCount => topic.totals.groups.map(u64::from),
        })
    });
    if key == SortKey::Name { Order::Ascending } else { Order::Descending }
}

pub fn detail(request: &ClusterRequest) -> JsonResult {
    let paging = OptionalPaging::from_query(&request.query)?;
    let snapshot = request.fresh_snapshot()?;
    let topic = find_topic(request, snapshot)?;
    // The snapshot also has the other shards' topics that this shard's groups consume.
    check_shard(request, &snapshot.topics[topic as usize].kafka_name)?;
    let mut window = paging.window();
    let body = Views::of(snapshot).topic_detail(topic, &mut window);
    request.respond(Paged { body, page: paging.page(&window) })
}
