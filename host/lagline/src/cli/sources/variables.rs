//! Settings from the environment.

use std::collections::BTreeMap;

use clap::Arg;

use super::catalogue::{Catalogue, MAX_NAME_BYTES, find, is_repeatable, nearest};
use super::{Given, Layer, Remarks, koffset};

pub type Environment = BTreeMap<String, String>;

const PREFIX: &str = "LAGLINE_";
/// kafka_exporter's, and the flags that they stand in for. Of two for one flag, the first wins.
const KAFKA_EXPORTERS: [(&str, &str); 6] = [
    ("SASL_USER_NAME", "sasl.username"),
    ("SASL_USER_PASSWORD", "sasl.password"),
    ("SASL_OAUTHBEARER_TOKEN_URL", "sasl.oauthbearer-token-url"),
    ("SASL_OAUTHBEARER_TOKEN_FILE", "sasl.oauthbearer-token-file"),
    ("AWS_REGION", "sasl.aws-region"),
    ("AWS_DEFAULT_REGION", "sasl.aws-region"),
];

fn name_for(long: &str) -> String {
    PREFIX.to_owned() + &long.to_ascii_uppercase().replace(['.', '-'], "_")
}

/// A repeatable flag takes a value from each line. A secret that came from a file often ends in one too.
fn values<'a>(flag: &'a Arg, name: &str, value: &str) -> Layer<'a> {
    let value = value.trim_end_matches(['\r', '\n']);
    let values = match flag.get_long() {
        Some("plugin") => value.split([',', '\n']).map(str::trim).collect(),
        _ if is_repeatable(flag) => value.lines().collect(),
        _ => vec![value],
    };
    values.into_iter().map(|value| Given::new(flag, value.to_owned(), name.to_owned())).collect()
}

pub(super) fn own<'a>(catalogue: &'a Catalogue, environment: &Environment, remarks: &mut Remarks) -> Layer<'a> {
    let longs = || catalogue.settings.iter().filter_map(Arg::get_long);
    let mut layer = Layer::new();
    for (name, value) in environment.iter().filter(|(name, _)| name.starts_with(PREFIX)) {
        match longs().find(|long| name_for(long) == *name).and_then(|long| find(&catalogue.settings, long)) {
            Some(flag) => layer.extend(values(flag, name, value)),
            None if name.len() > MAX_NAME_BYTES => {
                let start = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
                remarks
                    .mistakes
                    .push(format!("{start}...: a variable's name is over the limit of {MAX_NAME_BYTES} bytes"));
            }
            // Kubernetes makes these for a Service whose name starts with lagline.
            None if name.contains("_PORT") || name.ends_with("_SERVICE_HOST") => {}
            None => {
                let nearest = name_for(nearest(longs(), &name[PREFIX.len()..].replacen('_', ".", 1)));
                remarks.warnings.insert(format!("{name}: there is no such variable; the nearest is {nearest}"));
            }
        }
    }
    layer
}

/// kafka_exporter's and koffset's, which anything else beats.
pub(super) fn of_peers<'a>(catalogue: &'a Catalogue, environment: &Environment, remarks: &mut Remarks) -> Layer<'a> {
    let mut by_flag = BTreeMap::new();
    for (name, long) in KAFKA_EXPORTERS {
        if let Some(value) = environment.get(name).filter(|it| !it.is_empty()) {
            by_flag.entry(long).or_insert((name, value.clone()));
        }
    }
    match koffset::defaults(environment.clone().into_iter()) {
        Ok(defaults) => by_flag.extend(defaults.into_iter().map(|(long, value)| (long, ("KOFFSET_*", value)))),
        Err(mistake) => remarks.mistakes.push(mistake.to_string()),
    }
    let given =
        by_flag.iter().filter_map(|(long, (name, value))| Some(values(find(&catalogue.settings, long)?, name, value)));
    given.flatten().collect()
}
