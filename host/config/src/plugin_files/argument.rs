//! The value of `--plugin`, which leads to a plugin's Wasm and its settings.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, bail};
use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::alerts::HOST;
use lagline_registry::{Artifact, SCHEME};
use lagline_sandbox::BUNDLED;
use sha2::{Digest, Sha256};

use super::inline::InlineSettings;
use super::version::FileVersion;
use crate::yaml::json::read_yaml_as_json;

pub const MAX_WASM_FILE: ByteSize = ByteSize::mib(128);

/// `NAME_OR_PATH[=SETTINGS_FILE[#/POINTER]]`
#[derive(Clone)]
pub struct PluginArgument {
    /// The name of a bundled plugin, the path of a Wasm file, or an `oci://` reference.
    pub plugin: String,
    pub settings: Option<PathBuf>,
    /// The JSON pointer (RFC 6901) to the plugin's part of the settings file. It is empty for the whole file.
    pub pointer: String,
    /// Present if the settings are written in lagline's own settings file, which `settings` then names.
    pub(crate) inline: Option<InlineSettings>,
}

/// What a plugin's files held when they were read.
pub struct PluginSource {
    pub wasm: Vec<u8>,
    pub sha256: String,
    /// `None` if there is no settings file, or the file has nothing in it.
    pub settings_json: Option<String>,
}

impl FromStr for PluginArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (plugin, settings) = match text.split_once('=') {
            Some((plugin, settings)) => (plugin, Some(settings)),
            None => (text, None),
        };
        if plugin.is_empty() || settings == Some("") {
            return Err("expected NAME_OR_PATH or NAME_OR_PATH=SETTINGS_FILE");
        }
        Ok(Self::new(plugin, settings))
    }
}

impl fmt::Display for PluginArgument {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.plugin)?;
        if let Some(file) = &self.settings {
            write!(formatter, "={}", file.display())?;
        }
        if !self.pointer.is_empty() {
            write!(formatter, "#{}", self.pointer)?;
        }
        Ok(())
    }
}

impl PluginArgument {
    /// `settings` is `SETTINGS_FILE[#/POINTER]`.
    pub fn new(plugin: &str, settings: Option<&str>) -> Self {
        let (file, pointer) = match settings.and_then(|settings| settings.rsplit_once("#/")) {
            Some((file, pointer)) => (Some(file), format!("/{pointer}")),
            None => (settings, String::new()),
        };
        Self { plugin: plugin.to_owned(), settings: file.map(PathBuf::from), pointer, inline: None }
    }

    /// This pulls a plugin that is in a registry, and keeps it in `cache_folder`.
    pub fn read(&self, pinned_sha256: Option<&str>, cache_folder: Option<&Path>) -> anyhow::Result<PluginSource> {
        let wasm = self.read_wasm(cache_folder)?;
        let sha256 = format!("{:x}", Sha256::digest(&wasm));
        if pinned_sha256.is_some_and(|pinned| pinned != sha256) {
            bail!(
                "the plugin's SHA-256 is {sha256}, not that of --plugin.sha256: restore the pinned file, or change the pin"
            );
        }
        Ok(PluginSource { wasm, sha256, settings_json: self.read_settings()? })
    }

    fn read_wasm(&self, cache_folder: Option<&Path>) -> anyhow::Result<Vec<u8>> {
        let plugin = &self.plugin;
        if plugin.starts_with(SCHEME) {
            let artifact = plugin.parse().map_err(anyhow::Error::msg)?;
            return Ok(lagline_registry::pull(&artifact, cache_folder, MAX_WASM_FILE)?);
        }
        if let Some(bundled) = BUNDLED.iter().find(|bundled| bundled.name == plugin) {
            return Ok(bundled.wasm());
        }
        lagline_files::read_bounded(Path::new(plugin), MAX_WASM_FILE).map_err(|error| {
            let bundled: Vec<_> = BUNDLED.iter().map(|bundled| bundled.name).collect();
            anyhow!("cannot read {plugin}: {error}; expected a .wasm file or a bundled plugin: {}", bundled.join(", "))
        })
    }

    fn read_settings(&self) -> anyhow::Result<Option<String>> {
        if let Some(inline) = &self.inline {
            return Ok(Some(inline.json()?.to_owned()));
        }
        let Some(file) = &self.settings else { return Ok(None) };
        let Some(whole_file) = read_yaml_as_json(file)? else { return Ok(None) };
        let part = whole_file.pointer(&self.pointer).context("the settings file has no such part")?;
        Ok(Some(part.to_string()))
    }

    /// The Wasm file, if the plugin is one, and then the settings file, if there is one.
    pub fn files(&self) -> Vec<&Path> {
        let mut files = Vec::new();
        if is_file(&self.plugin) {
            files.push(Path::new(&self.plugin));
        }
        files.extend(self.settings.as_deref());
        files
    }

    /// The current version of each of the plugin's files.
    pub fn file_versions(&self) -> Vec<FileVersion> {
        self.files().into_iter().map(FileVersion::of).collect()
    }

    /// The versions to compare with for the first reload. Inline settings were read with the rest of lagline's
    /// settings, and their file may have changed since.
    pub fn initial_file_versions(&self) -> Vec<FileVersion> {
        let mut versions = self.file_versions();
        if let Some(inline) = &self.inline
            && let Some(settings_version) = versions.last_mut()
        {
            *settings_version = inline.file_version();
        }
        versions
    }

    /// Finds the plugin's inline settings, if it has any, in the current version of lagline's settings file.
    pub fn refresh_inline_settings(&mut self) -> anyhow::Result<()> {
        if let Some(inline) = &mut self.inline {
            *inline = inline.read_again()?;
        }
        Ok(())
    }
}

pub fn is_file(plugin: &str) -> bool {
    !plugin.starts_with(SCHEME) && BUNDLED.iter().all(|bundled| bundled.name != plugin)
}

/// The name of each plugin in flags, logs and metrics. A name that is already taken gets a number.
pub fn unique_names(arguments: &[PluginArgument]) -> Vec<Name> {
    let mut names = Vec::<Name>::new();
    for argument in arguments {
        let stem = match argument.plugin.parse::<Artifact>() {
            Ok(artifact) => artifact.name().to_owned(),
            Err(_) => Path::new(&argument.plugin).file_stem().unwrap_or_default().display().to_string(),
        };
        let mut name = stem.clone();
        let mut number = 1;
        while name == HOST || names.iter().any(|taken| **taken == *name) {
            number += 1;
            name = format!("{stem}-{number}");
        }
        names.push(name.into());
    }
    names
}

#[test]
fn a_plugin_given_twice_gets_a_number() {
    let arguments = ["relabel", "relabel", "./relabel.wasm", "lagline.wasm"].map(|text| text.parse().unwrap());
    assert_eq!(unique_names(&arguments).join(" "), "relabel relabel-2 relabel-3 lagline-2");
}
