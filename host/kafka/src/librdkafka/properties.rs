//! Turns lagline's connection settings into librdkafka's properties.

use std::collections::BTreeMap;

use lagline_engine::model::{ErrorCause, KafkaError, KafkaErrorKind};
use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError as RdKafkaError;

use crate::errors::authentication_failed;
use crate::security::{Sasl, Security, Tls, Verification};
use crate::settings::Settings;

pub type Properties = BTreeMap<String, String>;

/// The user cannot change these, because librdkafka must never write to the cluster on its own.
const FIXED: [(&str, &str); 3] =
    [("allow.auto.create.topics", "false"), ("enable.auto.commit", "false"), ("enable.auto.offset.store", "false")];
const HOST_NAME_CHECK: &str = "ssl.endpoint.identification.algorithm";
/// This suite needs a pre-shared key, so OpenSSL never offers it. An empty list would be an error.
const UNUSABLE_TLS_1_2_SUITE: &str = "ECDHE-PSK-CHACHA20-POLY1305";
/// A lower limit on responses would conflict with librdkafka's limit on fetches.
const MIN_RECEIVE_BYTES: u64 = 64 << 20;

/// What a handle is for, which decides its `group.id`.
///
/// While a consumer's group is open, librdkafka keeps looking up its coordinator. That creates `__consumer_offsets` on
/// a new cluster, and causes two denials a second if the principal may not describe the group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Makes admin calls. Without a group, librdkafka crashes when a coordinator has moved, so it gets a closed group.
    Admin,
    /// Fetches records, and has no group. Only its owner may poll it, or records would be lost.
    Reader,
    /// Produces, or commits for the group that its overrides name.
    Writer,
}

pub fn check_property(key: &str, value: &str) -> Result<(), KafkaError> {
    ClientConfig::new().set(key, value).create_native_config().map(drop).map_err(config_error)
}

/// Checks that librdkafka accepts the settings, without connecting to anything.
pub fn check_settings(settings: &Settings) -> Result<(), KafkaError> {
    let properties = build(settings, Role::Admin, &Properties::new())?;
    client_config(&properties).create_native_config().map_err(config_error)?;
    Ok(())
}

/// The properties hold the current contents of the secrets' and certificates' files, so a changed file changes them.
pub fn build(settings: &Settings, role: Role, overrides: &Properties) -> Result<Properties, KafkaError> {
    let mut properties = connection_properties(settings);
    if let Some(tls) = &settings.security.tls {
        add_tls(&mut properties, tls, settings)?;
    }
    if let Some(sasl) = &settings.security.sasl {
        add_sasl(&mut properties, sasl)?;
    }
    for (key, value) in &settings.properties {
        set(&mut properties, without_alias(key), value);
    }
    properties.extend(overrides.clone());
    for (key, value) in FIXED {
        set(&mut properties, key, value);
    }
    // The user's debug contexts stay on beside those in the overrides.
    if let Some(own_contexts) = overrides.get("debug")
        && let Some((_, user_contexts)) = settings.properties.iter().rfind(|(key, _)| key == "debug")
    {
        set(&mut properties, "debug", &format!("{own_contexts},{user_contexts}"));
    }
    match role {
        Role::Admin => set(&mut properties, "group.id", &settings.client_id),
        Role::Reader => _ = properties.remove("group.id"),
        Role::Writer => {}
    }
    Ok(properties)
}

pub fn client_config(properties: &Properties) -> ClientConfig {
    let mut config = ClientConfig::from_iter(properties.clone());
    config.set_log_level(RDKafkaLogLevel::Debug);
    config
}

/// rdkafka's own text for a rejected property quotes the value, which may be a secret.
pub fn config_error(error: RdKafkaError) -> KafkaError {
    match error {
        RdKafkaError::ClientConfig(_, reason, key, _) => KafkaErrorKind::Unreachable
            .because(format!("librdkafka property {key}: {reason}"))
            .with_cause(ErrorCause::InvalidLibrdkafkaProperty),
        other => KafkaErrorKind::Unreachable.because(format!("librdkafka rejected its properties: {other}")),
    }
}

