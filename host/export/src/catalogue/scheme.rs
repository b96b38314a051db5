//! The naming schemes and the levels of detail, by which users choose metrics.

use std::str::FromStr;

/// Names the exporter whose metric names and label names are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    KafkaExporter,
    Lagline,
    Kminion,
    Koffset,
    KafkaLagExporter,
}

/// The finest level at which lagline's own figures are exported. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Subscription,
    Member,
    Partition,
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
