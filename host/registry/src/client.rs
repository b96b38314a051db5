//! Builds the client for a registry, with Docker's credentials for it.

use std::net::IpAddr;
use std::time::Duration;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::Client;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::secrets::RegistryAuth;

use crate::artifact_reference::Artifact;
use crate::error::RegistryError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Docker keeps the credentials for Docker Hub under this address.
const DOCKER_HUB: &str = "https://index.docker.io/v1/";
/// The user name that goes with an identity token, such as `az acr login` stores.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";

pub(crate) fn connect(artifact: &Artifact) -> Result<(Client, RegistryAuth), RegistryError> {
    let registry = artifact.0.registry();
    let config = ClientConfig {
        // As for Docker, only a registry on this machine may do without TLS.
        protocol: if is_loopback(registry) { ClientProtocol::Http } else { ClientProtocol::Https },
        connect_timeout: Some(CONNECT_TIMEOUT),
        // Not every registry accepts an upload in chunks.
        use_monolithic_push: true,
        user_agent: concat!("lagline/", env!("CARGO_PKG_VERSION")),
        ..ClientConfig::default()
    };
    // oci-client builds its own reqwest client, which needs an installed provider.
    lagline_files::crypto_provider();
    Ok((Client::try_from(config)?, credentials(registry)?))
}

fn is_loopback(registry: &str) -> bool {
    let host = registry.split_once(':').map_or(registry, |(host, _port)| host);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn credentials(registry: &str) -> Result<RegistryAuth, RegistryError> {
    use CredentialRetrievalError::{
        ConfigNotFound, ConfigReadError, HelperCommunicationError, HelperFailure, NoCredentialConfigured,
    };
    match docker_credential::get_credential(if registry == "docker.io" { DOCKER_HUB } else { registry }) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        Ok(DockerCredential::IdentityToken(token)) => Ok(RegistryAuth::Basic(TOKEN_USER.to_owned(), token)),
        // A helper also fails when it has nothing for the registry. If the registry needs a login, it says so.
        Err(
            ConfigNotFound | ConfigReadError | NoCredentialConfigured | HelperFailure { .. } | HelperCommunicationError,
        ) => Ok(RegistryAuth::Anonymous),
        Err(_) => Err(RegistryError::Credentials("its entry in config.json is not valid: run `docker login` again")),
    }
}
