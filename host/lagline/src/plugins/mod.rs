//! The plugins, in the order given.

mod files;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use lagline_engine::snapshot::Snapshot;
use lagline_export::{Board, PluginHealth};
use lagline_sandbox::{FailureKind, Limits, Plugin, Sandbox};

pub use self::files::{PluginArgument, Source, read};

pub struct Pipeline {
    plugins: Vec<Plugin>,
    board: Arc<Board>,
}

impl Pipeline {
    pub async fn load(sources: Vec<Source>, limits: Limits, board: Arc<Board>) -> anyhow::Result<Self> {
        let mut plugins = Vec::new();
        if !sources.is_empty() {
            let sandbox = Sandbox::new()?;
            for Source { name, argument, wasm, settings_json } in sources {
                let began = Instant::now();
                let plugin = sandbox.load(&name, &wasm, settings_json, limits).await;
                plugins.push(plugin.with_context(|| format!("--plugin {argument}"))?);
                tracing::info!(plugin = name, took_ms = began.elapsed().as_millis(), "plugin loaded");
                // Counters start at 0, so that the first failure shows as an increase.
                let failures_by_reason = FailureKind::ALL.map(|kind| (kind.as_str(), 0)).into();
                board.record(|health| {
                    _ = health.plugins.insert(name, PluginHealth { last_time: None, failures_by_reason })
                });
            }
        }
        Ok(Self { plugins, board })
    }

    /// Passes `snapshot` through each plugin, bypassing those that fail, and returns a line about each failure.
    pub async fn run(&mut self, snapshot: &mut Arc<Snapshot>) -> Vec<String> {
        let mut troubles = Vec::new();
        for plugin in &mut self.plugins {
            let began = Instant::now();
            let failure = plugin.run(snapshot).await.err();
            self.board.record(|health| {
                let health = health.plugins.entry(plugin.name().to_owned()).or_default();
                health.last_time = Some(began.elapsed());
                if let Some(failure) = &failure {
                    *health.failures_by_reason.entry(failure.kind.as_str()).or_default() += 1;
                }
            });
            troubles
                .extend(failure.map(|failure| format!("plugin {} failed and is bypassed: {failure}", plugin.name())));
        }
        troubles
    }
}
