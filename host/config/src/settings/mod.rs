//! The typed tree of all settings. Each field defines a flag, a variable and a key of the settings file at once.
//!
//! A field's doc comment is its line in `--help` and in `docs/settings.md`. The structs have no doc comments, because
//! clap would show them as the description of the command.

mod analysis;
mod background;
mod collect;
mod end_to_end;
pub mod general;
mod kafka;
mod listener;
mod metrics;
pub mod monitoring;
mod offsets;
mod plugin_inputs;
pub mod plugins;
mod sasl;
mod scale;
mod tls;

use std::collections::BTreeMap;
use std::time::Duration;

use clap::Parser;
use lagline_engine::alerts::AlertSettings;
use lagline_engine::model::Table;
use lagline_export::catalogue::Selection;
use lagline_export::views::segment_for;
use lagline_inputs::InputSpec;

use self::end_to_end::EndToEnd;
use self::general::General;
use self::listener::Listener;
use self::metrics::Metrics;
use self::monitoring::Monitoring;
use self::plugins::{PluginSpec, Plugins};
use self::scale::Scale;
use crate::compat::ignored_flags::IgnoredFlags;
use crate::headings;
use crate::outputs::Outputs;

#[derive(Parser)]
pub struct Settings {
    #[command(flatten, next_help_heading = headings::GENERAL)]
    pub general: General,
    #[command(flatten)]
    pub monitoring: Monitoring,
    #[command(flatten, next_help_heading = headings::END_TO_END)]
    pub end_to_end: EndToEnd,
    #[command(flatten, next_help_heading = headings::METRICS)]
    pub metrics: Metrics,
    #[command(flatten, next_help_heading = headings::LISTENER)]
    pub listener: Listener,
    #[command(flatten, next_help_heading = headings::SCALING)]
    pub scale: Scale,
    #[command(flatten, next_help_heading = headings::PLUGINS)]
    pub plugins: Plugins,
    #[command(flatten)]
    pub outputs: Outputs,
    #[command(flatten, next_help_heading = headings::IGNORED)]
    _ignored: IgnoredFlags,
}

/// What the plugin pipeline needs, apart from the plugins themselves.
pub struct PipelineSettings {
    pub alerts: AlertSettings,
    /// How many series one row of each table becomes.
    pub series_per_row: BTreeMap<Table, u32>,
    pub stale_after: Duration,
    /// The address of this cluster on the web page, for links in alerts.
    pub page_url: Option<String>,
}

impl Settings {
    pub fn defaults() -> Self {
        Self::parse_from(["lagline"])
    }

    /// Which metrics are exported, and with which labels.
    pub fn selection(&self) -> Selection {
        self.metrics.selection(self.monitoring.background.topic_keys.clone(), self.monitoring.collect.shard)
    }

    /// How long a process without state takes to show a status. That is one window, and longer for `falling-behind`.
    pub fn warm_up(&self) -> Duration {
        2 * self.monitoring.analysis.status_window.max(self.monitoring.collect.interval)
    }

    /// Tells this process from its replicas, and stays the same over a restart, like a scrape target's `instance`.
    pub fn instance_id(&self) -> String {
        format!("{}:{}", rustix::system::uname().nodename().to_string_lossy(), self.listener.address.port())
    }

    pub fn plugin_specs(&self) -> anyhow::Result<Vec<PluginSpec>> {
        self.plugins.specs(&self.metrics.constant_labels())
    }

    /// Reads the inputs' secrets and certificates.
    pub fn input_specs(&self) -> anyhow::Result<Vec<InputSpec>> {
        self.plugins.inputs.specs(Some(&self.monitoring))
    }

    pub fn pipeline_settings(&self) -> anyhow::Result<PipelineSettings> {
        let selection = self.selection();
        let mut labels = selection.labels.clone();
        labels.extend(self.outputs.alert_labels()?);
        if !selection.shard.is_whole() {
            // Without this label, one shard would resolve the alerts that another has raised about lagline itself.
            labels.insert("shard".into(), selection.shard.index().to_string().into());
        }
        let alerts = AlertSettings {
            labels,
            cluster_name: selection.cluster_name.as_deref().map(Into::into),
            warm_up: self.warm_up(),
        };
        let stale_after = self.monitoring.stale_after()?;
        let cluster_path = segment_for(selection.cluster_name.as_deref().unwrap_or("default"));
        let page_url = self.listener.page_url().map(|url| format!("{url}/#/{cluster_path}"));
        Ok(PipelineSettings { alerts, series_per_row: selection.series_per_row(), stale_after, page_url })
    }
}
