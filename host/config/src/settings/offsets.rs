//! The settings for where committed offsets come from.

use std::time::Duration;

use clap::{Args, ValueEnum};

use crate::values::duration_between;

#[derive(Args)]
pub struct Offsets {
    /// Where to read committed offsets: api sends OffsetFetch to the group coordinators, and topic consumes __consumer_offsets, which needs the Read ACL on that topic
    #[arg(long = "offsets.source", value_name = "SOURCE", default_value = "api")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    source: OffsetSource,
    /// How far lagline may fall behind on a partition of __consumer_offsets before the lag of that partition's groups is unknown
    #[arg(long = "offsets.max-delay", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = duration_between(Duration::from_secs(2), Duration::from_secs(3600)))]
    pub max_delay: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum OffsetSource {
    Api,
    Topic,
}

impl Offsets {
    pub fn follows_topic(&self) -> bool {
        self.source == OffsetSource::Topic
    }
}
