//! Prepares new versions of plugins, away from the cycle. The pipeline tries each before it swaps.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use lagline_engine::escape_controls;
use lagline_export::Board;
use lagline_sandbox::{Plugin, State};
use tokio::signal::unix::Signal;

use super::loader::{Marks, marks};
use super::{Loader, log};

/// Polling works on every file system, and through a ConfigMap's links.
const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// By their place in the pipeline. A newer one replaces one that still waits.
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

impl Loader {
    /// Runs for ever. Reading and starting plugins takes CPU, so it should have a thread of its own.
    pub async fn watch(mut self, mut hang_up: Signal, candidates: Candidates, board: Arc<Board>) {
        let mut last_poll: Vec<Marks> = self.origins.iter().map(|origin| origin.marks.clone()).collect();
        loop {
            let is_forced = tokio::time::timeout(POLL_INTERVAL, hang_up.recv()).await.is_ok();
            let poll: Vec<_> = self.origins.iter().map(|origin| marks(&origin.spec)).collect();
            // Files that still change may be half written, or only some of a set.
            let is_settled = std::mem::replace(&mut last_poll, poll) == last_poll;
            let mut ready = Vec::new();
            for (at, marks) in last_poll.iter().enumerate() {
                if is_forced || (is_settled && *marks != self.origins[at].marks) {
                    let name = self.origins[at].spec.name.clone();
                    match self.prepare(at, is_forced).await {
                        Ok(plugin) => ready.extend(plugin.map(|plugin| (at, plugin))),
                        Err(error) => refuse_reload(&name, &format!("{error:#}"), &board),
                    }
                }
            }
            // Together, so that settings which depend on each other change in one cycle.
            candidates.add(ready);
        }
    }

    async fn prepare(&mut self, at: usize, is_forced: bool) -> anyhow::Result<Option<Plugin>> {
        if !self.read_again(at)? && !is_forced {
            return Ok(None);
        }
        let name = self.origins[at].spec.name.clone();
        // Its trial starts it again with its real state, and then says the same.
        let show_if_failed = |lines: &[_], started: bool| log(&name, if started { &[] } else { lines });
        let mut plugin = self.load(at, &State::default(), show_if_failed).await?;
        plugin.stop();
        Ok(Some(plugin))
    }
}

pub fn refuse_reload(plugin: &str, why: &str, board: &Board) {
    tracing::warn!("{}", escape_controls(&format!("plugin {plugin} is not reloaded, and goes on as it was: {why}")));
    board.record(|health| health.plugins.entry(plugin.to_owned()).or_default().refused_reloads += 1);
}