fn set(properties: &mut Properties, key: &str, value: &str) {
    properties.insert(key.to_owned(), value.to_owned());
}

fn connection_properties(settings: &Settings) -> Properties {
    let bootstrap_servers = Vec::from_iter(settings.bootstrap.iter().map(ToString::to_string)).join(",");
    let max_receive_bytes = settings.max_response_bytes.clamp(MIN_RECEIVE_BYTES, i32::MAX as u64);
    let mut properties = Properties::new();
    set(&mut properties, "bootstrap.servers", &bootstrap_servers);
    set(&mut properties, "client.id", &settings.client_id);
    set(&mut properties, "security.protocol", security_protocol(&settings.security));
    // A load balancer may silently forget an idle connection, and some do so after a minute.
    set(&mut properties, "connections.max.idle.ms", "50000");
    set(&mut properties, "socket.keepalive.enable", "true");
    set(&mut properties, "enable.metrics.push", "false");
    set(&mut properties, "receive.message.max.bytes", &max_receive_bytes.to_string());
    properties
}

fn security_protocol(security: &Security) -> &'static str {
    match (&security.sasl, &security.tls) {
        (None, None) => "plaintext",
        (None, Some(_)) => "ssl",
        (Some(_), None) => "sasl_plaintext",
        (Some(_), Some(_)) => "sasl_ssl",
    }
}

fn add_tls(properties: &mut Properties, tls: &Tls, settings: &Settings) -> Result<(), KafkaError> {
    let setup = tls.setup.current();
    let user_gave = |prefix: &str| settings.properties.iter().any(|(key, _)| key.starts_with(prefix));
    // A linked-in OpenSSL would look for the system's authorities where the build machine keeps them.
    if let Some(ca) = &setup.pems.ca
        && (setup.has_own_authorities || !user_gave("ssl.ca."))
    {
        set(properties, "ssl.ca.pem", ca);
    }
    if let Some((certificate, key)) = &setup.pems.identity {
        set(properties, "ssl.certificate.pem", certificate);
        set(properties, "ssl.key.pem", key);
    }
    let options = &tls.options;
    if options.verification == Verification::None {
        set(properties, "enable.ssl.certificate.verification", "false");
    }
    if options.verification != Verification::Full {
        set(properties, HOST_NAME_CHECK, "none");
    } else if options.server_name.is_some() && !user_gave(HOST_NAME_CHECK) {
        let message = "librdkafka cannot check a certificate against a name other than the broker's own";
        return Err(KafkaErrorKind::Unsupported.because(message).with_cause(ErrorCause::ServerNameUnsupported));
    }
    if !options.allows_tls_1_3 {
        let message = "librdkafka cannot be limited to TLS 1.2";
        return Err(KafkaErrorKind::Unsupported.because(message).with_cause(ErrorCause::OnlyTls12Unsupported));
    }
    // librdkafka has no property for versions, but TLS 1.2 cannot work without a cipher suite of its own.
    if !options.allows_tls_1_2 {
        set(properties, "ssl.cipher.suites", UNUSABLE_TLS_1_2_SUITE);
    }
    Ok(())
}

fn add_sasl(properties: &mut Properties, sasl: &Sasl) -> Result<(), KafkaError> {
    set(properties, "sasl.mechanisms", sasl.mechanism());
    match sasl {
        Sasl::Password { username, password, .. } => {
            set(properties, "sasl.username", username);
            set(properties, "sasl.password", &password.read().map_err(authentication_failed)?);
        }
        Sasl::Kerberos(kerberos) => {
            set(properties, "sasl.kerberos.service.name", &kerberos.settings.service);
            // lagline runs kinit itself.
            set(properties, "sasl.kerberos.min.time.before.relogin", "0");
        }
        Sasl::Token(_) => {}
    }
    Ok(())
}

/// If a property were set under both of its names, either value could win.
fn without_alias(key: &str) -> &str {
    match key {
        "metadata.broker.list" => "bootstrap.servers",
        "sasl.mechanism" => "sasl.mechanisms",
        other => other,
    }
}
