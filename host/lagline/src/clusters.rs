//! The clusters of one process, and what they may not differ in or share.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use lagline_kafka::security::KerberosSettings;

use crate::cli::{Cli, Flags};

pub struct Cluster {
    /// Only those of the file's `clusters` have one.
    pub name: Option<String>,
    pub flags: Flags,
}

impl Cluster {
    /// A name becomes the label `cluster` on all that is said of it.
    pub fn new(name: Option<String>, mut flags: Flags) -> Self {
        if let Some(name) = &name {
            flags.metrics.labels.push(("cluster".to_owned(), name.clone()));
            flags.metrics.cluster_name = Some(name.clone());
        }
        flags.plugin.constant_labels = flags.selection().labels;
        Self { name, flags }
    }

    /// Says which cluster an error is about.
    pub fn blame(name: Option<&str>, error: anyhow::Error) -> anyhow::Error {
        match name {
            Some(name) => error.context(format!("cluster {name}")),
            None => error,
        }
    }
}

pub fn check_own_files(clusters: &[Cluster]) -> anyhow::Result<()> {
    let mut written = Vec::<PathBuf>::new();
    for files in clusters.iter().map(|cluster| &cluster.flags.files) {
        for path in files.state.iter().chain(&files.recording) {
            let path = std::path::absolute(path)?;
            ensure!(
                !written.contains(&path),
                "{} would be written twice: give each cluster its own state.file and record.file",
                path.display()
            );
            written.push(path);
        }
    }
    Ok(())
}

/// A process has one ticket cache. Call it before any thread starts, and keep what it returns until the end.
pub fn enter_kerberos(clusters: &[(Option<String>, Cli)]) -> anyhow::Result<Option<tempfile::TempDir>> {
    let signs_in = clusters.iter().filter_map(|(_, cli)| cli.watch()).filter(|watch| watch.sasl.uses_kerberos());
    // A mistake in one of them shows when its cluster starts.
    let mut all = signs_in.filter_map(|watch| watch.sasl.kerberos().ok());
    let Some(first) = all.next() else { return Ok(None) };
    ensure!(
        all.all(|other| KerberosSettings { service: first.service.clone(), ..other } == first),
        "clusters that use Kerberos may differ only in sasl.service-name: run a lagline for each principal"
    );
    first.enter().context("cannot make a folder for Kerberos tickets: set TMPDIR to a writable one")
}
