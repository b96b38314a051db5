//! A plugin's project: a folder with a `plugin.yaml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::ValueEnum;
use lagline_config::{Language, PluginKind, read_yaml_as_json};
use serde::Deserialize;

pub const MANIFEST: &str = "plugin.yaml";
pub const SETTINGS: &str = "settings.yaml";
const MAX_NAME_BYTES: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub name: String,
    pub lang: Language,
    /// The interfaces that the plugin exports. A Rust project needs neither this nor `world`.
    #[serde(default)]
    pub kinds: Vec<PluginKind>,
    /// A WIT world in `wit/` to build, instead of one that is made from `kinds`.
    pub world: Option<String>,
}

impl Project {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let path = folder.join(MANIFEST);
        ensure!(path.exists(), "there is no {}: run this in a project that `lagline plugin new` made", path.display());
        let json = read_yaml_as_json(&path)?.unwrap_or_else(|| serde_json::json!({}));
        let project: Self = serde_json::from_value(json).with_context(|| path.display().to_string())?;
        check_name(&project.name).with_context(|| path.display().to_string())?;
        Ok(project)
    }

    pub fn wasm_file(&self) -> PathBuf {
        format!("{}.wasm", self.name).into()
    }

    /// For a project in the current folder.
    pub fn built_wasm_file(&self) -> anyhow::Result<PathBuf> {
        let wasm = self.wasm_file();
        ensure!(wasm.exists(), "there is no {}: run `lagline plugin build`", wasm.display());
        Ok(wasm)
    }
}

pub fn flag_value(value: impl ValueEnum) -> String {
    value.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
}

/// Accepts only names that Cargo, npm and file systems all accept.
pub fn check_name(name: &str) -> anyhow::Result<()> {
    let is_allowed = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || "-_".contains(letter);
    ensure!(
        name.starts_with(|first: char| first.is_ascii_lowercase())
            && name.chars().all(is_allowed)
            && name.len() <= MAX_NAME_BYTES,
        "{name:?} is not a plugin's name: use up to {MAX_NAME_BYTES} lowercase letters, digits, - and _, and start with a letter"
    );
    Ok(())
}
