//! Groups the settings that every command needs to read a Kafka cluster, and builds the client's and engine's settings.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use lagline_engine::analyze::AnalyzerSettings;
use lagline_engine::collect::background::Budget;
use lagline_engine::collect::{CadenceSettings, CollectorSettings};
use lagline_engine::model::{NameFilter, Shard};
use lagline_kafka::ClientKind;
use lagline_kafka::security::{self, Security};

use super::analysis::Analysis;
use super::background::Background;
use super::collect::Collect;
use super::kafka::Kafka;
use super::offsets::Offsets;
use super::sasl::Sasl;
use super::tls::Tls;
use crate::headings;
use crate::property_origins::Origins;
use crate::values::Pattern;

const MIN_DEFAULT_STALE_AFTER: Duration = Duration::from_secs(60);
/// Analysing this many positions takes about 30 ms.
const POSITIONS_PER_THREAD: usize = 100_000;

#[derive(Args)]
pub struct Monitoring {
    #[command(flatten, next_help_heading = headings::KAFKA)]
    pub kafka: Kafka,
    #[command(flatten, next_help_heading = headings::TLS)]
    pub tls: Tls,
    #[command(flatten, next_help_heading = headings::SASL)]
    pub sasl: Sasl,
    #[command(flatten, next_help_heading = headings::COLLECTION)]
    pub collect: Collect,
    #[command(flatten, next_help_heading = headings::ANALYSIS)]
    pub analysis: Analysis,
    #[command(flatten, next_help_heading = headings::BACKGROUND)]
    pub background: Background,
    #[command(flatten, next_help_heading = headings::OFFSETS)]
    pub offsets: Offsets,
}

impl Monitoring {
    pub(crate) fn set_origins(&mut self, origins: Origins) {
        self.tls.origins = origins.clone();
        self.sasl.origins = origins;
    }

    /// Reads the certificates and secrets. The callbacks for traffic and warnings do nothing until the caller sets them.
    pub fn client_settings(&self, runs_end_to_end_probe: bool) -> anyhow::Result<lagline_kafka::Settings> {
        self.client_settings_with(self.tls.build()?, self.sasl.build()?, runs_end_to_end_probe)
    }

    /// For a caller that builds TLS and SASL itself, to report the errors of both.
    pub fn client_settings_with(
        &self,
        tls: Option<security::Tls>,
        sasl: Option<security::Sasl>,
        runs_end_to_end_probe: bool,
    ) -> anyhow::Result<lagline_kafka::Settings> {
        let consumes = self.offsets.follows_topic() || runs_end_to_end_probe;
        let kind = self.kafka.client_kind(consumes)?;
        let settings = lagline_kafka::Settings {
            kind,
            bootstrap: self.kafka.servers.clone(),
            client_id: self.kafka.client_id.clone(),
            max_response_bytes: self.kafka.max_response_size.0,
            security: Arc::new(Security { tls, sasl }),
            properties: self.kafka.librdkafka_properties(),
            rebootstraps: Arc::default(),
            on_traffic: Arc::new(|_| {}),
            on_warning: Arc::new(|_| {}),
        };
        // A property that librdkafka rejects has been reported with the other errors in the settings.
        if (kind == ClientKind::Librdkafka || consumes) && self.kafka.property_errors().is_empty() {
            lagline_kafka::check_librdkafka_settings(&settings)?;
        }
        Ok(settings)
    }

    pub fn cycle_settings(&self) -> CollectorSettings {
        let collect = &self.collect;
        let distinct_groups: BTreeSet<_> = collect.named_groups.iter().map(String::as_str).collect();
        CollectorSettings {
            topics: name_filter(collect.topic_filter.as_ref(), collect.topic_exclude.as_ref()),
            groups: name_filter(collect.group_filter.as_ref(), collect.group_exclude.as_ref()),
            named_groups: distinct_groups.into_iter().map(Into::into).collect(),
            excluded_types: collect.excluded_types.clone(),
            only_assigned_topics: !collect.show_all,
            read_committed: self.kafka.read_committed(),
            timeout: self.kafka.timeout,
            max_positions: collect.max_positions,
            shard: collect.shard,
        }
    }

