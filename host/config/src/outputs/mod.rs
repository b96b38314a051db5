//! The settings of every sink, and the one function that builds the sinks from them.
//!
//! To add an output, add its settings to [`Outputs`] and its sink to [`Outputs::sinks`].

mod receiver_credentials;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use bytesize::ByteSize;
use clap::{ArgAction, Args, ValueEnum};
use lagline_engine::model::Labels;
use lagline_export::catalogue::Selection;
use lagline_files::NamedFile;
use lagline_sinks::alerts::{self, Notifier, ReceiverKind};
use lagline_sinks::events::{self, LagEvents};
use lagline_sinks::otlp::{self, Compression, MetricsPusher, Protocol, Signal};
use lagline_sinks::{NamedTimeout, Recorder, Sink};

use self::receiver_credentials::ReceiverCredentials;
use crate::otlp_variables::{self, OtlpFlags};
use crate::user_folder::user_folder;
use crate::values::{self, Label, SecretPair, UrlOrFile, duration};

pub const FILES_HEADING: &str = "State and recording";
const MAX_ALERT_LABELS: usize = 32;

type BuiltSink = anyhow::Result<Box<dyn Sink>>;

#[derive(Args)]
pub struct Outputs {
    #[command(flatten, next_help_heading = "Lag events")]
    events: Events,
    #[command(flatten, next_help_heading = "Alerts")]
    pub(crate) alerts: Alerts,
    #[command(flatten, next_help_heading = FILES_HEADING)]
    files: Files,
    #[command(flatten, next_help_heading = "OTLP")]
    pub(crate) otlp: Otlp,
}

impl Outputs {
    /// Builds each enabled sink, without writing or connecting. An error in one sink's settings does not hide the
    /// errors of the others. The state file's sink is not among these, since it is
    /// built from what the file holds.
    pub fn sinks(&self, selection: &Arc<Selection>, warm_up: Duration, instance_id: &str) -> Vec<BuiltSink> {
        let mut sinks = Vec::new();
        sinks.extend(self.otlp.metrics_sink(selection, instance_id).transpose());
        sinks.extend(self.events.sinks(&self.otlp, selection, instance_id));
        sinks.extend(self.files.recorder().map(Ok));
        match self.alerts.notifiers(warm_up) {
            Ok(notifiers) => sinks.extend(notifiers.into_iter().map(boxed).map(Ok)),
            Err(error) => sinks.push(Err(error)),
        }
        sinks
    }

    pub fn state_location(&self) -> StateLocation {
        match &self.files {
            Files { state: Some(file), .. } => StateLocation::File(file.clone()),
            Files { keeps_state: false, .. } => StateLocation::Off,
            Files { state_folder: Some(folder), .. } => StateLocation::Folder(folder.clone()),
            _ => match user_folder("XDG_STATE_HOME", ".local/state") {
                Some(folder) => StateLocation::Folder(folder),
                None => StateLocation::NoHome,
            },
        }
    }

    /// Turns off the state and the recording, for a replay. Returns whether a file was named for either.
    pub fn disable_files(&mut self) -> bool {
        let had_files = self.written_files().next().is_some();
        self.files.state = None;
        self.files.keeps_state = false;
        self.files.recording = None;
        had_files
    }

    /// Turns off the delivery of alerts, for a replay. Returns whether there was any receiver.
    pub fn disable_alert_receivers(&mut self) -> bool {
        let had_receivers = self.alerts.receivers().iter().any(|(_, urls)| !urls.is_empty());
        self.alerts.alertmanagers.clear();
        self.alerts.webhooks.clear();
        self.alerts.slack.clear();
        had_receivers
    }

    pub(crate) fn written_files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.files.state, &self.files.recording].into_iter().flatten()
    }

    pub(crate) fn alert_labels(&self) -> anyhow::Result<Labels> {
        let labels = &self.alerts.labels;
        ensure!(labels.len() <= MAX_ALERT_LABELS, "--alerts.label: at most {MAX_ALERT_LABELS} labels can be given");
        Ok(labels.iter().map(|label| (label.name.as_str().into(), label.value.as_str().into())).collect())
    }
}

/// Where the state that outlasts a restart is kept.
pub enum StateLocation {
    /// The file of `--state.file`.
    File(PathBuf),
    /// Each cluster, shard and process has a folder of its own in this one.
    Folder(PathBuf),
    /// The state is on, but the environment names no folder for it.
    NoHome,
    Off,
}

fn boxed(sink: impl Sink + 'static) -> Box<dyn Sink> {
    Box::new(sink)
}

