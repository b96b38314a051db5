//! Reads all layers of settings, and merges them into the typed settings of each cluster.

#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::sync::Arc;

use clap::FromArgMatches;
use tempfile::TempDir;

use crate::client_properties::{self, Properties, Translation};
use crate::cluster::{self, Cluster};
use crate::commands::{self, COMMANDS_WITH_SETTINGS, Cli, Command};
use crate::compat::kingpin;
use crate::diagnostics::Diagnostics;
use crate::layers::file::{self, ClusterSection, FileLayers};
use crate::layers::layer::Layer;
use crate::layers::schema::Schema;
use crate::layers::variables::{self, Environment};
use crate::layers::{command_line, missing_switches};
use crate::settings::Settings;
use crate::settings::general::General;

const PROPERTIES_FILE: &str = "kafka.config-file";
const HELP_AND_VERSION_FLAGS: [&str; 4] = ["-h", "--help", "-V", "--version"];

pub struct Config {
    /// Without a command, lagline serves.
    pub command: Option<Command>,
    /// There is always at least one cluster. Its settings leave out the values that `diagnostics` has errors for.
    pub clusters: Vec<Cluster>,
    pub diagnostics: Diagnostics,
}

impl Config {
    /// Returns `None` for a command that reads no settings.
    pub fn general(&self) -> Option<&General> {
        match self.command {
            Some(Command::Plugin(_) | Command::Completions { .. }) => None,
            _ => Some(&self.clusters.first()?.settings.general),
        }
    }

    /// Sets up Kerberos if a cluster uses it. Call this before any thread starts, and keep the folder until exit.
    pub fn enter_kerberos(&self) -> anyhow::Result<Option<TempDir>> {
        match self.command {
            Some(Command::Replay(_)) => Ok(None),
            _ => cluster::enter_kerberos(&self.clusters),
        }
    }
}

/// Reads the process's arguments and environment. For help, the version or a usage error, prints it and exits.
pub fn read() -> Config {
    let arguments = std::env::args_os().skip(1).collect();
    let environment = std::env::vars_os()
        .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()))
        .collect();
    load(arguments, &environment).unwrap_or_else(|error| error.exit())
}

fn load(arguments: Vec<OsString>, environment: &Environment) -> Result<Config, clap::Error> {
    let mut diagnostics = Diagnostics::default();
    let arguments = kingpin::expand(arguments, &mut diagnostics);
    let definition = commands::definition();
    let Some(schema) = schema_for(&definition, &arguments) else {
        let matches = definition.try_get_matches_from([OsString::from("lagline")].into_iter().chain(arguments))?;
        let command = Cli::from_arg_matches(&matches)?.command;
        return Ok(Config { command, clusters: vec![Cluster::new(None, Settings::defaults())], diagnostics });
    };

    let (command, flags) = command_line::read(&schema, arguments, &mut diagnostics)?;
    let own_variables = variables::read_own(&schema, environment, &mut diagnostics);
    let flags_and_variables = Layer::merge(&[&flags, &own_variables]);
    let file = match flags_and_variables.get("config") {
        Some(path) => file::read(&schema, path.value.as_ref(), &mut diagnostics),
        None => FileLayers::default(),
    };
    let other_exporters = variables::read_other_exporters(&schema, environment, &mut diagnostics);
    let sources = Sources { schema: &schema, environment, flags_and_variables, file, other_exporters };

    let mut clusters = Vec::new();
    for section in sources.selected_clusters(&mut diagnostics) {
        clusters.push(sources.build_cluster(Some(section), &mut diagnostics)?);
    }
    if clusters.is_empty() {
        clusters.push(sources.build_cluster(None, &mut diagnostics)?);
    }
    for cluster in &mut clusters {
        sources.add_clusters_of_inputs(&mut cluster.settings, &mut diagnostics)?;
    }
    diagnostics.finish();
    Ok(Config { command, clusters, diagnostics })
}

/// Returns `None` if the command line needs no settings: it asks for help, the version, `plugin` or `completions`.
fn schema_for(definition: &clap::Command, arguments: &[OsString]) -> Option<Schema> {
    let first = arguments.first().and_then(|argument| argument.to_str()).unwrap_or_default();
    let has_flag = |flag: &&str| arguments.iter().any(|argument| argument == flag);
    if first == "help" || HELP_AND_VERSION_FLAGS.iter().any(has_flag) {
        return None;
    }
    let subcommand_name = COMMANDS_WITH_SETTINGS.into_iter().find(|&name| name == first);
    if subcommand_name.is_none() && definition.find_subcommand(first).is_some() {
        return None;
    }
    Some(Schema::new(definition, subcommand_name))
}

