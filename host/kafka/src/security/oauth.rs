//! OAuth 2's client credentials grant (RFC 6749, 4.4).

use std::time::{Duration, SystemTime};

use lagline_files::Secret;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{RequestBuilder, StatusCode, Url};
use serde_json::Value;

use super::tokens::causes;
use super::{Token, excerpt};

const MAX_ANSWER_BYTES: usize = 1 << 20;
const LIFE_IF_UNTOLD: Duration = Duration::from_secs(300);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct ClientCredentials {
    url: Url,
    id: String,
    secret: Secret,
    scopes: Vec<String>,
    http: reqwest::Client,
}

impl ClientCredentials {
    pub fn new(url: &str, id: String, secret: Secret, scopes: Vec<String>) -> Result<Self, String> {
        let url = Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("expected an http:// or https:// URL")?;
        // A redirect would take the secret to another host.
        let http = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
        // Plain HTTP must work in an image that has no root certificates.
        let http = if url.scheme() == "https" { http } else { http.tls_certs_only([]) };
        Ok(Self { url, id, secret, scopes, http: http.build().map_err(|error| causes(&error))? })
    }

    pub(super) async fn fetch(&self) -> Result<Token, String> {
        let escaped = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
        let (id, secret) = (escaped(&self.id), escaped(&self.secret.read().map_err(|error| error.to_string())?));
        let scope =
            self.scopes.first().map_or(String::new(), |_| format!("&scope={}", escaped(&self.scopes.join(" "))));
        let post = |more: &str| {
            let request = self.http.post(self.url.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            request.header(ACCEPT, "application/json").body(format!("grant_type=client_credentials{scope}{more}"))
        };

        let asked_at = SystemTime::now();
        let (mut status, mut answer) = send(post("").basic_auth(&id, Some(&secret))).await?;
        // Some providers take the credentials only in the body.
        if [StatusCode::BAD_REQUEST, StatusCode::UNAUTHORIZED].contains(&status) {
            (status, answer) = send(post(&format!("&client_id={id}&client_secret={secret}"))).await?;
        }
        let Some(value) = answer["access_token"].as_str().filter(|_| status.is_success()) else {
            let error = excerpt(answer["error"].as_str().unwrap_or("no access_token"));
            return Err(format!(
                "the token endpoint answered {} with {error}: check --sasl.oauthbearer-token-url, --sasl.username, \
                 --sasl.password and the scopes",
                status.as_u16()
            ));
        };
        let seconds = answer["expires_in"].as_f64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
        let life = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|life| !life.is_zero());
        Ok(Token { value: value.to_owned(), expires: asked_at + life.unwrap_or(LIFE_IF_UNTOLD).min(LONGEST_LIFE) })
    }
}

async fn send(request: RequestBuilder) -> Result<(StatusCode, Value), String> {
    let failed = |error: reqwest::Error| format!("--sasl.oauthbearer-token-url: {}", causes(&error.without_url()));
    let (mut response, mut body) = (request.send().await.map_err(failed)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        body.extend(chunk);
        if body.len() > MAX_ANSWER_BYTES {
            return Err(format!("the token endpoint's answer is over {MAX_ANSWER_BYTES} bytes"));
        }
    }
    Ok((response.status(), serde_json::from_slice(&body).unwrap_or_default()))
}
