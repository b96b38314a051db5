//! Bearer tokens for OAUTHBEARER, kept until most of their life has passed.

use std::time::{Duration, SystemTime};

use lagline_engine::Fault;
use lagline_files::Secret;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::aws::AwsSigner;
use super::{Backoff, ClientCredentials, cannot_sign_in};

const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
/// Of a token's life. The rest is for a renewal that fails at first.
const SHARE_USED: f64 = 0.6;
/// A file does not say, but librdkafka must be told.
const LIFE_OF_A_FILES_TOKEN: Duration = Duration::from_secs(24 * 3600);

pub enum TokenSource {
    File(Secret),
    ClientCredentials(ClientCredentials),
    /// Signed with credentials from AWS's default chain.
    AwsIam {
        region: String,
    },
}

#[derive(Clone)]
pub(crate) struct Token {
    pub value: String,
    pub expires: SystemTime,
}

pub struct Tokens {
    source: TokenSource,
    pub(crate) extensions: Vec<(String, String)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With the time to renew it.
    kept: Option<(Token, Instant)>,
    backoff: Backoff,
    aws: AwsSigner,
}

impl Tokens {
    pub fn new(source: TokenSource, extensions: Vec<(String, String)>) -> Self {
        Self { source, extensions, state: Mutex::default() }
    }

    pub(crate) async fn current(&self) -> Result<Token, Fault> {
        let mut state = self.state.lock().await;
        if let Some((token, _)) = state.kept.as_ref().filter(|(_, renew_at)| Instant::now() < *renew_at) {
            return Ok(token.clone());
        }
        let renewed = self.renew(&mut state).await;
        let still_valid = state.kept.as_ref().map(|(token, _)| token).filter(|it| it.expires > SystemTime::now());
        renewed.or_else(|fault| still_valid.cloned().ok_or(fault))
    }

    /// After a broker has refused it.
    pub(crate) async fn forget(&self) {
        self.state.lock().await.kept = None;
    }

    async fn renew(&self, state: &mut State) -> Result<Token, Fault> {
        state.backoff.check()?;
        let fetched = match &self.source {
            TokenSource::File(file) => {
                let value = file.read().map_err(cannot_sign_in)?.trim().to_owned();
                return Ok(Token { value, expires: SystemTime::now() + LIFE_OF_A_FILES_TOKEN });
            }
            TokenSource::ClientCredentials(client) => timeout(FETCH_TIMEOUT, client.fetch()).await,
            TokenSource::AwsIam { region } => timeout(FETCH_TIMEOUT, state.aws.token(region)).await,
        };
        let too_slow = |_| Err(format!("getting a token took more than {FETCH_TIMEOUT:?}"));
        let outcome = fetched.unwrap_or_else(too_slow).map_err(cannot_sign_in);
        state.backoff.note(&outcome);
        outcome.inspect(|token| {
            let life = token.expires.duration_since(SystemTime::now()).unwrap_or_default();
            state.kept = Some((token.clone(), Instant::now() + life.mul_f64(SHARE_USED)));
        })
    }
}

/// Leaves out the outermost error, which quotes a URL or says nothing.
pub(super) fn causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.reduce(|all, cause| format!("{all}: {cause}")).unwrap_or_else(|| error.to_string())
}
