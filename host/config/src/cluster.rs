//! One Kafka cluster's settings, and the checks between the clusters of one process.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use lagline_kafka::security::KerberosSettings;
use tempfile::TempDir;

use crate::settings::Settings;
use crate::values::Label;

pub struct Cluster {
    /// Only a cluster from the settings file's `clusters` has a name.
    pub name: Option<String>,
    pub settings: Settings,
}

impl Cluster {
    /// The name becomes the label `cluster` of the cluster's series and alerts.
    pub(crate) fn new(name: Option<String>, mut settings: Settings) -> Self {
        if let Some(name) = &name {
            settings.metrics.labels.push(Label { name: "cluster".to_owned(), value: name.clone() });
            settings.metrics.cluster_name = Some(name.clone());
        }
        Self { name, settings }
    }

    /// Makes an error say which cluster it is about.
    pub fn name_in_error(name: Option<&str>, error: anyhow::Error) -> anyhow::Error {
        match name {
            Some(name) => error.context(format!("cluster {name}")),
            None => error,
        }
    }
}

/// Fails if two outputs would write to the same file.
pub fn check_output_files(clusters: &[Cluster]) -> anyhow::Result<()> {
    let mut written = BTreeSet::new();
    for path in clusters.iter().flat_map(|cluster| cluster.settings.outputs.written_files()) {
        let path = std::path::absolute(path)?;
        if let Some(path) = written.replace(path) {
            bail!("{} would be written twice: give each cluster its own state.file and record.file", path.display());
        }
    }
    Ok(())
}

/// Sets up the process's one Kerberos ticket cache, which all clusters must therefore share.
pub fn enter_kerberos(clusters: &[Cluster]) -> anyhow::Result<Option<TempDir>> {
    // An error in one cluster's Kerberos settings is reported when that cluster starts.
    let mut all = clusters
        .iter()
        .flat_map(|Cluster { settings, .. }| {
            settings.plugins.inputs.clusters.values().map(|other| &other.sasl).chain([&settings.monitoring.sasl])
        })
        .filter(|sasl| sasl.uses_kerberos())
        .filter_map(|sasl| sasl.kerberos().ok());
    let Some(first) = all.next() else { return Ok(None) };
    ensure!(
        all.all(|other| KerberosSettings { service: first.service.clone(), ..other } == first),
        "clusters that use Kerberos may differ only in sasl.service-name: run one lagline for each principal"
    );
    first.set_environment().context("cannot create a folder for Kerberos tickets: set TMPDIR to a writable folder")
}
