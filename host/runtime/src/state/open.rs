//! Finds a cluster's state, reads it, and builds the sink that keeps it up to date.
//!
//! A file that the user named stops the start if it cannot be used. The default state never does: it is set aside, or
//! lagline runs without it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use lagline_config::{Settings, StateLocation};
use lagline_engine::Name;
use lagline_engine::model::{escape_controls, stable_hash};
use lagline_files::NamedFile;
use lagline_sinks::Queue;
use lagline_sinks::{Sink, StateFile};
use lagline_store::state::folder::StateFolder;
use lagline_store::state::{self, SavedState, StateError, trends};

use super::trends::Trends;

#[derive(Default)]
pub struct OpenState {
    pub saved: SavedState,
    pub trends: Option<Trends>,
    /// `None` if no state is kept.
    pub storage: Option<Storage>,
}

pub struct Storage {
    pub sink: Arc<StateFile>,
    /// `None` for a file that the user named.
    folder: Option<StateFolder>,
    /// The cluster that the restored state is about, until the first snapshot has been compared with it.
    restored_cluster_id: Option<Name>,
}

impl Storage {
    /// Sets the default state aside if a snapshot is the first, and is of another cluster. Returns whether it did.
    pub fn set_aside_if_of_another_cluster(&mut self, cluster_id: Option<&Name>) -> bool {
        let (Some(restored_id), Some(folder)) = (self.restored_cluster_id.take(), &self.folder) else { return false };
        if cluster_id == Some(&restored_id) {
            return false;
        }
        let path = folder.state_file();
        _ = state::set_aside(&trends::path_beside(&path));
        set_aside(&path, &format!("it is about the cluster {restored_id:?}, which is not the one that responds now"));
        true
    }
}

/// Also puts the undelivered notifications back into `queues`.
pub fn open_state(settings: &Settings, cluster_name: Option<&str>, queues: Vec<Queue>) -> anyhow::Result<OpenState> {
    let default_state = match settings.outputs.state_location() {
        StateLocation::Off => return Ok(OpenState::default()),
        StateLocation::File(path) => {
            return open_files(NamedFile::new("--state.file", &path), read_named_file(&path)?, None, queues);
        }
        StateLocation::NoHome => Err(anyhow!("neither XDG_STATE_HOME nor HOME is set")),
        StateLocation::Folder(root) => open_folder(&folder_of_cluster(&root, settings, cluster_name), settings, queues),
    };
    Ok(default_state.unwrap_or_else(|error| {
        tracing::warn!(
            "lagline has nowhere to keep its state, so a restart will forget statuses and alerts: {error:#}; give a \
             writable --state.dir, or --no-state.enabled"
        );
        OpenState::default()
    }))
}

/// Fails if `--state.file` would stop a start. This writes nothing.
pub fn check_state_file(settings: &Settings) -> anyhow::Result<()> {
    match settings.outputs.state_location() {
        StateLocation::File(path) => read_named_file(&path).map(drop),
        _ => Ok(()),
    }
}

fn read_named_file(path: &Path) -> anyhow::Result<SavedState> {
    SavedState::read(path).map_err(|error| {
        let advice =
            if matches!(error, StateError::Invalid(_)) { ": move it away to start without its alerts" } else { "" };
        anyhow!("--state.file {}: {error}{advice}", path.display())
    })
}

/// The state is read before any broker has told the cluster's id, so the folder is named by how the cluster is reached.
fn folder_of_cluster(root: &Path, settings: &Settings, cluster_name: Option<&str>) -> PathBuf {
    let mut servers = Vec::from_iter(settings.monitoring.kafka.servers.iter().map(ToString::to_string));
    servers.sort_unstable();
    let hash = stable_hash(format!("{}\n{}", cluster_name.unwrap_or_default(), servers.join(",")).bytes());
    let shard = settings.monitoring.collect.shard;
    root.join(format!("cluster-{hash:016x}-shard-{}-of-{}", shard.index(), shard.count()))
}

fn open_folder(parent: &Path, settings: &Settings, queues: Vec<Queue>) -> anyhow::Result<OpenState> {
    let owner = settings.listener.address.to_string();
    let folder = StateFolder::claim(parent, &owner).with_context(|| format!("cannot use {}", parent.display()))?;
    let path = folder.state_file();
    let saved = SavedState::read(&path).unwrap_or_else(|error| {
        set_aside(&path, &error.to_string());
        SavedState::default()
    });
    open_files(NamedFile::new("the state file", &path), saved, Some(folder), queues)
}

fn open_files(
    file: NamedFile,
    mut saved: SavedState,
    folder: Option<StateFolder>,
    queues: Vec<Queue>,
) -> anyhow::Result<OpenState> {
    for (receiver, events) in std::mem::take(&mut saved.undelivered) {
        match queues.iter().find(|queue| *queue.receiver() == receiver) {
            Some(queue) => _ = queue.push(&events),
            None => tracing::warn!(
                "{} undelivered alert notifications are dropped, because the receiver {receiver:?} is no longer configured",
                events.len()
            ),
        }
    }
    let path = file.path.clone();
    let sink = Arc::new(StateFile::new(file, saved.clone(), queues));
    sink.open().map_err(|error| anyhow!(error))?;
    let trends = read_trends(&trends::path_beside(&path));
    tracing::info!(file = %path.display(), has_trends = trends.is_some(), alerts = saved.alerts.len(), "state opened");

    let trends_cluster_id = trends.as_ref().and_then(|trends| trends.analysis.cluster_id());
    let restored_cluster_id = saved.cluster_id.as_ref().or(trends_cluster_id).cloned();
    Ok(OpenState { saved, trends, storage: Some(Storage { sink, folder, restored_cluster_id }) })
}

/// Trends can be learned again, so a file that cannot be used never stops a start.
pub(super) fn read_trends(path: &Path) -> Option<Trends> {
    match trends::read::<Trends>(path) {
        Ok(Some(trends)) if !trends.analysis.is_consistent() => set_aside(path, "its content is not consistent"),
        Ok(trends) => return trends,
        Err(error) => set_aside(path, &error.to_string()),
    }
    None
}

fn set_aside(path: &Path, reason: &str) {
    let outcome = match state::set_aside(path) {
        Ok(new_path) => format!("The file is now {}", new_path.display()),
        Err(error) => format!("The file could not be set aside: {error}"),
    };
    let warning = format!("lagline starts without the state in {}, because {reason}. {outcome}", path.display());
    tracing::warn!("{}", escape_controls(&warning));
}
