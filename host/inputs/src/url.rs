//! Reads a URL with an HTTP GET.

use bytesize::ByteSize;
use http::HeaderValue;
use lagline_engine::model::InputEntry;
use lagline_files::http_client::{cause_without_url, client_builder};

use crate::error::InputError;
use crate::spec::UrlSource;

pub(crate) async fn read_url(source: &UrlSource, max_size: ByteSize) -> Result<Vec<InputEntry>, InputError> {
    let failed = |error: reqwest::Error| InputError::Request(cause_without_url(&error));
    // Reads are too far apart for a kept connection to help, and a new client finds renewed CA certificates.
    let client = client_builder(source.url.starts_with("https:")).build().map_err(failed)?;
    let mut request = client.get(&source.url).header("user-agent", concat!("lagline/", env!("CARGO_PKG_VERSION")));
    for (name, secret) in &source.headers {
        let mut value = HeaderValue::try_from(secret.read()?).map_err(|_| InputError::BadHeader(name.to_string()))?;
        value.set_sensitive(true);
        request = request.header(name, value);
    }
    let mut response = request.send().await.map_err(failed)?;
    match response.status() {
        status if status.is_redirection() => return Err(InputError::Redirect(status)),
        status if !status.is_success() => return Err(InputError::Status(status)),
        _ => {}
    }
    let mut value = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failed)? {
        if (value.len() + chunk.len()) as u64 > max_size.0 {
            return Err(InputError::TooLarge(max_size));
        }
        value.extend_from_slice(&chunk);
    }
    Ok(vec![InputEntry { key: Vec::new(), value }])
}
