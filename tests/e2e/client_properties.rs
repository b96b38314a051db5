//! Tests that one `client.properties` works unchanged in Kafka's own tool and in lagline.

use std::process::Command;
use std::sync::LazyLock;

use lagline_rig::{Lagline, built, wait_until};
use serde_json::Value;

use crate::kafka_versions::TOOL;
use crate::lag_command::run;
use crate::secured_broker::{CLIENTS, PASSWORD, SECURED, SecuredCase, file};
use crate::tls_server::shell;

const MODULES: &str = "org.apache.kafka.common.security";
const STORE_PASSWORD: &str = "store-hunter2";
const KEY_PASSWORD: &str = "key-hunter2";

/// The legacy store is encrypted with RC2 and 3DES, as JDK 8 and OpenSSL 1.1 do it.
static STORES: LazyLock<()> = LazyLock::new(|| {
    let script = format!(
        "keytool() {{ command keytool -J-XX:TieredStopAtLevel=1 -noprompt \"$@\"; }}
        for type in jks pkcs12; do
          keytool -importcert -file broker-ca.pem -keystore trust.$type -storetype $type -storepass {STORE_PASSWORD}
        done
        for name in client stranger; do
          openssl pkcs12 -export -name key -in $name.pem -inkey $name.key -certfile $name-ca.pem -out $name.p12 \
            -passout pass:{STORE_PASSWORD}
        done
        openssl pkcs12 -export -legacy -in client.pem -inkey client.key -out legacy.p12 -passout pass:{STORE_PASSWORD}
        keytool -importkeystore -srckeystore client.p12 -srcstorepass {STORE_PASSWORD} -srcalias key \
          -destkeystore client.jks -deststoretype jks -deststorepass {STORE_PASSWORD} -destkeypass {KEY_PASSWORD}
        openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in client.key -out encrypted.key -passout pass:{KEY_PASSWORD}
        openssl ec -aes256 -in client.key -out traditional.key -passout pass:{KEY_PASSWORD}
        cat encrypted.key client.pem > client-store.pem"
    );
    shell(file("").as_ref(), &script);
});

/// `@` in `content` stands for the folder of the broker's files. Returns the file's path.
fn write(name: &str, listener: &str, content: &str) -> String {
    LazyLock::force(&STORES);
    let servers = format!("bootstrap.servers={}\n", SECURED.kafka.listener(listener));
    std::fs::write(file(name), servers + &content.replace("@/", &file(""))).unwrap();
    file(name)
}

fn inline(name: &str) -> String {
    std::fs::read_to_string(file(name)).unwrap().trim().replace('\n', " \\\n  ")
}

fn trust_store() -> String {
    format!("ssl.truststore.location=@/trust.jks\nssl.truststore.password={STORE_PASSWORD}\n")
}

fn with_password(mechanism: &str, module: &str) -> String {
    format!(
        "security.protocol=SASL_SSL\n{}sasl.mechanism={mechanism}
        sasl.jaas.config={MODULES}.{module} required \\\n username=\"alice\" \\\n password=\"{PASSWORD}\";",
        trust_store()
    )
}

