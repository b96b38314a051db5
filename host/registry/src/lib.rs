//! Pulls and pushes plugins as OCI artifacts, in the CNCF's layout for Wasm.

mod artifact_reference;
mod cache;
mod client;
mod error;
mod layout;
mod pull;
mod push;

pub use self::artifact_reference::{Artifact, SCHEME};
pub use self::error::RegistryError;
pub use self::pull::pull;
pub use self::push::push;
