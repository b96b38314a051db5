//! From flags to each crate's settings.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use lagline_engine::extras::Budget;
use lagline_engine::snapshot::Labels;
use lagline_engine::{NameFilter, alerts, cadence, cycle, trends};
use lagline_export::alerts::{self as delivery, Kind};
use lagline_export::catalogue::Selection;
use lagline_export::{Board, Health, otlp};
use lagline_kafka::security::{Security, SignIn, Tls};
use lagline_kafka::{ClientKind, Traffic};
use regex::Regex;

use super::flags::{Alerts, ClientChoice, Flags, Isolation, Kafka, Otlp, Watch};
use super::values::Pattern;
use crate::plugins::PipelineSettings;

const MAX_URL_FILE: ByteSize = ByteSize::kib(64);
const MAX_ALERT_LABELS: usize = 32;

fn regex(pattern: &Option<Pattern>) -> Option<Regex> {
    Some(pattern.as_ref()?.0.clone())
}

fn count(traffic: Traffic, health: &mut Health) {
    match traffic {
        Traffic::Request { api, bytes } => {
            *health.requests_by_api.entry(api).or_default() += 1;
            health.sent_bytes += bytes;
        }
        Traffic::Answer { bytes, throttled } => {
            if !throttled.is_zero() {
                health.throttled += throttled;
                health.last_throttled_at = Some(Instant::now());
            }
            health.answers += 1;
            health.received_bytes += bytes;
        }
    }
}

impl Flags {
    pub fn selection(&self) -> Selection {
        let (metrics, mut labels) = (&self.metrics, Labels::new());
        labels.extend(metrics.labels.iter().map(|(name, value)| (name.as_str().into(), value.as_str().into())));
        labels.retain(|_, value| !value.is_empty());
        Selection {
            schemes: metrics.names.clone(),
            detail: metrics.detail,
            exclude: regex(&metrics.exclude),
            markers: metrics.uncommitted_markers,
            owners: metrics.owners,
            topic_keys: self.watch.facts.keys.clone(),
            cluster_name: metrics.cluster_name.clone().or(labels.get("cluster").map(|it| it.to_string())),
            labels,
            shard: self.watch.collect.shard,
        }
    }

    pub fn pipeline_settings(&self) -> anyhow::Result<PipelineSettings> {
        ensure!(
            self.alerts.labels.len() <= MAX_ALERT_LABELS,
            "--alerts.label: there may be at most {MAX_ALERT_LABELS}"
        );
        let selection = self.selection();
        let mut labels = selection.labels.clone();
        labels.extend(self.alerts.labels.iter().map(|(name, value)| (name.as_str().into(), value.as_str().into())));
        // Or one shard would resolve what another has raised about lagline itself.
        labels.extend(
            (!selection.shard.is_whole()).then(|| ("shard".into(), selection.shard.index().to_string().into())),
        );
        let alerts = alerts::Settings {
            labels,
            cluster_name: selection.cluster_name.as_deref().map(Into::into),
            // A status takes a window to show, and `falling-behind` somewhat more.
            warm_up: 2 * self.watch.time.status_window.max(self.watch.collect.interval),
        };
        let (series_per_row, stale_after) = (selection.series_per_row(), self.watch.stale_after()?);
        Ok(PipelineSettings { alerts, series_per_row, stale_after })
    }
}

impl Watch {
    /// Reads the certificates and secrets. The board counts the requests. `probes` is for the end-to-end probe.
    pub fn connection(&self, board: Option<Arc<Board>>, probes: bool) -> anyhow::Result<lagline_kafka::Settings> {
        self.connection_with(self.tls.build()?, self.sasl.build()?, board, probes)
    }

    pub fn connection_with(
        &self,
        tls: Option<Tls>,
        sign_in: Option<SignIn>,
        board: Option<Arc<Board>>,
        probes: bool,
    ) -> anyhow::Result<lagline_kafka::Settings> {
        let Kafka { client, properties, read_records, .. } = &self.kafka;
        let needs_records = *read_records || self.offsets.follows_topic() || probes;
        let kind = match client {
            ClientChoice::Auto if properties.is_empty() && !self.sasl.uses_kerberos() => ClientKind::Native,
            ClientChoice::Auto | ClientChoice::Librdkafka => ClientKind::Librdkafka,
            ClientChoice::Native => {
                ensure!(!self.sasl.uses_kerberos(), "--kafka.client=native has no Kerberos: leave that flag out");
                ensure!(
                    properties.is_empty() || needs_records,
                    "--kafka.client=native takes no -X: leave one of them out"
                );
                ClientKind::Native
            }
        };
        let settings = lagline_kafka::Settings {
            kind,
            bootstrap: self.kafka.servers.clone(),
            client_id: self.kafka.client_id.clone(),
            max_response_bytes: self.kafka.max_response_size.0,
            security: Arc::new(Security { tls, sign_in }),
            properties: properties.clone(),
            rebootstraps: Arc::default(),
            on_traffic: Arc::new(move |traffic| board.iter().for_each(|board| board.record(|it| count(traffic, it)))),
        };
        if kind == ClientKind::Librdkafka || needs_records {
            settings.check_for_librdkafka()?;
        }
        Ok(settings)
    }