    /// The arguments say whether the exported metrics need each partition's newest timestamp, and log sizes.
    pub fn analysis_settings(&self, newest_timestamps: bool, needs_sizes: bool) -> AnalyzerSettings {
        AnalyzerSettings {
            tolerance: self.analysis.tolerance,
            timestamp_lookups: self.analysis.max_lookups > 0,
            max_history_points: self.analysis.history.into(),
            rate_window: self.analysis.rate_window,
            status_window: self.analysis.status_window,
            newest_timestamps,
            read_records: self.kafka.read_records,
            topic_configs_interval: self.background.topic_configs_interval(),
            fact_intervals: self.background.intervals(needs_sizes),
            positions_per_thread: POSITIONS_PER_THREAD,
        }
    }

    pub fn budget(&self) -> Budget {
        Budget {
            lookups: self.analysis.max_lookups,
            record_read_time: self.kafka.read_records_budget,
            record_read_bytes: self.kafka.read_records_bytes.0,
            request_timeout: self.kafka.timeout / 3,
        }
    }

    /// A snapshot must outlast its own cycle and the next, each of which may take all of `--kafka.timeout`.
    pub fn stale_after(&self) -> anyhow::Result<Duration> {
        let longest_cycle = self.collect.interval.max(self.collect.min_interval).max(self.kafka.timeout);
        let default = longest_cycle.saturating_mul(3).max(MIN_DEFAULT_STALE_AFTER);
        let stale_after = self.collect.stale_after.unwrap_or(default);
        ensure!(
            stale_after > self.collect.interval,
            "--collect.stale-after must be longer than --collect.interval ({:?}), or series would vanish between cycles",
            self.collect.interval
        );
        Ok(stale_after)
    }

    pub fn cadence(&self) -> anyhow::Result<CadenceSettings> {
        // With longer intervals the snapshot could go stale between cycles, and its series would vanish.
        let max_interval = self.stale_after()? / 2;
        Ok(CadenceSettings {
            interval: self.collect.interval,
            min_interval: self.collect.min_interval.min(max_interval),
            max_interval,
            samples: self.collect.align_samples.into(),
            tolerance: self.collect.align_tolerance,
        })
    }

    /// How long after the first snapshot a group that commits often has its rates.
    pub fn time_to_first_rates(&self) -> Duration {
        self.analysis.rate_window / 6 + 2 * self.collect.interval
    }

    /// Narrows the settings to what `lagline lag` needs, for one group or for all groups.
    pub fn restrict_to_lag(&mut self, group: Option<&str>) -> anyhow::Result<()> {
        // The settings file may be that of one shard.
        self.collect.shard = Shard::default();
        if let Some(group) = group {
            self.collect.group_filter = Some(Pattern::exactly(group)?);
            self.collect.group_exclude = None;
            self.collect.named_groups.retain(|named| named == group);
        }
        self.background.restrict_to_lag();
        Ok(())
    }
}

fn name_filter(include: Option<&Pattern>, exclude: Option<&Pattern>) -> NameFilter {
    NameFilter { include: include.map(Pattern::to_regex), exclude: exclude.map(Pattern::to_regex) }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use crate::Settings;

    #[test]
    fn neither_a_minimum_interval_nor_a_slow_cycle_lets_a_snapshot_go_stale() {
        for (flags, min_interval, stale_after) in [
            (&[][..], 2, 60),
            (&["--kafka.timeout=50s"], 2, 150),
            (&["--collect.min-interval=2m"], 120, 360),
            (&["--collect.min-interval=2m", "--collect.stale-after=1m"], 30, 60),
        ] {
            let monitoring = Settings::parse_from(["lagline"].iter().chain(flags)).monitoring;
            assert_eq!(monitoring.cadence().unwrap().min_interval.as_secs(), min_interval);
            assert_eq!(monitoring.stale_after().unwrap().as_secs(), stale_after);
        }
    }
}
