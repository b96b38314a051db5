//! Which metrics an output carries.

use std::collections::BTreeMap;
use std::str::FromStr;

use lagline_engine::decisions::{Table, check_label_name};
use lagline_engine::snapshot::{Labels, Snapshot};
use lagline_engine::{Name, Shard};
use regex::Regex;

use super::{Dialect, HealthMetric, HistogramMetric, Rows, SNAPSHOT, SnapshotMetric, end_to_end, health};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    KafkaExporter,
    Lagline,
    Kminion,
    Koffset,
    KafkaLagExporter,
}

/// How far down lagline's own figures go. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Subscription,
    Member,
    Partition,
}

/// A topic's setting that is shown as a label.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TopicKey {
    pub key: Name,
    pub(crate) label: String,
}

#[derive(Clone, Debug)]
pub struct Selection {
    /// For Prometheus. OTLP has the Collector's names and lagline's.
    pub schemes: Vec<Scheme>,
    pub detail: Detail,
    /// Matched against a metric's Prometheus name, for either output.
    pub exclude: Option<Regex>,
    /// kafka_exporter's -1 for a partition without a commit, in Prometheus.
    pub markers: bool,
    /// A series for each position's owner.
    pub owners: bool,
    pub topic_keys: Vec<TopicKey>,
    /// By default the cluster's id.
    pub cluster_name: Option<String>,
    /// For every series about the cluster that lacks them. In OTLP they are the resource's.
    pub labels: Labels,
    /// It tells the shards' resources apart in OTLP.
    pub shard: Shard,
}

impl Default for Selection {
    fn default() -> Self {
        let schemes = vec![Scheme::KafkaExporter, Scheme::Lagline];
        Self {
            schemes,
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
    /// Whether some metric shows it. Keeping it current takes requests.
    pub fn needs_newest_stamps(&self) -> bool {
        self.detail == Detail::Partition || self.schemes.contains(&Scheme::Koffset)
    }

    pub fn needs_sizes(&self) -> bool {
        self.schemes.contains(&Scheme::Kminion)
    }

    pub(crate) fn for_otlp(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        let is_on = |metric: &&SnapshotMetric| {
            metric.detail <= self.detail && (self.owners || !matches!(metric.rows, Rows::Ownership))
        };
        SNAPSHOT.iter().filter(is_on).filter(|metric| self.keeps(metric.names.prometheus))
    }

    pub(crate) fn for_prometheus(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        self.for_otlp().filter(|metric| self.schemes.contains(&metric.scheme))
    }

    pub(crate) fn health(&self) -> impl Iterator<Item = &'static HealthMetric> {
        health::all().filter(|metric| self.has(metric.scheme, metric.names.prometheus))
    }

    pub(crate) fn histograms(&self) -> impl Iterator<Item = &'static HistogramMetric> {
        end_to_end::HISTOGRAMS.iter().filter(|metric| self.has(metric.scheme, metric.names.prometheus))
    }

    fn has(&self, scheme: Option<Scheme>, name: &str) -> bool {
        scheme.is_none_or(|it| self.schemes.contains(&it)) && self.keeps(name)
    }

    pub(super) fn keeps(&self, name: &str) -> bool {
        !self.exclude.as_ref().is_some_and(|exclude| exclude.is_match(name))
    }

    /// The most series that one row of each table puts into a scrape.
    pub fn series_per_row(&self) -> BTreeMap<Table, u32> {
        let mut counts = BTreeMap::new();
        self.for_prometheus().filter_map(|it| it.rows.table()).for_each(|table| *counts.entry(table).or_default() += 1);
        counts
    }

    pub(crate) fn dialect<'a>(&'a self, scheme: Scheme, snapshot: &'a Snapshot) -> Dialect<'a> {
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

impl FromStr for Scheme {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim().to_ascii_lowercase().replace('-', "_").as_str() {
            "kafka_exporter" => Ok(Self::KafkaExporter),
            "lagline" => Ok(Self::Lagline),
            "kminion" => Ok(Self::Kminion),
            "koffset" => Ok(Self::Koffset),
            "kafka_lag_exporter" => Ok(Self::KafkaLagExporter),
            _ => Err("expected kafka_exporter, lagline, kminion, koffset or kafka-lag-exporter"),
        }
    }
}

impl FromStr for Detail {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.to_ascii_lowercase().as_str() {
            "subscription" => Ok(Self::Subscription),
            "member" => Ok(Self::Member),
            "partition" => Ok(Self::Partition),
            _ => Err("expected subscription, member or partition"),
        }
    }
}

impl FromStr for TopicKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (key, label) = (text.trim(), text.trim().replace('.', "_"));
        // With an underscore, two keys could come to one label.
        let is_sound = !key.contains('_') && check_label_name(&label).is_ok();
        is_sound
            .then(|| Self { key: key.into(), label })
            .ok_or("expected a key of a topic's settings, such as segment.bytes")
    }
}
