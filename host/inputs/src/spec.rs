//! What the settings say about one input.

use std::time::Duration;

use bytesize::ByteSize;
use http::HeaderName;
use lagline_engine::Name;
use lagline_files::Secret;

pub struct InputSpec {
    pub plugin: Name,
    pub name: Name,
    pub source: InputSource,
    pub interval: Duration,
    /// The timeout of one read.
    pub timeout: Duration,
    /// The input is stale once its last good read began this long ago.
    pub max_age: Duration,
    pub max_size: ByteSize,
}

pub enum InputSource {
    Url(UrlSource),
    /// A path in which `*`, `?`, `[…]` and `**` match as in a shell.
    Files(String),
    Topic {
        topic: Name,
        client: lagline_kafka::Settings,
    },
}

/// The URL can hold a secret too, so no message quotes it.
pub struct UrlSource {
    pub url: String,
    pub headers: Vec<(HeaderName, Secret)>,
}
