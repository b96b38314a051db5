//! Tests AWS IAM authentication. Apache Kafka cannot verify it, so the tap responds to the SASL requests, and this file
//! verifies the token by AWS's documented rules for Signature Version 4.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::http::HeaderMap;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hmac::{Hmac, Mac};
use kafka_protocol::messages::{
    ApiKey, SaslAuthenticateRequest, SaslAuthenticateResponse, SaslHandshakeRequest, SaslHandshakeResponse,
};
use lagline_rig::tap::Action;
use lagline_rig::{text, wait_until};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::Case;
use crate::receiver::Server;
use crate::secured_broker::CLIENTS;

type Query = BTreeMap<String, String>;

fn query_of(url: &str) -> Query {
    let decoded = |text| percent_decode_str(text).decode_utf8().unwrap().into_owned();
    let pairs = url.split_once('?').unwrap().1.split('&').map(|pair| pair.split_once('=').unwrap());
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}

fn signature(host: &str, path: &str, query: &Query, payload_hash: &str, secret_key: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let pairs = query.iter().map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, ESCAPED)));
    let request = format!("GET\n{path}\n{}\nhost:{host}\n\nhost\n{payload_hash}", Vec::from_iter(pairs).join("&"));
    let scope = query["X-Amz-Credential"].split_once('/').unwrap().1;
    let to_sign = format!("AWS4-HMAC-SHA256\n{}\n{scope}\n{:x}", query["X-Amz-Date"], Sha256::digest(request));
    let mac = |key: Vec<u8>, text: &str| {
        Hmac::<Sha256>::new_from_slice(&key).unwrap().chain_update(text).finalize().into_bytes().to_vec()
    };
    let signed = scope.split('/').chain([&*to_sign]).fold(format!("AWS4{secret_key}").into_bytes(), mac);
    signed.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The values come from the example in Amazon S3's reference, under "Using Query Parameters".
#[test]
fn the_test_signer_reproduces_the_aws_example() {
    let query = query_of(
        "?X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request\
         &X-Amz-Date=20130524T000000Z&X-Amz-Expires=86400&X-Amz-SignedHeaders=host",
    );
    let secret_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";
    assert_eq!(
        signature("examplebucket.s3.amazonaws.com", "/test.txt", &query, "UNSIGNED-PAYLOAD", secret_key),
        "aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"
    );
}

/// Verifies a SASL message, and returns the access key that signed it. Key `K` has the secret `secret-K`, and the
/// session token `session+/=K`.
fn check(message: &str) -> String {
    let token = message.strip_prefix("n,,\x01auth=Bearer ").unwrap().strip_suffix("\x01pool=p-1\x01\x01").unwrap();
    let url = String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(token).unwrap()).unwrap();
    assert!(url.starts_with("https://kafka.eu-west-1.amazonaws.com/?"), "{url}");
    let mut query = query_of(&url);
    let [given, agent] = ["X-Amz-Signature", "User-Agent"].map(|name| query.remove(name).unwrap());
    let (key, scope) = query["X-Amz-Credential"].split_once('/').unwrap();
    assert_eq!(scope, format!("{}/eu-west-1/kafka-cluster/aws4_request", &query["X-Amz-Date"][..8]));
    let fixed = ["Action", "X-Amz-Expires", "X-Amz-SignedHeaders", "X-Amz-Security-Token"].map(|name| &*query[name]);
    assert_eq!(fixed, ["kafka-cluster:Connect", "900", "host", &format!("session+/={key}")]);
    let empty = format!("{:x}", Sha256::digest(""));
    assert_eq!(given, signature("kafka.eu-west-1.amazonaws.com", "/", &query, &empty, &format!("secret-{key}")));
    assert!(agent.starts_with("lagline/"));
    key.to_owned()
}

/// Returns the SASL messages that the tap receives.
fn accept_any_token(case: &Case) -> Arc<Mutex<Vec<String>>> {
    let messages = Arc::new(Mutex::new(Vec::<String>::new()));
    let seen = messages.clone();
    case.tap.rule(move |request| match (request.api, seen.clone()) {
        (ApiKey::SaslHandshake, _) => Action::respond(request, |_: SaslHandshakeRequest| {
            SaslHandshakeResponse::default().with_mechanisms(vec![text("OAUTHBEARER")])
        }),
        (ApiKey::SaslAuthenticate, seen) => Action::respond(request, move |authenticate: SaslAuthenticateRequest| {
            seen.lock().unwrap().push(String::from_utf8(authenticate.auth_bytes.to_vec()).unwrap());
            SaslAuthenticateResponse::default().with_session_lifetime_ms(2_000)
        }),
        _ => Action::Pass,
    });
    messages
}

