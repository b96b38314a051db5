//! SaslHandshake and SaslAuthenticate.

use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use lagline_engine::Fault;
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};

use super::connection::Connection;
use super::text;
use crate::errors;
use crate::security::{PasswordMechanism, SignIn, cannot_sign_in, excerpt};

/// Kafka allows 16,384. A broker that asked for billions would keep a thread busy for hours.
const MAX_SCRAM_ITERATIONS: u64 = 1_000_000;

/// Returns how long the session lasts, if it ends.
pub async fn sign_in(connection: &mut Connection, how: &SignIn) -> Result<Option<Duration>, Fault> {
    let mut exchange = Exchange { connection, how, session: None };
    exchange.handshake().await?;
    match how {
        SignIn::Password { mechanism, username, password } => {
            let password = password.read().map_err(cannot_sign_in)?;
            if *mechanism == PasswordMechanism::Plain {
                exchange.send(format!("\0{username}\0{password}").into()).await?;
            } else {
                exchange.scram(username.clone(), password).await?;
            }
        }
        SignIn::Token(tokens) => {
            let token = tokens.current().await?.value;
            let extensions: String =
                tokens.extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
            let answer = exchange.send(format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into()).await;
            // Kafka gives its reason as a challenge, and only then an error.
            if let Some(fault) = answer.map(|it| (!it.is_empty()).then(|| exchange.refused(&it))).unwrap_or_else(Some) {
                tokens.forget().await;
                return Err(fault);
            }
        }
        SignIn::Kerberos(_) => return Err(cannot_sign_in("Kerberos needs --kafka.client=librdkafka")),
    }
    Ok(exchange.session)
}

struct Exchange<'a> {
    connection: &'a mut Connection,
    how: &'a SignIn,
    session: Option<Duration>,
}

impl Exchange<'_> {
    async fn handshake(&mut self) -> Result<(), Fault> {
        let mechanism = self.how.mechanism();
        let answer = self.connection.call(SaslHandshakeRequest::default().with_mechanism(text(mechanism))).await?;
        match ResponseError::try_from_code(answer.error_code) {
            Some(ResponseError::UnsupportedSaslMechanism) => {
                let offered = Vec::from_iter(answer.mechanisms.iter().map(|it| it.as_str())).join(", ");
                Err(cannot_sign_in(format!("it offers {}, not {mechanism}: set --sasl.mechanism", excerpt(&offered))))
            }
            Some(ResponseError::IllegalSaslState) => {
                Err(cannot_sign_in("this listener has no SASL: leave out --sasl.enabled, or use another port"))
            }
            _ => errors::check(answer.error_code).map_err(cannot_sign_in),
        }
    }

    async fn send(&mut self, message: Vec<u8>) -> Result<String, Fault> {
        let answer = self.connection.call(SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
        errors::check(answer.error_code)
            .map_err(|fault| self.refused(answer.error_message.as_deref().unwrap_or(&fault.reason)))?;
        self.session = answer.session_lifetime_ms.try_into().ok().filter(|&ms| ms > 0).map(Duration::from_millis);
        Ok(String::from_utf8_lossy(&answer.auth_bytes).into_owned())
    }

    async fn scram(&mut self, username: String, password: String) -> Result<(), Fault> {
        let mechanism = Mechname::parse(self.how.mechanism().as_bytes()).map_err(cannot_sign_in)?;
        let config = SASLConfig::with_credentials(None, username, password).map_err(cannot_sign_in)?;
        let mut session = SASLClient::new(config).start_suggested(&[mechanism]).map_err(cannot_sign_in)?;
        let mut challenge: Option<String> = None;
        loop {
            let fields = challenge.iter().flat_map(|it| it.split(','));
            if fields.filter_map(|it| it.strip_prefix("i=")?.parse::<u64>().ok()).any(|it| it > MAX_SCRAM_ITERATIONS) {
                return Err(cannot_sign_in(format!("SCRAM: it asks for over {MAX_SCRAM_ITERATIONS} iterations")));
            }
            let mut message = Vec::new();
            let state = session.step(challenge.as_deref().map(str::as_bytes), &mut message);
            if state.map_err(|error| cannot_sign_in(format!("SCRAM: {error}")))?.is_finished() {
                return Ok(());
            }
            challenge = Some(self.send(message).await?);
        }
    }

    fn refused(&self, reason: &str) -> Fault {
        cannot_sign_in(format!("{}: {}", excerpt(reason), self.how.advice()))
    }
}
