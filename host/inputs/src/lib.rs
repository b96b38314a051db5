//! Reads the inputs that the operator grants to plugins: a URL, the files that match a pattern, or a Kafka topic.
//!
//! Each input has a thread of its own, and a cycle only takes what was last read. So no input can delay a cycle.

mod error;
mod files;
mod poller;
mod spec;
mod url;

pub use self::error::InputError;
pub use self::files::read_files;
pub use self::poller::Inputs;
pub use self::spec::{InputSource, InputSpec, UrlSource};
