//! Reads each plugin's files, compiles its Wasm, and starts it with its settings.

use std::path::PathBuf;

use anyhow::{Context, anyhow, ensure};
use lagline_config::{FileVersion, PluginSource, PluginSpec};
use lagline_sandbox::{Compiled, Invocation, LoadError, LogLine, Plugin, State};

use super::advice::describe_load_error;
use super::compiler::Compiler;

pub struct Loader {
    cache_folder: Option<PathBuf>,
    /// Created on first use, so that lagline without plugins never starts wasmtime.
    compiler: Option<Compiler>,
    /// In the order in which the plugins run.
    pub(super) plugins: Vec<PluginFiles>,
}

/// One plugin's files, as they were last read.
pub(super) struct PluginFiles {
    pub spec: PluginSpec,
    pub versions: Vec<FileVersion>,
    sha256: String,
    settings_json: Option<String>,
    /// Kept only until it is compiled.
    wasm: Option<Vec<u8>>,
    compiled: Option<Compiled>,
}

impl Loader {
    /// Reads the files but compiles nothing yet, so that most errors show at once.
    pub fn read(specs: Vec<PluginSpec>, cache_folder: Option<PathBuf>) -> anyhow::Result<Self> {
        let mut plugins = Vec::new();
        for spec in specs {
            let versions = spec.argument.initial_file_versions();
            let source = spec.argument.read(spec.sha256.as_deref(), cache_folder.as_deref());
            let PluginSource { wasm, sha256, settings_json } =
                source.with_context(|| format!("--plugin {}", spec.argument))?;
            plugins.push(PluginFiles { spec, versions, sha256, settings_json, wasm: Some(wasm), compiled: None });
        }
        Ok(Self { cache_folder, compiler: None, plugins })
    }

    /// Starts each plugin only to learn whether it can start.
    pub async fn try_each(mut self) -> anyhow::Result<()> {
        for index in 0..self.plugins.len() {
            let started = self.load(index, &State::default(), |_, _| ()).await;
            started.with_context(|| format!("--plugin {}", self.plugins[index].spec.argument))?;
        }
        Ok(())
    }

    /// Reads one plugin's files again, and tells whether their content has changed.
    pub(super) fn read_again(&mut self, index: usize) -> anyhow::Result<bool> {
        let files = &mut self.plugins[index];
        files.versions = files.spec.argument.file_versions();
        ensure!(!files.versions.contains(&FileVersion::NotRegular), "only a regular file can be read again");
        files.spec.argument.refresh_inline_settings()?;
        let PluginSource { wasm, sha256, settings_json } =
            files.spec.argument.read(files.spec.sha256.as_deref(), self.cache_folder.as_deref())?;
        ensure!(
            settings_json.is_some() || files.settings_json.is_none(),
            "the plugin's settings file is empty, as if half written: put {{}} in it to go back to no settings"
        );
        let has_changed = sha256 != files.sha256 || settings_json != files.settings_json;
        if sha256 != files.sha256 || files.compiled.is_none() {
            files.wasm = Some(wasm);
            files.compiled = None;
        }
        files.sha256 = sha256;
        files.settings_json = settings_json;
        Ok(has_changed)
    }

    /// Compiles the plugin if need be, and starts it. `show_log` gets its log lines, and whether it has started.
    pub(super) async fn load(
        &mut self,
        index: usize,
        state: &State,
        show_log: impl FnOnce(&[LogLine], bool),
    ) -> anyhow::Result<Plugin> {
        let with_advice = |error: LoadError| anyhow!(describe_load_error(&error));
        let compiled = self.compile(index).await.map_err(with_advice)?;
        let PluginFiles { spec, settings_json, .. } = &self.plugins[index];
        let mut plugin = Plugin::new(compiled, settings_json.as_deref().unwrap_or("{}").to_owned(), spec.limits);
        let Invocation { outcome, log, .. } = plugin.start(state).await;
        show_log(&log, outcome.is_ok());
        outcome.map_err(with_advice)?;
        Ok(plugin)
    }

    async fn compile(&mut self, index: usize) -> Result<Compiled, LoadError> {
        let files = &mut self.plugins[index];
        if let Some(compiled) = &files.compiled {
            return Ok(compiled.clone());
        }
        let compiler = match &mut self.compiler {
            Some(compiler) => compiler,
            none => none.insert(Compiler::new(self.cache_folder.as_deref())?),
        };
        let wasm = files.wasm.take().unwrap_or_default();
        let compiled = compiler.compile(&files.spec, &wasm, &files.sha256).await?;
        files.compiled = Some(compiled.clone());
        Ok(compiled)
    }
}
