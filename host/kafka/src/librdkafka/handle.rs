//! Creates a librdkafka handle, keeps it authenticated, and replaces it when a secret or a certificate changes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::Name;
use lagline_engine::model::{KafkaError, KafkaErrorKind};
use rdkafka::Offset;
use rdkafka::client::Client;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaResult;
use rdkafka::message::BorrowedMessage;
use rdkafka::producer::Producer;
use tracing::Span;

use super::context::{ConsumerHandle, Context, ProducerHandle};
use super::ffi::{self, Fetcher};
use super::properties::{self, Properties, Role};
use crate::errors::authentication_failed;
use crate::security::{Sasl, Security, Token};
use crate::settings::Settings;

/// How often a handle's service thread checks the credentials, and whether the handle is still in use.
const SERVICE_INTERVAL: Duration = Duration::from_millis(200);
/// A token from a file has no expiry of its own, so each read gives it a later one. librdkafka gets the same token
/// again only when its expiry has moved by this much.
const TOKEN_EXPIRY_SLACK: Duration = Duration::from_secs(3600);

/// What consumers and producers have in common.
pub trait Handle: FromClientConfigAndContext<Context> + Send + Sync + 'static {
    fn native_client(&self) -> &Client<Context>;
    fn serve_callbacks(&self, timeout: Duration);
    fn close_group(&self) {}
}

impl Handle for ConsumerHandle {
    fn native_client(&self) -> &Client<Context> {
        self.client()
    }

    fn serve_callbacks(&self, timeout: Duration) {
        self.poll(timeout);
    }

    fn close_group(&self) {
        // Closing fails only if the group is already closed.
        _ = self.close_queue();
    }
}

impl Handle for ProducerHandle {
    fn native_client(&self) -> &Client<Context> {
        self.client()
    }

    fn serve_callbacks(&self, timeout: Duration) {
        self.poll(timeout);
    }
}

/// Creates its handle on first use.
pub struct ManagedHandle<H = ConsumerHandle> {
    settings: Settings,
    role: Role,
    overrides: Properties,
    current: tokio::sync::Mutex<Option<Current<H>>>,
}

struct Current<H> {
    handle: Arc<H>,
    properties: Properties,
}

impl<H: Handle> ManagedHandle<H> {
    /// `overrides` replace the properties that follow from `settings`, and those that the user gave.
    pub fn new(settings: Settings, role: Role, overrides: &[(&str, &str)]) -> Self {
        let overrides = overrides.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
        Self { settings, role, overrides, current: Default::default() }
    }

    /// Lets go of the handle. The next handle knows nothing of this one's topics and fetch offsets.
    pub async fn discard(&self) {
        self.current.lock().await.take();
    }

    /// Returns the handle, or a new one if the properties have changed.
    pub async fn current(&self) -> Result<Arc<H>, KafkaError> {
        let mut current = self.current.lock().await;
        let properties = properties::build(&self.settings, self.role, &self.overrides);
        if let Some(current) = &*current {
            match &properties {
                Ok(properties) if *properties != current.properties => {}
                // An error may only mean that a secret's file is being replaced.
                Ok(_) | Err(_) => return Ok(current.handle.clone()),
            }
        }
        let properties = properties?;
        let handle = self.create(&properties).await?;
        *current = Some(Current { handle: handle.clone(), properties });
        Ok(handle)
    }

    async fn create(&self, properties: &Properties) -> Result<Arc<H>, KafkaError> {
        let token = renew_credentials(&self.settings.security).await?;
        let context = Context::new(self.settings.security.clone());
        let config = properties::client_config(properties);
        let handle: Arc<H> = Arc::new(config.create_with_context(context).map_err(properties::config_error)?);
        if self.role == Role::Admin {
            handle.close_group();
        }
        let served = handle.clone();
        let role = self.role;
        let runtime = tokio::runtime::Handle::current();
        let span = Span::current();
        std::thread::Builder::new()
            .name("librdkafka".to_owned())
            .spawn(move || span.in_scope(|| serve(served, role, token, &runtime)))
            .map_err(|error| KafkaErrorKind::Unreachable.because(format!("cannot start a thread: {error}")))?;
        Ok(handle)
    }
}

