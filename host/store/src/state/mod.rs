//! Reads and writes the state file, which carries alerts, notifications and plugin state across a restart.

pub mod folder;
mod format;
pub mod trends;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use lagline_engine::Name;
use lagline_engine::alerts::{Alert, Event, Identity};
use lagline_engine::decisions::check_well_formed;
use lagline_engine::model::{MAX_UNIX_MS, escape_controls};

use self::format::{StateFile, VERSION, Version};
use crate::atomic_write::{Access, replace};

const MAX_FILE_SIZE: ByteSize = ByteSize::gib(1);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SavedState {
    pub cluster_id: Option<Name>,
    pub plugins: BTreeMap<Name, Arc<[u8]>>,
    pub alerts: Vec<Arc<Alert>>,
    /// The notifications that have yet to be delivered, by the name of their receiver.
    pub undelivered: BTreeMap<Name, Vec<Event>>,
}

/// Why a state file cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    #[error("the path is not a regular file")]
    NotARegularFile,
    #[error("the state file is over the fixed limit of {MAX_FILE_SIZE}")]
    TooLarge,
    #[error("the state file has format version {0}, and this lagline reads up to {VERSION}: use a newer lagline")]
    TooNew(u32),
    #[error("the file is not a valid state file ({0})")]
    Invalid(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl StateError {
    fn invalid(cause: impl Display) -> Self {
        Self::Invalid(escape_controls(&cause.to_string()))
    }
}

impl SavedState {
    /// A missing or empty file gives an empty state.
    pub fn read(path: &Path) -> Result<Self, StateError> {
        let metadata = match path.metadata() {
            Ok(metadata) => metadata,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            Err(error) => return Err(error.into()),
        };
        if !metadata.is_file() {
            return Err(StateError::NotARegularFile);
        }
        if metadata.len() > MAX_FILE_SIZE.0 {
            return Err(StateError::TooLarge);
        }
        if metadata.len() == 0 {
            return Ok(Self::default());
        }
        Self::parse(&File::open(path)?)
    }

    /// Parses while reading, so that a large file of another kind is rejected at its first bytes.
    fn parse(mut file: &File) -> Result<Self, StateError> {
        let version: Version = serde_json::from_reader(BufReader::new(file)).map_err(StateError::invalid)?;
        if version.lagline_state > VERSION {
            return Err(StateError::TooNew(version.lagline_state));
        }
        file.rewind()?;
        let stored: StateFile = serde_json::from_reader(BufReader::new(file)).map_err(StateError::invalid)?;

        let mut state = Self { cluster_id: stored.cluster_id, ..Self::default() };
        for (plugin, base64) in stored.plugins {
            let bytes = BASE64_STANDARD.decode(base64).map_err(StateError::invalid)?;
            state.plugins.insert(plugin, bytes.into());
        }
        for alert in stored.alerts {
            state.alerts.push(Arc::new(restore_alert(alert)?));
        }
        for (receiver, notifications) in stored.undelivered {
            let events = notifications.into_iter().map(restore_notification).collect::<Result<_, _>>()?;
            state.undelivered.insert(receiver, events);
        }
        Ok(state)
    }

    /// Replaces the file atomically. Only its owner can read the new file.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let stored = StateFile {
            lagline_state: VERSION,
            cluster_id: self.cluster_id.clone(),
            plugins: self.plugins.iter().map(|(name, state)| (name.clone(), BASE64_STANDARD.encode(state))).collect(),
            alerts: self.alerts.iter().map(|alert| store_alert(alert)).collect(),
            undelivered: self
                .undelivered
                .iter()
                .map(|(receiver, events)| (receiver.clone(), events.iter().map(store_notification).collect()))
                .collect(),
        };
        let bytes = serde_json::to_vec(&stored)?;
        replace(path, Access::OwnerOnly, |draft| draft.write_all(&bytes))?;
        Ok(())
    }
}

/// Renames a state file or a trends file that cannot be used, in place of the last one that was set aside.
pub fn set_aside(path: &Path) -> io::Result<PathBuf> {
    let new_path = path.with_added_extension("set-aside");
    std::fs::rename(path, &new_path)?;
    Ok(new_path)
}

fn store_notification(event: &Event) -> format::Notification {
    format::Notification { alert: store_alert(&event.alert), resolved_at_unix_ms: event.resolved_at_unix_ms }
}

fn restore_notification(stored: format::Notification) -> Result<Event, StateError> {
    if stored.resolved_at_unix_ms > Some(MAX_UNIX_MS) {
        return Err(StateError::invalid("a notification's timestamp is out of range"));
    }
    Ok(Event { alert: Arc::new(restore_alert(stored.alert)?), resolved_at_unix_ms: stored.resolved_at_unix_ms })
}

fn store_alert(alert: &Alert) -> format::Alert {
    format::Alert {
        key: alert.key.clone(),
        source: alert.source.clone(),
        name: alert.identity.name.clone(),
        subject: alert.identity.subject.clone(),
        labels: alert.labels.clone(),
        annotations: alert.annotations.clone(),
        raised_at_unix_ms: alert.raised_at_unix_ms,
        fired_at_unix_ms: alert.fired_at_unix_ms,
        pending_ms: alert.pending_ms.try_into().ok(),
    }
}

fn restore_alert(stored: format::Alert) -> Result<Alert, StateError> {
    for label_name in stored.labels.keys() {
        check_well_formed(label_name).map_err(StateError::invalid)?;
    }
    if stored.raised_at_unix_ms > MAX_UNIX_MS || stored.fired_at_unix_ms.unwrap_or(0) > MAX_UNIX_MS {
        return Err(StateError::invalid("an alert's timestamp is out of range"));
    }
    Ok(Alert {
        key: stored.key,
        source: stored.source,
        identity: Identity { name: stored.name, subject: stored.subject },
        labels: stored.labels,
        annotations: stored.annotations,
        raised_at_unix_ms: stored.raised_at_unix_ms,
        fired_at_unix_ms: stored.fired_at_unix_ms,
        pending_ms: stored.pending_ms.map_or(0, Into::into),
        held: false,
    })
}
