//! The flags of the scaling routes and the lag events, and what they come to.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use clap::{ArgAction, Args, ValueEnum};
use lagline_export::catalogue::Selection;
use lagline_export::events::{self, Output};
use lagline_export::otlp::{LogPusher, Signal};

use super::flags::Otlp;
use super::values::{self, duration};

#[derive(Args)]
pub struct Scale {
    /// Answer autoscalers under /api/v1/scale and /api/v1/drain, with Kafka's own names whatever the plugins hide
    #[arg(id = "scale.enabled", long = "scale.enabled", value_name = "BOOL", default_value = "true", action = ArgAction::Set, value_parser = values::flag)]
    enabled: bool,
    /// The time in which the replicas that /api/v1/scale asks for would work off the backlog
    #[arg(long = "scale.drain-time", value_name = "DURATION", default_value = "5m", value_parser = duration)]
    drain_time: Duration,
}

impl Scale {
    /// `None` when the routes are off.
    pub fn drain_time(&self) -> Option<Duration> {
        self.enabled.then_some(self.drain_time)
    }
}

#[derive(Args)]
pub struct Events {
    /// Where to send lag events, out of stdout and otlp. By default nowhere
    #[arg(
        long = "events.output",
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true,
        hide_possible_values = true
    )]
    outputs: Vec<Destination>,
    /// What gets an event, out of group and instance
    #[arg(
        long = "events.per",
        value_name = "LIST",
        default_value = "group",
        value_delimiter = ',',
        ignore_case = true,
        hide_possible_values = true
    )]
    subjects: Vec<Subject>,
    /// cycle sends each every time. change sends one when its lag, status, state or members have changed, or it is gone
    #[arg(
        long = "events.on",
        value_name = "WHEN",
        default_value = "cycle",
        ignore_case = true,
        hide_possible_values = true
    )]
    occasion: Occasion,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Destination {
    Stdout,
    Otlp,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Subject {
    Group,
    Instance,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Occasion {
    Cycle,
    Change,
}

impl Events {
    pub fn settings(&self) -> events::Settings {
        events::Settings {
            of_groups: self.subjects.contains(&Subject::Group),
            of_instances: self.subjects.contains(&Subject::Instance),
            only_changes: self.occasion == Occasion::Change,
        }
    }

    pub fn outputs(&self, otlp: &Otlp, selection: Arc<Selection>) -> anyhow::Result<Vec<Output>> {
        let mut outputs = Vec::from_iter(self.outputs.contains(&Destination::Stdout).then_some(Output::Stdout));
        if self.outputs.contains(&Destination::Otlp) {
            let settings = otlp.settings(Signal::Logs)?;
            let settings =
                settings.context("--events.output=otlp: give --otlp.endpoint or OTEL_EXPORTER_OTLP_LOGS_ENDPOINT")?;
            outputs.push(Output::Otlp(Box::new(LogPusher::new(settings, selection)?)));
        }
        Ok(outputs)
    }
}
