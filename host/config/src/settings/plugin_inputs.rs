//! The settings that grant inputs to plugins. Each limit can be given for all inputs, for one plugin's, or for one input.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use clap::Args;
use lagline_engine::Name;
use lagline_inputs::{InputSource, InputSpec, UrlSource};

use super::monitoring::Monitoring;
use crate::credentials::secret_file;
use crate::values::{GrantedSource, InputGrant, InputHeader, PerPlugin, duration, size};

const MAX_INPUTS: usize = 64;
const DEFAULT_URL_INTERVAL: Duration = Duration::from_secs(60);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
const DEFAULT_MAX_SIZE: ByteSize = ByteSize::mib(16);

#[derive(Args)]
pub struct PluginInputs {
    /// Lets a plugin read a source, which lagline reads for it: an http:// or https:// URL, file:PATTERN, kafka:TOPIC, or kafka:CLUSTER/TOPIC for another cluster of the settings file. Repeatable
    #[arg(long = "plugin.input", value_name = "PLUGIN=NAME=SOURCE")]
    grants: Vec<InputGrant>,
    /// A header for an input's URL, such as Authorization, and the file that holds the header's value. Repeatable
    #[arg(id = "plugin.input-header", long = "plugin.input-header", value_name = "PLUGIN=NAME=HEADER=FILE")]
    headers: Vec<InputHeader>,
    /// How often an input is read. By default 1m for a URL, and 5s for files and topics
    #[arg(id = "plugin.input-interval", long = "plugin.input-interval", value_name = "[PLUGIN=[NAME=]]DURATION")]
    #[arg(value_parser = PerPlugin::parser(duration))]
    intervals: Vec<PerPlugin<Duration>>,
    /// How long one read of an input may take. By default 10s
    #[arg(long = "plugin.input-timeout", value_name = "[PLUGIN=[NAME=]]DURATION", value_parser = PerPlugin::parser(duration))]
    timeouts: Vec<PerPlugin<Duration>>,
    /// The age at which an input that can no longer be read becomes stale. By default three intervals and the timeout
    #[arg(long = "plugin.input-max-age", value_name = "[PLUGIN=[NAME=]]DURATION", value_parser = PerPlugin::parser(duration))]
    max_ages: Vec<PerPlugin<Duration>>,
    /// The size limit of an input. By default 16MiB
    #[arg(long = "plugin.input-max-size", value_name = "[PLUGIN=[NAME=]]SIZE", value_parser = PerPlugin::parser(size))]
    max_sizes: Vec<PerPlugin<ByteSize>>,
    /// The settings of the clusters that the grants name.
    #[arg(skip)]
    pub(crate) clusters: BTreeMap<String, Arc<Monitoring>>,
    /// Whether the grants were given once for several clusters.
    #[arg(skip)]
    pub(crate) are_shared: bool,
}

impl PluginInputs {
    pub(crate) fn named_clusters(&self) -> BTreeSet<String> {
        let cluster_of = |grant: &InputGrant| match &grant.source {
            GrantedSource::Topic { cluster, .. } => cluster.clone(),
            _ => None,
        };
        self.grants.iter().filter_map(cluster_of).collect()
    }

    pub fn has_any_for(&self, plugin: &str) -> bool {
        self.grants.iter().any(|grant| grant.plugin == plugin)
    }

    /// Whether the plugin reads the same data on several clusters. Only a topic of its own cluster differs on each.
    pub(super) fn are_same_on_other_clusters(&self, plugin: &str) -> bool {
        let is_own_topic = |grant: &InputGrant| matches!(grant.source, GrantedSource::Topic { cluster: None, .. });
        self.are_shared && !self.grants.iter().any(|grant| grant.plugin == plugin && is_own_topic(grant))
    }

