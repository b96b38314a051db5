//! A shared broker with a listener for each kind of security, and the credentials for those listeners.

use std::sync::LazyLock;

use lagline_rig::{Kafka, KafkaOptions, Kdc, Lagline, Security, issue_certificate};
use tempfile::TempDir;

use crate::Case;

pub const CLIENTS: [&str; 2] = ["--kafka.client=native", "--kafka.client=librdkafka"];
pub const PASSWORD: &str = "hunter 2!";
/// How long the broker lets a SASL session last.
const SESSION_MS: u32 = 3_000;

pub static SECURED: LazyLock<Secured> = LazyLock::new(Secured::start);

pub struct Secured {
    pub kafka: Kafka,
    _kdc: Kdc,
    folder: TempDir,
}

impl Secured {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        for name in ["broker", "client", "stranger"] {
            issue_certificate(folder.path(), name);
        }
        let pems = ["broker.key", "broker.pem"].map(|name| std::fs::read_to_string(folder.path().join(name)).unwrap());
        std::fs::write(folder.path().join("keystore.pem"), pems.concat()).unwrap();
        let principals = [
            "addprinc -randkey kafka/127.0.0.1",
            "ktadd -k broker.keytab kafka/127.0.0.1",
            "addprinc -randkey robot",
            "ktadd -k kerberos.keytab robot",
            &format!("addprinc +requires_preauth -pw \"{PASSWORD}\" alice"),
        ];
        let kdc = Kdc::start(folder.path(), &principals);
        let files = folder.path().display();
        let modules = "org.apache.kafka.common.security";
        let properties = format!(
            "ssl.keystore.type=PEM
            ssl.keystore.location={files}/keystore.pem
            ssl.truststore.type=PEM
            ssl.truststore.location={files}/client-ca.pem
            listener.name.mutual.ssl.client.auth=required
            connections.max.reauth.ms={SESSION_MS}
            listener.name.sasl.sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
            listener.name.sasl.plain.sasl.jaas.config={modules}.plain.PlainLoginModule required user_alice=\"{PASSWORD}\";
            listener.name.sasl.scram-sha-256.sasl.jaas.config={modules}.scram.ScramLoginModule required;
            listener.name.sasl.scram-sha-512.sasl.jaas.config={modules}.scram.ScramLoginModule required;
            listener.name.sasl.oauthbearer.sasl.jaas.config={modules}.oauthbearer.OAuthBearerLoginModule required \
                unsecuredLoginStringClaim_sub=\"broker\";
            sasl.kerberos.service.name=kafka
            listener.name.kerberos.sasl.enabled.mechanisms=GSSAPI
            listener.name.kerberos.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \
                isInitiator=false useKeyTab=true storeKey=true keyTab=\"{files}/broker.keytab\" \
                principal=\"kafka/127.0.0.1@RIG.TEST\";"
        );
        let security = Security {
            listeners: vec![("TLS", "SSL"), ("MUTUAL", "SSL"), ("SASL", "SASL_SSL"), ("KERBEROS", "SASL_PLAINTEXT")],
            properties,
            scram_users: ["256", "512"].map(|bits| format!("SCRAM-SHA-{bits}=[name=alice,password={PASSWORD}]")).into(),
            kerberos_config: Some(kdc.config.clone()),
        };
        Self { kafka: Kafka::start_with(KafkaOptions::default(), security), _kdc: kdc, folder }
    }
}

/// Returns the path of one of the secured broker's files, such as a certificate or a keytab.
pub fn file(name: &str) -> String {
    SECURED.folder.path().join(name).display().to_string()
}

pub fn server(listener: &str) -> String {
    format!("--kafka.server={}", SECURED.kafka.listener(listener))
}

/// One test's share of the secured broker: a case with a topic, and a group that has a lag of 6 on that topic.
pub struct SecuredCase(pub Case, pub String);

impl SecuredCase {
    pub fn new(name: &'static str) -> Self {
        let mut case = Case::on(&SECURED.kafka, name).topic(&[10]);
        let group = case.group("g", &[4]);
        Self(case, group)
    }

    /// Starts lagline on `listener`. TLS is on and trusts the broker, unless the listener has no TLS or `flags` say
    /// otherwise.
    pub fn start_lagline(&self, listener: &str, flags: &[&str], environment: &[(&str, &str)]) -> Lagline {
        let own =
            [server(listener), "--kafka.timeout=30s".to_owned(), format!("--tls.ca-file={}", file("broker-ca.pem"))];
        let own = own.into_iter().take(if listener == "KERBEROS" { 2 } else { 3 });
        let own = own.chain((listener != "KERBEROS").then(|| "--tls.enabled".to_owned()));
        let name = |flag: &str| flag.split('=').next().unwrap().to_owned();
        let own: Vec<_> = own.filter(|flag| flags.iter().all(|given| name(given) != name(flag))).collect();
        self.0.lagline_with(&[&Vec::from_iter(own.iter().map(String::as_str)), flags].concat(), environment)
    }

    #[track_caller]
    pub fn expect_lag(&self, lagline: &Lagline) {
        lagline.scrape_until("lag in offsets and seconds", |scrape| {
            scrape.lags(&self.1) == [Some(6.0)] && scrape.of_group("lagline_lag_seconds", &self.1).is_some()
        });
    }
}
