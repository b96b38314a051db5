//! Authenticates a connection with SaslHandshake and SaslAuthenticate.

use std::time::Duration;

use bytes::Bytes;
use kafka_protocol::ResponseError;
use kafka_protocol::messages::{SaslAuthenticateRequest, SaslHandshakeRequest};
use lagline_engine::model::{ErrorCause, KafkaError};
use rsasl::prelude::{Mechname, SASLClient, SASLConfig};
use tokio::task::spawn_blocking;

use super::connection::Connection;
use super::wire::to_str_bytes;
use crate::errors::{self, authentication_failed, excerpt};
use crate::security::{GssapiSession, Kerberos, PasswordMechanism, Sasl, TokenProvider};

/// Kafka allows 16,384 iterations. A broker that required billions would keep a thread busy for hours.
const MAX_SCRAM_ITERATIONS: u64 = 1_000_000;

/// Returns the session's lifetime, if the broker limits it.
pub async fn authenticate(connection: &Connection, host: &str, sasl: &Sasl) -> Result<Option<Duration>, KafkaError> {
    let mut authenticator = Authenticator { connection, sasl, session_lifetime: None };
    authenticator.handshake().await?;
    match sasl {
        Sasl::Password { mechanism, username, password } => {
            let password = password.read().map_err(authentication_failed)?;
            if *mechanism == PasswordMechanism::Plain {
                authenticator.send(format!("\0{username}\0{password}").into()).await?;
            } else {
                authenticator.scram(username.clone(), password).await?;
            }
        }
        Sasl::Token(tokens) => authenticator.oauth_bearer(tokens).await?,
        Sasl::Kerberos(kerberos) => authenticator.gssapi(kerberos, host).await?,
    }
    Ok(authenticator.session_lifetime)
}

struct Authenticator<'a> {
    connection: &'a Connection,
    sasl: &'a Sasl,
    session_lifetime: Option<Duration>,
}

impl Authenticator<'_> {
    async fn handshake(&mut self) -> Result<(), KafkaError> {
        let mechanism = self.sasl.mechanism();
        let request = SaslHandshakeRequest::default().with_mechanism(to_str_bytes(mechanism));
        let response = self.connection.send(request).await?;
        match ResponseError::try_from_code(response.error_code) {
            Some(ResponseError::UnsupportedSaslMechanism) => {
                let offered = Vec::from_iter(response.mechanisms.iter().map(|offered| offered.as_str())).join(", ");
                let error = authentication_failed(format!("the broker offers {}, not {mechanism}", excerpt(&offered)));
                Err(error.with_cause(ErrorCause::SaslMechanismNotOffered))
            }
            Some(ResponseError::IllegalSaslState) => {
                Err(authentication_failed("this listener has no SASL").with_cause(ErrorCause::SaslNotOffered))
            }
            _ => errors::check(response.error_code).map_err(authentication_failed),
        }
    }

    /// Sends one SASL message, and returns the broker's challenge.
    async fn send(&mut self, message: Vec<u8>) -> Result<String, KafkaError> {
        Ok(String::from_utf8_lossy(&self.send_binary(message).await?).into_owned())
    }

    async fn send_binary(&mut self, message: Vec<u8>) -> Result<Bytes, KafkaError> {
        let response = self.connection.send(SaslAuthenticateRequest::default().with_auth_bytes(message.into())).await?;
        if let Err(error) = errors::check(response.error_code) {
            return Err(self.rejected(response.error_message.as_deref().unwrap_or(&error.message)));
        }
        self.session_lifetime = match u64::try_from(response.session_lifetime_ms) {
            Ok(millis @ 1..) => Some(Duration::from_millis(millis)),
            _ => None,
        };
        Ok(response.auth_bytes)
    }

    async fn gssapi(&mut self, kerberos: &Kerberos, host: &str) -> Result<(), KafkaError> {
        kerberos.renew().await?;
        let (service, host) = (kerberos.settings.service.clone(), host.to_owned());
        let mut step = spawn_blocking(move || GssapiSession::start(&service, &host));
        loop {
            let mut session = step.await.map_err(authentication_failed)??;
            let challenge = self.send_binary(std::mem::take(&mut session.message)).await?;
            if session.is_last_message {
                return Ok(());
            }
            step = spawn_blocking(move || session.step(&challenge));
        }
    }

    async fn oauth_bearer(&mut self, tokens: &TokenProvider) -> Result<(), KafkaError> {
        let token = tokens.current().await?.value;
        let extensions: String = tokens.extensions.iter().map(|(key, value)| format!("{key}={value}\x01")).collect();
        let error = match self.send(format!("n,,\x01auth=Bearer {token}\x01{extensions}\x01").into()).await {
            Ok(challenge) if challenge.is_empty() => return Ok(()),
            // Kafka sends its reason for rejecting a token as a challenge, and an error code only after that.
            Ok(challenge) => self.rejected(&challenge),
            Err(error) => error,
        };
        tokens.invalidate().await;
        Err(error)
    }

    async fn scram(&mut self, username: String, password: String) -> Result<(), KafkaError> {
        let mechanism = Mechname::parse(self.sasl.mechanism().as_bytes()).map_err(authentication_failed)?;
        let config = SASLConfig::with_credentials(None, username, password).map_err(authentication_failed)?;
        let mut session = SASLClient::new(config).start_suggested(&[mechanism]).map_err(authentication_failed)?;
        let mut last_challenge: Option<String> = None;
        loop {
            let mut message = Vec::new();
            let state = session
                .step(last_challenge.as_deref().map(str::as_bytes), &mut message)
                .map_err(|error| authentication_failed(format!("SCRAM: {error}")))?;
            if state.is_finished() {
                return Ok(());
            }
            let challenge = self.send(message).await?;
            check_scram_iterations(&challenge)?;
            last_challenge = Some(challenge);
        }
    }

    fn rejected(&self, reason: &str) -> KafkaError {
        authentication_failed(excerpt(reason)).with_cause(self.sasl.rejection_cause())
    }
}

fn check_scram_iterations(challenge: &str) -> Result<(), KafkaError> {
    let mut counts = challenge.split(',').filter_map(|field| field.strip_prefix("i=")?.parse::<u64>().ok());
    if counts.any(|count| count > MAX_SCRAM_ITERATIONS) {
        return Err(authentication_failed(format!(
            "SCRAM: the broker requires over {MAX_SCRAM_ITERATIONS} iterations"
        )));
    }
    Ok(())
}
