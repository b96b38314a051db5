//! The settings for the background requests about the cluster, its brokers and its topics.

use std::time::Duration;

use clap::Args;
use lagline_engine::Name;
use lagline_engine::analyze::FactIntervals;
use lagline_export::catalogue::TopicKey;

use crate::values::duration_or_zero;

/// The default for `--sizes.interval` when a naming scheme or retention headroom needs sizes.
const DEFAULT_SIZES_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Background {
    /// How often to read the cluster's Kafka version, active controller and fenced brokers. 0 means never
    #[arg(long = "cluster-info.interval", value_name = "DURATION", default_value = "30s")]
    #[arg(value_parser = duration_or_zero)]
    cluster_interval: Duration,
    /// How often to read the sizes and free space of the brokers' log directories. By default 1m with kminion's metric names, or for the retention headroom of a topic with retention.bytes, and otherwise never. 0 means never
    #[arg(long = "sizes.interval", value_name = "DURATION", value_parser = duration_or_zero)]
    sizes_interval: Option<Duration>,
    /// How often to read the default retention from each broker's configs. 0 means never
    #[arg(long = "broker-settings.interval", value_name = "DURATION", default_value = "0s")]
    #[arg(value_parser = duration_or_zero)]
    broker_configs_interval: Duration,
    /// How often to read topic configs. 0 means never, and lagline then assumes that any topic may use tiered storage
    #[arg(long = "topic-settings.interval", value_name = "DURATION", default_value = "5m")]
    #[arg(value_parser = duration_or_zero)]
    topic_configs_interval: Duration,
    /// The topic configs to show as labels of lagline_topic_info
    #[arg(long = "topic-settings.keys", value_name = "LIST", default_value = "cleanup.policy", value_delimiter = ',')]
    pub(super) topic_keys: Vec<TopicKey>,
    /// The background requests only serve one table of lag, so a missing ACL on the topics is not worth a warning.
    #[arg(skip)]
    pub only_for_lag: bool,
}

impl Background {
    pub fn intervals(&self, needs_sizes: bool) -> FactIntervals {
        let sizes = match self.sizes_interval {
            Some(interval) => unless_zero(interval),
            None if needs_sizes => Some(DEFAULT_SIZES_INTERVAL),
            None => None,
        };
        FactIntervals {
            cluster: unless_zero(self.cluster_interval),
            sizes,
            sizes_for_headroom: self.sizes_interval.is_none().then_some(DEFAULT_SIZES_INTERVAL),
            broker_configs: unless_zero(self.broker_configs_interval),
        }
    }

    pub fn topic_configs_interval(&self) -> Option<Duration> {
        unless_zero(self.topic_configs_interval)
    }

    pub fn topic_config_keys(&self) -> Vec<Name> {
        self.topic_keys.iter().map(|topic_key| topic_key.key.clone()).collect()
    }

    /// Turns off every request that lag does not depend on.
    pub(super) fn restrict_to_lag(&mut self) {
        self.cluster_interval = Duration::ZERO;
        self.broker_configs_interval = Duration::ZERO;
        self.sizes_interval = Some(Duration::ZERO);
        self.only_for_lag = true;
    }
}

fn unless_zero(interval: Duration) -> Option<Duration> {
    if interval.is_zero() { None } else { Some(interval) }
}
