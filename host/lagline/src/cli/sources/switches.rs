//! Security settings that do nothing without their switch. Whoever gives one expects its protection, so lagline
//! refuses to start unless the switch is given, on or off.

use super::catalogue::{Catalogue, find, is_switch};
use super::{Given, Layer, Remarks};
use crate::cli::{idle, values};

const LISTENER_TLS: &str = "server.tls.enabled";
const MUTUAL_TLS: &str = "server.tls.mutual-auth-enabled";

/// `cluster` is the name of the cluster that `stated` is for.
pub(super) fn check(catalogue: &Catalogue, stated: &Layer, cluster: Option<&str>, remarks: &mut Remarks) {
    let takes = |flag| find(&catalogue.flags, flag).is_some();
    // A replay takes the flags for Kafka, and connects to nothing.
    if takes("tls.enabled") && catalogue.command != Some("replay") {
        let prefix = cluster.map_or(String::new(), |name| format!("cluster {name}: "));
        for mistake in [check_tls(stated), check_sasl(stated)].into_iter().flatten() {
            remarks.refuse_once(format!("{prefix}{mistake}"));
        }
    }
    if takes(LISTENER_TLS) {
        check_listener(stated, remarks);
    }
}

fn check_tls(stated: &Layer) -> Option<String> {
    let property_keys = stated
        .iter()
        .filter(|given| given.long() == "kafka.property")
        .filter_map(|given| Some((given, given.value.split_once('=')?.0.trim())));
    // librdkafka's `security.protocol` is a switch too, though only for librdkafka's own properties.
    let has_protocol = property_keys.clone().any(|(_, key)| key == "security.protocol");
    let mut ssl_properties = property_keys.filter(|(_, key)| key.starts_with("ssl.") && !has_protocol);
    let given = first_in_group(stated, "tls.").or_else(|| Some(ssl_properties.next()?.0))?;
    without_switch(stated, given, "tls.enabled", "talk to Kafka without encryption, passwords included")
}

fn check_sasl(stated: &Layer) -> Option<String> {
    without_switch(stated, first_in_group(stated, "sasl.")?, "sasl.enabled", "connect to Kafka without authenticating")
}

fn check_listener(stated: &Layer, remarks: &mut Remarks) {
    if switch_value(stated, LISTENER_TLS) == Some(true) {
        let client_ca = stated.iter().find(|given| given.long() == "server.tls.ca-file");
        let harm = "serve clients that have no certificate";
        if let Some(mistake) = client_ca.and_then(|given| without_switch(stated, given, MUTUAL_TLS, harm)) {
            remarks.refuse_once(mistake);
        }
        return;
    }
    let Some(given) = first_in_group(stated, "server.tls.") else { return };
    let Some(mistake) = without_switch(stated, given, LISTENER_TLS, "serve plain HTTP to any client") else { return };
    // kafka_exporter's Helm chart names the certificates and turns mutual TLS off, but never passes the switch.
    // Without a password or token, that listener is open to everyone with or without TLS.
    let asks_for_credentials = stated.iter().any(|given| given.guards_the_listener());
    if switch_value(stated, MUTUAL_TLS) == Some(false) && !asks_for_credentials {
        let warning = format!("--{} does nothing without --{LISTENER_TLS}, so lagline serves plain HTTP", given.long());
        remarks.warnings.insert(warning);
    } else {
        remarks.refuse_once(mistake);
    }
}

/// The first flag with this prefix that asks for something. Charts pass defaults and switches that are off.
fn first_in_group<'a, 'flag>(stated: &'a Layer<'flag>, prefix: &str) -> Option<&'a Given<'flag>> {
    stated.iter().filter(|given| given.long().starts_with(prefix)).find(|given| {
        let is_off = is_switch(given.flag) && values::flag(&given.value) == Ok(false);
        let is_default = given.flag.get_default_values().iter().any(|value| value.eq_ignore_ascii_case(&given.value));
        !is_off && !is_default && given.flag.get_help_heading() != Some(idle::HEADING)
    })
}

fn switch_value(stated: &Layer, switch: &str) -> Option<bool> {
    values::flag(&stated.iter().find(|given| given.long() == switch)?.value).ok()
}

/// The mistake, if the switch is not given.
fn without_switch(stated: &Layer, given: &Given, switch: &str, harm: &str) -> Option<String> {
    switch_value(stated, switch).is_none().then(|| {
        format!(
            "{}: it does nothing without --{switch}, so lagline would {harm}: add --{switch}, or --{switch}=false if that is intended",
            given.origin
        )
    })
}
