//! Hands plans of background requests to another thread, one at a time, so that a cycle never waits for them.

use lagline_engine::collect::background::{Plan, PlanKind, Results};
use tokio::sync::mpsc::error::TryRecvError;
use tokio::sync::mpsc::{Receiver, Sender, channel};

use crate::threads::ThreadCrashed;

/// The scheduler's end.
pub(super) struct Worker {
    kind: PlanKind,
    plans: Sender<Plan>,
    results: Receiver<Results>,
    /// Results that [`Self::until_done`] has received, and that have not been taken yet.
    received: Option<Results>,
    is_busy: bool,
}

/// The end at which the plans are run.
pub(super) struct WorkerInbox {
    plans: Receiver<Plan>,
    results: Sender<Results>,
}

impl Worker {
    pub fn new(kind: PlanKind) -> (Self, WorkerInbox) {
        let (plan_sender, plan_receiver) = channel(1);
        let (result_sender, result_receiver) = channel(1);
        let worker = Self { kind, plans: plan_sender, results: result_receiver, received: None, is_busy: false };
        (worker, WorkerInbox { plans: plan_receiver, results: result_sender })
    }

    /// Drops the plan if the previous one's results have not been taken. The next cycle plans again what is missing.
    pub fn offer(&mut self, plan: Plan) {
        if !self.is_busy {
            self.is_busy = self.plans.try_send(plan).is_ok();
        }
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Waits for the running plan, and leaves its results to be taken. Returns `None` at once if the worker is idle.
    pub async fn until_done(&mut self) -> Option<&mut Results> {
        if self.is_busy && self.received.is_none() {
            self.received = self.results.recv().await;
        }
        self.received.as_mut()
    }

    pub fn take_results(&mut self) -> Result<Option<Results>, ThreadCrashed> {
        let results = match self.received.take() {
            Some(results) => results,
            None => match self.results.try_recv() {
                Ok(results) => results,
                Err(TryRecvError::Empty) => return Ok(None),
                Err(TryRecvError::Disconnected) => return Err(ThreadCrashed(self.kind.as_str())),
            },
        };
        self.is_busy = false;
        Ok(Some(results))
    }
}

impl WorkerInbox {
    /// Runs each plan that arrives, until the scheduler is dropped.
    pub async fn serve(mut self, mut run: impl AsyncFnMut(Plan) -> Results) {
        while let Some(plan) = self.plans.recv().await {
            _ = self.results.send(run(plan).await).await;
        }
    }
}
