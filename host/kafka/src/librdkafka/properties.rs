//! lagline's connection settings, as librdkafka's properties.

use std::collections::BTreeMap;

use lagline_engine::{Fault, FaultKind};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

use super::handle::Role;
use crate::Settings;
use crate::security::{Security, SignIn, cannot_sign_in};

pub(super) type Properties = BTreeMap<String, String>;

/// No `-X` may change these: librdkafka must write nothing of its own accord.
const FIXED: [(&str, &str); 3] =
    [("allow.auto.create.topics", "false"), ("enable.auto.commit", "false"), ("enable.auto.offset.store", "false")];
const NAME_CHECK: &str = "ssl.endpoint.identification.algorithm";

/// They hold what the secrets' and certificates' files hold now, so a change to one shows.
pub(super) fn of(settings: &Settings, role: Role, own: &[(&str, String)]) -> Result<Properties, Fault> {
    let mut all = Properties::new();
    let mut set = |key: &str, value: &str| _ = all.insert(key.to_owned(), value.to_owned());
    set("bootstrap.servers", &Vec::from_iter(settings.bootstrap.iter().map(ToString::to_string)).join(","));
    set("client.id", &settings.client_id);
    // A load balancer may silently forget an idle connection, some of them after a minute.
    set("connections.max.idle.ms", "50000");
    set("socket.keepalive.enable", "true");
    set("enable.metrics.push", "false");
    // Below this it would clash with the limit on fetches.
    set("receive.message.max.bytes", &settings.max_response_bytes.clamp(64 << 20, i32::MAX as u64).to_string());

    let Security { tls, sign_in } = &*settings.security;
    let transport = if tls.is_some() { "ssl" } else { "plaintext" };
    set("security.protocol", &format!("{}{transport}", if sign_in.is_some() { "sasl_" } else { "" }));
    if let Some(tls) = tls {
        let pems = &tls.setup.current().pems;
        pems.ca.iter().for_each(|ca| set("ssl.ca.pem", ca));
        if let Some((certificate, key)) = &pems.identity {
            set("ssl.certificate.pem", certificate);
            set("ssl.key.pem", key);
        }
        if tls.skip_verify {
            set("enable.ssl.certificate.verification", "false");
            set(NAME_CHECK, "none");
        } else if tls.server_name.is_some() && settings.properties.iter().all(|(key, _)| key != NAME_CHECK) {
            return Err(FaultKind::Unsupported.because(format!(
                "librdkafka cannot check for --tls.server-name: leave that out, or accept any name with -X {NAME_CHECK}=none"
            )));
        }
    }
    sign_in.iter().for_each(|how| set("sasl.mechanisms", how.mechanism()));
    match sign_in {
        Some(SignIn::Password { username, password, .. }) => {
            set("sasl.username", username);
            set("sasl.password", &password.read().map_err(cannot_sign_in)?);
        }
        Some(SignIn::Kerberos(kerberos)) => {
            set("sasl.kerberos.service.name", &kerberos.settings.service);
            // lagline runs kinit itself.
            set("sasl.kerberos.min.time.before.relogin", "0");
        }
        Some(SignIn::Token(_)) | None => {}
    }

    for (key, value) in &settings.properties {
        // Under two names, either value could win.
        let key = match key.as_str() {
            "metadata.broker.list" => "bootstrap.servers",
            "sasl.mechanism" => "sasl.mechanisms",
            other => other,
        };
        set(key, value);
    }
    own.iter().map(|(key, value)| (*key, value.as_str())).chain(FIXED).for_each(|(key, value)| set(key, value));
    // The user's debug contexts stay beside lagline's own.
    if let Some((_, contexts)) = settings.properties.iter().rfind(|(key, _)| key == "debug") {
        all.entry("debug".to_owned()).and_modify(|own| *own += &format!(",{contexts}"));
    }
    match role {
        Role::Admin => _ = all.insert("group.id".to_owned(), settings.client_id.clone()),
        Role::Reader => _ = all.remove("group.id"),
        Role::Writer => {}
    }
    Ok(all)
}

pub(super) fn config(properties: &Properties) -> ClientConfig {
    let mut config = ClientConfig::from_iter(properties.clone());
    config.set_log_level(RDKafkaLogLevel::Debug);
    config
}

/// The error's own text would quote the value, which may be a secret.
pub(super) fn refused(error: KafkaError) -> Fault {
    FaultKind::Unreachable.because(match error {
        KafkaError::ClientConfig(_, why, key, _) => format!("-X {key}: {why}"),
        other => format!("librdkafka refuses its settings: {other}"),
    })
}

pub fn check(settings: &Settings) -> Result<(), Fault> {
    config(&of(settings, Role::Admin, &[])?).create_native_config().map(drop).map_err(refused)
}
