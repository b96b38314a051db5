//! Builds HTTP clients and describes their errors, without leaking the secrets that a URL or a header can hold.

use std::error::Error;

use crate::crypto::crypto_provider;
use crate::validated_pems::Pems;

pub fn client_builder(uses_tls: bool) -> reqwest::ClientBuilder {
    // reqwest needs an installed provider, even for plain HTTP.
    crypto_provider();
    // Following a redirect would send the headers and the body to another host.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    // Plain HTTP must work in a container image that has no root certificates.
    if uses_tls { builder } else { builder.tls_certs_only([]) }
}

/// Builds a client that trusts only the CA certificates in `pems`, if it has any, and presents its client certificate.
pub fn build_with_certificates(mut builder: reqwest::ClientBuilder, pems: &Pems) -> reqwest::Result<reqwest::Client> {
    if let Some(ca) = &pems.ca {
        builder = builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(ca.as_bytes())?);
    }
    if let Some((certificate, key)) = &pems.identity {
        builder = builder.identity(reqwest::Identity::from_pem(format!("{certificate}\n{key}").as_bytes())?);
    }
    builder.build()
}

/// Like [`causes`], but leaves out the outermost error, which quotes the URL.
pub fn cause_without_url(error: &(dyn Error + 'static)) -> String {
    match error.source() {
        Some(source) => causes(source),
        None => "no response".to_owned(),
    }
}

/// Joins the messages of `error` and of all its sources with colons.
pub fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
