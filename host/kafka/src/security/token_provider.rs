//! Gets bearer tokens from their source, and caches each for most of its lifetime.

use std::time::{Duration, SystemTime};

use lagline_engine::model::KafkaError;
use lagline_files::Secret;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::aws_iam::{AwsSettings, AwsSigner};
use super::oauth::ClientCredentials;
use super::token::Token;
use crate::authentication_backoff::RetryLimiter;
use crate::errors::authentication_failed;

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// A token is renewed after this fraction of its lifetime, which leaves time to retry a renewal that fails.
const RENEWAL_FRACTION: f64 = 0.6;
/// A given token has no known lifetime, but librdkafka requires one.
const GIVEN_TOKEN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub enum TokenSource {
    /// A token that the user gives, or that another program keeps in a file.
    Given(Secret),
    ClientCredentials(ClientCredentials),
    /// Tokens for Amazon MSK.
    AwsIam(AwsSettings),
}

pub struct TokenProvider {
    source: TokenSource,
    /// The SASL extensions to send with each token.
    pub(crate) extensions: Vec<(String, String)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    cached: Option<CachedToken>,
    retries: RetryLimiter,
    aws: AwsSigner,
}

struct CachedToken {
    token: Token,
    renew_at: Instant,
}

impl TokenProvider {
    pub fn new(source: TokenSource, extensions: Vec<(String, String)>) -> Self {
        Self { source, extensions, state: Mutex::default() }
    }

    /// Renews the token when that is due. If the renewal fails, the cached token is used until it expires.
    pub(crate) async fn current(&self) -> Result<Token, KafkaError> {
        let mut state = self.state.lock().await;
        if let Some(cached) = &state.cached
            && Instant::now() < cached.renew_at
        {
            return Ok(cached.token.clone());
        }
        let renewed = self.renew(&mut state).await;
        match &state.cached {
            Some(cached) if renewed.is_err() && cached.token.expires > SystemTime::now() => Ok(cached.token.clone()),
            _ => renewed,
        }
    }

    /// Drops the cached token, after a broker has rejected it.
    pub(crate) async fn invalidate(&self) {
        self.state.lock().await.cached = None;
    }

    async fn renew(&self, state: &mut State) -> Result<Token, KafkaError> {
        state.retries.check()?;
        let fetched = match &self.source {
            TokenSource::Given(token) => return read_given_token(token),
            TokenSource::ClientCredentials(client) => timeout(FETCH_TIMEOUT, client.fetch_token()).await,
            TokenSource::AwsIam(settings) => timeout(FETCH_TIMEOUT, state.aws.sign_token(settings)).await,
        };
        let result = fetched.unwrap_or_else(|_| {
            Err(authentication_failed(format!("getting a token took more than {FETCH_TIMEOUT:?}")))
        });
        state.retries.record(&result);

        let token = result?;
        let lifetime = token.expires.duration_since(SystemTime::now()).unwrap_or_default();
        let renew_at = Instant::now() + lifetime.mul_f64(RENEWAL_FRACTION);
        state.cached = Some(CachedToken { token: token.clone(), renew_at });
        Ok(token)
    }
}

/// A file's token is never cached, because another program may replace it at any time.
fn read_given_token(token: &Secret) -> Result<Token, KafkaError> {
    let value = token.read().map_err(authentication_failed)?.trim().to_owned();
    Ok(Token { value, expires: SystemTime::now() + GIVEN_TOKEN_LIFETIME })
}
