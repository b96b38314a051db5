//! Which metrics an output carries.

use std::collections::BTreeMap;
use std::str::FromStr;

use lagline_engine::decisions::Table;
use lagline_engine::snapshot::{Labels, Snapshot};
use regex::Regex;

use super::{Dialect, HEALTH, HealthMetric, SNAPSHOT, SnapshotMetric};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    KafkaExporter,
    Lagline,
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

#[derive(Clone, Debug)]
pub struct Selection {
    /// For Prometheus. OTLP has the Collector's names and lagline's.
    pub schemes: Vec<Scheme>,
    pub detail: Detail,
    /// Matched against a metric's Prometheus name, for either output.
    pub exclude: Option<Regex>,
    /// kafka_exporter's -1 for a partition without a commit, in Prometheus.
    pub markers: bool,
    /// By default the cluster's id.
    pub cluster_name: Option<String>,
    /// For every series about the cluster that lacks them. In OTLP they are the resource's.
    pub labels: Labels,
}

impl Default for Selection {
    fn default() -> Self {
        let schemes = vec![Scheme::KafkaExporter, Scheme::Lagline];
        Self {
            schemes,
            detail: Detail::Subscription,
            exclude: None,
            markers: false,
            cluster_name: None,
            labels: Labels::new(),
        }
    }
}

impl Selection {
    /// Whether some metric shows it. Keeping it current takes requests.
    pub fn needs_newest_stamps(&self) -> bool {
        self.detail == Detail::Partition || self.schemes.contains(&Scheme::Koffset)
    }

    pub(crate) fn for_otlp(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        SNAPSHOT.iter().filter(|metric| metric.detail <= self.detail && self.keeps(metric.names.prometheus))
    }

    pub(crate) fn for_prometheus(&self) -> impl Iterator<Item = &'static SnapshotMetric> {
        self.for_otlp().filter(|metric| self.schemes.contains(&metric.scheme))
    }

    pub(crate) fn health(&self) -> impl Iterator<Item = &'static HealthMetric> {
        HEALTH.iter().filter(|metric| {
            metric.scheme.is_none_or(|it| self.schemes.contains(&it)) && self.keeps(metric.names.prometheus)
        })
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
            "koffset" => Ok(Self::Koffset),
            "kafka_lag_exporter" => Ok(Self::KafkaLagExporter),
            _ => Err("expected kafka_exporter, lagline, koffset or kafka-lag-exporter"),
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
