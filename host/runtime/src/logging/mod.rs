//! Sets up the log, which goes to standard error.

pub mod queue;

use std::backtrace::{Backtrace, BacktraceStatus};
use std::sync::atomic::{AtomicBool, Ordering};

use lagline_config::{General, LogFormat};
use tracing::{Event, Level, Span, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;

use crate::metrics::{count_log_line, register_log_metrics};

static IS_JSON: AtomicBool = AtomicBool::new(false);

struct LineCounter;

impl<S: Subscriber> Layer<S> for LineCounter {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        count_log_line(*event.metadata().level());
    }
}

pub fn start(general: &General) {
    register_log_metrics();
    IS_JSON.store(general.format == LogFormat::Json, Ordering::Relaxed);
    let level = if general.verbosity > 0 { Level::DEBUG } else { general.level };
    // Libraries stay silent at every level: their debug lines quote URLs and headers, which can hold secrets.
    let shown = filter_fn(move |line| *line.level() <= level && line.target().starts_with("lagline"));
    let lines =
        tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false).with_writer(|| queue::Writer);
    let lines = match general.format {
        LogFormat::Text => lines.boxed(),
        LogFormat::Json => lines.json().flatten_event(true).with_span_list(false).boxed(),
    };
    tracing_subscriber::registry().with(lines.and_then(LineCounter).with_filter(shown)).init();
}

/// Inside this span, every log line carries the cluster's name, whatever the log level.
pub fn span_for(cluster: Option<&str>) -> Span {
    cluster.map_or_else(Span::none, |cluster| tracing::error_span!("kafka", cluster))
}

/// Writes an error that ends lagline or one of its threads. This also works before [`start`].
pub fn report_error(text: &str) {
    if IS_JSON.load(Ordering::Relaxed) {
        tracing::error!("{text}");
    } else {
        queue::write_line(&format!("error: {text}"));
    }
}

/// Sends a panic's message through the log's queue. Rust's own hook would block the thread on a full pipe.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        let thread = std::thread::current();
        let mut text = format!("thread '{}' {panic}", thread.name().unwrap_or("unnamed"));
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            text = format!("{text}\n{backtrace}");
        }
        report_error(&text);
    }));
}
