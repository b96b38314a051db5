//! Keeps the state file current, on a thread of its own. A slow disk skips to the newest state.

use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use lagline_export::Board;
use lagline_store::is_out_of_space;
use lagline_store::state::Saved;
use tokio::sync::watch;

use crate::on_own_thread;

/// Holds what is yet to be written.
#[derive(Clone)]
pub struct StateFile(watch::Sender<Option<Arc<Saved>>>);

impl StateFile {
    /// Also returns what the file held. A full disk is no error: each cycle tries the write again.
    pub fn open(path: &Path, board: Arc<Board>) -> anyhow::Result<(Self, Saved)> {
        let saved = Saved::read(path).with_context(|| format!("--state.file {}", path.display()))?;
        let written = match saved.write(path) {
            Ok(()) => Some(Arc::new(saved.clone())),
            Err(error) if is_out_of_space(&error) => {
                warn_of_failure(path, &error);
                None
            }
            Err(error) => {
                let advice = format!("--state.file {}: its folder must exist and be writable", path.display());
                return Err(error).context(advice);
            }
        };
        board.record(|health| health.failed_state_writes = Some(written.is_none().into()));
        let file = Self(watch::Sender::new(None));
        let (keeper, path) = (file.clone(), path.to_owned());
        on_own_thread("state", async move || keeper.keep(&path, written, &board).await)?;
        Ok((file, saved))
    }

    pub fn offer(&self, state: Saved) {
        self.0.send_replace(Some(Arc::new(state)));
    }

    pub async fn until_written(&self) {
        _ = self.0.subscribe().wait_for(Option::is_none).await;
    }

    /// `written` is `None` if the write at the start failed.
    async fn keep(&self, path: &Path, mut written: Option<Arc<Saved>>, board: &Board) {
        let (mut offers, mut was_failing) = (self.0.subscribe(), written.is_none());
        while let Ok(Some(state)) = offers.wait_for(Option::is_some).await.map(|offer| offer.clone()) {
            let outcome = if written.as_ref() == Some(&state) { Ok(()) } else { state.write(path) };
            match &outcome {
                Ok(()) => written = Some(state.clone()),
                Err(error) if !was_failing => warn_of_failure(path, error),
                Err(_) => {}
            }
            was_failing = outcome.is_err();
            board.record(|health| *health.failed_state_writes.get_or_insert(0) += u64::from(was_failing));
            self.0.send_if_modified(|offer| offer.take_if(|offer| Arc::ptr_eq(offer, &state)).is_some());
        }
    }
}

fn warn_of_failure(path: &Path, error: &std::io::Error) {
    tracing::warn!("--state.file {}: cannot write it, and will try again after each cycle: {error}", path.display());
}
