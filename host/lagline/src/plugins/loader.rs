//! From each plugin's files to a plugin that has accepted its settings.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use lagline_sandbox::{Compiled, LoadError, LogLine, Plugin, State, Turn};

use super::Spec;
use super::compiler::Compiler;
use super::files::Source;

pub struct Loader {
    cache_folder: Option<PathBuf>,
    /// Made when it is first needed.
    compiler: Option<Compiler>,
    pub(super) origins: Vec<Origin>,
}

/// A plugin's files, as they were last read.
pub(super) struct Origin {
    pub spec: Spec,
    pub marks: Marks,
    sha256: String,
    settings_json: Option<String>,
    /// Until it is compiled.
    wasm: Option<std::borrow::Cow<'static, [u8]>>,
    compiled: Option<Compiled>,
}

/// It changes when the file does, and when a link on the way to it is swapped.
pub type FileMark = Result<[i64; 7], io::ErrorKind>;
/// One for each of a plugin's files.
pub(super) type Marks = Vec<FileMark>;

pub fn file_mark(path: &Path) -> FileMark {
    let file = path.metadata().map_err(|error| error.kind())?;
    // A pipe can be read only once.
    if !file.is_file() {
        return Err(io::ErrorKind::Unsupported);
    }
    Ok([
        file.dev() as i64,
        file.ino() as i64,
        file.len() as i64,
        file.mtime(),
        file.mtime_nsec(),
        file.ctime(),
        file.ctime_nsec(),
    ])
}

pub(super) fn marks(spec: &Spec) -> Marks {
    spec.argument.files().map(file_mark).collect()
}

impl Loader {
    /// Reads the files and compiles nothing yet, so that most mistakes show at once.
    pub fn read(specs: Vec<Spec>, cache_folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let origin = |spec: Spec| {
            let mut marks = marks(&spec);
            // Inline settings were read earlier, and the file may have changed since.
            if let (Some(inline), Some(settings_mark)) = (&spec.argument.inline, marks.last_mut()) {
                *settings_mark = inline.mark();
            }
            let source = spec.argument.read(spec.sha256.as_deref());
            let Source { wasm, sha256, settings_json } =
                source.with_context(|| format!("--plugin {}", spec.argument))?;
            Ok(Origin { spec, marks, sha256, settings_json, wasm: Some(wasm), compiled: None })
        };
        Ok(Self {
            cache_folder,
            compiler: None,
            origins: specs.into_iter().map(origin).collect::<anyhow::Result<_>>()?,
        })
    }

    /// Only to learn whether each starts.
    pub async fn try_each(mut self) -> anyhow::Result<()> {
        for at in 0..self.origins.len() {
            let started = self.load(at, &State::default(), |_, _| ()).await;
            started.with_context(|| format!("--plugin {}", self.origins[at].spec.argument))?;
        }
        Ok(())
    }

    /// Reads one plugin's files again, and tells whether they hold something new.
    pub(super) fn read_again(&mut self, at: usize) -> anyhow::Result<bool> {
        let origin = &mut self.origins[at];
        origin.marks = marks(&origin.spec);
        ensure!(!origin.marks.contains(&Err(io::ErrorKind::Unsupported)), "only a regular file can be read again");
        if let Some(inline) = &mut origin.spec.argument.inline {
            *inline = inline.read_again()?;
        }
        let Source { wasm, sha256, settings_json } = origin.spec.argument.read(origin.spec.sha256.as_deref())?;
        ensure!(
            settings_json.is_some() || origin.settings_json.is_none(),
            "its settings file is empty, as if half written: put {{}} in it to go back to no settings"
        );
        let is_new = sha256 != origin.sha256 || settings_json != origin.settings_json;
        if sha256 != origin.sha256 || origin.compiled.is_none() {
            (origin.wasm, origin.compiled) = (Some(wasm), None);
        }
        (origin.sha256, origin.settings_json) = (sha256, settings_json);
        Ok(is_new)
    }

    /// Compiles the plugin unless that is done, and configures it. Its log lines go to `show` even if it fails.
    pub(super) async fn load(
        &mut self,
        at: usize,
        state: &State,
        show: impl FnOnce(&[LogLine], bool),
    ) -> Result<Plugin, LoadError> {
        let compiled = self.compile(at).await?;
        let Origin { spec, settings_json, .. } = &self.origins[at];
        let mut plugin = Plugin::new(compiled, settings_json.as_deref().unwrap_or("{}").to_owned(), spec.limits);
        let Turn { outcome, log, .. } = plugin.start(state).await;
        show(&log, outcome.is_ok());
        outcome.map(|()| plugin)
    }

    async fn compile(&mut self, at: usize) -> Result<Compiled, LoadError> {
        let origin = &mut self.origins[at];
        if let Some(compiled) = &origin.compiled {
            return Ok(compiled.clone());
        }
        let compiler = match &mut self.compiler {
            Some(made) => made,
            unmade => unmade.insert(Compiler::new(self.cache_folder.as_deref())?),
        };
        let wasm = origin.wasm.take().unwrap_or_default();
        let compiled = compiler.compile(&origin.spec, &wasm, &origin.sha256).await?;
        Ok(origin.compiled.insert(compiled).clone())
    }
}
