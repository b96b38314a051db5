//! A shared broker with a listener for each kind of security, and the credentials for those listeners.

use std::path::Path;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use lagline_rig::{Kafka, KafkaOptions, Kdc, Lagline, Security, issue_certificate};
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::rsa::Rsa;
use openssl::sign::Signer;
use serde_json::json;
use tempfile::TempDir;

use crate::Case;
use crate::tls_server::TlsServer;

pub const CLIENTS: [&str; 2] = ["--kafka.client=native", "--kafka.client=librdkafka"];
pub const PASSWORD: &str = "hunter 2!";
/// How long the broker lets a SASL session last.
const SESSION_MS: u32 = 3_000;

pub static SECURED: LazyLock<Secured> = LazyLock::new(Secured::start);

pub struct Secured {
    pub kafka: Kafka,
    /// An HTTPS endpoint that gives anyone a token for the listener `OIDC`.
    pub token_url: String,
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
        // Java asks for a ticket for the name that the broker's address resolves back to.
        std::fs::write(folder.path().join("hosts"), "127.0.0.1 127.0.0.1 localhost\n").unwrap();
        let token_url = start_token_endpoint(folder.path());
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
            listener.name.oidc.sasl.enabled.mechanisms=OAUTHBEARER
            listener.name.oidc.oauthbearer.sasl.jaas.config={modules}.oauthbearer.OAuthBearerLoginModule required \
                unsecuredLoginStringClaim_sub=\"broker\";
            listener.name.oidc.oauthbearer.sasl.server.callback.handler.class=\
                {modules}.oauthbearer.OAuthBearerValidatorCallbackHandler
            listener.name.oidc.sasl.oauthbearer.jwks.endpoint.url=file:{files}/jwks.json
            listener.name.oidc.sasl.oauthbearer.expected.audience=kafka
            listener.name.oidc.sasl.oauthbearer.expected.issuer=rig
            sasl.kerberos.service.name=kafka
            listener.name.kerberos.sasl.enabled.mechanisms=GSSAPI
            listener.name.kerberos.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required \
                isInitiator=false useKeyTab=true storeKey=true keyTab=\"{files}/broker.keytab\" \
                principal=\"kafka/127.0.0.1@RIG.TEST\";"
        );
        let security = Security {
            listeners: vec![
                ("TLS", "SSL"),
                ("MUTUAL", "SSL"),
                ("SASL", "SASL_SSL"),
                ("OIDC", "SASL_SSL"),
                ("KERBEROS", "SASL_PLAINTEXT"),
            ],
            properties,
            scram_users: ["256", "512"].map(|bits| format!("SCRAM-SHA-{bits}=[name=alice,password={PASSWORD}]")).into(),
            java_options: vec![
                format!("-Djdk.net.hosts.file={files}/hosts"),
                format!("-Djava.security.krb5.conf={}", kdc.config.display()),
                format!("-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={token_url},file:{files}/jwks.json"),
            ],
        };
        Self { kafka: Kafka::start_with(KafkaOptions::default(), security), token_url, _kdc: kdc, folder }
    }
}

/// Writes the key that verifies the tokens to `jwks.json`, and returns the endpoint's URL.
fn start_token_endpoint(folder: &Path) -> String {
    let encode = |bytes: &[u8]| BASE64_URL_SAFE_NO_PAD.encode(bytes);
    let rsa = Rsa::generate(2_048).unwrap();
    let public = json!({ "kty": "RSA", "kid": "1", "n": encode(&rsa.n().to_vec()), "e": encode(&rsa.e().to_vec()) });
    std::fs::write(folder.join("jwks.json"), json!({ "keys": [public] }).to_string()).unwrap();

    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let claims = json!({ "sub": "alice", "aud": "kafka", "iss": "rig", "iat": now, "exp": now + 7_200 });
    let signed =
        [json!({ "alg": "RS256", "kid": "1" }), claims].map(|part| encode(part.to_string().as_bytes())).join(".");
    let key = PKey::from_rsa(rsa).unwrap();
    let signature = Signer::new(MessageDigest::sha256(), &key).unwrap().sign_oneshot_to_vec(signed.as_bytes()).unwrap();
    let body = json!({ "access_token": format!("{signed}.{}", encode(&signature)), "expires_in": 600 }).to_string();
    let response = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    format!("https://{}/token", TlsServer::start(&folder.join("broker"), response, |_| {}).address)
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
