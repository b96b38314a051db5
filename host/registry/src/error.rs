//! Why a plugin could not be pulled or pushed.

use std::io;

use bytesize::ByteSize;
use lagline_files::http_client::cause_without_url;
use oci_client::errors::OciDistributionError;

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("the registry cannot be reached: {0}")]
    Unreachable(String),
    #[error(
        "the registry refused the request: log in with `docker login`, or point DOCKER_CONFIG at a folder with a config.json"
    )]
    Unauthorized,
    #[error("the registry responded with an error: {0}")]
    Refused(String),
    #[error("the registry sent content that does not have the digest {0}")]
    WrongDigest(String),
    #[error("the artifact is not a Wasm plugin: expected one layer of type application/wasm")]
    NotAPlugin,
    #[error("the plugin is over the fixed limit of {0}")]
    TooLarge(ByteSize),
    #[error("the file is not WebAssembly")]
    NotWasm,
    #[error("a push needs a tag, and prints the digest")]
    PushToDigest,
    #[error("cannot read Docker's credentials for the registry: {0}")]
    Credentials(&'static str),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] io::Error),
}

impl From<OciDistributionError> for RegistryError {
    fn from(error: OciDistributionError) -> Self {
        const MAX_MESSAGE_BYTES: usize = 300;
        match error {
            // A blob's URL can be a signed one.
            OciDistributionError::RequestError(error) if error.status().is_none() => {
                Self::Unreachable(cause_without_url(&error))
            }
            OciDistributionError::RequestError(error) => Self::Refused(error.without_url().to_string()),
            OciDistributionError::UnauthorizedError { .. }
            | OciDistributionError::AuthenticationFailure(_)
            | OciDistributionError::ServerError { code: 401 | 403, .. } => Self::Unauthorized,
            OciDistributionError::RegistryError { envelope, .. } => Self::Refused(envelope.to_string()),
            OciDistributionError::ServerError { code, .. } => Self::Refused(format!("status {code}")),
            error => {
                let message = error.to_string();
                Self::Refused(message[..message.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned())
            }
        }
    }
}
