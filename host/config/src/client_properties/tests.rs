//! Translates properties files as people write them.

use super::*;
use crate::commands;

const SASL_SSL: &str = "security.protocol=SASL_SSL\n";

/// The settings as `NAME=VALUE`, and the errors and warnings.
fn translated(content: impl AsRef<[u8]>) -> (Vec<String>, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let schema = Schema::new(&commands::definition(), None);
    let variables = Environment::from([("SECRET".to_owned(), "from-variable".to_owned())]);
    let mut diagnostics = Diagnostics::default();
    let properties = read_file(file.path(), &mut diagnostics);
    let layer = translate(properties, &schema, &Layer::default(), &variables, &mut diagnostics).layer;
    let mut settings = Vec::from_iter(layer.iter().map(|given| format!("{}={}", given.setting.name, given.value)));
    settings.sort();
    let messages = Vec::from_iter(diagnostics.errors.into_iter().chain(diagnostics.warnings));
    (settings, messages.join("\n").replace(file.path().to_str().unwrap(), "FILE"))
}

#[track_caller]
fn assert_gives(content: &str, expected: &[&str]) {
    let (settings, messages) = translated(format!("{SASL_SSL}{content}"));
    assert_eq!(messages, "");
    let others = Vec::from_iter(settings.iter().filter(|setting| !setting.ends_with(".enabled=true")));
    assert_eq!(others, expected);
}

