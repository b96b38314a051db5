//! Replaces `${PROVIDER:PATH:KEY}` in values, as Kafka's own three config providers do.

use std::collections::BTreeMap;
use std::path::Path;

use bytesize::ByteSize;
use regex::{Captures, Regex};

use super::parser;
use super::properties::Properties;
use crate::layers::variables::Environment;

const MAX_FILE: ByteSize = ByteSize::mib(4);
const MAX_REFERENCES: usize = 100;
const KAFKAS_PACKAGE: &str = "org.apache.kafka.common.config.provider.";

/// Returns the errors. Without `config.providers`, a value is taken as it is.
pub fn resolve(properties: &mut Properties, variables: &Environment) -> Vec<String> {
    let Some(names) = properties.remove("config.providers") else { return Vec::new() };
    let mut classes = BTreeMap::new();
    for name in names.value.split(',').map(str::trim) {
        let class = properties.remove(&format!("config.providers.{name}.class")).map(|class| class.value);
        classes.insert(name, class.unwrap_or_default());
    }

    let reference = Regex::new(r"\$\{([^}:]*):(?:([^}]*?):)?([^}]*)\}").expect("the pattern is valid");
    let mut errors = Vec::new();
    let mut references = 0;
    for property in properties.values_mut() {
        let resolved = reference.replace_all(&property.value, |parts: &Captures| {
            let Some(class) = classes.get(&parts[1]) else { return parts[0].to_owned() };
            references += 1;
            let value = match references {
                ..=MAX_REFERENCES => {
                    look_up(class, parts.get(2).map_or("", |path| path.as_str()), &parts[3], variables)
                }
                _ => Err(format!("the file has more than {MAX_REFERENCES} references to config providers")),
            };
            value.map_err(|reason| errors.push(format!("{}: {reason}", property.origin))).unwrap_or_default()
        });
        property.value = resolved.trim().to_owned();
    }
    errors
}

fn look_up(class: &str, path: &str, key: &str, variables: &Environment) -> Result<String, String> {
    let read = |path: &Path| {
        lagline_files::read_text(path, MAX_FILE).map_err(|error| format!("cannot read {}: {error}", path.display()))
    };
    match class.strip_prefix(KAFKAS_PACKAGE) {
        Some("EnvVarConfigProvider") => variables.get(key).cloned().ok_or(format!("the variable {key} is not set")),
        Some("DirectoryConfigProvider") => read(&Path::new(path).join(key)),
        Some("FileConfigProvider") => {
            let value = parser::parse(&read(path.as_ref())?, path.as_ref())?.remove(key);
            Ok(value.ok_or(format!("{path} has no key {key}"))?.value)
        }
        _ => {
            Err("lagline has only Kafka's file, directory and environment config providers: write the value itself"
                .into())
        }
    }
}
