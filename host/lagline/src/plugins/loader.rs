//! From each plugin's files to a plugin that has accepted its settings.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, ensure};
use lagline_sandbox::{CompileCache, Compiled, LoadError, LogLine, Plugin, Sandbox, State, Turn};

use super::Spec;
use super::files::Source;

pub struct Loader {
    cache_folder: Option<PathBuf>,
    /// Made when it is first needed.
    sandbox: Option<(Sandbox, Option<CompileCache>)>,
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

/// They change when a file does, and when a link on the way to it is swapped.
pub(super) type Marks = Vec<Result<[i64; 7], io::ErrorKind>>;

pub(super) fn marks(spec: &Spec) -> Marks {
    let of = |it: std::fs::Metadata| {
        // A pipe can be read only once.
        let marks = [
            it.dev() as i64,
            it.ino() as i64,
            it.len() as i64,
            it.mtime(),
            it.mtime_nsec(),
            it.ctime(),
            it.ctime_nsec(),
        ];
        if it.is_file() { Ok(marks) } else { Err(io::ErrorKind::Unsupported) }
    };
    spec.argument.files().map(|file| file.metadata().map_err(|error| error.kind()).and_then(of)).collect()
}

impl Loader {
    /// Reads the files and compiles nothing yet, so that most mistakes show at once.
    pub fn read(specs: Vec<Spec>, cache_folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let origin = |spec: Spec| {
            let marks = marks(&spec);
            let source = spec.argument.read(spec.sha256.as_deref());
            let Source { wasm, sha256, settings_json } =
                source.with_context(|| format!("--plugin {}", spec.argument))?;
            Ok(Origin { spec, marks, sha256, settings_json, wasm: Some(wasm), compiled: None })
        };
        Ok(Self { cache_folder, sandbox: None, origins: specs.into_iter().map(origin).collect::<anyhow::Result<_>>()? })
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
        let compiled = self.compile(at)?;
        let Origin { spec, settings_json, .. } = &self.origins[at];
        let mut plugin = Plugin::new(compiled, settings_json.as_deref().unwrap_or("{}").to_owned(), spec.limits);
        let Turn { outcome, log, .. } = plugin.start(state).await;
        show(&log, outcome.is_ok());
        outcome.map(|()| plugin)
    }

    fn compile(&mut self, at: usize) -> Result<Compiled, LoadError> {
        let origin = &mut self.origins[at];
        if let Some(compiled) = &origin.compiled {
            return Ok(compiled.clone());
        }
        let (sandbox, cache) = match &mut self.sandbox {
            Some(made) => made,
            unmade => {
                let cache = self.cache_folder.as_deref().map(CompileCache::open).and_then(|cache| {
                    cache
                        .inspect_err(|why| {
                            tracing::info!("plugins are compiled at every start: --plugin.cache-dir: {why}")
                        })
                        .ok()
                });
                unmade.insert((Sandbox::new(cache.clone())?, cache))
            }
        };
        let hits = || cache.as_ref().map(CompileCache::hits);
        let (began, hits_before) = (Instant::now(), hits());
        let compiled = sandbox.compile(&origin.wasm.take().unwrap_or_default())?;
        let (plugin, took_ms, cached) = (&*origin.spec.name, began.elapsed().as_millis(), hits() > hits_before);
        tracing::info!(plugin, took_ms, cached, sha256 = origin.sha256, "plugin compiled");
        Ok(origin.compiled.insert(compiled).clone())
    }
}
