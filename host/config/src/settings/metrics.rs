//! The settings that choose which metrics are exported, and their names and labels.

use clap::Args;
use lagline_engine::model::{Labels, Shard};
use lagline_export::catalogue::{Detail, Scheme, Selection, TopicKey};

use crate::values::{self, Label, Pattern};

#[derive(Args)]
pub struct Metrics {
    /// Labels to add to every series and alert about the cluster. Commas separate labels, except inside a YAML map or list
    #[arg(id = "kafka.labels", long = "kafka.labels", value_name = "NAME=VALUE", value_delimiter = ',')]
    #[arg(value_parser = values::constant_label)]
    pub labels: Vec<Label>,
    /// The metric naming schemes to serve: any of kafka_exporter, lagline, kminion, koffset and kafka-lag-exporter
    #[arg(long = "metrics.names", value_name = "LIST", default_value = "kafka_exporter,lagline")]
    #[arg(value_delimiter = ',')]
    pub names: Vec<Scheme>,
    /// The finest level of the lagline_* lag metrics: subscription, member or partition
    #[arg(long = "metrics.detail", value_name = "LEVEL", default_value = "subscription")]
    detail: Detail,
    /// Add a series for each group and partition that names the member to which the partition is assigned
    #[arg(long = "metrics.owners")]
    owners: bool,
    /// Leave out the metrics whose Prometheus name matches this regular expression, from both Prometheus and OTLP
    #[arg(long = "metrics.exclude", value_name = "REGEX")]
    exclude: Option<Pattern>,
    /// The value of the cluster label of alerts, and of the cluster_name label in the kafka-lag-exporter scheme. By default the cluster id
    #[arg(long = "metrics.cluster-name", value_name = "NAME")]
    pub cluster_name: Option<String>,
    /// Report an offset and a lag of -1 for a partition without a committed offset, as kafka_exporter does, instead of no series
    #[arg(long = "compat.uncommitted-markers")]
    uncommitted_markers: bool,
}

impl Metrics {
    /// Of two labels with one name the last counts, and a label without a value is left out.
    pub(super) fn constant_labels(&self) -> Labels {
        let mut labels = Labels::new();
        for label in &self.labels {
            labels.insert(label.name.as_str().into(), label.value.as_str().into());
        }
        labels.retain(|_, value| !value.is_empty());
        labels
    }

    pub(super) fn selection(&self, topic_keys: Vec<TopicKey>, shard: Shard) -> Selection {
        let labels = self.constant_labels();
        Selection {
            schemes: self.names.clone(),
            detail: self.detail,
            exclude: self.exclude.as_ref().map(Pattern::to_regex),
            markers: self.uncommitted_markers,
            owners: self.owners,
            topic_keys,
            cluster_name: self.cluster_name.clone().or(labels.get("cluster").map(ToString::to_string)),
            labels,
            shard,
        }
    }
}