    /// Fails if a setting names a plugin or an input that does not exist.
    pub(super) fn check_names(&self, plugins: &[Name]) -> anyhow::Result<()> {
        ensure!(self.grants.len() <= MAX_INPUTS, "--plugin.input: at most {MAX_INPUTS} inputs can be given");
        let mut known = BTreeSet::new();
        for InputGrant { plugin, name, .. } in &self.grants {
            ensure!(
                plugins.iter().any(|known| **known == **plugin),
                "--plugin.input: no plugin is called {plugin:?}: add it with --plugin"
            );
            ensure!(
                known.insert(format!("{plugin}={name}")),
                "--plugin.input: plugin {plugin} has two inputs called {name}"
            );
            known.insert(plugin.clone());
        }
        let durations =
            [&self.intervals, &self.timeouts, &self.max_ages].into_iter().flatten().map(|limit| &limit.plugin);
        for key in durations.chain(self.max_sizes.iter().map(|limit| &limit.plugin)).flatten() {
            ensure!(known.contains(key), "a --plugin.input limit is for {key:?}, which has no --plugin.input");
        }
        for header in &self.headers {
            let has_url =
                self.grants.iter().any(|grant| is_for(header, grant) && matches!(grant.source, GrantedSource::Url(_)));
            ensure!(
                has_url,
                "--plugin.input-header: plugin {:?} has no input {:?} with a URL",
                header.plugin,
                header.input
            );
        }
        Ok(())
    }

    /// Reads the secrets and certificates. Without `own_cluster`, only the inputs that are files are returned.
    pub fn specs(&self, own_cluster: Option<&Monitoring>) -> anyhow::Result<Vec<InputSpec>> {
        let mut specs = Vec::new();
        for grant in &self.grants {
            let mut default_interval = DEFAULT_INTERVAL;
            let source = match (&grant.source, own_cluster) {
                (GrantedSource::Files(pattern), _) => InputSource::Files(pattern.clone()),
                (_, None) => continue,
                (GrantedSource::Url(url), _) => {
                    default_interval = DEFAULT_URL_INTERVAL;
                    InputSource::Url(self.url_source(grant, url)?)
                }
                (GrantedSource::Topic { cluster, topic }, Some(own_cluster)) => {
                    let client = self.cluster(cluster.as_deref(), own_cluster)?.client_settings(true)?;
                    InputSource::Topic { topic: topic.as_str().into(), client }
                }
            };
            let interval = limit_for(grant, &self.intervals).unwrap_or(default_interval);
            let timeout = limit_for(grant, &self.timeouts).unwrap_or(DEFAULT_TIMEOUT);
            let max_age = limit_for(grant, &self.max_ages).unwrap_or(3 * interval + timeout);
            ensure!(
                max_age > interval,
                "--plugin.input-max-age must be longer than the interval of the input {} ({interval:?})",
                grant.name
            );
            let max_size = limit_for(grant, &self.max_sizes).unwrap_or(DEFAULT_MAX_SIZE);
            let (plugin, name) = (grant.plugin.as_str().into(), grant.name.as_str().into());
            specs.push(InputSpec { plugin, name, source, interval, timeout, max_age, max_size });
        }
        Ok(specs)
    }

    fn url_source(&self, grant: &InputGrant, url: &str) -> anyhow::Result<UrlSource> {
        let mut headers = Vec::new();
        for InputHeader { header, file, .. } in self.headers.iter().filter(|header| is_for(header, grant)) {
            // The "file" may be the secret itself, given by mistake, so the error does not quote it.
            if !file.exists() {
                bail!(
                    "--plugin.input-header: the file for {header} does not exist: give a file that holds the value, not the value"
                );
            }
            headers.push((header.clone(), secret_file("--plugin.input-header", file)?));
        }
        Ok(UrlSource { url: url.to_owned(), headers })
    }

    fn cluster<'a>(&'a self, name: Option<&str>, own: &'a Monitoring) -> anyhow::Result<&'a Monitoring> {
        let Some(name) = name else { return Ok(own) };
        let cluster = self.clusters.get(name).map(|cluster| &**cluster);
        cluster
            .with_context(|| format!("--plugin.input: the settings file has no cluster {name:?}: add it to `clusters`"))
    }
}

fn is_for(header: &InputHeader, grant: &InputGrant) -> bool {
    header.plugin == grant.plugin && header.input == grant.name
}

fn limit_for<T: Clone>(InputGrant { plugin, name, .. }: &InputGrant, limits: &[PerPlugin<T>]) -> Option<T> {
    let key = Some(format!("{plugin}={name}"));
    let own = limits.iter().rfind(|limit| limit.plugin == key);
    own.map(|limit| limit.value.clone()).or_else(|| PerPlugin::select(limits, plugin))
}
