//! From `--plugin` arguments to Wasm bytes and JSON settings.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, anyhow, bail, ensure};
use bytesize::ByteSize;
use lagline_sandbox::BUNDLED;

const MAX_PLUGINS: usize = 64;
const MAX_WASM_FILE: ByteSize = ByteSize::mib(128);
const MAX_SETTINGS_FILE: ByteSize = ByteSize::mib(4);

/// `NAME_OR_PATH[=SETTINGS_FILE]`
#[derive(Clone, Debug)]
pub struct PluginArgument {
    plugin: String,
    settings: Option<PathBuf>,
}

impl FromStr for PluginArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (plugin, settings) = text.split_once('=').map_or((text, None), |(plugin, file)| (plugin, Some(file)));
        if plugin.is_empty() || settings == Some("") {
            return Err("expected NAME_OR_PATH or NAME_OR_PATH=SETTINGS_FILE");
        }
        Ok(Self { plugin: plugin.to_owned(), settings: settings.map(PathBuf::from) })
    }
}

impl fmt::Display for PluginArgument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.plugin)?;
        self.settings.iter().try_for_each(|file| write!(f, "={}", file.display()))
    }
}

pub struct Source {
    /// In logs and metrics. No two are equal.
    pub name: String,
    pub argument: PluginArgument,
    pub wasm: Cow<'static, [u8]>,
    pub settings_json: String,
}

pub fn read(arguments: &[PluginArgument]) -> anyhow::Result<Vec<Source>> {
    ensure!(arguments.len() <= MAX_PLUGINS, "--plugin: at most {MAX_PLUGINS} plugins can be given");
    let mut sources: Vec<Source> = Vec::new();
    for argument in arguments {
        let stem = Path::new(&argument.plugin).file_stem().unwrap_or_default().to_string_lossy();
        let mut name = stem.to_string();
        for number in 2.. {
            if sources.iter().all(|source| source.name != name) {
                break;
            }
            name = format!("{stem}-{number}");
        }
        let context = || format!("--plugin {argument}");
        let wasm = wasm(&argument.plugin).with_context(context)?;
        let settings = argument.settings.as_deref().map(settings_json).transpose().with_context(context)?;
        let settings_json = settings.flatten().unwrap_or_else(|| "{}".to_owned());
        sources.push(Source { name, argument: argument.clone(), wasm, settings_json });
    }
    Ok(sources)
}

fn wasm(plugin: &str) -> anyhow::Result<Cow<'static, [u8]>> {
    if let Some((_, wasm)) = BUNDLED.iter().find(|(name, _)| *name == plugin) {
        return Ok(Cow::Borrowed(wasm));
    }
    read_file(Path::new(plugin), MAX_WASM_FILE).map(Cow::Owned).map_err(|error| {
        let bundled: Vec<_> = BUNDLED.iter().map(|&(name, _)| name).collect();
        anyhow!("{error:#}; expected a .wasm file or a bundled plugin: {}", bundled.join(", "))
    })
}

/// `None` for a file with nothing in it.
fn settings_json(file: &Path) -> anyhow::Result<Option<String>> {
    let bytes = read_file(file, MAX_SETTINGS_FILE)?;
    // `no`, `007` and `1_000` stay as typed: they are far likelier names than a flag or a number.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    // From a reader, which also takes UTF-16 with a byte-order mark, as Windows tools write it.
    let settings: Option<serde_json::Value> =
        serde_saphyr::from_reader_with_options(&bytes[..], options).map_err(|error| {
            anyhow!(
                "{} is not valid YAML or JSON: {}",
                file.display(),
                error.render_with_formatter(&serde_saphyr::UserMessageFormatter)
            )
        })?;
    Ok(settings.map(|settings| settings.to_string()))
}

fn read_file(path: &Path, limit: ByteSize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let size = File::open(path).and_then(|file| file.take(limit.0 + 1).read_to_end(&mut bytes));
    if size.with_context(|| format!("cannot read {}", path.display()))? as u64 > limit.0 {
        bail!("{} is over the fixed limit of {limit}", path.display());
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings_from(bytes: &[u8]) -> anyhow::Result<Option<String>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        settings_json(file.path())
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
        let sources = read(&vec!["relabel".parse().unwrap(); 3]).unwrap();
        assert_eq!(sources.iter().map(|it| &it.name).collect::<Vec<_>>(), ["relabel", "relabel-2", "relabel-3"]);
    }
}
