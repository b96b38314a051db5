//! `lagline check`: every mistake in the settings, and then what works on each cluster. It changes nothing.

mod extras;
mod kafka;

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use lagline_engine::escape_controls;
use lagline_export::Board;
use lagline_export::alerts::Outbox;
use lagline_store::state::Saved;

use crate::authoring::say;
use crate::cli::{Flags, Remarks};
use crate::clusters::{self, Cluster};
use crate::plugins::Loader;

#[derive(Default)]
struct Report {
    failures: usize,
}

impl Report {
    fn line(mark: &str, text: impl Display) {
        say(format!("  {mark:<6}{}", Vec::from_iter(text.to_string().lines().map(escape_controls)).join("\n        ")));
    }

    fn works(&self, what: impl Display) {
        Self::line("ok", what);
    }

    /// lagline runs all the same.
    fn remark(&self, what: impl Display) {
        Self::line("note", what);
    }

    fn fails(&mut self, why: impl Display) {
        self.failures += 1;
        Self::line("FAIL", why);
    }
}

pub async fn run(clusters: Vec<Cluster>, remarks: Remarks, offline: bool) -> anyhow::Result<()> {
    let mut report = Report::default();
    say("Settings");
    remarks.mistakes.iter().for_each(|mistake| report.fails(mistake));
    remarks.warnings.iter().for_each(|warning| report.remark(warning));
    let listener = clusters.first().and_then(|cluster| cluster.flags.listener.build().err());
    let mut errors = Vec::from_iter(listener.into_iter().chain(clusters::check_own_files(&clusters).err()));
    let mut connections = Vec::new();
    for Cluster { name, flags } in &clusters {
        let (connection, mistakes) = try_settings(flags).await;
        errors.extend(mistakes.into_iter().map(|error| Cluster::blame(name.as_deref(), error)));
        connections.extend(connection);
    }
    errors.iter().for_each(|error| report.fails(format!("{error:#}")));
    // With a value left out, its default could lead to the wrong host.
    ensure!(report.failures == 0, "the settings have {}", count(report.failures, "mistake"));
    report.works("no mistakes");

    for (cluster, connection) in clusters.iter().zip(connections).filter(|_| !offline) {
        say(format!(
            "\n{}",
            cluster.name.as_ref().map_or("Kafka".to_owned(), |name| format!("Cluster {}", escape_controls(name)))
        ));
        kafka::check(&cluster.flags, connection, &mut report).await;
    }
    ensure!(report.failures == 0, "{} failed", count(report.failures, "check"));
    Ok(())
}

/// Takes the steps of a start that write nothing, and goes on after one fails.
async fn try_settings(flags: &Flags) -> (Option<lagline_kafka::Settings>, Vec<anyhow::Error>) {
    let board = Arc::new(Board::new(Duration::MAX));
    let mut errors = Vec::new();
    let connection = match (flags.watch.tls.build(), flags.watch.sasl.build()) {
        (Ok(tls), Ok(sign_in)) => {
            flags.watch.connection_with(tls, sign_in, None, flags.end_to_end.is_on()).map_err(|it| errors.push(it)).ok()
        }
        (tls, sign_in) => {
            errors.extend(tls.err().into_iter().chain(sign_in.err()));
            None
        }
    };
    errors.extend(flags.pipeline_settings().err().into_iter().chain(flags.end_to_end.plan().err()));
    errors.extend(flags.otlp.pusher(Arc::default(), board.clone()).err());
    errors.extend(flags.events.outputs(&flags.otlp, Arc::default()).err());
    errors.extend(flags.alerts.delivery().and_then(|it| Ok(Outbox::start(&it, &board)?)).err());
    let state = flags
        .files
        .state
        .iter()
        .map(|path| Saved::read(path).with_context(|| format!("--state.file {}", path.display())));
    errors.extend(state.filter_map(Result::err));
    for spec in flags.plugin.specs().map_err(|error| errors.push(error)).unwrap_or_default() {
        let started = async { Loader::read(vec![spec], flags.plugin.cache_folder())?.try_each().await };
        errors.extend(started.await.err());
    }
    (connection, errors)
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
