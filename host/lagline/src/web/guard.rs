//! Who may ask: client certificates, and basic or bearer authentication.

use std::sync::Arc;

use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use lagline_files::{FileError, Pems, Secret};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::SingleCertAndKey;
use rustls::{RootCertStore, ServerConfig};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

/// An orchestrator's probes have no credentials.
const OPEN_PATHS: [&str; 2] = ["/healthz", "/readyz"];

pub struct Guard {
    pub needs_certificate: bool,
    /// With both of these, either will do.
    pub basic: Option<(String, Secret)>,
    pub bearer: Option<Secret>,
}

impl Guard {
    pub fn refusal(&self, path: &str, headers: &HeaderMap, has_certificate: bool) -> Option<Response> {
        if OPEN_PATHS.contains(&path) {
            return None;
        }
        if self.needs_certificate && !has_certificate {
            return Some((StatusCode::FORBIDDEN, "a client certificate is needed\n").into_response());
        }
        let challenge = match (&self.basic, &self.bearer) {
            (None, None) => return None,
            (Some(_), _) => "Basic realm=\"lagline\", charset=\"UTF-8\"",
            (None, Some(_)) => "Bearer realm=\"lagline\"",
        };
        (self.admits(headers) != Some(true))
            .then(|| (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, challenge)], "sign in first\n").into_response())
    }

    /// A secret that cannot be read admits nobody.
    fn admits(&self, headers: &HeaderMap) -> Option<bool> {
        let (scheme, given) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        let (given, wanted) = if scheme.eq_ignore_ascii_case("basic") {
            let (username, password) = self.basic.as_ref()?;
            (BASE64_STANDARD.decode(given.trim()).ok()?, format!("{username}:{}", password.read().ok()?))
        } else {
            let token = self.bearer.as_ref().filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
            (given.trim().into(), token.read().ok()?.trim().to_owned())
        };
        // Hashes, so that the time taken tells nothing of the length either.
        Some(Sha256::digest(given).ct_eq(&Sha256::digest(wanted)).into())
    }
}

/// A client may come without a certificate, for the probes. One that it shows must be trusted.
pub fn server_tls(pems: &Pems) -> Result<ServerConfig, FileError> {
    let build = || {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let verifier = match pems.authorities() {
            Some(authorities) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(authorities);
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone())
                    .allow_unauthenticated()
                    .build()?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let key = pems.certified_key().ok_or_else(|| anyhow::anyhow!("it needs a certificate and its key"))?;
        let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        anyhow::Ok(config.with_client_cert_verifier(verifier).with_cert_resolver(Arc::new(SingleCertAndKey::from(key))))
    };
    build().map_err(|why| FileError { setting: "--server.tls.enabled".to_owned(), problem: why.to_string() })
}