impl ManagedHandle {
    /// Makes sure that each of `partitions` is being fetched, and then runs `poll`, which may block.
    ///
    /// The caller keeps `fetcher` from one call to the next, and the fetcher keeps its handle alive. A partition's
    /// offset is used only when the partition starts, as it does again after the handle was replaced.
    pub async fn fetch<T: Send + 'static>(
        &self,
        fetcher: &mut Option<Fetcher>,
        topic: Name,
        partitions: Vec<(i32, Offset)>,
        poll: impl FnOnce(&Fetcher) -> T + Send + 'static,
    ) -> Result<T, KafkaError> {
        let handle = self.current().await?;
        let previous = fetcher.take();
        let start_and_poll = move || {
            // Dropping the fetcher of a replaced handle blocks too.
            let reusable = previous.filter(|previous| Arc::ptr_eq(previous.handle(), &handle));
            let mut fetcher = reusable.unwrap_or_else(|| Fetcher::new(handle));
            for (partition, offset) in partitions {
                if let Err(error) = fetcher.start(&topic, partition, offset) {
                    return (Err(error), fetcher);
                }
            }
            (Ok(poll(&fetcher)), fetcher)
        };
        let (result, used) = run_blocking(start_and_poll).await?;
        *fetcher = Some(used);
        result
    }
}

/// Waits for the next record or error. Returns `None` once the deadline has passed, even if more records are ready.
pub fn poll_until(consumer: &ConsumerHandle, deadline: Instant) -> Option<KafkaResult<BorrowedMessage<'_>>> {
    consumer.poll(deadline.checked_duration_since(Instant::now())?)
}

/// Runs a call into librdkafka on tokio's blocking threads.
pub async fn run_blocking<T: Send + 'static>(call: impl FnOnce() -> T + Send + 'static) -> Result<T, KafkaError> {
    tokio::task::spawn_blocking(call).await.map_err(|error| KafkaErrorKind::Refused.because(error.to_string()))
}

/// Renews the token or the Kerberos ticket if that is due. Returns the token, if the SASL mechanism uses one.
async fn renew_credentials(security: &Security) -> Result<Option<Token>, KafkaError> {
    match &security.sasl {
        Some(Sasl::Token(tokens)) => tokens.current().await.map(Some),
        Some(Sasl::Kerberos(kerberos)) => kerberos.renew().await.map(|()| None),
        Some(Sasl::Password { .. }) | None => Ok(None),
    }
}

/// A handle's service thread. It runs until nothing else holds the handle, and then destroys it, which can block.
fn serve(handle: Arc<impl Handle>, role: Role, mut token: Option<Token>, runtime: &tokio::runtime::Handle) {
    let context = handle.native_client().context();
    let mut installed_token = None;
    while Arc::strong_count(&handle) > 1 {
        if let Some(token) = token.take()
            && let Some(Sasl::Token(tokens)) = &context.security.sasl
            && installed_token.as_ref().is_none_or(|installed| supersedes(&token, installed))
        {
            if let Err(reason) = ffi::set_oauth_token(handle.native_client(), &token, &tokens.extensions) {
                context.record_authentication_error(authentication_failed(reason));
            }
            installed_token = Some(token);
        }
        if role == Role::Reader {
            std::thread::sleep(SERVICE_INTERVAL);
        } else {
            handle.serve_callbacks(SERVICE_INTERVAL);
        }
        match runtime.block_on(renew_credentials(&context.security)) {
            Ok(renewed) => token = renewed,
            Err(error) => context.record_authentication_error(error),
        }
    }
}

fn supersedes(token: &Token, installed: &Token) -> bool {
    token.value != installed.value || token.expires > installed.expires + TOKEN_EXPIRY_SLACK
}
