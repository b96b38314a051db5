//! Chooses the metrics that an output carries.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use lagline_engine::model::{Labels, Shard, Snapshot, Table};
use regex::Regex;

use super::labels::Dialect;
use super::points::Rows;
use super::scheme::{Detail, Scheme};
use super::self_metric::Definition;
use super::snapshot_metric::SnapshotMetric;
use super::topic_config_key::TopicKey;
use super::{cluster, groups, kafka_exporter, kafka_lag_exporter, kminion, koffset, lag};

/// The metrics about Kafka in every naming scheme, in the order in which they are exported.
static SNAPSHOT_METRICS: LazyLock<Vec<SnapshotMetric>> = LazyLock::new(|| {
    let files = [
        (Scheme::KafkaExporter, kafka_exporter::metrics()),
        (Scheme::Lagline, lag::metrics()),
        (Scheme::Lagline, cluster::metrics()),
        (Scheme::Lagline, groups::metrics()),
        (Scheme::Kminion, kminion::metrics()),
        (Scheme::Koffset, koffset::metrics()),
        (Scheme::KafkaLagExporter, kafka_lag_exporter::metrics()),
    ];
    let mut all = Vec::new();
    for (scheme, metrics) in files {
        all.extend(metrics.into_iter().map(|metric| SnapshotMetric { scheme, ..metric }));
    }
    all
});

#[derive(Clone, Debug)]
pub struct Selection {
    /// The naming schemes for Prometheus. OTLP always has the OpenTelemetry Collector's names and lagline's.
    pub schemes: Vec<Scheme>,
    pub detail: Detail,
    /// Leaves out, from Prometheus and from OTLP, each metric whose Prometheus name matches.
    pub exclude: Option<Regex>,
    /// Whether Prometheus gets kafka_exporter's marker value, -1, for a partition without a commit.
    pub markers: bool,
    /// Whether each position has a series that names the member that owns it.
    pub owners: bool,
    pub topic_keys: Vec<TopicKey>,
    /// The value of kafka-lag-exporter's `cluster_name` label. The default is the cluster's id.
    pub cluster_name: Option<String>,
    /// The constant labels for every series about the cluster. In OTLP the resource has them too.
    pub labels: Labels,
    /// In OTLP, the shard's index tells the shards' resources apart.
    pub shard: Shard,
}

impl Default for Selection {
    fn default() -> Self {
        Self {
            schemes: vec![Scheme::KafkaExporter, Scheme::Lagline],
            detail: Detail::Subscription,
            exclude: None,
            markers: false,
            owners: false,
            topic_keys: Vec::new(),
            cluster_name: None,
            labels: Labels::new(),
            shard: Shard::default(),
        }
    }
}

impl Selection {
    /// Whether some metric shows a partition's newest timestamp. Keeping those timestamps current costs requests.
    pub fn needs_newest_timestamps(&self) -> bool {
        self.detail == Detail::Partition || self.schemes.contains(&Scheme::Koffset)
    }

    pub fn needs_sizes(&self) -> bool {
        self.schemes.contains(&Scheme::Kminion)
    }

    /// The selected snapshot metrics of every scheme. The caller skips the ones that have no OTLP name.
    pub fn for_otlp(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        SNAPSHOT_METRICS.iter().filter(|metric| {
            let is_ownership = matches!(metric.rows, Rows::Ownership);
            metric.detail <= self.detail && (self.owners || !is_ownership) && self.keeps(metric.names.prometheus)
        })
    }

    pub fn for_prometheus(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        self.for_otlp().filter(|metric| self.schemes.contains(&metric.scheme))
    }

    pub(crate) fn includes(&self, definition: &Definition) -> bool {
        definition.scheme.is_none_or(|scheme| self.schemes.contains(&scheme)) && self.keeps(definition.names.prometheus)
    }

    pub(super) fn keeps(&self, prometheus_name: &str) -> bool {
        !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(prometheus_name))
    }

    /// The most series that one row of each table adds to a scrape.
    pub fn series_per_row(&self) -> BTreeMap<Table, u32> {
        let mut counts = BTreeMap::new();
        for table in self.for_prometheus().filter_map(|metric| metric.rows.table()) {
            *counts.entry(table).or_default() += 1;
        }
        counts
    }

    pub fn dialect<'a>(&'a self, scheme: Scheme, snapshot: &'a Snapshot) -> Dialect<'a> {
        match scheme {
            Scheme::KafkaExporter | Scheme::Lagline => Dialect::KafkaExporter,
            Scheme::Kminion => Dialect::Kminion,
            Scheme::Koffset => Dialect::Koffset,
            Scheme::KafkaLagExporter => {
                let name = self.cluster_name.as_deref().or(snapshot.cluster_id.as_deref());
                Dialect::KafkaLagExporter { cluster_name: name.unwrap_or("unknown") }
            }
        }
    }
}
