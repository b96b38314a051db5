//! What lagline can watch beside lag, and where it gets commits from.

use std::time::Duration;

use anyhow::ensure;
use clap::{Args, ValueEnum};
use lagline_engine::Name;
use lagline_engine::end_to_end::Timeouts;
use lagline_engine::survey::Intervals;
use lagline_export::catalogue::TopicKey;
use lagline_kafka::end_to_end::Plan;

use super::values::{self, duration, duration_between, duration_or_zero};

pub const FACTS: &str = "Cluster, brokers and topics";
pub const OFFSETS: &str = "Source of commits";
pub const END_TO_END: &str = "End-to-end probe";
const SIZES_FOR_A_SCHEME: Duration = Duration::from_secs(60);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Facts {
    /// How often to read the cluster's release, controller and fenced brokers. 0 never does
    #[arg(long = "cluster-info.interval", value_name = "DURATION", default_value = "30s", value_parser = duration_or_zero)]
    cluster_interval: Duration,
    /// How often to read sizes and free space. By default never, or 1m with kminion's names
    #[arg(long = "sizes.interval", value_name = "DURATION", value_parser = duration_or_zero)]
    sizes_interval: Option<Duration>,
    /// How often to read each broker's default retention. 0 never does
    #[arg(long = "broker-settings.interval", value_name = "DURATION", default_value = "0s", value_parser = duration_or_zero)]
    broker_settings_interval: Duration,
    /// How often to read topic configs. 0 never does, and every topic then counts as tiered
    #[arg(long = "topic-settings.interval", value_name = "DURATION", default_value = "5m", value_parser = duration_or_zero)]
    topic_settings_interval: Duration,
    /// The settings to show as labels of lagline_topic_info
    #[arg(long = "topic-settings.keys", value_name = "LIST", default_value = "cleanup.policy", value_delimiter = ',')]
    pub keys: Vec<TopicKey>,
    /// Topic configs are read only to learn which topics are not tiered, so a missing ACL is not worth a warning.
    #[arg(skip)]
    pub only_for_lag: bool,
}

fn unless_zero(interval: Duration) -> Option<Duration> {
    (!interval.is_zero()).then_some(interval)
}

impl Facts {
    pub fn intervals(&self, a_scheme_needs_sizes: bool) -> Intervals {
        Intervals {
            cluster: unless_zero(self.cluster_interval),
            sizes: self.sizes_interval.map_or(a_scheme_needs_sizes.then_some(SIZES_FOR_A_SCHEME), unless_zero),
            broker_settings: unless_zero(self.broker_settings_interval),
        }
    }

    /// Asks only for what lag needs.
    pub fn keep_to_lag(&mut self) {
        (self.cluster_interval, self.broker_settings_interval) = (Duration::ZERO, Duration::ZERO);
        (self.sizes_interval, self.only_for_lag) = (None, true);
    }

    pub fn topic_settings_interval(&self) -> Option<Duration> {
        unless_zero(self.topic_settings_interval)
    }

    pub fn topic_keys(&self) -> Vec<Name> {
        self.keys.iter().map(|it| it.key.clone()).collect()
    }
}

#[derive(Args)]
pub struct Offsets {
    /// api asks the coordinators for commits. topic follows __consumer_offsets, which needs Read on it
    #[arg(
        long = "offsets.source",
        value_name = "SOURCE",
        default_value = "api",
        ignore_case = true,
        hide_possible_values = true
    )]
    source: Source,
    /// How far behind lagline may be on a partition of that topic before its groups are unknown
    #[arg(long = "offsets.max-delay", value_name = "DURATION", default_value = "10s", value_parser = duration_between(2 * SECOND, 3600 * SECOND))]
    pub max_delay: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Source {
    Api,
    Topic,
}

impl Offsets {
    pub fn follows_topic(&self) -> bool {
        self.source == Source::Topic
    }
}

#[derive(Args)]
pub struct EndToEnd {
    /// Write messages to each broker, read them back, and commit. It makes a topic
    #[arg(id = "end-to-end.enabled", long = "end-to-end.enabled")]
    enabled: bool,
    /// The probe's topic. It gets a partition on each broker
    #[arg(long = "end-to-end.topic", value_name = "NAME", default_value = "lagline-end-to-end", value_parser = values::topic)]
    topic: Name,
    /// The group that it commits for, and never joins
    #[arg(long = "end-to-end.group", value_name = "ID", default_value = "lagline-end-to-end", value_parser = values::client_id)]
    group: String,
    /// The time between messages on one partition. Every fifth is followed by a commit
    #[arg(id = "end-to-end.interval", long = "end-to-end.interval", value_name = "DURATION", default_value = "1s", value_parser = duration_between(SECOND / 100, 3600 * SECOND))]
    interval: Duration,
    /// A write or a commit that takes longer has failed
    #[arg(id = "end-to-end.timeout", long = "end-to-end.timeout", value_name = "DURATION", default_value = "5s", value_parser = duration_between(SECOND, 300 * SECOND))]
    timeout: Duration,
    /// A message that takes longer to come back is lost
    #[arg(long = "end-to-end.round-trip-timeout", value_name = "DURATION", default_value = "20s", value_parser = duration)]
    round_trip_timeout: Duration,
}

impl EndToEnd {
    /// `None` when it is off.
    pub fn plan(&self) -> anyhow::Result<Option<Plan>> {
        if !self.enabled {
            return Ok(None);
        }
        ensure!(
            self.round_trip_timeout >= self.timeout,
            "--end-to-end.round-trip-timeout must be at least --end-to-end.timeout ({:?})",
            self.timeout
        );
        let timeouts = Timeouts { answer: self.timeout, round_trip: self.round_trip_timeout };
        Ok(Some(Plan {
            topic: self.topic.clone(),
            group: self.group.as_str().into(),
            interval: self.interval,
            timeouts,
        }))
    }

    pub fn is_on(&self) -> bool {
        self.enabled
    }
}
