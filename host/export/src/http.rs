//! What lagline's HTTP clients share. A URL or a header can hold a secret.

use std::error::Error;

pub(crate) fn client_builder(uses_tls: bool) -> reqwest::ClientBuilder {
    // A redirect would take the headers to another host.
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    // Plain HTTP must work in an image that has no root certificates.
    if uses_tls { builder } else { builder.tls_certs_only([]) }
}

/// Leaves out the outermost error, which quotes the URL.
pub(crate) fn cause_without_url(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| "no answer".to_owned(), causes)
}

pub(crate) fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
