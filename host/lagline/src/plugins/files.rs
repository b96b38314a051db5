//! From `--plugin` arguments to Wasm bytes and JSON settings.

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, ensure};
use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::alerts::HOST;
use lagline_sandbox::BUNDLED;
use sha2::{Digest, Sha256};

use super::inline::InlineSettings;
use super::settings_value;

const MAX_WASM_FILE: ByteSize = ByteSize::mib(128);

/// `NAME_OR_PATH[=SETTINGS_FILE[#/POINTER]]`
#[derive(Clone)]
pub struct PluginArgument {
    pub plugin: String,
    pub settings: Option<PathBuf>,
    /// Where in that file they are, as in RFC 6901. Empty for all of it.
    pub pointer: String,
    /// For settings that are written in lagline's own settings file, which `settings` then names.
    pub inline: Option<InlineSettings>,
}

impl FromStr for PluginArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (plugin, settings) = text.split_once('=').map_or((text, None), |(plugin, file)| (plugin, Some(file)));
        if plugin.is_empty() || settings == Some("") {
            return Err("expected NAME_OR_PATH or NAME_OR_PATH=SETTINGS_FILE");
        }
        Ok(Self::new(plugin, settings))
    }
}

impl fmt::Display for PluginArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.plugin)?;
        self.settings.iter().try_for_each(|file| write!(f, "={}", file.display()))?;
        if self.pointer.is_empty() { Ok(()) } else { write!(f, "#{}", self.pointer) }
    }
}

/// What a plugin's files held at one time.
pub struct Source {
    pub wasm: Cow<'static, [u8]>,
    pub sha256: String,
    /// `None` without a file, or for one with nothing in it.
    pub settings_json: Option<String>,
}

impl PluginArgument {
    /// `settings` is `SETTINGS_FILE[#/POINTER]`.
    pub fn new(plugin: &str, settings: Option<&str>) -> Self {
        let (settings, pointer) = match settings.and_then(|settings| settings.rsplit_once("#/")) {
            Some((file, pointer)) => (Some(file), format!("/{pointer}")),
            None => (settings, String::new()),
        };
        Self { plugin: plugin.to_owned(), settings: settings.map(PathBuf::from), pointer, inline: None }
    }

    pub fn read(&self, pinned_sha256: Option<&str>) -> anyhow::Result<Source> {
        let wasm = wasm(&self.plugin)?;
        let sha256 = format!("{:x}", Sha256::digest(&wasm));
        ensure!(
            pinned_sha256.is_none_or(|pinned| pinned == sha256),
            "its SHA-256 is {sha256}, not that of --plugin.sha256: put the pinned file back, or change the pin"
        );
        Ok(Source { wasm, sha256, settings_json: self.settings_json()? })
    }

    fn settings_json(&self) -> anyhow::Result<Option<String>> {
        if let Some(inline) = &self.inline {
            return Ok(Some(inline.json()?.to_owned()));
        }
        let Some(file) = &self.settings else { return Ok(None) };
        let Some(all) = settings_value(file)? else { return Ok(None) };
        Ok(Some(all.pointer(&self.pointer).context("the file has no such part")?.to_string()))
    }

    /// The Wasm file, and then the settings file.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let is_file = BUNDLED.iter().all(|bundled| bundled.name != self.plugin);
        is_file.then(|| Path::new(&self.plugin)).into_iter().chain(self.settings.as_deref())
    }
}

/// What each is called in flags, logs and metrics. No two are equal.
pub fn names(arguments: &[PluginArgument]) -> Vec<Name> {
    let mut names = vec![Name::from(HOST)];
    for argument in arguments {
        let stem = Path::new(&argument.plugin).file_stem().unwrap_or_default().to_string_lossy();
        let mut choices = [stem.to_string()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        names.extend(choices.find(|choice| names.iter().all(|name| **name != *choice)).map(Name::from));
    }
    names.split_off(1)
}

fn wasm(plugin: &str) -> anyhow::Result<Cow<'static, [u8]>> {
    if let Some(bundled) = BUNDLED.iter().find(|bundled| bundled.name == plugin) {
        return Ok(Cow::Borrowed(bundled.wasm));
    }
    lagline_files::read_bounded(Path::new(plugin), MAX_WASM_FILE).map(Cow::Owned).map_err(|error| {
        let bundled: Vec<_> = BUNDLED.iter().map(|bundled| bundled.name).collect();
        anyhow!("cannot read {plugin}: {error}; expected a .wasm file or a bundled plugin: {}", bundled.join(", "))
    })
}

#[test]
fn a_plugin_given_twice_gets_a_number() {
    let arguments = ["relabel", "relabel", "./relabel.wasm", "lagline.wasm"].map(|it| it.parse().unwrap());
    assert_eq!(names(&arguments).join(" "), "relabel relabel-2 relabel-3 lagline-2");
}
