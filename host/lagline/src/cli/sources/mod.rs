//! Gathers the settings from flags, variables and the file, and finds every mistake in them.
//!
//! The flags' definitions decide what all three may hold. Each cluster's values end as a command line for clap.

mod arguments;
mod catalogue;
mod file;
mod koffset;
#[cfg(test)]
mod tests;
mod variables;
mod yaml;

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::{Arg, Parser};

use self::catalogue::Catalogue;
use self::variables::Environment;
use super::{Cli, idle};

/// A secret and its file are one setting, so that either can beat the other.
const SECRETS: [&str; 3] = ["sasl.password", "web.basic-auth.password", "web.bearer-token"];
/// Each is turned on by its `.enabled` flag.
const SWITCHED: [&str; 3] = ["tls", "sasl", "server.tls"];

/// One value for one flag.
#[derive(Clone)]
struct Given<'a> {
    flag: &'a Arg,
    value: String,
    /// A flag, a variable, or a line of the file and its key.
    origin: String,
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

impl Given<'_> {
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

    let mut clusters: Vec<_> = file.clusters.into_iter().map(|(name, layer)| (Some(name), layer)).collect();
    let names = Vec::from_iter(clusters.iter().filter_map(|(name, _)| name.as_deref())).join(", ");
    clusters.retain(|(name, _)| chosen.is_none() || *name == chosen);
    if chosen.is_some() && clusters.is_empty() {
        remarks.mistakes.push(format!("--cluster: expected one of the file's clusters ({names})"));
    } else if clusters.len() > 1 && catalogue.takes_one_cluster() {
        remarks.mistakes.push(format!("this command takes one cluster: choose it with --cluster ({names})"));
    }
    if clusters.is_empty() {
        clusters.push((None, Layer::new()));
    }

    let mut read = Vec::new();
    for (name, own) in clusters {
        let stated = merge([&own, &flags, &own_variables, &file.shared]);
        remark_on(&stated, &mut remarks);
        let values = merge([&stated, &peers]).into_iter().filter_map(|given| catalogue.as_argument(&given));
        let (command, positionals) = words.split_at(words.len().min(1));
        let line = ["lagline".into()].into_iter().chain(command.to_vec()).chain(values.map(OsString::from));
        let positionals = positionals.iter().take(1).map(|_| "--".into()).chain(positionals.to_vec());
        read.push((name, Cli::try_parse_from(line.chain(positionals))?));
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
    for group in SWITCHED {
        let switch = format!("{group}.enabled");
        let in_group = |it: &&Given| it.long().strip_prefix(group).is_some_and(|rest| rest.starts_with('.'));
        let mut used = stated.iter().filter(in_group).filter(|it| it.flag.get_help_heading() != Some(idle::HEADING));
        if stated.iter().all(|it| it.long() != switch) {
            remarks.warnings.extend(used.next().map(|it| format!("--{} does nothing without --{switch}", it.long())));
        }
    }
}
