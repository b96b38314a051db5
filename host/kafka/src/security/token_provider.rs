//! Gets bearer tokens from their source, and caches each for most of its lifetime.

use std::time::{Duration, SystemTime};

use lagline_engine::model::KafkaError;
use lagline_files::Secret;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::aws_iam::AwsSigner;
use super::oauth::ClientCredentials;
use super::token::Token;
use crate::authentication_backoff::RetryLimiter;
use crate::errors::authentication_failed;

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// A token is renewed after this fraction of its lifetime, which leaves time to retry a renewal that fails.
const RENEWAL_FRACTION: f64 = 0.6;
/// A token file gives no lifetime, but librdkafka requires one.
const FILE_TOKEN_LIFETIME: Duration = Duration::from_secs(24 * 3600);

pub enum TokenSource {
    File(Secret),
    ClientCredentials(ClientCredentials),
    /// Tokens for Amazon MSK, signed with credentials from AWS's default provider chain.
    AwsIam {
        region: String,
    },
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
            TokenSource::File(file) => return read_token_file(file),
            TokenSource::ClientCredentials(client) => timeout(FETCH_TIMEOUT, client.fetch_token()).await,
            TokenSource::AwsIam { region } => timeout(FETCH_TIMEOUT, state.aws.sign_token(region)).await,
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
fn read_token_file(file: &Secret) -> Result<Token, KafkaError> {
    let value = file.read().map_err(authentication_failed)?.trim().to_owned();
    Ok(Token { value, expires: SystemTime::now() + FILE_TOKEN_LIFETIME })
}