#[derive(Args)]
struct Events {
    /// Where to send lag events: stdout, otlp or both. By default no events are sent
    #[arg(long = "events.output", value_name = "LIST", value_delimiter = ',')]
    #[arg(ignore_case = true, hide_possible_values = true)]
    destinations: Vec<EventDestination>,
    /// Send a lag event for each of these: group, instance or both
    #[arg(long = "events.per", value_name = "LIST", default_value = "group", value_delimiter = ',')]
    #[arg(ignore_case = true, hide_possible_values = true)]
    subjects: Vec<EventSubject>,
    /// When to send a lag event: cycle sends one after every cycle, and change only when the lag, status, state or members change, or the group or instance is gone
    #[arg(long = "events.on", value_name = "WHEN", default_value = "cycle")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    trigger: EventTrigger,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum EventDestination {
    Stdout,
    Otlp,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum EventSubject {
    Group,
    Instance,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum EventTrigger {
    Cycle,
    Change,
}

impl Events {
    fn sinks(&self, otlp: &Otlp, selection: &Arc<Selection>, instance_id: &str) -> Vec<BuiltSink> {
        let mut sinks = Vec::new();
        if self.destinations.contains(&EventDestination::Stdout) {
            sinks.push(Ok(boxed(LagEvents::to_stdout(self.settings(), selection.clone()))));
        }
        if self.destinations.contains(&EventDestination::Otlp) {
            sinks.push(self.otlp_sink(otlp, selection, instance_id));
        }
        sinks
    }

    fn otlp_sink(&self, otlp: &Otlp, selection: &Arc<Selection>, instance_id: &str) -> BuiltSink {
        let otlp_settings = otlp
            .settings(Signal::Logs, instance_id)?
            .context("--events.output=otlp: give --otlp.endpoint or OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")?;
        Ok(boxed(LagEvents::to_otlp(self.settings(), selection.clone(), otlp_settings)?))
    }

    fn settings(&self) -> events::Settings {
        events::Settings {
            per_group: self.subjects.contains(&EventSubject::Group),
            per_instance: self.subjects.contains(&EventSubject::Instance),
            only_changes: self.trigger == EventTrigger::Change,
        }
    }
}

#[derive(Args)]
pub(crate) struct Alerts {
    /// An Alertmanager to send alerts to. Repeat the flag for each member of an Alertmanager cluster. @FILE reads the URL from a file, to keep a secret off the command line
    #[arg(long = "alerts.alertmanager", value_name = "URL")]
    alertmanagers: Vec<UrlOrFile>,
    /// A webhook that gets each alert as JSON when it fires and when it resolves. Repeatable. @FILE reads the URL from a file
    #[arg(long = "alerts.webhook", value_name = "URL")]
    pub webhooks: Vec<UrlOrFile>,
    /// A Slack-compatible incoming webhook that gets each alert as text when it fires and when it resolves. Repeatable. @FILE reads the URL from a file
    #[arg(long = "alerts.slack", value_name = "URL")]
    pub slack: Vec<UrlOrFile>,
    #[command(flatten)]
    credentials: ReceiverCredentials,
    /// A label to add to every alert that has no label of that name. Repeatable
    #[arg(long = "alerts.label", value_name = "NAME=VALUE", value_parser = values::alert_label)]
    pub labels: Vec<Label>,
    /// How often firing alerts are sent to Alertmanager again
    #[arg(long = "alerts.resend-interval", value_name = "DURATION", default_value = "1m", value_parser = duration)]
    resend_interval: Duration,
    /// The timeout of one request to an alert receiver
    #[arg(id = "alerts.timeout", long = "alerts.timeout", value_name = "DURATION", default_value = "10s")]
    #[arg(value_parser = duration)]
    timeout: Duration,
}

impl Alerts {
    fn receivers(&self) -> [(ReceiverKind, &[UrlOrFile]); 3] {
        [
            (ReceiverKind::Alertmanager, &self.alertmanagers),
            (ReceiverKind::Webhook, &self.webhooks),
            (ReceiverKind::Slack, &self.slack),
        ]
    }

    fn notifiers(&self, warm_up: Duration) -> anyhow::Result<Vec<Notifier>> {
        let mut receivers = Vec::new();
        for (kind, urls) in self.receivers() {
            for url in urls {
                receivers.push((kind, url.read().with_context(|| format!("--alerts.{}", kind.as_str()))?));
            }
        }
        let timeout = NamedTimeout::new("--alerts.timeout", self.timeout);
        let credentials = self.credentials.for_receivers(&alerts::receiver_names(&receivers))?;
        let settings =
            alerts::Settings { receivers, credentials, resend_interval: self.resend_interval, warm_up, timeout };
        Ok(Notifier::for_each_receiver(&settings)?)
    }
}

#[derive(Args)]
struct Files {
    /// Keep trends, alerts and the plugins' state across restarts, in --state.dir. --state.file is used even with false
    #[arg(long = "state.enabled", value_name = "BOOL", default_value = "true")]
    #[arg(action = ArgAction::Set, value_parser = values::boolean)]
    keeps_state: bool,
    /// The folder in which each cluster, shard and process keeps its state. By default $XDG_STATE_HOME/lagline, or ~/.local/state/lagline
    #[arg(long = "state.dir", value_name = "FOLDER")]
    state_folder: Option<PathBuf>,
    /// A file to keep the alerts and the plugins' state in, instead of --state.dir. The trends go beside it, in FILE.trends
    #[arg(long = "state.file", value_name = "FILE")]
    state: Option<PathBuf>,
    /// The file for a rolling recording of the snapshots, as they are before the plugins run
    #[arg(long = "record.file", value_name = "FILE")]
    recording: Option<PathBuf>,
    /// The size limit of --record.file. At the limit, the older half of the recording is dropped
    #[arg(long = "record.max-size", value_name = "SIZE", default_value = "1GiB", value_parser = values::size)]
    max_recording_size: ByteSize,
}

impl Files {
    fn recorder(&self) -> Option<Box<dyn Sink>> {
        let file = NamedFile::new("--record.file", self.recording.as_ref()?);
        Some(boxed(Recorder::new(file, self.max_recording_size)))
    }
}

#[derive(Args)]
pub(crate) struct Otlp {
    /// The http:// or https:// URL of the OpenTelemetry collector. Giving it turns on the OTLP push
    #[arg(long = "otlp.endpoint", value_name = "URL")]
    endpoint: Option<String>,
    /// The OTLP protocol: grpc or http/protobuf. By default grpc for port 4317, and otherwise http/protobuf
    #[arg(long = "otlp.protocol", value_name = "PROTOCOL")]
    protocol: Option<Protocol>,
    /// The shortest time between OTLP pushes. By default a push follows every cycle
    #[arg(long = "otlp.interval", value_name = "DURATION", value_parser = duration)]
    interval: Option<Duration>,
    /// The timeout of one OTLP request, including its retries. By default 10s
    #[arg(long = "otlp.timeout", value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// A header to send with every OTLP request. Repeatable. For a secret, prefer OTEL_EXPORTER_OTLP_HEADERS
    #[arg(long = "otlp.header", value_name = "NAME=VALUE")]
    pub headers: Vec<SecretPair>,
    /// The compression of OTLP requests: gzip or none. By default gzip
    #[arg(long = "otlp.compression", value_name = "METHOD")]
    compression: Option<Compression>,
    /// The PEM CA certificates to trust for the collector, instead of the system's
    #[arg(long = "otlp.tls.ca-file", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// The PEM client certificate for mutual TLS with the collector
    #[arg(long = "otlp.tls.cert-file", value_name = "FILE")]
    cert_file: Option<PathBuf>,
    /// The PEM private key of --otlp.tls.cert-file
    #[arg(long = "otlp.tls.key-file", value_name = "FILE")]
    key_file: Option<PathBuf>,
}

impl Otlp {
    fn metrics_sink(&self, selection: &Arc<Selection>, instance_id: &str) -> anyhow::Result<Option<Box<dyn Sink>>> {
        let Some(settings) = self.settings(Signal::Metrics, instance_id)? else { return Ok(None) };
        Ok(Some(boxed(MetricsPusher::new(settings, selection.clone())?)))
    }

    /// Completes the flags with the standard `OTEL_*` variables. Returns `None` if OTLP is off for this signal.
    fn settings(&self, signal: Signal, instance_id: &str) -> anyhow::Result<Option<otlp::Settings>> {
        let flags = OtlpFlags {
            endpoint: self.endpoint.clone(),
            protocol: self.protocol,
            interval: self.interval,
            timeout: self.timeout,
            headers: self.headers.clone(),
            compression: self.compression,
            ca_file: self.ca_file.clone(),
            cert_file: self.cert_file.clone(),
            key_file: self.key_file.clone(),
        };
        Ok(otlp_variables::resolve(signal, &flags, instance_id, &|name| std::env::var(name).ok())?)
    }
}
