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

const MAX_WASM_FILE: ByteSize = ByteSize::mib(128);
const MAX_SETTINGS_FILE: ByteSize = ByteSize::mib(4);

/// `NAME_OR_PATH[=SETTINGS_FILE[#/POINTER]]`
#[derive(Clone, Debug)]
pub struct PluginArgument {
    pub plugin: String,
    pub settings: Option<PathBuf>,
    /// Where in that file they are, as in RFC 6901. Empty for all of it.
    pub pointer: String,
}

impl FromStr for PluginArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (plugin, settings) = text.split_once('=').map_or((text, None), |(plugin, file)| (plugin, Some(file)));
        if plugin.is_empty() || settings == Some("") {
            return Err("expected NAME_OR_PATH or NAME_OR_PATH=SETTINGS_FILE");
        }
        let (settings, pointer) = match settings.and_then(|it| it.rsplit_once("#/")) {
            Some((file, pointer)) => (Some(file), format!("/{pointer}")),
            None => (settings, String::new()),
        };
        Ok(Self { plugin: plugin.to_owned(), settings: settings.map(PathBuf::from), pointer })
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
    pub fn read(&self, pinned_sha256: Option<&str>) -> anyhow::Result<Source> {
        let wasm = wasm(&self.plugin)?;
        let sha256 = format!("{:x}", Sha256::digest(&wasm));
        ensure!(
            pinned_sha256.is_none_or(|pinned| pinned == sha256),
            "its SHA-256 is {sha256}, not that of --plugin.sha256: put the pinned file back, or change the pin"
        );
        let settings_json = self.settings.as_deref().map(settings_value).transpose()?.flatten();
        let part = |all: serde_json::Value| {
            all.pointer(&self.pointer).map(ToString::to_string).context("the file has no such part")
        };
        let settings_json = settings_json.map(part).transpose()?;
        Ok(Source { wasm, sha256, settings_json })
    }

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
    read_file(Path::new(plugin), MAX_WASM_FILE).map(Cow::Owned).map_err(|error| {
        let bundled: Vec<_> = BUNDLED.iter().map(|bundled| bundled.name).collect();
        anyhow!("{error:#}; expected a .wasm file or a bundled plugin: {}", bundled.join(", "))
    })
}

/// `None` for a file with nothing in it.
pub fn settings_value(file: &Path) -> anyhow::Result<Option<serde_json::Value>> {
    let bytes = read_file(file, MAX_SETTINGS_FILE)?;
    // `no`, `007` and `1_000` stay as typed: they are far likelier names than a flag or a number.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    // From a reader, which also takes UTF-16 with a byte-order mark, as Windows tools write it.
    serde_saphyr::from_reader_with_options(&bytes[..], options).map_err(|error| {
        anyhow!(
            "{} is not valid YAML or JSON: {}",
            file.display(),
            error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
        )
    })
}

fn read_file(path: &Path, limit: ByteSize) -> anyhow::Result<Vec<u8>> {
    lagline_files::read_bounded(path, limit).with_context(|| format!("cannot read {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings_from(bytes: &[u8]) -> anyhow::Result<Option<String>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Ok(settings_value(file.path())?.map(|settings| settings.to_string()))
    }

    #[test]
    fn settings_read_the_same_however_they_were_saved() {
        let clean = "a: [no, 007, 1_000, 2]\nb: é\n";
        let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let json = r#"{"a":["no","007","1_000",2],"b":"é"}"#;
        for bytes in
            [clean.into(), format!("\u{feff}---\n{}", clean.replace('\n', "\r\n")).into(), utf16, Vec::from(json)]
        {
            assert_eq!(settings_from(&bytes).unwrap().as_deref(), Some(json));
        }
        assert_eq!((settings_from(b"").unwrap(), settings_from(b"# nothing yet\n").unwrap()), (None, None));
    }

    #[test]
    fn settings_that_could_be_misread_are_refused() {
        for bytes in [&b"a: 1\na: 2\n"[..], b"a: 1\n---\na: 2\n", b"a: caf\xe9\n", b"a: [\n"] {
            let error = settings_from(bytes).unwrap_err().to_string();
            assert!(error.contains("is not valid YAML or JSON"), "{error}");
        }
    }

    #[test]
    fn a_plugin_given_twice_gets_a_number() {
        let arguments = ["relabel", "relabel", "./relabel.wasm", "lagline.wasm"].map(|it| it.parse().unwrap());
        assert_eq!(names(&arguments).join(" "), "relabel relabel-2 relabel-3 lagline-2");
    }
}