struct Sources<'a> {
    schema: &'a Schema,
    environment: &'a Environment,
    flags_and_variables: Layer<'a>,
    file: FileLayers<'a>,
    other_exporters: Layer<'a>,
}

impl<'a> Sources<'a> {
    /// The cluster of the settings file that `--cluster` names, or else all of its clusters.
    fn selected_clusters(&self, diagnostics: &mut Diagnostics) -> Vec<&ClusterSection<'a>> {
        let mut selected: Vec<_> = self.file.clusters.iter().collect();
        let names = selected.iter().map(|cluster| cluster.name.as_str()).collect::<Vec<_>>().join(", ");
        if let Some(chosen) = self.flags_and_variables.get("cluster") {
            selected.retain(|cluster| cluster.name == chosen.value);
            if selected.is_empty() {
                diagnostics.error(format!("--cluster: expected one of the file's clusters ({names})"));
            }
        } else if selected.len() > 1 && self.schema.takes_one_cluster() {
            diagnostics.error(format!("this command takes one cluster: choose it with --cluster ({names})"));
        }
        selected
    }

    /// An input may be on a cluster that `--cluster` has left out.
    fn add_clusters_of_inputs(
        &self,
        settings: &mut Settings,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), clap::Error> {
        let inputs = &mut settings.plugins.inputs;
        let names = inputs.named_clusters();
        for section in self.file.clusters.iter().filter(|section| names.contains(&section.name)) {
            let monitoring = self.build_cluster(Some(section), diagnostics)?.settings.monitoring;
            inputs.clusters.insert(section.name.clone(), Arc::new(monitoring));
        }
        Ok(())
    }

    /// `section` is `None` if the settings file lists no clusters.
    fn build_cluster(
        &self,
        section: Option<&ClusterSection<'a>>,
        diagnostics: &mut Diagnostics,
    ) -> Result<Cluster, clap::Error> {
        let name = section.map(|section| section.name.clone());
        let no_layer = Layer::default();
        let own = section.map_or(&no_layer, |section| &section.layer);
        let above_file = Layer::merge(&[own, &self.flags_and_variables]);
        let explicit = Layer::merge(&[&above_file, &self.file.shared]);
        explicit.report_unused_values(diagnostics);

        // A cluster's own properties file is more specific than the keys that all clusters share.
        let overrides = if own.get(PROPERTIES_FILE).is_some() { &above_file } else { &explicit };
        let from_file = match explicit.get(PROPERTIES_FILE) {
            Some(path) => self.translate(
                |errors| client_properties::read_file(path.value.as_ref(), errors),
                overrides,
                diagnostics,
            ),
            None => Translation::default(),
        };
        let given = Layer::merge(&[&from_file.layer, &explicit]);
        let from_koffset = self.translate(|_| client_properties::from_koffset(self.environment), &given, diagnostics);
        let given = Layer::merge(&[&given, &from_koffset.layer]);
        // Other exporters' variables are not checked here, because the environment may have them for other reasons.
        missing_switches::check(self.schema, &given, name.as_deref(), diagnostics);

        let mut settings = Layer::merge(&[&given, &self.other_exporters]).to_settings(self.schema)?;
        for error in settings.monitoring.kafka.property_errors() {
            diagnostics.error_once(error);
        }
        settings.monitoring.set_origins(from_koffset.origins.overridden_by(from_file.origins));
        if given.get("sasl.aws-region").is_none() {
            settings.monitoring.sasl.take_aws_region_from(&settings.monitoring.kafka.servers);
        }
        settings.plugins.plugins.extend(self.file.plugins_in(&explicit, section));
        let has_own_inputs = section.is_some_and(|section| section.layer.get("plugin.input").is_some());
        settings.plugins.inputs.are_shared = self.file.clusters.len() > 1 && !has_own_inputs;
        Ok(Cluster::new(name, settings))
    }

    /// The result leaves out the settings that `overrides` has.
    fn translate(
        &self,
        read: impl FnOnce(&mut Diagnostics) -> Properties,
        overrides: &Layer,
        diagnostics: &mut Diagnostics,
    ) -> Translation<'a> {
        // A replay accepts the settings for Kafka, but never connects.
        if self.schema.subcommand_name == Some("replay") {
            return Translation::default();
        }
        client_properties::translate(read(diagnostics), self.schema, overrides, self.environment, diagnostics)
    }
}
