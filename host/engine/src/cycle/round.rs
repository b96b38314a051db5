//! What the questions of one cycle share: its deadline, the brokers given up on, and what went wrong.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use super::Clock;
use crate::cluster::{Batch, Cluster, Layout};
use crate::{BrokerId, Fault, FaultKind, Resource};

/// How long a new leader or coordinator may need before it can answer.
const SETTLING_TIME: Duration = Duration::from_millis(500);
/// Distinct problems kept for the log. The snapshot counts what they cost in full.
const MAX_PROBLEMS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub broker: BrokerId,
    /// What was being read, such as `offsets`.
    pub subject: &'static str,
    pub fault: Fault,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot read {} from broker {}: {}", self.subject, self.broker, self.fault)
    }
}

pub(super) struct Round<'a, C, K> {
    pub cluster: &'a C,
    clock: &'a K,
    deadline: Duration,
    per_question: Duration,
    lost: RefCell<BTreeMap<BrokerId, Fault>>,
    problems: RefCell<Vec<Problem>>,
}

impl<'a, C: Cluster, K: Clock> Round<'a, C, K> {
    pub fn begin(cluster: &'a C, clock: &'a K, timeout: Duration) -> Self {
        let deadline = clock.now() + timeout;
        Self {
            cluster,
            clock,
            deadline,
            per_question: timeout / 3,
            lost: RefCell::default(),
            problems: RefCell::default(),
        }
    }

    fn remaining(&self) -> Duration {
        self.deadline.saturating_sub(self.clock.now())
    }

    /// The time allowed for a question asked now.
    pub fn within(&self) -> Duration {
        self.per_question.min(self.remaining())
    }

    pub async fn layout(&self) -> Result<Layout, Fault> {
        self.cluster.layout(self.within(), self.remaining()).await
    }

    /// Waits for moved leaders and coordinators to settle. False when no time is left for a retry.
    pub async fn settle(&self) -> bool {
        let has_time = self.remaining() > SETTLING_TIME;
        if has_time {
            self.clock.pause(SETTLING_TIME).await;
        }
        has_time
    }

    /// Puts a question to a broker, unless it has already failed to answer: a hung broker costs one wait a cycle.
    pub async fn ask<T>(
        &self,
        broker: BrokerId,
        subject: &'static str,
        question: impl AsyncFnOnce(Duration) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let earlier = self.lost.borrow().get(&broker).cloned();
        if let Some(fault) = earlier {
            return Err(fault);
        }
        question(self.within()).await.inspect_err(|fault| {
            if fault.kind == FaultKind::Unreachable {
                self.lost.borrow_mut().insert(broker, fault.clone());
            }
            self.note(broker, subject, fault);
        })
    }

    /// Like [`Self::ask`], with exactly `count` answers, whatever happened.
    pub async fn ask_each<T>(
        &self,
        broker: BrokerId,
        subject: &'static str,
        count: usize,
        question: impl AsyncFnOnce(Duration) -> Batch<T>,
    ) -> Vec<Result<T, Fault>> {
        if count == 0 {
            return Vec::new();
        }
        let (mut answers, fault) = match self.ask(broker, subject, question).await {
            Ok(answers) => (answers, FaultKind::Refused.because("the answer left it out")),
            Err(fault) => (Vec::new(), fault),
        };
        answers.iter().filter_map(|answer| answer.as_ref().err()).for_each(|fault| self.note(broker, subject, fault));
        answers.resize_with(count, || Err(fault.clone()));
        answers
    }

    pub fn note(&self, broker: BrokerId, subject: &'static str, fault: &Fault) {
        // Denied groups have a warning of their own.
        if fault.kind == FaultKind::Denied(Resource::Group) {
            return;
        }
        let mut problems = self.problems.borrow_mut();
        let problem = Problem { broker, subject, fault: fault.clone() };
        if problems.len() < MAX_PROBLEMS && !problems.contains(&problem) {
            problems.push(problem);
        }
    }

    pub fn lost(&self, broker: BrokerId) -> bool {
        self.lost.borrow().contains_key(&broker)
    }

    /// The first broker's fault, if none of them answers.
    pub fn lost_all(&self, brokers: &[BrokerId]) -> Option<Fault> {
        let lost = self.lost.borrow();
        lost.values().next().filter(|_| brokers.iter().all(|broker| lost.contains_key(broker))).cloned()
    }

    pub fn into_problems(self) -> Vec<Problem> {
        self.problems.into_inner()
    }
}
