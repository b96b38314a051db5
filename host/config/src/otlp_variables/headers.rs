//! Parses the headers that are sent with every OTLP request.

use std::borrow::Cow;

use http::{HeaderMap, HeaderName, HeaderValue};
use lagline_files::FileError;
use percent_encoding::percent_decode_str;

use super::environment::NamedValue;
use crate::values::SecretPair;

const INVALID_HEADER: &str = "expected NAME=VALUE, both valid in an HTTP header";

#[derive(Clone, Copy)]
enum Encoding {
    Plain,
    Percent,
}

/// The variable is a comma-separated list with percent-encoded values. Each flag is one header, taken as it is.
pub(super) fn parse_headers(variable: Option<NamedValue>, flags: &[SecretPair]) -> Result<HeaderMap, FileError> {
    let mut headers = HeaderMap::new();
    if let Some(variable) = variable {
        for pair in variable.value.split(',').filter(|pair| !pair.trim().is_empty()) {
            let header = pair.parse().ok().and_then(|pair| parse_header(&pair, Encoding::Percent));
            let (name, value) = header.ok_or_else(|| variable.error(INVALID_HEADER))?;
            headers.insert(name, value);
        }
    }
    for pair in flags {
        let (name, value) =
            parse_header(pair, Encoding::Plain).ok_or_else(|| FileError::new("--otlp.header", INVALID_HEADER))?;
        headers.insert(name, value);
    }
    Ok(headers)
}

fn parse_header(pair: &SecretPair, encoding: Encoding) -> Option<(HeaderName, HeaderValue)> {
    let bytes: Cow<[u8]> = match encoding {
        Encoding::Plain => pair.value.trim().as_bytes().into(),
        Encoding::Percent => percent_decode_str(pair.value.trim()).into(),
    };
    let mut value = HeaderValue::from_bytes(&bytes).ok()?;
    value.set_sensitive(true);
    Some((pair.key.parse().ok()?, value))
}
