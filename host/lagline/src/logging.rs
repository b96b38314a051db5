//! The log, on standard error.

use std::sync::Arc;

use lagline_export::Board;
use lagline_export::otlp::{RejectionCounter, is_rejection};
use tracing::Level;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::prelude::*;

pub fn start(level: Level, board: Arc<Board>) {
    // Libraries stay silent at every level: their debug lines quote URLs and headers, which can hold secrets.
    let shown = filter_fn(move |it| *it.level() <= level && (it.target().starts_with("lagline") || is_rejection(it)));
    let lines =
        tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false).with_writer(std::io::stderr);
    tracing_subscriber::registry()
        .with(lines.with_filter(shown))
        .with(RejectionCounter(board).with_filter(filter_fn(is_rejection)))
        .init();
}
