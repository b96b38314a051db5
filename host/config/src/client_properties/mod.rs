//! Reads a Kafka client's properties, in Java's or librdkafka's form, and translates them into lagline's settings.
//!
//! No message quotes a value. A stray backslash joins the next line to a value, and that line may hold a password.

mod config_providers;
mod jaas;
mod parser;
mod properties;
mod sasl;
#[cfg(test)]
mod tests;
mod tls;
mod translator;
mod unused;

use std::path::Path;

pub use self::properties::Properties;
use self::properties::Property;
pub use self::translator::Translation;
use self::translator::Translator;
use crate::compat::koffset;
use crate::diagnostics::Diagnostics;
use crate::layers::layer::Layer;
use crate::layers::schema::Schema;
use crate::layers::variables::Environment;

/// Returns no properties after an error.
pub fn read_file(path: &Path, diagnostics: &mut Diagnostics) -> Properties {
    match parser::read(path) {
        Ok(properties) if !properties.is_empty() => return properties,
        Ok(_) => diagnostics.warn(format!("--kafka.config-file: {} has no properties", path.display())),
        Err(error) => diagnostics.error_once(error),
    }
    Properties::default()
}

pub fn from_koffset(variables: &Environment) -> Properties {
    let property =
        |variable: &String| Property { value: variables[variable].trim().to_owned(), origin: variable.clone() };
    koffset::client_properties(variables).into_iter().map(|(key, variable)| (key, property(variable))).collect()
}

/// `overrides` has the settings that rank above the properties. Its switches decide which of the properties matter.
pub fn translate<'a>(
    mut properties: Properties,
    schema: &'a Schema,
    overrides: &Layer,
    variables: &Environment,
    diagnostics: &mut Diagnostics,
) -> Translation<'a> {
    if properties.is_empty() {
        return Translation::default();
    }
    for error in config_providers::resolve(&mut properties, variables) {
        diagnostics.error_once(error);
    }
    let mut translator = Translator::new(properties, schema, overrides, diagnostics);
    if let Some(servers) = translator.take_any(&["bootstrap.servers", "metadata.broker.list"]) {
        for server in servers.value.split([',', ' ']).filter(|server| !server.is_empty()) {
            // Java passes over a listener's name in front of an address.
            let address = server.split_once("://").map_or(server, |(_listener, address)| address);
            translator.set("kafka.server", address, &servers.origin);
        }
    }
    translator.copy(&["client.id"], "kafka.client-id");

    let protocol = translator.take("security.protocol");
    let (protocol_has_tls, protocol_has_sasl) = match protocol.as_ref().map(Property::upper_case).as_deref() {
        None | Some("PLAINTEXT") => (false, false),
        Some("SSL") => (true, false),
        Some("SASL_PLAINTEXT") => (false, true),
        Some("SASL_SSL") => (true, true),
        Some(_) => {
            translator.error_about(protocol.as_ref(), "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL");
            return translator.finish();
        }
    };
    if translator.switch_on("tls.enabled", protocol_has_tls, protocol.as_ref(), "ssl.") {
        tls::translate(&mut translator);
    }
    if translator.switch_on("sasl.enabled", protocol_has_sasl, protocol.as_ref(), "sasl.") {
        sasl::translate(&mut translator, protocol_has_sasl);
    }
    unused::report(&mut translator);
    translator.finish()
}
