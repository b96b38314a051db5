//! `lagline plugin push`: puts a plugin into an OCI registry.

use std::path::{Path, PathBuf};

use anyhow::Context;
use lagline_config::MAX_WASM_FILE;
use lagline_registry::Artifact;

use super::project::Project;
use crate::terminal::print_line;

/// Prints only the reference, so that a script can pass it on.
pub async fn run(reference: &Artifact, file: Option<PathBuf>) -> anyhow::Result<()> {
    let file = match file {
        Some(file) => file,
        None => Project::read(Path::new("")).context("name the .wasm file to push")?.built_wasm_file()?,
    };
    let wasm =
        lagline_files::read_bounded(&file, MAX_WASM_FILE).with_context(|| format!("cannot read {}", file.display()))?;
    let pushed = lagline_registry::push(reference, wasm).await;
    print_line(pushed.with_context(|| format!("cannot push {} to {reference}", file.display()))?.to_string());
    Ok(())
}
