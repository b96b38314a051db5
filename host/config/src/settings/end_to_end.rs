//! The settings of the end-to-end probe.

use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use lagline_engine::Name;
use lagline_engine::model::end_to_end::Timeouts;
use lagline_kafka::end_to_end::Plan;

use crate::values::{self, duration, duration_between};

#[derive(Args)]
pub struct EndToEnd {
    /// Run the end-to-end probe, which creates a topic, produces to each broker, consumes the records, and commits offsets
    #[arg(id = "end-to-end.enabled", long = "end-to-end.enabled")]
    enabled: bool,
    /// The end-to-end probe's topic, which gets a partition on each broker
    #[arg(long = "end-to-end.topic", value_name = "NAME", default_value = "lagline-end-to-end")]
    #[arg(value_parser = values::topic)]
    topic: Name,
    /// The group that the end-to-end probe commits offsets for. The probe never joins the group
    #[arg(long = "end-to-end.group", value_name = "ID", default_value = "lagline-end-to-end")]
    #[arg(value_parser = values::identifier)]
    group: String,
    /// The time between the end-to-end probe's records on one partition. An offset commit follows every fifth record
    #[arg(id = "end-to-end.interval", long = "end-to-end.interval", value_name = "DURATION", default_value = "1s")]
    #[arg(value_parser = duration_between(Duration::from_millis(10), Duration::from_secs(3600)))]
    interval: Duration,
    /// The timeout of the end-to-end probe's produce requests and offset commits
    #[arg(id = "end-to-end.timeout", long = "end-to-end.timeout", value_name = "DURATION", default_value = "5s")]
    #[arg(value_parser = duration_between(Duration::from_secs(1), Duration::from_secs(300)))]
    timeout: Duration,
    /// The time after which the end-to-end probe counts a record that it has not consumed as lost
    #[arg(long = "end-to-end.round-trip-timeout", value_name = "DURATION", default_value = "20s")]
    #[arg(value_parser = duration)]
    round_trip_timeout: Duration,
}

impl EndToEnd {
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Returns `None` if the probe is off.
    pub fn plan(&self) -> anyhow::Result<Option<Plan>> {
        if !self.enabled {
            return Ok(None);
        }
        ensure!(
            self.round_trip_timeout >= self.timeout,
            "--end-to-end.round-trip-timeout must be at least --end-to-end.timeout ({:?})",
            self.timeout
        );
        Ok(Some(Plan {
            topic: self.topic.clone(),
            group: self.group.as_str().into(),
            interval: self.interval,
            timeouts: Timeouts { response: self.timeout, round_trip: self.round_trip_timeout },
        }))
    }
}
