//! What the requests of one cycle share: the deadline, the unreachable brokers, and the errors so far.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use crate::collect::clock::Clock;
use crate::collect::cluster_client::{Batch, Cluster};
use crate::collect::error::ReadError;
use crate::collect::responses::Metadata;
use crate::model::{BrokerId, ErrorCause, KafkaError, KafkaErrorKind, Resource};

/// How long a new leader or coordinator may need before it can respond.
const RETRY_DELAY: Duration = Duration::from_millis(500);
/// This many distinct errors are kept for the log. The snapshot still counts everything that could not be read.
const MAX_ERRORS: usize = 100;

pub(super) struct CycleContext<'a, C, K> {
    pub cluster: &'a C,
    clock: &'a K,
    deadline: Duration,
    pub max_request_timeout: Duration,
    unreachable: RefCell<BTreeMap<BrokerId, KafkaError>>,
    errors: RefCell<Vec<ReadError>>,
}

impl<'a, C: Cluster, K: Clock> CycleContext<'a, C, K> {
    pub fn new(cluster: &'a C, clock: &'a K, cycle_timeout: Duration) -> Self {
        Self {
            cluster,
            clock,
            deadline: clock.now() + cycle_timeout,
            max_request_timeout: cycle_timeout / 3,
            unreachable: RefCell::default(),
            errors: RefCell::default(),
        }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_sub(self.clock.now())
    }

    fn request_timeout(&self) -> Duration {
        self.max_request_timeout.min(self.time_left())
    }

    pub async fn metadata(&self) -> Result<Metadata, KafkaError> {
        self.cluster.metadata(self.request_timeout(), self.time_left()).await
    }

    /// Waits for moved leaders and coordinators to become ready. Returns false if no time is left for a retry.
    pub async fn wait_before_retry(&self) -> bool {
        if self.time_left() <= RETRY_DELAY {
            return false;
        }
        self.clock.sleep(RETRY_DELAY).await;
        true
    }

    /// Calls `request` with its timeout, unless the broker has already failed to respond. A hung broker therefore costs
    /// only one wait in each cycle.
    pub async fn send<T>(
        &self,
        broker: BrokerId,
        subject: &'static str,
        request: impl AsyncFnOnce(Duration) -> Result<T, KafkaError>,
    ) -> Result<T, KafkaError> {
        let earlier_error = self.unreachable.borrow().get(&broker).cloned();
        if let Some(error) = earlier_error {
            return Err(error);
        }
        let response = request(self.request_timeout()).await;
        if let Err(error) = &response {
            if error.kind == KafkaErrorKind::Unreachable {
                self.unreachable.borrow_mut().insert(broker, error.clone());
            }
            self.record_error(broker, subject, error);
        }
        response
    }

    /// Like [`Self::send`], for a request about `count` items. Returns exactly `count` results, whatever happened.
    pub async fn send_batch<T>(
        &self,
        broker: BrokerId,
        subject: &'static str,
        count: usize,
        request: impl AsyncFnOnce(Duration) -> Batch<T>,
    ) -> Vec<Result<T, KafkaError>> {
        let (mut results, error_for_missing) = match self.send_batch_quietly(broker, subject, count, request).await {
            Ok(results) => (results, KafkaErrorKind::Refused.because("the broker's response lacks a requested item")),
            Err(error) => (Vec::new(), error),
        };
        for result in &results {
            if let Err(error) = result {
                self.record_error(broker, subject, error);
            }
        }
        results.resize_with(count, || Err(error_for_missing.clone()));
        results
    }

    /// Like [`Self::send_batch`], but leaves the errors of single items for the caller to record.
    pub async fn send_batch_quietly<T>(
        &self,
        broker: BrokerId,
        subject: &'static str,
        count: usize,
        request: impl AsyncFnOnce(Duration) -> Batch<T>,
    ) -> Batch<T> {
        if count == 0 { Ok(Vec::new()) } else { self.send(broker, subject, request).await }
    }

    /// Call this if the requests so far went to an address that is no longer the broker's.
    pub fn forget_errors_of(&self, broker: BrokerId) {
        self.unreachable.borrow_mut().remove(&broker);
        self.errors.borrow_mut().retain(|error| error.broker != broker);
    }

    pub fn record_error(&self, broker: BrokerId, subject: &'static str, error: &KafkaError) {
        // Denied groups have a warning of their own, and a group that has been deleted needs none.
        if error.kind == KafkaErrorKind::Denied(Resource::Group) || error.has_cause(ErrorCause::GroupNotFound) {
            return;
        }
        let mut errors = self.errors.borrow_mut();
        let error = ReadError { broker, subject, error: error.clone() };
        if errors.len() < MAX_ERRORS && !errors.contains(&error) {
            errors.push(error);
        }
    }

    pub fn is_unreachable(&self, broker: BrokerId) -> bool {
        self.unreachable.borrow().contains_key(&broker)
    }

    /// Returns the first broker's error if none of `brokers` responds.
    pub fn error_if_all_unreachable(&self, brokers: &[BrokerId]) -> Option<KafkaError> {
        if brokers.iter().any(|&broker| !self.is_unreachable(broker)) {
            return None;
        }
        self.unreachable.borrow().values().next().cloned()
    }

    pub fn into_errors(self) -> Vec<ReadError> {
        self.errors.into_inner()
    }
}