    pub fn cycle_settings(&self) -> cycle::Settings {
        let filter = |include, exclude| NameFilter { include: regex(include), exclude: regex(exclude) };
        cycle::Settings {
            topics: filter(&self.collect.topic_filter, &self.collect.topic_exclude),
            groups: filter(&self.collect.group_filter, &self.collect.group_exclude),
            named_groups: BTreeSet::from_iter(&self.collect.named_groups)
                .into_iter()
                .map(|it| it.as_str().into())
                .collect(),
            excluded_kinds: self.collect.excluded_types.clone(),
            only_assigned_topics: !self.collect.show_all,
            read_committed: self.kafka.read_committed(),
            timeout: self.kafka.timeout,
            max_positions: self.collect.max_positions,
            shard: self.collect.shard,
        }
    }

    pub fn trend_settings(&self, newest_stamps: bool) -> trends::Settings {
        trends::Settings {
            tolerance: self.time.tolerance,
            probes: self.time.probes > 0,
            history: self.time.history.into(),
            rate_window: self.time.rate_window,
            status_window: self.time.status_window,
            newest_stamps,
            read_records: self.kafka.read_records,
            topic_settings_interval: self.facts.topic_settings_interval(),
        }
    }

    pub fn budget(&self) -> Budget {
        Budget {
            probes: self.time.probes,
            reading_time: self.kafka.read_records_budget,
            within: self.kafka.timeout / 3,
        }
    }

    /// A snapshot must outlast its own cycle and the next, each of which may take all of `--kafka.timeout`.
    pub fn stale_after(&self) -> anyhow::Result<Duration> {
        let longest_cycle = self.collect.interval.max(self.collect.min_interval).max(self.kafka.timeout);
        let stale_after =
            self.collect.stale_after.unwrap_or(Duration::from_secs(60).max(longest_cycle.saturating_mul(3)));
        ensure!(
            stale_after > self.collect.interval,
            "--collect.stale-after must be longer than --collect.interval ({:?}), or series would come and go",
            self.collect.interval
        );
        Ok(stale_after)
    }

    pub fn cadence(&self) -> anyhow::Result<cadence::Settings> {
        // A minimum that let the snapshot go stale would cost series.
        let max_interval = self.stale_after()? / 2;
        Ok(cadence::Settings {
            interval: self.collect.interval,
            min_interval: self.collect.min_interval.min(max_interval),
            max_interval,
            samples: self.collect.align_samples.into(),
            tolerance: self.collect.align_tolerance,
        })
    }
}

impl Kafka {
    pub fn read_committed(&self) -> bool {
        self.isolation == Isolation::ReadCommitted
    }
}

impl Alerts {
    pub fn delivery(&self) -> anyhow::Result<delivery::Settings> {
        let given =
            [(Kind::Alertmanager, &self.alertmanagers), (Kind::Webhook, &self.webhooks), (Kind::Slack, &self.slack)];
        let receiver = |kind: Kind, url: &String| {
            let Some(file) = url.strip_prefix('@') else { return Ok((kind, url.clone())) };
            let url = lagline_files::read_text(file.as_ref(), MAX_URL_FILE);
            Ok((kind, url.with_context(|| format!("--alerts.{}: cannot read {file}", kind.as_str()))?))
        };
        let receivers = given.into_iter().flat_map(|(kind, urls)| urls.iter().map(move |url| receiver(kind, url)));
        let receivers = receivers.collect::<anyhow::Result<_>>()?;
        Ok(delivery::Settings { receivers, resend_interval: self.resend_interval, timeout: self.timeout })
    }
}

impl Otlp {
    /// `None` when the push is off.
    pub fn pusher(&self, selection: Arc<Selection>, board: Arc<Board>) -> anyhow::Result<Option<otlp::Pusher>> {
        Ok(self.settings(otlp::Signal::Metrics)?.map(|it| otlp::Pusher::new(it, selection, board)).transpose()?)
    }

    pub(super) fn settings(&self, signal: otlp::Signal) -> Result<Option<otlp::Settings>, otlp::SettingsError> {
        otlp::Settings::resolve(signal, self.options(), &|name| std::env::var(name).ok())
    }

    fn options(&self) -> otlp::Options {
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
fn neither_a_minimum_interval_nor_a_slow_cycle_lets_a_snapshot_go_stale() {
    for (flags, seconds) in [
        (&[][..], (2, 60)),
        (&["--kafka.timeout=50s"], (2, 150)),
        (&["--collect.min-interval=2m"], (120, 360)),
        (&["--collect.min-interval=2m", "--collect.stale-after=1m"], (30, 60)),
    ] {
        let watch = <super::Cli as clap::Parser>::parse_from(["lagline"].iter().chain(flags)).flags.watch;
        assert_eq!((watch.cadence().unwrap().min_interval.as_secs(), watch.stale_after().unwrap().as_secs()), seconds);
    }
}
