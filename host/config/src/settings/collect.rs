//! The settings for when collection cycles run, and for which topics and groups they read.

use std::time::Duration;

use clap::{ArgAction, Args, value_parser};
use lagline_engine::model::{GroupType, Shard};

use crate::values::{self, Pattern, duration};

#[derive(Args)]
pub struct Collect {
    /// The time from the start of one collection cycle to the start of the next, unless cycles are aligned to scrapes
    #[arg(id = "collect.interval", long = "collect.interval", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = duration)]
    pub interval: Duration,
    /// Align cycles to scrapes. Cycles then run at a whole fraction of a regular scraper's period, or end just before each scrape that has ?primary=true
    #[arg(long = "collect.align", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    pub align: bool,
    /// How many scrapes in a row must fit one period before cycles are aligned to them
    #[arg(long = "collect.align-samples", value_name = "COUNT", default_value = "4")]
    #[arg(value_parser = value_parser!(u8).range(2..=16))]
    pub align_samples: u8,
    /// How early or late a scrape may be, as a fraction of the scrape period
    #[arg(long = "collect.align-tolerance", value_name = "FRACTION", default_value = "0.1")]
    #[arg(value_parser = values::fraction)]
    pub align_tolerance: f64,
    /// The shortest time between the starts of cycles that are aligned to primary scrapes. At most half of --collect.stale-after is used
    #[arg(long = "collect.min-interval", value_name = "DURATION", default_value = "2s", value_parser = duration)]
    pub min_interval: Duration,
    /// The time to wait before the first cycle
    #[arg(long = "collect.initial-delay", value_name = "DURATION", default_value = "0s")]
    #[arg(value_parser = values::duration_or_zero)]
    pub initial_delay: Duration,
    /// The age at which a snapshot is no longer served. By default three times the longest of --collect.interval, --collect.min-interval and --kafka.timeout, and at least 60s
    #[arg(long = "collect.stale-after", value_name = "DURATION", value_parser = duration)]
    pub stale_after: Option<Duration>,
    /// The most positions (pairs of a group and a partition) in one cycle. A cycle that finds more fails
    #[arg(long = "collect.max-positions", value_name = "COUNT", default_value = "5000000")]
    #[arg(value_parser = values::count)]
    pub max_positions: u32,
    /// Monitor only shard I of N, counting from 0. I may be a StatefulSet's pod name, as in lagline-2/4
    #[arg(long, value_name = "I/N", default_value = "0/1")]
    pub shard: Shard,
    /// Monitor only the topics whose name matches this unanchored regular expression
    #[arg(long = "topic.filter", value_name = "REGEX")]
    pub topic_filter: Option<Pattern>,
    /// Leave out the topics whose name matches this unanchored regular expression
    #[arg(long = "topic.exclude", value_name = "REGEX")]
    pub topic_exclude: Option<Pattern>,
    /// Monitor only the groups whose id matches this unanchored regular expression
    #[arg(long = "group.filter", value_name = "REGEX")]
    pub group_filter: Option<Pattern>,
    /// Leave out the groups whose id matches this unanchored regular expression
    #[arg(long = "group.exclude", value_name = "REGEX")]
    pub group_exclude: Option<Pattern>,
    /// The group types to leave out: any of classic, consumer, share, streams and external
    #[arg(long = "group.exclude-types", value_name = "LIST", value_delimiter = ',', value_parser = values::group_type)]
    pub excluded_types: Vec<GroupType>,
    /// A group to monitor even if no broker lists it or a filter excludes it. Repeatable
    #[arg(long = "group.name", value_name = "ID")]
    pub named_groups: Vec<String>,
    /// Show a group's committed offsets on all topics. With false, a group that has assignments shows only its assigned topics
    #[arg(long = "offset.show-all", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    pub show_all: bool,
}
