//! Runs a cycle's errands on a thread and connections of their own, one lot at a time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use lagline_engine::escape_controls;
use lagline_engine::extras::{Errands, Findings};
use lagline_export::Board;
use lagline_kafka::ExtrasClient;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::cli::Watch;
use crate::clock::SystemClock;
use crate::on_own_thread;

/// Distinct warnings remembered. Past that they are forgotten, and may be given again.
const MAX_WARNINGS: usize = 1_000;

pub struct Errander {
    errands: Sender<(Errands, Duration)>,
    findings: Receiver<Findings>,
    arrived: Option<Findings>,
    busy: bool,
}

impl Errander {
    pub fn start(watch: &Watch, settings: lagline_kafka::Settings, board: Arc<Board>) -> std::io::Result<Self> {
        let ((errands, mut to_run), (report, findings)) = (channel::<(Errands, Duration)>(1), channel(1));
        let (budget, read_committed) = (watch.budget(), watch.kafka.read_committed());
        on_own_thread("extras", async move || {
            let (client, mut warned) = (ExtrasClient::new(settings, read_committed), BTreeSet::new());
            while let Some((errands, probing_time)) = to_run.recv().await {
                let findings = errands.run(&client, &SystemClock, budget, probing_time).await;
                board.record(|health| health.probes += findings.probes_sent);
                warn_once(&findings, &mut warned);
                _ = report.send(findings).await;
            }
        })?;
        Ok(Self { errands, findings, arrived: None, busy: false })
    }

    /// Dropped while the last lot is still running: the next cycle asks again for what it still lacks.
    pub fn offer(&mut self, errands: Errands, interval: Duration) {
        if !self.busy && !errands.is_empty() {
            // So that the findings are usually in before the next cycle.
            let probing_time = interval * 3 / 4;
            self.busy = self.errands.try_send((errands, probing_time)).is_ok();
        }
    }

    /// Waits for ever unless the running errands send a probe.
    pub async fn until_probes_have_answered(&mut self) {
        if self.busy {
            self.arrived = self.findings.recv().await;
        }
        if self.arrived.as_ref().is_none_or(|findings| findings.probes_sent == 0) {
            std::future::pending().await
        }
    }

    pub fn take_findings(&mut self) -> anyhow::Result<Option<Findings>> {
        let findings = match self.arrived.take().map_or_else(|| self.findings.try_recv(), Ok) {
            Ok(findings) => Some(findings),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => bail!("the extras' thread crashed"),
        };
        self.busy &= findings.is_none();
        Ok(findings)
    }
}

/// Errands recur for minutes on end, and a missing right stays missing.
fn warn_once(findings: &Findings, warned: &mut BTreeSet<String>) {
    if warned.len() >= MAX_WARNINGS {
        warned.clear();
    }
    let problems =
        findings.problems.iter().map(|problem| format!("cannot read {}: {}", problem.subject, problem.fault));
    for warning in problems.chain(findings.reading_fault.iter().map(|fault| format!("--kafka.read-records: {fault}"))) {
        if !warned.contains(&warning) {
            tracing::warn!("{}", escape_controls(&warning));
            warned.insert(warning);
        }
    }
}
