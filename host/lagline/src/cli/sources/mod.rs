//! Gathers the settings from flags, variables and the file, and finds every mistake in them.
//!
//! The flags' definitions decide what all three may hold. Each cluster's values end as a command line for clap.

mod arguments;
mod catalogue;
mod file;
mod koffset;
mod switches;
#[cfg(test)]
mod tests;
mod variables;
mod yaml;

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::{Arg, Parser};

use self::catalogue::{Catalogue, excerpt};
use self::file::ListedPlugin;
use self::variables::Environment;
use super::{Cli, idle};

/// A secret and its file are one setting, so that either can beat the other.
const SECRETS: [&str; 3] = ["sasl.password", "web.basic-auth.password", "web.bearer-token"];
/// Looking for the nearest right name takes time, and a file that is no settings file has a mistake on each line.
const MAX_MISTAKES: usize = 100;

/// One value for one flag.
#[derive(Clone)]
struct Given<'a> {
    flag: &'a Arg,
    value: String,
    /// A flag, a variable, or a line of the file and its key.
    origin: String,
    /// It is an item of a YAML list or map, so a comma in it is part of the value.
    is_one_item: bool,
    /// For an item of the file's `plugins`, whose paths may hold the characters that `--plugin` splits at.
    plugin: Option<ListedPlugin>,
}

type Layer<'a> = Vec<Given<'a>>;

pub struct Reading {
    /// One for each cluster, and never none. Values with mistakes are left out.
    pub clusters: Vec<(Option<String>, Cli)>,
    pub remarks: Remarks,
}

#[derive(Default)]
pub struct Remarks {
    pub mistakes: Vec<String>,
    pub warnings: BTreeSet<String>,
    /// kafka_exporter's flags that were given and do nothing.
    pub idle_flags: BTreeSet<String>,
}

impl Remarks {
    fn has_too_many_mistakes(&self) -> bool {
        self.mistakes.len() > MAX_MISTAKES
    }

    /// For a mistake in shared settings, which each cluster finds again.
    fn refuse_once(&mut self, mistake: String) {
        if !self.mistakes.contains(&mistake) {
            self.mistakes.push(mistake);
        }
    }
}

impl<'a> Given<'a> {
    fn new(flag: &'a Arg, value: String, origin: String) -> Self {
        Self { flag, value, origin, is_one_item: false, plugin: None }
    }

    fn guards_the_listener(&self) -> bool {
        self.long().starts_with("web.basic-auth.") || self.long().starts_with("web.bearer-token")
    }

    fn long(&self) -> &str {
        self.flag.get_long().unwrap_or_default()
    }

    fn setting(&self) -> &str {
        self.long().strip_suffix("-file").filter(|it| SECRETS.contains(it)).unwrap_or(self.long())
    }
}

/// The error is clap's: help, the version, or a mistake in a command's own arguments.
pub fn read(arguments: Vec<OsString>, environment: &Environment) -> Result<Reading, clap::Error> {
    let mut remarks = Remarks::default();
    let arguments = arguments::expand(arguments, &mut remarks);
    let Some(catalogue) = Catalogue::for_command(&arguments) else {
        let cli = Cli::try_parse_from(["lagline".into()].into_iter().chain(arguments))?;
        return Ok(Reading { clusters: vec![(None, cli)], remarks });
    };
    let (flags, words) = arguments::read(&catalogue, arguments, &mut remarks);
    let flags = catalogue.sound(flags, &mut remarks);
    let own_variables = catalogue.sound(variables::own(&catalogue, environment, &mut remarks), &mut remarks);
    let first = |name| flags.iter().chain(&own_variables).find(|it| it.long() == name).map(|it| it.value.clone());
    let (path, chosen) = (first("config"), first("cluster"));
    let file = path.map(|path| file::read(&catalogue, path.as_ref(), &mut remarks)).unwrap_or_default();
    let peers = catalogue.sound(variables::of_peers(&catalogue, environment, &mut remarks), &mut remarks);

    let mut clusters = Vec::from_iter(file.clusters.iter().map(Some));
    let names = Vec::from_iter(file.clusters.iter().map(|cluster| cluster.name.as_str())).join(", ");
    clusters.retain(|cluster| chosen.is_none() || cluster.map(|cluster| &cluster.name) == chosen.as_ref());
    if chosen.is_some() && clusters.is_empty() {
        remarks.mistakes.push(format!("--cluster: expected one of the file's clusters ({names})"));
    } else if clusters.len() > 1 && catalogue.takes_one_cluster() {
        remarks.mistakes.push(format!("this command takes one cluster: choose it with --cluster ({names})"));
    }
    if clusters.is_empty() {
        clusters.push(None);
    }

    let mut read = Vec::new();
    for cluster in clusters {
        let name = cluster.map(|cluster| cluster.name.clone());
        let no_keys = Layer::new();
        let own = cluster.map_or(&no_keys, |cluster| &cluster.keys);
        let stated = merge([own, &flags, &own_variables, &file.shared]);
        remark_on(&stated, &mut remarks);
        switches::check(&catalogue, &stated, name.as_deref(), &mut remarks);
        let values = merge([&stated, &peers]).into_iter().filter_map(|given| catalogue.as_argument(&given));
        let (command, positionals) = words.split_at(words.len().min(1));
        let line = ["lagline".into()].into_iter().chain(command.to_vec()).chain(values.map(OsString::from));
        let positionals = positionals.iter().take(1).map(|_| "--".into()).chain(positionals.to_vec());
        let mut cli = Cli::try_parse_from(line.chain(positionals))?;
        if let Some(plugins) = cli.plugins_mut() {
            let listed = stated.iter().filter_map(|given| given.plugin.as_ref());
            plugins.plugins.extend(listed.filter_map(|plugin| file.argument_for(plugin, cluster)));
        }
        read.push((name, cli));
    }
    if remarks.has_too_many_mistakes() {
        remarks.mistakes.truncate(MAX_MISTAKES);
        remarks.mistakes.push(format!("lagline stopped looking for mistakes in the settings after {MAX_MISTAKES}"));
    }
    Ok(Reading { clusters: read, remarks })
}

/// The first layer that has a setting gives all its values.
fn merge<'a, const N: usize>(layers: [&Layer<'a>; N]) -> Layer<'a> {
    let mut merged = Layer::new();
    for layer in layers {
        let taken: BTreeSet<_> = merged.iter().map(|it| it.setting().to_owned()).collect();
        merged.extend(layer.iter().filter(|it| !taken.contains(it.setting())).cloned());
    }
    merged
}

fn remark_on(stated: &Layer, remarks: &mut Remarks) {
    let idle = stated.iter().filter(|it| it.flag.get_help_heading() == Some(idle::HEADING));
    remarks.idle_flags.extend(idle.map(|it| format!("--{}", it.long())));
    let mut label_names = BTreeSet::new();
    for given in stated.iter().filter(|given| ["kafka.labels", "alerts.label"].contains(&given.long())) {
        let (name, value) = given.value.split_once('=').unwrap_or((&given.value, ""));
        let (origin, shown) = (&given.origin, excerpt(name));
        if value.is_empty() {
            remarks.warnings.insert(format!(
                "{origin}: {shown} has no value, so it adds no label: write NAME=VALUE, such as env=production"
            ));
        } else if !label_names.insert((given.long(), name.trim())) {
            remarks
                .warnings
                .insert(format!("{origin}: the label {shown} is given twice, and only its last value is used"));
        }
    }
}
