//! The state file: alerts and plugins' state, carried over a restart.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use lagline_engine::alerts::{self, Identity};
use lagline_engine::decisions::check_well_formed;
use lagline_engine::snapshot::Labels;
use lagline_engine::{MAX_UNIX_MS, Name, escape_controls};
use serde::{Deserialize, Serialize};

use crate::files::{Access, replace};

const VERSION: u32 = 1;
const MAX_FILE: ByteSize = ByteSize::gib(1);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Saved {
    pub cluster_id: Option<Name>,
    pub plugins: BTreeMap<Name, Arc<[u8]>>,
    pub alerts: Vec<Arc<alerts::Alert>>,
}

// Released files hold the names below, so a field is never renamed, and a new one is optional.

#[derive(Serialize, Deserialize)]
struct File {
    lagline_state: u32,
    cluster_id: Option<Name>,
    /// In Base64.
    plugins: BTreeMap<Name, String>,
    alerts: Vec<Alert>,
}

#[derive(Deserialize)]
struct Version {
    lagline_state: u32,
}

#[derive(Serialize, Deserialize)]
struct Alert {
    key: Name,
    source: Name,
    name: Name,
    #[serde(with = "Subject")]
    subject: alerts::Subject,
    labels: Labels,
    annotations: Labels,
    raised_at_unix_ms: u64,
    fired_at_unix_ms: Option<u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "alerts::Subject", rename_all = "snake_case")]
enum Subject {
    Labels(Labels),
    Broker(i32),
    Topic(Name),
    Partition { topic: Name, number: i32 },
    Group(Name),
    Member { group: Name, id: Name },
    Subscription { group: Name, topic: Name },
    Position { group: Name, topic: Name, number: i32 },
}

impl Saved {
    /// A file that is missing or empty holds nothing.
    pub fn read(path: &Path) -> io::Result<Self> {
        let metadata = match path.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            metadata => metadata?,
        };
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        if metadata.len() > MAX_FILE.0 {
            return Err(io::Error::other(format!("it is over the fixed limit of {MAX_FILE}")));
        }
        if metadata.len() == 0 {
            return Ok(Self::default());
        }
        Self::parse(&std::fs::File::open(path)?).map_err(|why| io::Error::other(escape_controls(&why)))
    }

    /// It parses as it reads, so that a large file of another kind is refused at its first bytes.
    fn parse(mut file: &std::fs::File) -> Result<Self, String> {
        fn unsound(cause: impl std::fmt::Display) -> String {
            format!("it is not a sound state file ({cause}): move it away to start without its alerts")
        }
        let Version { lagline_state: version } = serde_json::from_reader(BufReader::new(file)).map_err(unsound)?;
        if version > VERSION {
            return Err(format!(
                "it has format version {version}, and this lagline reads up to {VERSION}: use a newer lagline"
            ));
        }
        file.rewind().map_err(|error| error.to_string())?;
        let File { cluster_id, plugins, alerts, .. } =
            serde_json::from_reader(BufReader::new(file)).map_err(unsound)?;
        let plugins =
            plugins.into_iter().map(|(name, state)| BASE64_STANDARD.decode(state).map(|it| (name, it.into())));
        let plugins = plugins.collect::<Result<_, _>>().map_err(unsound)?;
        let alerts = alerts.into_iter().map(Alert::checked).collect::<Result<_, _>>().map_err(unsound)?;
        Ok(Self { cluster_id, plugins, alerts })
    }

    /// Only its owner can read the new file.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let file = File {
            lagline_state: VERSION,
            cluster_id: self.cluster_id.clone(),
            plugins: self.plugins.iter().map(|(name, state)| (name.clone(), BASE64_STANDARD.encode(state))).collect(),
            alerts: self.alerts.iter().map(|alert| Alert::of((**alert).clone())).collect(),
        };
        let bytes = serde_json::to_vec(&file)?;
        replace(path, Access::OwnerOnly, |draft| draft.write_all(&bytes)).map(drop)
    }
}

impl Alert {
    fn of(alert: alerts::Alert) -> Self {
        let alerts::Alert { key, source, identity, labels, annotations, raised_at_unix_ms, fired_at_unix_ms, .. } =
            alert;
        let Identity { name, subject } = identity;
        Self { key, source, name, subject, labels, annotations, raised_at_unix_ms, fired_at_unix_ms }
    }

    fn checked(self) -> Result<Arc<alerts::Alert>, String> {
        let Self { key, source, name, subject, labels, annotations, raised_at_unix_ms, fired_at_unix_ms } = self;
        labels.keys().try_for_each(|name| check_well_formed(name)).map_err(|why| why.to_string())?;
        if raised_at_unix_ms.max(fired_at_unix_ms.unwrap_or(0)) > MAX_UNIX_MS {
            return Err("a time is out of range".to_owned());
        }
        let identity = Identity { name, subject };
        let held = false;
        Ok(Arc::new(alerts::Alert {
            key,
            source,
            identity,
            labels,
            annotations,
            raised_at_unix_ms,
            fired_at_unix_ms,
            held,
        }))
    }
}
