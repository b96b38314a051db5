//! Tests which brokers' certificates lagline accepts, and the reason that it gives for the others.

use openssl::ssl::{SslContextBuilder, SslVerifyMode, SslVersion};

use crate::lag_command::run;
use crate::tls_server::{TlsServer, shell};

const CERTIFICATES: &str = r#"
authority() { openssl req -x509 -newkey rsa:$2 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem; }
# issue NAME AUTHORITY BITS EXTENSIONS [FLAG...]
issue() {
  name=$1 authority=$2 bits=$3; printf "$4" > extensions; shift 4
  openssl req -newkey rsa:$bits -nodes -subj /CN=127.0.0.1 -keyout $name.key |
    openssl x509 -req -CA $authority.pem -CAkey $authority.key -out $name.pem $([ ! -s extensions ] || echo -extfile extensions) "$@"
}
host='subjectAltName=IP:127.0.0.1\n'
authority ca 2048; authority stranger 2048; authority weak-ca 1024
issue usual ca 2048 $host
issue ca-flag ca 2048 "${host}basicConstraints=CA:TRUE"
issue forged stranger 2048 "${host}basicConstraints=CA:TRUE"
issue expired ca 2048 "${host}basicConstraints=CA:TRUE" -days 0
issue wildcard ca 2048 'subjectAltName=DNS:*.kafka-headless'
issue nameless ca 2048 ''
issue client-only ca 2048 "${host}extendedKeyUsage=clientAuth"
issue short ca 1024 $host
issue sha1 ca 2048 $host -sha1
issue under-weak weak-ca 2048 $host
issue under-leaf usual 2048 $host; cat usual.pem >> under-leaf.pem
cat weak-ca.pem ca.pem > bundle.pem
{ cat ca.pem; printf -- '-----BEGIN CERTIFICATE-----\n!!\n-----END CERTIFICATE-----\n'; } > damaged.pem
"#;
const CONNECTS: &str = "connects";

type Configure = fn(&mut SslContextBuilder);

fn as_is(_: &mut SslContextBuilder) {}

fn tls_1_2(context: &mut SslContextBuilder) {
    context.set_max_proto_version(Some(SslVersion::TLS1_2)).unwrap();
}

fn only_cbc(context: &mut SslContextBuilder) {
    tls_1_2(context);
    context.set_cipher_list("ECDHE-RSA-AES256-SHA").unwrap();
}

fn mutual_tls_1_2(context: &mut SslContextBuilder) {
    tls_1_2(context);
    context.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
}

#[test]
fn a_private_authoritys_certificates_connect_and_each_refusal_names_its_true_cause() {
    let folder = tempfile::tempdir().unwrap();
    shell(folder.path(), CERTIFICATES);
    let any_name = "--tls.insecure-skip-name-check";
    let cases: &[(&str, Configure, &[&str], &str)] = &[
        ("usual", as_is, &[], CONNECTS),
        ("ca-flag", as_is, &[], CONNECTS),
        ("ca-flag", tls_1_2, &[], CONNECTS),
        ("ca-flag", as_is, &["--tls.server-name=other"], "not valid for name"),
        ("forged", as_is, &[], "not signed by a trusted authority"),
        ("forged", as_is, &[any_name], "not signed by a trusted authority"),
        ("under-leaf", as_is, &[], "TLS: the broker's certificate"),
        ("expired", as_is, &[], "has expired"),
        ("wildcard", as_is, &["--tls.server-name=kafka-0.Kafka-Headless"], CONNECTS),
        ("wildcard", as_is, &["--tls.server-name=a.b.kafka-headless"], "not valid for name"),
        ("wildcard", as_is, &["--tls.server-name=kafka-headless"], "not valid for name"),
        ("nameless", as_is, &[], "has no subject alternative name"),
        ("nameless", as_is, &[any_name], CONNECTS),
        ("nameless", tls_1_2, &[any_name], CONNECTS),
        ("client-only", as_is, &[], "is not for a TLS server"),
        ("short", as_is, &[], "the broker's key is too short"),
        ("short", tls_1_2, &[], "the broker's key is too short"),
        ("sha1", as_is, &[], "has a SHA-1 or MD5 signature"),
        ("under-weak", as_is, &[], "certificate authority is too short"),
        ("usual", only_cbc, &[], "no cipher suite in common"),
        ("usual", mutual_tls_1_2, &[], "if the broker requires a client certificate"),
        ("usual", tls_1_2, &["--tls.versions=1.3"], "no TLS version in common"),
        ("usual", tls_1_2, &["--tls.versions=1.3", "--kafka.client=librdkafka"], "SSL"),
        ("usual", as_is, &["--tls.versions=1.3", "--kafka.client=librdkafka"], CONNECTS),
        ("usual", as_is, &["--tls.versions=1.2"], CONNECTS),
        ("usual", as_is, &["--tls.versions=1.2", "--kafka.client=librdkafka"], "allow TLS 1.3 too"),
        ("nameless", as_is, &[any_name, "--kafka.client=librdkafka"], CONNECTS),
    ];
    let check = |address: &str, trusted: &str, flags: &[&str]| {
        let trusted = format!("--tls.ca-file={}", folder.path().join(trusted).display());
        let server = format!("--kafka.server={address}");
        run(&[&["check", "--tls.enabled", "--kafka.timeout=15s", &trusted, &server], flags].concat()).1
    };
    for &(name, configure, flags, expected) in cases {
        let server = TlsServer::start(&folder.path().join(name), String::new(), configure);
        let report = check(&server.address, "bundle.pem", flags);
        assert_eq!(server.requests() > 0, expected == CONNECTS, "{name} {flags:?}: {report}");
        assert!(expected == CONNECTS || report.contains(expected), "{name} {flags:?}: {report}");
    }
    assert!(check("127.0.0.1:1", "damaged.pem", &["--offline"]).contains("certificate 2 in the bundle is damaged"));
}
