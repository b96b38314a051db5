//! A blocking HTTP client for the servers under test.

use std::io::Read;

use crate::wait::WAIT_TIMEOUT;

/// Sends a GET request, and returns `None` if there is no response.
pub fn http_get(url: &str, headers: &[(&str, &str)]) -> Option<ureq::http::Response<Vec<u8>>> {
    let request = headers.iter().fold(ureq::get(url), |request, (name, value)| request.header(*name, *value));
    let request = request.config().http_status_as_error(false).proxy(None).timeout_global(Some(WAIT_TIMEOUT)).build();
    let (head, body) = request.call().ok()?.into_parts();
    let mut bytes = Vec::new();
    body.into_reader().read_to_end(&mut bytes).ok()?;
    Some(ureq::http::Response::from_parts(head, bytes))
}
