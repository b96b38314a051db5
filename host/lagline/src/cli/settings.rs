//! From flags to each crate's settings.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use lagline_engine::extras::Budget;
use lagline_engine::{NameFilter, cadence, cycle, trends};
use lagline_export::catalogue::Selection;
use lagline_export::{Board, otlp};
use lagline_sandbox::Limits;
use regex::Regex;

use super::{Cli, Collect, Isolation, Kafka, Otlp, Pattern, Plugins, Web};

fn regex(pattern: &Option<Pattern>) -> Option<Regex> {
    pattern.as_ref()?.0.clone()
}

impl Cli {
    pub fn cycle_settings(&self) -> cycle::Settings {
        let filter = |include, exclude| NameFilter { include: regex(include), exclude: regex(exclude) };
        cycle::Settings {
            topics: filter(&self.collect.topic_filter, &self.collect.topic_exclude),
            groups: filter(&self.collect.group_filter, &self.collect.group_exclude),
            read_committed: self.kafka.read_committed(),
            timeout: self.kafka.timeout,
            max_positions: self.collect.max_positions,
        }
    }

    pub fn trend_settings(&self) -> trends::Settings {
        trends::Settings {
            tolerance: self.time.tolerance,
            probes: self.time.probes > 0,
            history: self.time.history.into(),
            rate_window: self.time.rate_window,
            status_window: self.time.status_window,
            newest_stamps: self.web.selection().needs_newest_stamps(),
            read_records: self.kafka.read_records,
            topic_settings_interval: Some(self.time.topic_settings_interval).filter(|it| !it.is_zero()),
        }
    }

    pub fn budget(&self) -> Budget {
        Budget {
            probes: self.time.probes,
            reading_time: self.kafka.read_records_budget,
            within: self.kafka.timeout / 3,
        }
    }
}

impl Web {
    pub fn selection(&self) -> Selection {
        Selection {
            schemes: self.names.clone(),
            detail: self.detail,
            exclude: regex(&self.exclude),
            markers: self.uncommitted_markers,
            cluster_name: self.cluster_name.clone(),
        }
    }
}

impl Kafka {
    pub fn read_committed(&self) -> bool {
        self.isolation == Isolation::ReadCommitted
    }

    pub fn client_settings(&self, board: Arc<Board>) -> lagline_kafka::Settings {
        lagline_kafka::Settings {
            bootstrap: self.servers.clone(),
            client_id: self.client_id.clone(),
            max_response_bytes: self.max_response_size.0,
            on_request: Box::new(move |api| {
                board.record(|health| *health.requests_by_api.entry(api).or_default() += 1)
            }),
        }
    }
}

impl Collect {
    pub fn stale_after(&self) -> anyhow::Result<Duration> {
        let stale_after =
            self.stale_after.unwrap_or(Duration::from_secs(60).max(self.interval.max(self.min_interval) * 3));
        ensure!(
            stale_after > self.interval,
            "--collect.stale-after must be longer than --collect.interval ({:?}), or series would come and go",
            self.interval
        );
        Ok(stale_after)
    }

    pub fn cadence(&self) -> anyhow::Result<cadence::Settings> {
        // A minimum that let the snapshot go stale would cost series.
        let max_interval = self.stale_after()? / 2;
        Ok(cadence::Settings {
            interval: self.interval,
            min_interval: self.min_interval.min(max_interval),
            max_interval,
            samples: self.align_samples.into(),
            tolerance: self.align_tolerance,
        })
    }
}

impl Plugins {
    pub fn limits(&self) -> Limits {
        Limits { time: self.time, memory: self.memory, answer: self.answer }
    }
}

impl Otlp {
    pub fn options(&self) -> otlp::Options {
        otlp::Options {
            endpoint: self.endpoint.clone(),
            protocol: self.protocol,
            interval: self.interval,
            timeout: self.timeout,
            headers: self.headers.clone(),
            compression: self.compression,
            ca_file: self.ca_file.clone(),
            cert_file: self.cert_file.clone(),
            key_file: self.key_file.clone(),
        }
    }
}

#[test]
fn the_minimum_interval_never_lets_a_snapshot_go_stale() {
    for (stale_after, seconds) in [(None, (120, 360)), (Some("--collect.stale-after=1m"), (30, 60))] {
        let arguments = ["lagline", "--collect.min-interval=2m"].into_iter().chain(stale_after);
        let collect = <Cli as clap::Parser>::parse_from(arguments).collect;
        assert_eq!(
            (collect.cadence().unwrap().min_interval.as_secs(), collect.stale_after().unwrap().as_secs()),
            seconds
        );
    }
}
