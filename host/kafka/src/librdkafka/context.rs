//! The callbacks of a librdkafka handle, and what lagline learns from them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagline_engine::BrokerId;
use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind, escape_controls};
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, ConsumerContext};
use rdkafka::error::{KafkaError as RdKafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message};

use crate::errors::{authentication_failed, excerpt};
use crate::security::{Sasl, Security};

/// A consumer that never joins a group. It also makes the admin calls.
pub type ConsumerHandle = BaseConsumer<Context>;
pub type ProducerHandle = BaseProducer<Context>;

/// Called once for a produced record, with its offset or with the code of the error.
pub struct OnDelivery(pub Box<dyn FnOnce(Result<i64, Option<RDKafkaErrorCode>>) + Send + Sync>);

pub struct Context {
    pub security: Arc<Security>,
    /// Why connections have failed since the last successful request.
    connection_error: Mutex<Option<(KafkaError, Detail)>>,
    /// The newest ListOffsets version of each broker. librdkafka logs these only with `debug=feature`.
    list_offsets_versions: Mutex<BTreeMap<BrokerId, i16>>,
}

/// How much a connection error tells the user.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    BrokerIsDown,
    /// The error is about TLS or authentication.
    Specific,
}

impl Context {
    pub fn new(security: Arc<Security>) -> Self {
        Self { security, connection_error: Mutex::default(), list_offsets_versions: Mutex::default() }
    }

    pub fn record_authentication_error(&self, error: KafkaError) {
        self.record_connection_error(error, Detail::Specific);
    }

    /// Keeps the first error until a more specific one comes, so that an outage is logged as one warning.
    fn record_connection_error(&self, error: KafkaError, detail: Detail) {
        let mut recorded = lock(&self.connection_error);
        if recorded.as_ref().is_none_or(|(_, recorded_detail)| detail > *recorded_detail) {
            *recorded = Some((error, detail));
        }
    }

    /// Replaces a request's error with the recorded connection error. When it cannot connect, librdkafka only lets the
    /// request time out, and gives the reason to the error callback.
    pub fn explain<T>(&self, result: Result<T, KafkaError>) -> Result<T, KafkaError> {
        let mut recorded = lock(&self.connection_error);
        if result.is_ok() {
            *recorded = None;
        }
        match &*recorded {
            Some((connection_error, _)) => Err(connection_error.clone()),
            None => result,
        }
    }

    /// The newest ListOffsets version of any broker, once `broker`'s own version is known.
    pub fn list_offsets_version(&self, broker: BrokerId) -> Option<i16> {
        let versions = lock(&self.list_offsets_versions);
        if versions.contains_key(&broker) { versions.values().copied().max() } else { None }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        if facility != "APIVERSION" {
            tracing::debug!("librdkafka: {facility}: {}", escape_controls(line));
        }
        if let Some((broker, version)) = parse_list_offsets_version(line) {
            lock(&self.list_offsets_versions).insert(broker, version);
        }
    }

    fn error(&self, error: RdKafkaError, reason: &str) {
        // librdkafka ends the reason with a duration, which would make each attempt a new warning.
        let reason = excerpt(reason.split(" (after ").next().unwrap_or_default());
        match error.rdkafka_error_code() {
            Some(RDKafkaErrorCode::Authentication) => {
                let cause =
                    self.security.sasl.as_ref().map_or(ErrorCause::SaslPropertiesRejected, Sasl::rejection_cause);
                self.record_authentication_error(authentication_failed(reason).with_cause(cause));
            }
            Some(RDKafkaErrorCode::SSL) => {
                self.record_connection_error(KafkaErrorKind::Unreachable.because(reason), Detail::Specific);
            }
            Some(RDKafkaErrorCode::Resolve | RDKafkaErrorCode::BrokerTransportFailure) => {
                self.record_connection_error(KafkaErrorKind::Unreachable.because(reason), Detail::BrokerIsDown);
            }
            _ => {}
        }
    }
}

impl ConsumerContext for Context {}

impl ProducerContext for Context {
    type DeliveryOpaque = Box<OnDelivery>;

    fn delivery(&self, result: &DeliveryResult<'_>, on_delivery: Box<OnDelivery>) {
        on_delivery.0(result.as_ref().map(Message::offset).map_err(|(error, _)| error.rdkafka_error_code()));
    }
}

/// librdkafka has no call that returns a broker's API versions. It only logs them.
fn parse_list_offsets_version(line: &str) -> Option<(BrokerId, i16)> {
    let (source, versions) = line.split_once("ApiKey ListOffsets (2) Versions ")?;
    let (_, broker) = source.trim_end().strip_suffix(':')?.rsplit_once('/')?;
    let (_, newest) = versions.split_once("..")?;
    Some((broker.parse().ok()?, newest.parse().ok()?))
}

#[test]
fn a_log_line_gives_a_brokers_newest_list_offsets_version() {
    assert_eq!(parse_list_offsets_version("kafka:9092/1:   ApiKey ListOffsets (2) Versions 1..10"), Some((1, 10)));
    assert_eq!(parse_list_offsets_version("kafka:9092/bootstrap:   ApiKey ListOffsets (2) Versions 1..10"), None);
}

#[test]
fn a_failed_request_reports_the_most_specific_connection_error_since_the_last_success() {
    let error = |message: &str| KafkaErrorKind::Unreachable.because(message);
    let context = Context::new(Arc::default());
    context.record_connection_error(error("down"), Detail::BrokerIsDown);
    context.record_authentication_error(error("wrong password"));
    context.record_authentication_error(error("wrong password again"));
    assert_eq!(context.explain::<()>(Err(error("timed out"))), Err(error("wrong password")));

    assert_eq!(context.explain(Ok(())), Ok(()));
    assert_eq!(context.explain::<()>(Err(error("timed out"))), Err(error("timed out")));
}
