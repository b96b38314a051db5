//! Watches the plugins' files, and prepares new versions away from the cycle. The pipeline tries each before using it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lagline_engine::model::escape_controls;
use lagline_sandbox::{Plugin, State};
use tokio::signal::unix::Signal;

use super::loader::Loader;
use super::log::log_lines;
use crate::metrics::ReloadCounters;

/// The files are polled, because that works on every file system and through a ConfigMap's symbolic links.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// New versions of plugins that wait for their trial, by their index in the pipeline. A newer one replaces an older.
#[derive(Clone, Default)]
pub struct Candidates(Arc<Mutex<BTreeMap<usize, Plugin>>>);

impl Candidates {
    pub fn take(&self) -> BTreeMap<usize, Plugin> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn add(&self, plugins: Vec<(usize, Plugin)>) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).extend(plugins);
    }
}

/// Never returns. Reading and starting plugins takes CPU, so this needs a thread of its own.
pub async fn watch_files(mut loader: Loader, mut hang_up: Signal, candidates: Candidates, counters: ReloadCounters) {
    let mut last_poll = Vec::from_iter(loader.plugins.iter().map(|files| files.versions.clone()));
    loop {
        let is_forced = tokio::time::timeout(POLL_INTERVAL, hang_up.recv()).await.is_ok();
        let poll = Vec::from_iter(loader.plugins.iter().map(|files| files.spec.argument.file_versions()));
        // Files that are still changing may be half written, or be only some of a set.
        let is_settled = poll == last_poll;
        last_poll = poll;
        let mut ready = Vec::new();
        for (index, versions) in last_poll.iter().enumerate() {
            if is_forced || (is_settled && *versions != loader.plugins[index].versions) {
                match prepare(&mut loader, index, is_forced).await {
                    Ok(Some(plugin)) => ready.push((index, plugin)),
                    Ok(None) => {}
                    Err(error) => refuse_reload(&loader.plugins[index].spec.name, &format!("{error:#}"), &counters),
                }
            }
        }
        // They are added together, so that settings which depend on each other change in the same cycle.
        candidates.add(ready);
    }
}

/// Returns `None` if the files' content has not changed.
async fn prepare(loader: &mut Loader, index: usize, is_forced: bool) -> anyhow::Result<Option<Plugin>> {
    if !loader.read_again(index)? && !is_forced {
        return Ok(None);
    }
    let name = loader.plugins[index].spec.name.clone();
    // A plugin that starts here is started again for its trial, with its real state, and logs the same lines then.
    let log_if_failed = |lines: &[_], has_started: bool| {
        if !has_started {
            log_lines(&name, lines);
        }
    };
    let mut plugin = loader.load(index, &State::default(), log_if_failed).await?;
    plugin.stop();
    Ok(Some(plugin))
}

pub fn refuse_reload(plugin: &str, reason: &str, counters: &ReloadCounters) {
    let warning = format!("plugin {plugin} is not reloaded, and goes on as it was: {reason}");
    tracing::warn!("{}", escape_controls(&warning));
    counters.failed(plugin);
}
