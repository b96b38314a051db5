//! Topics.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Serialize;

use super::Outcome;
use super::query::{Page, Paged};
use super::request::Request;
use crate::views::Topic;

#[derive(Serialize, JsonSchema)]
pub(super) struct Topics<'a> {
    topics: Vec<Topic<'a>>,
    #[serde(flatten)]
    page: Page,
}

pub(super) fn list(request: &Request) -> Outcome {
    let keys = ["name", "partition_count", "retained_offsets", "produced_per_second", "size_bytes", "group_count"];
    let sort = request.query.choice("sort", &keys)?;
    request.with_snapshot(|views, dater| {
        let topic = |at: u32| &views.snapshot.topics[at as usize];
        let mut rows = Vec::from_iter(0..views.snapshot.topics.len() as u32);
        rows.retain(|&at| views.snapshot.owns(topic(at)));
        if let Some(holds) = request.query.search() {
            rows.retain(|&at| holds(&topic(at).name) || topic(at).labels.values().any(|value| holds(value)));
        }
        rows.sort_by_key(|&at| &topic(at).name);
        rows.sort_by_key(|&at| {
            Reverse(match (sort, topic(at)) {
                ("partition_count", it) => Some(it.partition_count.into()),
                ("retained_offsets", it) => it.totals.retained_offsets(),
                ("produced_per_second", it) => it.produce_rate.map(|rate| (f64::from(rate) * 1e6) as u64),
                ("size_bytes", it) => it.size_bytes,
                ("group_count", it) => it.totals.groups.map(u64::from),
                _ => None,
            })
        });
        request.query.order(&mut rows, if sort == "name" { "asc" } else { "desc" })?;
        let (page, rows) = request.query.page(&rows)?;
        dater.date(Topics { topics: rows.iter().map(|&at| views.topic(at)).collect(), page })
    })
}

pub(super) fn one(request: &Request) -> Outcome {
    let paging = request.query.paging()?;
    request.with_snapshot(|views, dater| {
        let topic = request.topic(views.snapshot)?;
        request.check_shard(&views.snapshot.topics[topic as usize].kafka_name)?;
        let mut window = paging.window();
        let body = views.topic_detail(topic, &mut window);
        dater.date(Paged { body, page: paging.page(&window) })
    })
}
