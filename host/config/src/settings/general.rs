//! The settings for the process itself: its settings file and its log.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use crate::values;

#[derive(Args)]
pub struct General {
    /// The YAML file to read settings from
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Use only this cluster, out of the clusters in the settings file
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The lowest severity to log: debug, info, warn or error
    #[arg(long = "log.level", value_name = "LEVEL", default_value = "info", value_parser = values::log_level)]
    pub level: tracing::Level,
    /// The format of the log: text (also called logfmt) or json
    #[arg(long = "log.format", value_name = "FORMAT", default_value = "text")]
    #[arg(ignore_case = true, hide_possible_values = true)]
    pub format: LogFormat,
    /// The log level as kafka_exporter's number. 1 or more means --log.level=debug
    #[arg(long, value_name = "NUMBER", default_value = "0")]
    pub verbosity: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[value(alias = "logfmt")]
    Text,
    Json,
}
