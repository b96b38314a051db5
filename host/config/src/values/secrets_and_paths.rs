//! The types of settings that hold a secret, which no message may show, or that may name a file.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::Context;
use bytesize::ByteSize;
use lagline_files::Secret;

const MAX_URL_FILE: ByteSize = ByteSize::kib(64);

pub fn secret(text: &str) -> Result<Secret, Infallible> {
    Ok(Secret::Text(text.to_owned()))
}

/// A URL that may hold a secret, or `@FILE` for a file that holds the URL.
#[derive(Clone, PartialEq, Eq)]
pub enum UrlOrFile {
    Url(String),
    File(PathBuf),
}

impl FromStr for UrlOrFile {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        match text.strip_prefix('@') {
            Some(path) => Ok(Self::File(path.into())),
            None => Ok(Self::Url(text.to_owned())),
        }
    }
}

impl UrlOrFile {
    pub fn read(&self) -> anyhow::Result<String> {
        match self {
            Self::Url(url) => Ok(url.clone()),
            Self::File(path) => {
                lagline_files::read_text(path, MAX_URL_FILE).with_context(|| format!("cannot read {}", path.display()))
            }
        }
    }
}

/// The folder of a cache. An empty value turns the cache off.
#[derive(Clone)]
pub enum CacheFolder {
    Off,
    At(PathBuf),
}

impl FromStr for CacheFolder {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(if text.is_empty() { Self::Off } else { Self::At(text.into()) })
    }
}