fn lag_in_lagline(properties: &str, group: &str, flags: &[&str]) -> Option<u64> {
    let mut lagline = Command::new(built("lagline"));
    lagline.args([
        "lag",
        group,
        "--json",
        "--command-config",
        properties,
        "--kafka.timeout=90s",
        "--collect.interval=200ms",
    ]);
    let output = lagline.args(flags).env("KRB5_CONFIG", file("kerberos.conf")).output().unwrap();
    assert!(output.status.success(), "{properties}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["lag"].as_u64()
}

fn assert_same_lag(name: &'static str, files: &[(&str, String)]) {
    let SecuredCase(_case, group) = SecuredCase::new(name);
    for (index, (listener, content)) in files.iter().enumerate() {
        let path = write(&format!("{name}-{index}.properties"), listener, content);
        let server = SECURED.kafka.listener(listener);
        let flags = ["--bootstrap-server", server, "--command-config", &path, "--timeout", "120000"];
        let table = SECURED.kafka.tool(TOOL, &[&flags[..], &["--describe", "--group", &group]].concat());
        let row = table.lines().find(|line| line.starts_with(&group)).unwrap_or_else(|| panic!("{path}: {table}"));
        assert_eq!(row.split_whitespace().nth(5), Some("6"), "{table}");
        for client in CLIENTS {
            assert_eq!(lag_in_lagline(&path, &group, &[client]), Some(6), "{path} {client}");
        }
    }
}

#[test]
fn each_kind_of_store_gives_the_same_lag_as_in_kafkas_tool() {
    LazyLock::force(&STORES);
    let ssl = |more: String| format!("security.protocol=SSL\n{more}");
    let mutual = |more: String| ("MUTUAL", ssl(format!("{}{more}", trust_store())));
    let key_store = |name: &str| format!("ssl.keystore.location=@/{name}\nssl.keystore.password={STORE_PASSWORD}\n");
    let key_password = format!("ssl.key.password={KEY_PASSWORD}");
    let as_text = format!(
        "ssl.truststore.type=PEM\nssl.truststore.certificates={}\nssl.keystore.type=PEM
        ssl.keystore.certificate.chain={}\nssl.keystore.key={}\n{key_password}",
        inline("broker-ca.pem"),
        inline("client.pem"),
        inline("encrypted.key")
    );
    assert_same_lag(
        "stores",
        &[
            ("TLS", ssl("ssl.truststore.location=@/trust.jks\nssl.endpoint.identification.algorithm=".into())),
            ("TLS", ssl(trust_store().replace(".jks", ".pkcs12") + "ssl.enabled.protocols=TLSv1.2,TLSv1.3")),
            mutual(key_store("client.jks") + &key_password),
            mutual(key_store("client.p12") + "ssl.keystore.type=PKCS12"),
            mutual(key_store("legacy.p12")),
            mutual(format!("ssl.keystore.type=PEM\nssl.keystore.location=@/client-store.pem\n{key_password}")),
            ("MUTUAL", ssl(as_text)),
        ],
    );
}

#[test]
fn each_sasl_mechanism_gives_the_same_lag_as_in_kafkas_tool() {
    let oauth = format!(
        "security.protocol=SASL_SSL\n{}sasl.mechanism=OAUTHBEARER
        sasl.oauthbearer.token.endpoint.url={}
        sasl.login.callback.handler.class={MODULES}.oauthbearer.OAuthBearerLoginCallbackHandler
        sasl.jaas.config={MODULES}.oauthbearer.OAuthBearerLoginModule required clientId=\"alice\" clientSecret=\"secret\" \
          ssl.truststore.location=\"@/trust.pkcs12\" ssl.truststore.password=\"{STORE_PASSWORD}\";",
        trust_store(),
        SECURED.token_url
    );
    let kerberos = "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka
        sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true \
          keyTab=\"@/kerberos.keytab\" principal=\"robot@RIG.TEST\";";
    assert_same_lag(
        "mechanisms",
        &[
            ("SASL", with_password("PLAIN", "plain.PlainLoginModule")),
            ("SASL", with_password("SCRAM-SHA-256", "scram.ScramLoginModule")),
            ("SASL", with_password("SCRAM-SHA-512", "scram.ScramLoginModule")),
            ("OIDC", oauth),
            ("KERBEROS", kerberos.to_owned()),
        ],
    );
}

#[test]
fn librdkafkas_properties_and_koffsets_variables_work_too() {
    let secured = SecuredCase::new("dialect");
    let content = format!(
        "security.protocol=ssl\nssl.ca.location=@/broker-ca.pem\nssl.certificate.location=@/client.pem
        ssl.key.location=@/traditional.key\nssl.key.password={KEY_PASSWORD}"
    );
    assert_eq!(lag_in_lagline(&write("dialect.properties", "MUTUAL", &content), &secured.1, &[]), Some(6));

    let jaas = format!("{MODULES}.plain.PlainLoginModule required username='alice' password='{PASSWORD}';");
    let variables = [
        ("KOFFSET_KAFKA_BOOTSTRAP_SERVERS", SECURED.kafka.listener("SASL")),
        ("KOFFSET_KAFKA_SECURITY_PROTOCOL", "SASL_SSL"),
        ("KOFFSET_KAFKA_SASL_MECHANISM", "PLAIN"),
        ("KOFFSET_KAFKA_SASL_JAAS_CONFIG", &jaas),
        ("KOFFSET_KAFKA_SSL_TRUSTSTORE_LOCATION", &file("trust.jks")),
    ];
    secured.expect_lag(&Lagline::start(&["--group.filter=^dialect-", "--collect.interval=1s"], &variables));
}

#[test]
fn a_replaced_key_store_is_reloaded() {
    let secured = SecuredCase::new("rotation");
    let store = format!("ssl.keystore.location=@/rotated.p12\nssl.keystore.password={STORE_PASSWORD}");
    let path = write("rotation.properties", "MUTUAL", &format!("security.protocol=SSL\n{}{store}", trust_store()));
    std::fs::copy(file("stranger.p12"), file("rotated.p12")).unwrap();
    let lagline =
        Lagline::start(&["--kafka.config-file", &path, "--group.filter=^rotation-", "--collect.interval=200ms"], &[]);
    lagline.wait_for_log("no snapshot");
    std::fs::copy(file("client.p12"), file("rotated.p12")).unwrap();
    secured.expect_lag(&lagline);
}

#[test]
fn a_store_that_does_not_open_names_the_property_to_fix() {
    LazyLock::force(&STORES);
    let whole = std::fs::read(file("client.jks")).unwrap();
    std::fs::write(file("cut.jks"), &whole[..whole.len() / 2]).unwrap();
    let store =
        |name: &str, password: &str| format!("ssl.keystore.location=@/{name}\nssl.keystore.password={password}");
    for (content, message) in [
        (store("client.p12", "bad-hunter2"), "the PKCS12 store does not open with the password in"),
        (store("client.jks", "bad-hunter2"), "the JKS store does not open with the password in"),
        (
            store("client.jks", STORE_PASSWORD),
            "the key in the JKS store does not open without its password: give ssl.key.password",
        ),
        (store("client-store.pem", ""), "the encrypted key does not open without its password: give ssl.key.password"),
        (store("cut.jks", STORE_PASSWORD), "the JKS store is damaged"),
        (store("trust.jks", STORE_PASSWORD), "expected a private key"),
        (store("missing.p12", ""), "No such file"),
        ("ssl.truststore.location=@/trust.pkcs12".to_owned(), "give ssl.truststore.password"),
    ] {
        let path = write("locked.properties", "MUTUAL", &format!("security.protocol=SSL\n{content}"));
        let (status, report, errors) = run(&["check", "--offline", "--command-config", &path]);
        assert!(status == 1 && report.contains(message) && report.contains("locked.properties:3: ssl."), "{report}");
        assert!(!(report + &errors).contains("hunter2"));
    }
}

#[test]
fn no_password_from_the_file_shows_in_the_log_a_route_or_a_recording() {
    let _secured = SecuredCase::new("quiet");
    let keys = format!(
        "\nssl.keystore.location=@/client.jks\nssl.keystore.password={STORE_PASSWORD}\nssl.key.password={KEY_PASSWORD}
        basic.auth.user.info=registry:hunter2\nhunter2"
    );
    let path = write("quiet.properties", "SASL", &(with_password("PLAIN", "plain.PlainLoginModule") + &keys));
    for (index, client) in CLIENTS.into_iter().enumerate() {
        let recording = file(&format!("quiet-{index}.gz"));
        let flags = ["--group.filter=^quiet-", "--collect.interval=200ms", "--log.level=debug", client];
        let lagline =
            Lagline::start(&[&flags[..], &["--command-config", &path, "--record.file", &recording]].concat(), &[]);
        let get = |path| String::from_utf8(lagline.get(path, &[]).into_body()).unwrap();
        wait_until("lag in seconds", || get("/metrics").contains("\nlagline_lag_seconds{"));

        let recorded =
            || String::from_utf8(Command::new("zcat").arg(&recording).output().unwrap().stdout).unwrap_or_default();
        wait_until("a recorded snapshot", || recorded().contains("quiet-g"));

        let shown = ["/metrics", "/api/v1/clusters", "/api/v1/groups/quiet-g", "/api/v1/alerts"].map(get).concat();
        let shown = shown + &lagline.process.log() + &recorded();
        assert_eq!(shown.matches("basic.auth.user.info").count(), 1);
        assert!(!shown.contains("hunter"), "{client}");
    }
}
