//! Keeps the state file current, on a thread of its own. A slow disk skips to the newest state.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use lagline_export::Board;
use lagline_store::state::Saved;
use tokio::sync::watch;

use crate::on_own_thread;

/// Holds what is yet to be written.
#[derive(Clone)]
pub struct StateFile(watch::Sender<Option<Arc<Saved>>>);

impl StateFile {
    /// Also returns what the file held.
    pub fn open(path: &Path, board: Arc<Board>) -> anyhow::Result<(Self, Saved)> {
        let saved = Saved::read(path).with_context(|| format!("--state.file {}", path.display()))?;
        saved
            .write(path)
            .with_context(|| format!("--state.file {}: its folder must exist and be writable", path.display()))?;
        board.record(|health| health.failed_state_writes = Some(0));
        let file = Self(watch::Sender::new(None));
        let (keeper, path, written) = (file.clone(), path.to_owned(), Arc::new(saved.clone()));
        on_own_thread("state", async move || keeper.keep(&path, written, &board).await)?;
        Ok((file, saved))
    }

    pub fn offer(&self, state: Saved) {
        self.0.send_replace(Some(Arc::new(state)));
    }

    pub async fn until_written(&self) {
        _ = self.0.subscribe().wait_for(Option::is_none).await;
    }

    async fn keep(&self, path: &Path, mut written: Arc<Saved>, board: &Board) {
        let (mut offers, mut was_failing) = (self.0.subscribe(), false);
        while let Ok(Some(state)) = offers.wait_for(Option::is_some).await.map(|offer| offer.clone()) {
            let outcome = if state == written { Ok(()) } else { state.write(path) };
            match &outcome {
                Ok(()) => written = state.clone(),
                Err(error) if !was_failing => {
                    tracing::warn!("--state.file {}: cannot write it: {error}", path.display())
                }
                Err(_) => {}
            }
            was_failing = outcome.is_err();
            board.record(|health| *health.failed_state_writes.get_or_insert(0) += u64::from(was_failing));
            self.0.send_if_modified(|offer| offer.take_if(|offer| Arc::ptr_eq(offer, &state)).is_some());
        }
    }
}
