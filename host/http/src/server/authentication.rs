//! The middleware that authenticates requests, by client certificate and by basic or bearer credentials.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use lagline_files::Secret;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::connection::Client;
use crate::health_checks::{LIVENESS_PATH, READINESS_PATH};

/// An orchestrator's health checks have no credentials.
const UNAUTHENTICATED_PATHS: [&str; 2] = [LIVENESS_PATH, READINESS_PATH];

/// If both `basic` and `bearer` are set, a request needs only one. A secret that cannot be read matches nothing.
pub struct Authenticator {
    pub needs_certificate: bool,
    /// The username and the password.
    pub basic: Option<(String, Secret)>,
    pub bearer: Option<Secret>,
}

pub async fn authenticate(
    State(authenticator): State<Arc<Authenticator>>,
    client: Client,
    request: Request,
    next: Next,
) -> Response {
    if UNAUTHENTICATED_PATHS.contains(&request.uri().path()) {
        return next.run(request).await;
    }
    if authenticator.needs_certificate && !client.has_certificate {
        return (StatusCode::FORBIDDEN, "a client certificate is required\n").into_response();
    }
    if let Some(challenge) = authenticator.challenge()
        && !authenticator.accepts(request.headers())
    {
        let headers = [(WWW_AUTHENTICATE, challenge)];
        return (StatusCode::UNAUTHORIZED, headers, "authentication is required\n").into_response();
    }
    next.run(request).await
}

impl Authenticator {
    /// The value of the `WWW-Authenticate` header, or `None` if requests need no credentials.
    fn challenge(&self) -> Option<&'static str> {
        match (&self.basic, &self.bearer) {
            (Some(_), _) => Some("Basic realm=\"lagline\", charset=\"UTF-8\""),
            (None, Some(_)) => Some("Bearer realm=\"lagline\""),
            (None, None) => None,
        }
    }

    fn accepts(&self, headers: &HeaderMap) -> bool {
        let authorization = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok());
        match authorization.and_then(|text| text.split_once(' ')) {
            Some((scheme, encoded)) if scheme.eq_ignore_ascii_case("basic") => self.accepts_basic(encoded.trim()),
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => self.accepts_bearer(token.trim()),
            _ => false,
        }
    }

    fn accepts_basic(&self, encoded: &str) -> bool {
        let Some((username, password)) = &self.basic else { return false };
        let Ok(given) = BASE64_STANDARD.decode(encoded) else { return false };
        let Ok(password) = password.read() else { return false };
        equal_in_constant_time(&given, format!("{username}:{password}").as_bytes())
    }

    fn accepts_bearer(&self, given: &str) -> bool {
        let Some(token) = &self.bearer else { return false };
        let Ok(token) = token.read() else { return false };
        equal_in_constant_time(given.as_bytes(), token.trim().as_bytes())
    }
}

/// Compares hashes, so that the time taken does not reveal the secret's length either.
fn equal_in_constant_time(given: &[u8], expected: &[u8]) -> bool {
    Sha256::digest(given).ct_eq(&Sha256::digest(expected)).into()
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::http::Request;
    use axum::routing::get;
    use axum::{Router, middleware};
    use tower::ServiceExt;

    use super::*;

    async fn status(needs_certificate: bool, path: &str, authorization: &str) -> u16 {
        let authenticator = Authenticator {
            needs_certificate,
            basic: Some(("user".to_owned(), Secret::Text("password".to_owned()))),
            bearer: Some(Secret::Text("token".to_owned())),
        };
        let layer = middleware::from_fn_with_state(Arc::new(authenticator), authenticate);
        let router = Router::new().fallback_service(get("ok")).layer(layer);
        let request = Request::get(path).header(AUTHORIZATION, authorization).body(Body::empty()).unwrap();
        router.oneshot(request).await.unwrap().status().as_u16()
    }

    #[tokio::test]
    async fn every_path_but_two_health_checks_needs_credentials() {
        let basic = |credentials: &str| format!("basic {}", BASE64_STANDARD.encode(credentials));
        let cases = [
            ("/healthz", "", 200),
            ("/readyz", "", 200),
            ("/healthz/kafka", "", 401),
            ("/unknown", "", 401),
            ("/unknown", "Bearer token", 200),
            ("/unknown", "Bearer password", 401),
            ("/unknown", &basic("user:password"), 200),
            ("/unknown", &basic("user:token"), 401),
        ];
        for (path, authorization, expected) in cases {
            assert_eq!(status(false, path, authorization).await, expected, "{path} {authorization}");
        }
    }

    #[tokio::test]
    async fn credentials_do_not_replace_a_required_certificate() {
        assert_eq!(status(true, "/unknown", "Bearer token").await, 403);
        assert_eq!(status(true, "/healthz", "").await, 200);
    }
}
