//! Small helpers that the I/O crates share: file reads, secrets, certificates, HTTP clients and warnings.
//!
//! Every file read has a size limit, and no error quotes a file's content.

mod crypto;
mod duration;
pub mod http_client;
mod jks;
mod key_store;
mod key_store_error;
mod named_file;
mod pem_text;
mod read;
mod reloading_client;
mod secret;
mod signature_algorithms;
mod tls_files;
mod tls_reload;
mod validated_pems;
mod warning_log;

pub use self::crypto::crypto_provider;
pub use self::duration::parse_duration;
pub use self::named_file::{FileError, NamedFile};
pub use self::pem_text::encode_certificates;
pub use self::read::{read_bounded, read_text};
pub use self::reloading_client::reloading_client;
pub use self::secret::Secret;
pub use self::signature_algorithms::MIN_RSA_BITS;
pub use self::tls_files::{Password, TlsFiles, TlsInput};
pub use self::tls_reload::Reloading;
pub use self::validated_pems::Pems;
pub use self::warning_log::WarningLog;
