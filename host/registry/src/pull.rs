//! Gets a plugin from the cache or from its registry, and checks its digest either way.

use std::io;
use std::path::Path;
use std::time::Duration;

use bytesize::ByteSize;
use futures_util::StreamExt;

use crate::artifact_reference::Artifact;
use crate::cache::PullCache;
use crate::client::connect;
use crate::error::RegistryError;
use crate::layout::{MANIFEST_TYPE, digest_of, wasm_layer};

const MANIFEST_TIMEOUT: Duration = Duration::from_secs(15);
const LAYER_TIMEOUT: Duration = Duration::from_secs(300);

/// Blocks until the plugin is there. A digest that is in the cache needs no registry. A tag is looked up again, and
/// stays what it was if that fails.
pub fn pull(artifact: &Artifact, cache_folder: Option<&Path>, max_size: ByteSize) -> Result<Vec<u8>, RegistryError> {
    let cache = cache_folder.map(PullCache::new);
    let cached = || cache.as_ref()?.plugin_of(artifact);
    if artifact.0.digest().is_some()
        && let Some(wasm) = cached()
    {
        return Ok(wasm);
    }
    // The caller may be on a runtime's thread, where no other runtime can run.
    let downloaded = std::thread::scope(|scope| {
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
        let run = move || runtime()?.block_on(download(artifact, cache_folder.map(PullCache::new), max_size));
        let thread = std::thread::Builder::new().spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|_| Err(io::Error::other("the thread that pulls the plugin crashed").into()))
    });
    match downloaded {
        Ok((manifest, wasm)) => {
            tracing::info!("{artifact} is {}", digest_of(&manifest));
            if let Some(Err(error)) = cache.map(|cache| cache.store(artifact, &manifest, &wasm)) {
                tracing::warn!("{artifact} cannot be cached, so the next start needs the registry too: {error}");
            }
            Ok(wasm)
        }
        Err(error) => {
            let Some(wasm) = cached() else { return Err(error) };
            tracing::warn!("{artifact} cannot be pulled, so its cached version is used: {:?}", error.to_string());
            Ok(wasm)
        }
    }
}

/// Returns the manifest and the Wasm.
async fn download(
    artifact: &Artifact,
    cache: Option<PullCache>,
    max_size: ByteSize,
) -> Result<(Vec<u8>, Vec<u8>), RegistryError> {
    let (client, credentials) = connect(artifact)?;
    let request = async { Ok(client.pull_manifest_raw(&artifact.0, &credentials, &[MANIFEST_TYPE]).await?) };
    let (manifest, _) = within(MANIFEST_TIMEOUT, request).await?;
    if let Some(digest) = artifact.0.digest() {
        check_digest(&manifest, digest)?;
    }
    let digest = wasm_layer(&manifest)?.digest;
    if let Some(wasm) = cache.and_then(|cache| cache.layer(&digest)) {
        return Ok((manifest.into(), wasm));
    }
    let read_layer = async {
        // Only the digest is passed on, so that a manifest cannot send lagline to another host.
        let mut chunks = client.pull_blob_stream(&artifact.0, digest.as_str()).await?.stream;
        let mut wasm = Vec::new();
        // The stream also ends with an error if the digest is wrong, which the check below names.
        while let Some(Ok(chunk)) = chunks.next().await {
            wasm.extend_from_slice(&chunk);
            if wasm.len() as u64 > max_size.0 {
                return Err(RegistryError::TooLarge(max_size));
            }
        }
        Ok(wasm)
    };
    let wasm = within(LAYER_TIMEOUT, read_layer).await?;
    check_digest(&wasm, &digest)?;
    Ok((manifest.into(), wasm))
}

fn check_digest(content: &[u8], expected: &str) -> Result<(), RegistryError> {
    if digest_of(content) == expected { Ok(()) } else { Err(RegistryError::WrongDigest(expected.to_owned())) }
}

async fn within<T>(
    limit: Duration,
    request: impl Future<Output = Result<T, RegistryError>>,
) -> Result<T, RegistryError> {
    let too_slow = |_| Err(RegistryError::Unreachable(format!("no complete response within {limit:?}")));
    tokio::time::timeout(limit, request).await.unwrap_or_else(too_slow)
}
