//! Rejects a security setting that is given without the switch that enables it.
//!
//! Whoever gives such a setting expects its protection, so lagline starts only if the switch is given too, on or off.

use super::layer::{Assignment, Layer};
use super::schema::Schema;
use super::value_type::ValueType;
use crate::diagnostics::Diagnostics;

const KAFKA_TLS: &str = "tls.enabled";
const SASL: &str = "sasl.enabled";
const LISTENER_TLS: &str = "server.tls.enabled";
const MUTUAL_TLS: &str = "server.tls.mutual-auth-enabled";

/// `layer` holds all that the user gave for one cluster.
pub fn check(schema: &Schema, layer: &Layer, cluster_name: Option<&str>, diagnostics: &mut Diagnostics) {
    // A replay accepts the settings for Kafka, but never connects.
    if schema.subcommand_name != Some("replay") {
        let prefix = cluster_name.map_or(String::new(), |name| format!("cluster {name}: "));
        for error in [check_kafka_tls(layer), check_sasl(layer)].into_iter().flatten() {
            diagnostics.error_once(format!("{prefix}{error}"));
        }
    }
    let has_listener = schema.flag(LISTENER_TLS).is_some();
    if has_listener {
        check_listener(layer, diagnostics);
    }
}

fn check_kafka_tls(layer: &Layer) -> Option<String> {
    let assignment = first_in_use(layer, "tls.").or_else(|| ssl_property_without_protocol(layer))?;
    require_switch(layer, assignment, KAFKA_TLS, "connect to Kafka without encryption, passwords included")
}

/// librdkafka's `security.protocol` is a switch too, though only for librdkafka's own `ssl.*` properties.
fn ssl_property_without_protocol<'a>(layer: &'a Layer) -> Option<&'a Assignment<'a>> {
    let mut first_ssl_property = None;
    for property in layer.iter().filter(|assignment| assignment.setting.name == "kafka.property") {
        let key = property.value.split('=').next().unwrap_or_default().trim();
        if key == "security.protocol" {
            return None;
        }
        if key.starts_with("ssl.") {
            first_ssl_property.get_or_insert(property);
        }
    }
    first_ssl_property
}

fn check_sasl(layer: &Layer) -> Option<String> {
    require_switch(layer, first_in_use(layer, "sasl.")?, SASL, "connect to Kafka without authenticating")
}

fn check_listener(layer: &Layer, diagnostics: &mut Diagnostics) {
    if switch_value(layer, LISTENER_TLS) == Some(true) {
        if let Some(client_ca) = layer.get("server.tls.ca-file")
            && let Some(error) = require_switch(layer, client_ca, MUTUAL_TLS, "serve clients that have no certificate")
        {
            diagnostics.error_once(error);
        }
        return;
    }
    let Some(assignment) = first_in_use(layer, "server.tls.") else { return };
    let Some(error) = require_switch(layer, assignment, LISTENER_TLS, "serve plain HTTP to any client") else { return };
    // kafka_exporter's Helm chart names the certificates and turns mutual TLS off, but never passes the switch.
    // Without a password or token, that listener is open to everyone with or without TLS.
    let has_credentials = layer.iter().any(|assignment| assignment.setting.is_listener_credential());
    if switch_value(layer, MUTUAL_TLS) == Some(false) && !has_credentials {
        let name = &assignment.setting.name;
        diagnostics.warn(format!("--{name} does nothing without --{LISTENER_TLS}, so lagline serves plain HTTP"));
    } else {
        diagnostics.error_once(error);
    }
}

/// The first setting with this prefix that asks for something. Helm charts also pass defaults and disabled switches.
fn first_in_use<'a>(layer: &'a Layer, prefix: &str) -> Option<&'a Assignment<'a>> {
    layer.iter().find(|Assignment { setting, value, .. }| {
        let is_off = setting.value_type == ValueType::Switch && value == "false";
        let is_default = setting.flag.get_default_values().iter().any(|default| default.eq_ignore_ascii_case(value));
        setting.name.starts_with(prefix) && !is_off && !is_default && !setting.is_ignored()
    })
}

fn switch_value(layer: &Layer, switch: &str) -> Option<bool> {
    Some(layer.get(switch)?.value == "true")
}

/// Returns the error for `assignment` if the switch is not given.
fn require_switch(layer: &Layer, assignment: &Assignment, switch: &str, consequence: &str) -> Option<String> {
    if layer.get(switch).is_some() {
        return None;
    }
    Some(format!(
        "{}: this setting does nothing without --{switch}, so lagline would {consequence}: \
         add --{switch}, or --{switch}=false if that is intended",
        assignment.origin
    ))
}
