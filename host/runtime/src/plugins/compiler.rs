//! Turns a plugin's Wasm into machine code, from the compile cache or else by compiling it in a child process.

use std::path::Path;
use std::time::Instant;

use lagline_config::PluginSpec;
use lagline_sandbox::{CacheError, CompileCache, Compiled, LoadError, MachineCode, Sandbox, compile_in_child};
use tokio::sync::Mutex;

/// The hidden command that the child process runs.
const COMMAND: [&str; 2] = ["plugin", "compile"];

/// All clusters share this lock, so that compiling never needs more memory than one limit.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub(super) struct Compiler {
    sandbox: Sandbox,
    cache: Option<CompileCache>,
}

impl Compiler {
    /// No error of the cache stops lagline, since the cache only saves time.
    pub fn new(cache_folder: Option<&Path>) -> Result<Self, LoadError> {
        let sandbox = Sandbox::new()?;
        let cache = match cache_folder.map(|folder| CompileCache::open(folder, &sandbox)) {
            None => None,
            Some(Ok(cache)) => Some(cache),
            Some(Err(error @ CacheError::NotPrivate { .. })) => {
                tracing::warn!("the compile cache is not used: {error}");
                None
            }
            Some(Err(error)) => {
                tracing::info!("plugins are compiled at every start: --plugin.cache-dir: {error}");
                None
            }
        };
        Ok(Self { sandbox, cache })
    }

    pub async fn compile(&self, spec: &PluginSpec, wasm: &[u8], sha256: &str) -> Result<Compiled, LoadError> {
        let began = Instant::now();
        let (compiled, cached) = match self.cached(wasm) {
            Some(code) => (self.sandbox.load(&code)?, true),
            None => self.compile_exclusively(spec, wasm).await?,
        };
        let took_ms = began.elapsed().as_millis();
        tracing::info!(plugin = &*spec.name, took_ms, cached, sha256, "plugin compiled");
        Ok(compiled)
    }

    /// Also tells whether another cluster put the plugin into the cache while this one waited.
    async fn compile_exclusively(&self, spec: &PluginSpec, wasm: &[u8]) -> Result<(Compiled, bool), LoadError> {
        let _lock = ONE_AT_A_TIME.lock().await;
        if let Some(Ok(Some(code))) = self.cache.as_ref().map(|cache| cache.read(wasm)) {
            return Ok((self.sandbox.load(&code)?, true));
        }
        let code = compile_in_child(&COMMAND, wasm, spec.compile_limits).await?;
        let compiled = self.sandbox.load(&code)?;
        if let Some(Err(error)) = self.cache.as_ref().map(|cache| cache.write(wasm, &code)) {
            tracing::info!("plugin {} will be compiled again at the next start: cannot write to {error}", spec.name);
        }
        Ok((compiled, false))
    }

    fn cached(&self, wasm: &[u8]) -> Option<MachineCode> {
        self.cache.as_ref()?.read(wasm).unwrap_or_else(|error| {
            tracing::warn!("an entry of the compile cache is not used: {error}");
            None
        })
    }
}
