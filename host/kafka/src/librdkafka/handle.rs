//! A librdkafka handle that stays signed in, and is made anew when a secret or a certificate changes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use lagline_engine::{BrokerId, Fault, FaultKind, escape_controls};
use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::{BaseProducer, DeliveryResult, Producer, ProducerContext};
use rdkafka::{ClientContext, Message};
use tracing::Span;

use super::ffi;
use super::properties::{self, Properties};
use crate::Settings;
use crate::security::{Security, SignIn, Token, cannot_sign_in, excerpt};

const TEND_INTERVAL: Duration = Duration::from_millis(200);

/// A consumer that never joins a group.
pub type Handle = BaseConsumer<Context>;
pub type Writer = BaseProducer<Context>;
/// Beside those that follow from the settings, which they beat.
pub type OwnProperties = Vec<(&'static str, String)>;

/// What a handle is for. While a consumer's group is open, librdkafka keeps looking up its coordinator. That creates
/// `__consumer_offsets` on a new cluster, and causes two denials a second if the principal may not describe the group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Makes admin calls. Without a group librdkafka crashes when a coordinator has moved, so it gets a closed one.
    Admin,
    /// Has no group. Its owner polls it for records, so nobody else may.
    Reader,
    /// Produces, or commits for the group in its own properties.
    Writer,
}

/// Told a record's offset once it is written.
pub struct OnDelivery(pub Box<dyn FnOnce(Result<i64, Option<RDKafkaErrorCode>>) + Send + Sync>);

pub trait Kind: FromClientConfigAndContext<Context> + Send + Sync + 'static {
    fn native(&self) -> &Client<Context>;
    fn serve(&self, time: Duration);
    fn close_group(&self) {}
}

impl Kind for Handle {
    fn native(&self) -> &Client<Context> {
        self.client()
    }

    fn serve(&self, time: Duration) {
        self.poll(time);
    }

    fn close_group(&self) {
        // It fails only if the group is closed already.
        _ = self.close_queue();
    }
}

impl Kind for Writer {
    fn native(&self) -> &Client<Context> {
        self.client()
    }

    fn serve(&self, time: Duration) {
        self.poll(time);
    }
}

pub struct Context {
    security: Arc<Security>,
    /// Why connections have failed since the last success, and whether that is more than "it is down".
    trouble: Mutex<Option<(Fault, bool)>>,
    /// The newest that each broker offers. It is filled only with `debug=feature`.
    list_offsets_versions: Mutex<BTreeMap<BrokerId, i16>>,
}

pub struct Handles<H = Handle> {
    settings: Settings,
    own_properties: OwnProperties,
    role: Role,
    current: tokio::sync::Mutex<Option<Current<H>>>,
}

struct Current<H> {
    handle: Arc<H>,
    properties: Properties,
}

impl<H: Kind> Handles<H> {
    pub fn new(settings: Settings, role: Role, own_properties: OwnProperties) -> Self {
        Self { settings, own_properties, role, current: Default::default() }
    }

    /// The next one knows nothing of this one's topics and positions.
    pub async fn discard(&self) {
        self.current.lock().await.take();
    }

    pub async fn current(&self) -> Result<Arc<H>, Fault> {
        let mut current = self.current.lock().await;
        let wanted = match (properties::of(&self.settings, self.role, &self.own_properties), &*current) {
            // A file may be in the middle of a swap.
            (Err(_), Some(current)) => return Ok(current.handle.clone()),
            (Ok(wanted), Some(current)) if wanted == current.properties => return Ok(current.handle.clone()),
            (wanted, _) => wanted?,
        };
        let security = self.settings.security.clone();
        let token = credentials(&security).await?;
        let context = Context { security, trouble: Mutex::default(), list_offsets_versions: Mutex::default() };
        let handle: Arc<H> =
            Arc::new(properties::config(&wanted).create_with_context(context).map_err(properties::refused)?);
        if self.role == Role::Admin {
            handle.close_group();
        }
        let (tended, polls, runtime, span) =
            (Arc::clone(&handle), self.role != Role::Reader, tokio::runtime::Handle::current(), Span::current());
        std::thread::Builder::new()
            .name("librdkafka".to_owned())
            .spawn(move || span.in_scope(|| tend(tended, token, polls, &runtime)))
            .map_err(|error| FaultKind::Unreachable.because(format!("cannot start a thread: {error}")))?;
        Ok(current.insert(Current { handle, properties: wanted }).handle.clone())
    }
}

