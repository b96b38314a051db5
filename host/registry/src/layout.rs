//! The CNCF's layout of a Wasm artifact: a JSON config, and the Wasm as the only layer.

use oci_client::manifest::{OciDescriptor, OciImageManifest};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

use crate::error::RegistryError;

pub(crate) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub(crate) const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
pub(crate) const LAYER_TYPE: &str = "application/wasm";

pub(crate) fn digest_of(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

pub(crate) fn wasm_layer(manifest: &[u8]) -> Result<OciDescriptor, RegistryError> {
    let manifest: OciImageManifest = serde_json::from_slice(manifest).or(Err(RegistryError::NotAPlugin))?;
    match <[_; 1]>::try_from(manifest.layers) {
        Ok([layer]) if layer.media_type == LAYER_TYPE => Ok(layer),
        _ => Err(RegistryError::NotAPlugin),
    }
}

/// The time of creation is fixed, so that the same plugin always gets the same digest.
pub(crate) fn config_of(wasm: &[u8]) -> Result<Value, RegistryError> {
    let mut config = json!({
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip1",
        "layerDigests": [digest_of(wasm)],
    });
    let component = describe_component(wasm).or(Err(RegistryError::NotWasm))?;
    if Parser::is_component(wasm) {
        config["os"] = "wasip2".into();
        config["component"] = component;
    }
    Ok(config)
}

/// Lists the imports and exports of the outermost component.
fn describe_component(wasm: &[u8]) -> wasmparser::Result<Value> {
    let (mut imports, mut exports) = (Vec::new(), Vec::new());
    let mut depth = 0;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(section) if depth == 1 => {
                for import in section {
                    imports.push(import?.name.name);
                }
            }
            Payload::ComponentExportSection(section) if depth == 1 => {
                for export in section {
                    exports.push(export?.name.name);
                }
            }
            _ => {}
        }
    }
    Ok(json!({ "imports": imports, "exports": exports }))
}