#[test]
fn a_file_reads_the_same_however_it_was_typed_and_saved() {
    let clean = r#"bootstrap.servers=a:1,b:2
security.protocol=SASL_SSL
sasl.mechanism=SCRAM-SHA-512
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username="al" password="é\\"; \\\\x";
"#;
    let odd = r#"! C:\users\al
  bootstrap.servers : SASL_SSL\://a\:1, \
      b:2
security.protocol   sasl_ssl
sasl.mechanism=PLAIN
sasl.mechanism = "SCRAM-SHA-512"
sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \
    /* the user */ username = al \
    password='\u00e9"; \\\\x' ; \"#;
    let expected = translated(clean);
    assert!(expected.0.contains(&r#"sasl.password=é"; \x"#.to_owned()) && expected.1.is_empty(), "{expected:?}");
    let utf16 = Vec::from_iter(format!("\u{feff}{odd}").encode_utf16().flat_map(u16::to_le_bytes));
    let latin_1_comment = [b"# f\xfcr Kafka\n", clean.as_bytes()].concat();
    let line_ends = ["\r\n", "\r"].map(|end| format!("\u{feff}{}", odd.replace('\n', end)).into_bytes());
    for content in [odd.into(), utf16, latin_1_comment].into_iter().chain(line_ends) {
        assert_eq!(translated(content), expected);
    }
}

#[test]
fn a_backslash_in_librdkafkas_form_is_no_escape() {
    let content = r"sasl.mechanisms=PLAIN
sasl.username=al
sasl.password=a\ub\
ssl.ca.location=probe
enable.ssl.certificate.verification=false";
    let expected =
        ["sasl.mechanism=PLAIN", r"sasl.password=a\ub\", "sasl.username=al", "tls.insecure-skip-tls-verify=true"];
    assert_gives(content, &expected);
}

#[test]
fn each_login_module_gives_its_mechanisms_settings() {
    assert_gives(
        r#"sasl.kerberos.service.name=broker
sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="/k" principal="a@R";"#,
        &["sasl.keytab-path=/k", "sasl.mechanism=gssapi", "sasl.service-name=broker", "sasl.username=a@R"],
    );
    assert_gives(
        r#"sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler
sasl.jaas.config=a.OAuthBearerLoginModule required oauth.client.id="id" oauth.client.secret="s" \
  oauth.token.endpoint.uri="https://sso/token" oauth.ssl.truststore.location="/ca" extension_pool="p-1";"#,
        &[
            "sasl.mechanism=OAUTHBEARER",
            "sasl.oauthbearer-ca-file=/ca",
            "sasl.oauthbearer-extensions=pool=p-1",
            "sasl.oauthbearer-token-url=https://sso/token",
            "sasl.password=s",
            "sasl.username=id",
        ],
    );
    assert_gives(
        r#"sasl.mechanism=OAUTHBEARER
sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler
sasl.jaas.config=a.OAuthBearerLoginModule required awsProfileName="prod";"#,
        &["sasl.aws-profile=prod", "sasl.mechanism=awsiam"],
    );
}

#[test]
fn an_empty_identification_algorithm_and_the_tls_versions_are_honoured() {
    assert_gives(
        "ssl.endpoint.identification.algorithm=\nssl.enabled.protocols=TLSv1.2,TLSv1.1\nssl.keystore.location=",
        &["sasl.mechanism=gssapi", "tls.insecure-skip-name-check=true", "tls.versions=1.2"],
    );
}

#[test]
fn kafkas_config_providers_fill_in_values() {
    let secrets = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secrets, "user=from-file").unwrap();
    let content = format!(
        r#"config.providers=file,env
config.providers.file.class=org.apache.kafka.common.config.provider.FileConfigProvider
config.providers.env.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider
sasl.mechanism=PLAIN
sasl.jaas.config=a.PlainLoginModule required username="${{file:{}:user}}" password="${{env:SECRET}}${{other:x}}";"#,
        secrets.path().display()
    );
    assert_gives(
        &content,
        &["sasl.mechanism=PLAIN", "sasl.password=from-variable${other:x}", "sasl.username=from-file"],
    );
}

#[test]
fn keys_without_a_meaning_are_named_in_one_warning() {
    let (_, messages) = translated("security.protocol=PLAINTEXT\nacks=all\nssl.key.password=hunter2\nhunter2.x\n");
    let named = "FILE:3: ssl.key.password, FILE:2: acks, FILE:4";
    assert_eq!(messages, format!("these client properties have no effect in lagline: {named}"));
}

#[test]
fn a_mistake_is_named_by_its_line_and_no_password_is_quoted() {
    let module = "sasl.mechanism=PLAIN\nsasl.jaas.config=a.PlainLoginModule required";
    for (content, message) in [
        (
            format!("{module} \\ \n  password=\"hunter2\";"),
            "FILE:3: sasl.jaas.config: the value must end in a semicolon",
        ),
        (format!("{module};\npassword=\"hunter2\";"), "FILE:4: this line looks like a part of sasl.jaas.config"),
        (format!("{module} password=\"a\"hunter2\";"), "option 2 is not of the form"),
        (
            format!("{module} password=\"a\" hunter2=\"x\";"),
            "FILE:3: sasl.jaas.config, option 2: this concerns security",
        ),
        (format!("{module} password=“hunter2”;"), "option 1 has typographic quotes"),
        (format!("{module} pasword=\"hunter2\";"), "the nearest is password"),
        (format!("{module} tokenauth=true;"), "no delegation tokens"),
        ("sasl.jaas.config=a.OwnModule required key=\"hunter2\";".into(), "cannot run Java classes"),
        ("sasl.username=a\nsasl.password=hunter2".into(), "sasl.mechanism: missing"),
        ("sasl.mechanism=PLAIN \\\nhunter2".into(), "FILE:2: sasl.mechanism: expected one of"),
        ("ssl.truststore.location=/ca\\\nssl.truststore.password=hunter2".into(), "runs on into another property"),
        ("ssl.key.password='hunter2'".into(), "FILE:2: ssl.key.password: the quotes count as a part of the value"),
        ("ssl.truststore.locaton=/ca".into(), "the nearest is ssl.truststore.location"),
        ("ssl.key.password=hunter2\\u".into(), "FILE:2: \\u must be followed by"),
        ("ssl.key.password=hunter2\u{fffd}".into(), "FILE:2: ssl.key.password: the value is not UTF-8"),
        ("ssl.cipher.suites=TLS_AES_256_GCM_SHA384".into(), "FILE:2: ssl.cipher.suites: this concerns security"),
        ("ssl.enabled.protocols=TLSv1.1".into(), "only TLSv1.2 and TLSv1.3"),
        ("ssl.keystore.type=PKCS11".into(), "lagline reads JKS, PKCS12 and PEM"),
        ("security.protocol=\nssl.key.password=hunter2".into(), "does nothing without security.protocol"),
    ] {
        let (_, messages) = translated(format!("{SASL_SSL}{content}"));
        assert!(messages.contains(message) && !messages.contains("hunter2"), "{content}\n{messages}");
    }
}
