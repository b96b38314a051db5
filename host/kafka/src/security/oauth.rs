//! Fetches a token with OAuth 2's client credentials grant (RFC 6749, 4.4).

use std::time::{Duration, SystemTime};

use lagline_engine::model::{ErrorCause, KafkaError};
use lagline_files::http_client::cause_without_url;
use lagline_files::{FileError, Reloading, Secret, TlsFiles, reloading_client};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, StatusCode, Url};
use serde_json::Value;

use super::http_body::{BodyError, read_body};
use super::token::Token;
use crate::errors::{authentication_failed, excerpt};

/// The lifetime of a token whose response has no usable `expires_in`.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 3600);
const RESERVED_CHARACTERS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct ClientCredentials {
    token_url: Url,
    client_id: String,
    client_secret: Secret,
    scopes: Vec<String>,
    http: Box<Reloading<reqwest::Client>>,
}

impl ClientCredentials {
    /// `setting` is the one that gives `token_url`.
    pub fn new(
        setting: &str,
        token_url: &str,
        tls: TlsFiles,
        (client_id, client_secret): (String, Secret),
        scopes: Vec<String>,
    ) -> Result<Self, FileError> {
        let token_url = Url::parse(token_url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let token_url = token_url.ok_or_else(|| FileError::new(setting, "expected an http:// or https:// URL"))?;
        let http = Box::new(reloading_client(setting, &token_url, tls)?);
        Ok(Self { token_url, client_id, client_secret, scopes, http })
    }

    pub(super) async fn fetch_token(&self) -> Result<Token, KafkaError> {
        let id = url_encode(&self.client_id);
        let secret = url_encode(&self.client_secret.read().map_err(authentication_failed)?);

        let requested_at = SystemTime::now();
        let mut response = send(self.request("").basic_auth(&id, Some(&secret))).await?;
        // Some providers take the credentials only in the body.
        if matches!(response.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
            response = send(self.request(&format!("&client_id={id}&client_secret={secret}"))).await?;
        }
        Ok(Token { value: response.access_token()?.to_owned(), expires: requested_at + response.lifetime() })
    }

    fn request(&self, extra_fields: &str) -> RequestBuilder {
        let mut form = "grant_type=client_credentials".to_owned();
        if !self.scopes.is_empty() {
            form += &format!("&scope={}", url_encode(&self.scopes.join(" ")));
        }
        form += extra_fields;
        self.http
            .current()
            .post(self.token_url.clone())
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(ACCEPT, "application/json")
            .body(form)
    }
}

struct TokenResponse {
    status: StatusCode,
    /// The body is `Null` if it was not JSON.
    body: Value,
}

impl TokenResponse {
    fn access_token(&self) -> Result<&str, KafkaError> {
        if self.status.is_success()
            && let Some(token) = self.body["access_token"].as_str()
        {
            return Ok(token);
        }
        let status = self.status.as_u16();
        let reason = excerpt(self.body["error"].as_str().unwrap_or("no access_token"));
        let error = authentication_failed(format!("the token endpoint responded {status} with {reason}"));
        Err(error.with_cause(ErrorCause::TokenRequestRejected))
    }

    fn lifetime(&self) -> Duration {
        let seconds = match &self.body["expires_in"] {
            Value::String(text) => text.parse().ok(),
            other => other.as_f64(),
        };
        match seconds.map(Duration::try_from_secs_f64) {
            Some(Ok(lifetime)) if !lifetime.is_zero() => lifetime.min(MAX_LIFETIME),
            _ => DEFAULT_LIFETIME,
        }
    }
}

async fn send(request: RequestBuilder) -> Result<TokenResponse, KafkaError> {
    let mut response = request.send().await.map_err(|error| request_failed(cause_without_url(&error)))?;
    let body = read_body(&mut response).await.map_err(|error| match error {
        BodyError::Transport(error) => request_failed(cause_without_url(&error)),
        BodyError::TooLarge => request_failed(error.to_string()),
    })?;
    Ok(TokenResponse { status: response.status(), body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn request_failed(reason: String) -> KafkaError {
    authentication_failed(format!("the request to the token endpoint failed: {reason}"))
        .with_cause(ErrorCause::TokenEndpointUnreachable)
}

fn url_encode(text: &str) -> String {
    utf8_percent_encode(text, RESERVED_CHARACTERS).to_string()
}