/// Renews what is due, and returns the token if the sign-in has one.
async fn credentials(security: &Security) -> Result<Option<Token>, Fault> {
    match &security.sign_in {
        Some(SignIn::Token(tokens)) => tokens.current().await.map(Some),
        Some(SignIn::Kerberos(kerberos)) => kerberos.renew().await.map(|()| None),
        Some(SignIn::Password { .. }) | None => Ok(None),
    }
}

/// Serves the handle until nobody else holds it, and then destroys it, which can block.
fn tend(handle: Arc<impl Kind>, mut token: Option<Token>, polls: bool, runtime: &tokio::runtime::Handle) {
    let (context, mut given) = (handle.native().context(), None::<Token>);
    while Arc::strong_count(&handle) > 1 {
        if let (Some(token), Some(SignIn::Token(tokens))) = (token, &context.security.sign_in) {
            // A file's token has no end of its own, so its end moves on.
            let is_new =
                |given: &Token| given.value != token.value || given.expires + Duration::from_secs(3600) < token.expires;
            if given.as_ref().is_none_or(is_new) {
                let outcome = ffi::set_token(handle.native(), &token, &tokens.extensions);
                outcome.unwrap_or_else(|why| context.note(cannot_sign_in(why), true));
                given = Some(token);
            }
        }
        if polls {
            handle.serve(TEND_INTERVAL);
        } else {
            std::thread::sleep(TEND_INTERVAL);
        }
        token = runtime.block_on(credentials(&context.security)).unwrap_or_else(|fault| {
            context.note(fault, true);
            None
        });
    }
}

impl Context {
    fn trouble(&self) -> MutexGuard<'_, Option<(Fault, bool)>> {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first stays, so that the log has one line for it.
    fn note(&self, fault: Fault, is_specific: bool) {
        let mut trouble = self.trouble();
        if trouble.as_ref().is_none_or(|(_, was_specific)| is_specific && !was_specific) {
            *trouble = Some((fault, is_specific));
        }
    }

    /// The newest ListOffsets version of any broker, once `broker`'s own is known.
    pub fn list_offsets_version(&self, broker: BrokerId) -> Option<i16> {
        let versions = self.list_offsets_versions.lock().unwrap_or_else(PoisonError::into_inner);
        versions.values().copied().max().filter(|_| versions.contains_key(&broker))
    }

    /// librdkafka reports a timeout, and tells the cause only on the side.
    pub fn explain<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        let mut trouble = self.trouble();
        outcome.inspect(|_| *trouble = None).map_err(|fault| trouble.clone().map_or(fault, |(cause, _)| cause))
    }
}

impl ClientContext for Context {
    fn log(&self, _: RDKafkaLogLevel, facility: &str, line: &str) {
        if facility != "APIVERSION" {
            tracing::debug!("librdkafka: {facility}: {}", escape_controls(line));
        }
        if let Some((broker, version)) = list_offsets_version_in(line) {
            self.list_offsets_versions.lock().unwrap_or_else(PoisonError::into_inner).insert(broker, version);
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        // What follows differs at each attempt.
        let reason = excerpt(reason.split(" (after ").next().unwrap_or_default());
        let advice = self.security.sign_in.as_ref().map_or("check the -X sasl properties", SignIn::advice);
        match error.rdkafka_error_code() {
            Some(RDKafkaErrorCode::Authentication) => self.note(cannot_sign_in(format!("{reason}: {advice}")), true),
            Some(
                code @ (RDKafkaErrorCode::SSL | RDKafkaErrorCode::Resolve | RDKafkaErrorCode::BrokerTransportFailure),
            ) => {
                self.note(FaultKind::Unreachable.because(reason), code == RDKafkaErrorCode::SSL);
            }
            _ => {}
        }
    }
}

/// librdkafka has no call for a broker's API versions, and tells them only in lines such as
/// `kafka:9092/1:   ApiKey ListOffsets (2) Versions 1..10`.
fn list_offsets_version_in(line: &str) -> Option<(BrokerId, i16)> {
    let (source, versions) = line.split_once("ApiKey ListOffsets (2) Versions ")?;
    let (_, broker) = source.trim_end().strip_suffix(':')?.rsplit_once('/')?;
    Some((broker.parse().ok()?, versions.split_once("..")?.1.parse().ok()?))
}

impl ConsumerContext for Context {}

impl ProducerContext for Context {
    type DeliveryOpaque = Box<OnDelivery>;

    fn delivery(&self, result: &DeliveryResult<'_>, on_delivery: Box<OnDelivery>) {
        on_delivery.0(result.as_ref().map(Message::offset).map_err(|(error, _)| error.rdkafka_error_code()));
    }
}

pub fn own(properties: &[(&'static str, &str)]) -> OwnProperties {
    properties.iter().map(|&(key, value)| (key, value.to_owned())).collect()
}