#[test]
fn msks_client_properties_sign_with_the_profile_and_role_that_they_name() {
    let mut case = Case::new("iam-file").topic(&[10]);
    let group = case.group("g", &[4]);
    let messages = accept_any_token(&case);
    let sts = Server::start(axum::routing::post(async |headers: HeaderMap, body: String| {
        assert!(headers["authorization"].to_str().unwrap().contains("Credential=PROFILE/"));
        assert!(body.contains("role%2Fmonitor") && body.contains("ExternalId=ours"), "{body}");
        "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId>\
         <SecretAccessKey>secret-ROLE</SecretAccessKey><SessionToken>session+/=ROLE</SessionToken>\
         <Expiration>2100-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"
    }));
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &str| {
        std::fs::write(folder.path().join(name), content).unwrap();
        folder.path().join(name).display().to_string()
    };
    let profile =
        "[prod]\naws_access_key_id=PROFILE\naws_secret_access_key=secret-PROFILE\naws_session_token=session+/=PROFILE";
    let environment = [
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_ENDPOINT_URL", &sts.url),
        ("AWS_CONFIG_FILE", "/dev/null"),
        ("AWS_SHARED_CREDENTIALS_FILE", &write("credentials", profile)),
        ("AWS_ACCESS_KEY_ID", "OTHER"),
        ("AWS_SECRET_ACCESS_KEY", "other"),
        ("AWS_REGION", "eu-west-1"),
    ];
    let role = r#"awsRoleArn="arn:aws:iam::123456789012:role/monitor" awsRoleExternalId="ours""#;
    for (options, key) in [("", "PROFILE"), (role, "ROLE")] {
        let properties = format!(
            "security.protocol = SASL_PLAINTEXT\nsasl.mechanism = AWS_MSK_IAM
            sasl.jaas.config = software.amazon.msk.auth.iam.IAMLoginModule required awsProfileName=\"prod\" {options};
            sasl.client.callback.handler.class = software.amazon.msk.auth.iam.IAMClientCallbackHandler"
        );
        let flags =
            ["--command-config", &write("client.properties", &properties), "--sasl.oauthbearer-extensions=pool=p-1"];
        let lagline = case.lagline_with(&flags, &environment);
        lagline.scrape_until("the lag", |scrape| scrape.lags(&group) == [Some(6.0)]);
        assert_eq!(check(messages.lock().unwrap().last().unwrap()), key);
    }
}

#[test]
fn iam_tokens_follow_signature_version_4_and_use_renewed_credentials() {
    for (name, client) in ["iam-native", "iam-librdkafka"].into_iter().zip(CLIENTS) {
        let mut case = Case::new(name).topic(&[10]);
        let group = case.group("g", &[4]);
        let messages = accept_any_token(&case);
        let issued = Arc::new(AtomicU32::new(0));
        let credentials = Server::start(axum::routing::get(async move || {
            let key = format!("KEY{}", issued.fetch_add(1, Ordering::Relaxed));
            let expiration = humantime::format_rfc3339_seconds(SystemTime::now() + Duration::from_secs(6)).to_string();
            let secret = format!("secret-{key}");
            let session = format!("session+/={key}");
            json!({ "AccessKeyId": key, "SecretAccessKey": secret, "Token": session, "Expiration": expiration })
                .to_string()
        }));
        let environment = [
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_CONTAINER_CREDENTIALS_FULL_URI", &credentials.url),
            ("AWS_CONFIG_FILE", "/dev/null"),
            ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null"),
            ("AWS_REGION", "eu-west-1"),
        ];
        let flags = [client, "--sasl.enabled", "--sasl.mechanism=awsiam", "--sasl.oauthbearer-extensions=pool=p-1"];
        let no_background_requests = ["--time-lag.probes=0", "--topic-settings.interval=0s"];
        let lagline = case.lagline_with(&[&flags[..], &no_background_requests].concat(), &environment);
        let keys = || Vec::from_iter(messages.lock().unwrap().iter().map(|message| check(message)));
        wait_until("the third credentials", || {
            keys().iter().any(|key| key[3..].parse().is_ok_and(|number: u32| number >= 2))
        });
        assert_eq!((keys()[0].as_str(), lagline.fresh().lags(&group)), ("KEY0", [Some(6.0)]));
    }
}
