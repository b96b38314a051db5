//! Translates the `ssl.*` properties.

use super::translator::Translator;

pub const STORE_TYPES: [&str; 4] = ["JKS", "PKCS12", "P12", "PEM"];
pub const OTHER_STORE_TYPE: &str = "lagline reads JKS, PKCS12 and PEM: convert the store with keytool -importkeystore";

pub fn translate(translator: &mut Translator) {
    // A store's type is told from its content, as Java does for JKS and PKCS12.
    translator.expect("ssl.truststore.type", &STORE_TYPES, OTHER_STORE_TYPE);
    translator.expect("ssl.keystore.type", &STORE_TYPES, OTHER_STORE_TYPE);

    // librdkafka's word for the system's authorities.
    if translator.unread.get("ssl.ca.location").is_some_and(|location| location.value == "probe") {
        translator.take("ssl.ca.location");
    }
    translator.copy(&["ssl.truststore.location", "ssl.ca.location"], "tls.ca-file");
    translator.copy(&["ssl.truststore.certificates", "ssl.ca.pem"], "tls.ca");
    translator.copy_password("ssl.truststore.password", "tls.ca-password");

    translator.copy(&["ssl.keystore.location", "ssl.certificate.location"], "tls.cert-file");
    translator.copy(&["ssl.keystore.certificate.chain", "ssl.certificate.pem"], "tls.cert");
    translator.copy_password("ssl.keystore.password", "tls.cert-password");
    translator.copy(&["ssl.key.location"], "tls.key-file");
    translator.copy(&["ssl.keystore.key", "ssl.key.pem"], "tls.key");
    translator.copy_password("ssl.key.password", "tls.key-password");

    translate_verification(translator);
    translate_versions(translator);
}

fn translate_verification(translator: &mut Translator) {
    const NAME_CHECK: &str = "ssl.endpoint.identification.algorithm";
    // Here an empty value means something: it is how Java turns the check off.
    if let Some(algorithm) = translator.unread.get(NAME_CHECK).cloned()
        && ["", "NONE"].contains(&algorithm.upper_case().as_str())
    {
        translator.take(NAME_CHECK);
        translator.set("tls.insecure-skip-name-check", "true", &algorithm.origin);
    }
    translator.expect(NAME_CHECK, &["https"], "expected https, or an empty value to accept any name");

    if let Some(verifies) = translator.take("enable.ssl.certificate.verification") {
        match crate::values::boolean(verifies.unquoted()) {
            Ok(true) => {}
            Ok(false) => translator.set("tls.insecure-skip-tls-verify", "true", &verifies.origin),
            Err(reason) => translator.error_about(Some(&verifies), reason),
        }
    }
}

/// The list of enabled versions wins over `ssl.protocol`, which names the newest version.
fn translate_versions(translator: &mut Translator) {
    let newest = translator.take("ssl.protocol");
    let enabled = translator.take("ssl.enabled.protocols");
    let mut versions = vec!["1.2", "1.3"];
    match newest.as_ref().map(|protocol| protocol.upper_case()).as_deref() {
        None | Some("TLS" | "SSL" | "TLSV1.3") => {}
        Some("TLSV1.2") if enabled.is_some() => {}
        Some("TLSV1.2") => versions = vec!["1.2"],
        Some(_) => return translator.error_about(newest.as_ref(), "lagline has only TLSv1.2 and TLSv1.3"),
    }
    if let Some(enabled) = &enabled {
        versions.retain(|version| enabled.upper_case().split(',').any(|name| name.trim() == format!("TLSV{version}")));
    }
    let Some(property) = enabled.or(newest) else { return };
    if versions.is_empty() {
        translator.error_about(Some(&property), "lagline has only TLSv1.2 and TLSv1.3");
    }
    for version in versions {
        translator.set("tls.versions", version, &property.origin);
    }
}
