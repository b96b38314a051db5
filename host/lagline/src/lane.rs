//! Runs slow work on a thread of its own, one lot at a time, so that a cycle never waits for it.

use anyhow::bail;
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::on_own_thread;

pub struct Lane<Job, Outcome> {
    name: &'static str,
    jobs: Sender<Job>,
    outcomes: Receiver<Outcome>,
    arrived: Option<Outcome>,
    busy: bool,
}

impl<Job: Send + 'static, Outcome: Send + 'static> Lane<Job, Outcome> {
    /// `worker` is called on the new thread, since a client cannot leave the one that made it.
    pub fn start<Work: AsyncFnMut(Job) -> Outcome>(
        name: &'static str,
        worker: impl FnOnce() -> Work + Send + 'static,
    ) -> std::io::Result<Self> {
        let ((jobs, mut to_run), (report, outcomes)) = (channel(1), channel(1));
        on_own_thread(name, async move || {
            let mut work = worker();
            while let Some(job) = to_run.recv().await {
                _ = report.send(work(job).await).await;
            }
        })?;
        Ok(Self { name, jobs, outcomes, arrived: None, busy: false })
    }

    /// Dropped while the last lot is still running: the next cycle asks again for what it still lacks.
    pub fn offer(&mut self, job: Job) {
        self.busy = self.busy || self.jobs.try_send(job).is_ok();
    }

    /// Waits for the lot that is running, if one is. Its outcome is still there to take.
    pub async fn until_done(&mut self) -> Option<&mut Outcome> {
        if self.busy && self.arrived.is_none() {
            self.arrived = self.outcomes.recv().await;
        }
        self.arrived.as_mut()
    }

    pub fn take(&mut self) -> anyhow::Result<Option<Outcome>> {
        let outcome = match self.arrived.take().map_or_else(|| self.outcomes.try_recv(), Ok) {
            Ok(outcome) => Some(outcome),
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => bail!("the {} thread crashed", self.name),
        };
        self.busy &= outcome.is_none();
        Ok(outcome)
    }
}
