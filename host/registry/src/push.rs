//! Pushes a plugin to a registry.

use oci_client::client::{Config, ImageLayer};
use oci_client::manifest::OciImageManifest;

use crate::artifact_reference::Artifact;
use crate::client::connect;
use crate::error::RegistryError;
use crate::layout::{CONFIG_TYPE, LAYER_TYPE, MANIFEST_TYPE, config_of};

/// Returns the reference that names exactly what was pushed.
pub async fn push(artifact: &Artifact, wasm: Vec<u8>) -> Result<Artifact, RegistryError> {
    if artifact.0.digest().is_some() {
        return Err(RegistryError::PushToDigest);
    }
    let config = Config::new(config_of(&wasm)?.to_string(), CONFIG_TYPE.to_owned(), None);
    let layers = [ImageLayer::new(wasm, LAYER_TYPE.to_owned(), None)];
    let manifest = OciImageManifest {
        media_type: Some(MANIFEST_TYPE.to_owned()),
        ..OciImageManifest::build(&layers, &config, None)
    };
    let (client, credentials) = connect(artifact)?;
    client.push(&artifact.0, &layers, config, &credentials, Some(manifest)).await?;
    let (_, digest) = client.pull_manifest_raw(&artifact.0, &credentials, &[MANIFEST_TYPE]).await?;
    Ok(artifact.with_digest(digest))
}
