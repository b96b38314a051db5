//! Why an input could not be read. No message quotes a URL, a header or any of the input's content.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use bytesize::ByteSize;
use http::StatusCode;
use lagline_files::FileError;
use lagline_kafka::TopicTableError;

#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error("the read took more than {0:?}")]
    Timeout(Duration),
    #[error("the content is over {0}")]
    TooLarge(ByteSize),
    #[error("the server redirects elsewhere ({0}), and lagline follows no redirect: give the final URL")]
    Redirect(StatusCode),
    #[error("the server responded with {0}")]
    Status(StatusCode),
    #[error("{0}")]
    Request(String),
    #[error("the file for the header {0} holds a character that a header cannot have")]
    BadHeader(String),
    #[error(transparent)]
    Secret(#[from] FileError),
    #[error("no file matches {0}")]
    NoFile(String),
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: io::Error },
    #[error(transparent)]
    Pattern(#[from] glob::PatternError),
    #[error(transparent)]
    Topic(#[from] TopicTableError),
}
