//! Small helpers that the I/O crates share: file reads, secrets, certificates, HTTP clients and warnings.
//!
//! Every file read has a size limit, and no error quotes a file's content.

mod duration;
pub mod http_client;
mod named_file;
mod read;
mod secret;
mod tls_files;
mod tls_reload;
mod warning_log;

pub use self::duration::parse_duration;
pub use self::named_file::{FileError, NamedFile};
pub use self::read::{read_bounded, read_text};
pub use self::secret::Secret;
pub use self::tls_files::{Pems, TlsFiles};
pub use self::tls_reload::Reloading;
pub use self::warning_log::WarningLog;
