//! Tests each authentication mechanism against a real broker, with both clients.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use lagline_rig::tap::Action;
use lagline_rig::{Lagline, wait_until};
use serde_json::json;

use crate::Case;
use crate::receiver::Server;
use crate::secured_broker::{CLIENTS, PASSWORD, SecuredCase, file};

fn sasl_handshakes(lagline: &Lagline) -> f64 {
    lagline.scrape().get("lagline_kafka_requests_total", &[("api", "SaslHandshake")]).unwrap_or(0.0)
}

fn warnings(lagline: &Lagline) -> Vec<String> {
    lagline.process.log().lines().filter(|line| line.contains(" WARN ")).map(str::to_owned).collect()
}

/// Returns an unsigned token that lasts for `seconds`. Kafka's default validator accepts unsigned tokens.
fn token(seconds: u64) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let parts = [json!({ "alg": "none" }), json!({ "sub": "alice", "iat": now, "exp": now + seconds })];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()) + ".").concat()
}

#[test]
fn tls_checks_the_brokers_certificate_and_name() {
    let secured = SecuredCase::new("tls");
    let wrong_ca = format!("--tls.ca-file={}", file("stranger-ca.pem"));
    for client in CLIENTS {
        secured.expect_lag(&secured.start_lagline("TLS", &[client], &[]));
        secured.expect_lag(&secured.start_lagline("TLS", &[client, &wrong_ca, "--tls.insecure-skip-tls-verify"], &[]));
    }
    secured.expect_lag(&secured.start_lagline("TLS", &["--tls.server-name=broker.test"], &[]));
    secured.expect_lag(&secured.start_lagline("TLS", &[&format!("--tls.ca-file={}", file("broker.pem"))], &[]));
    let failures = [
        (&[&*wrong_ca][..], "not signed by a trusted authority; give the authority's certificate in --tls.ca-file"),
        (&["--tls.server-name=other.test"], "connect by a name in the broker's certificate, or set --tls.server-name"),
        (&["--tls.enabled=false"], "For TLS, add --tls.enabled"),
        (&[&wrong_ca, CLIENTS[1], "--kafka.timeout=6s"], "certificate verify failed"),
    ];
    for (flags, message) in failures {
        let lagline = secured.start_lagline("TLS", flags, &[]);
        lagline.wait_for_log(message);
        assert_eq!(lagline.scrape().one("lagline_up"), Some(0.0));
    }
}

#[test]
fn a_client_certificate_replaced_on_disk_is_reloaded() {
    let secured = SecuredCase::new("swap");
    let folder = tempfile::tempdir().unwrap();
    let install = |from: &str, to: &str| _ = std::fs::copy(file(from), folder.path().join(to)).unwrap();
    let flags = ["cert", "key"].map(|name| format!("--tls.{name}-file={}", folder.path().join(name).display()));
    for client in CLIENTS {
        install("stranger.pem", "cert");
        install("stranger.key", "key");
        let lagline = secured.start_lagline("MUTUAL", &[client, &flags[0], &flags[1], "--kafka.timeout=9s"], &[]);
        lagline.wait_for_log("no snapshot");

        install("client.pem", "cert");
        lagline.wait_for_log("the private key does not match the certificate; the previous certificates stay in use");
        install("client.key", "key");
        secured.expect_lag(&lagline);

        // The certificate file is replaced, first with the same certificate and then with an invalid one.
        let failures = lagline.scrape().one("lagline_cycle_failures_total");
        for text in [std::fs::read_to_string(file("client.pem")).unwrap() + "\n", "not a certificate".to_owned()] {
            std::fs::write(folder.path().join("new"), text).unwrap();
            std::fs::rename(folder.path().join("new"), folder.path().join("cert")).unwrap();
            let scrape = lagline.after_cycles(12);
            assert_eq!((scrape.lags(&secured.1), scrape.one("lagline_cycle_failures_total")), ([Some(6.0)], failures));
        }

        // Open connections must close too, or a withdrawn certificate would stay in use forever.
        install("stranger.pem", "cert");
        install("stranger.key", "key");
        lagline.scrape_until("the refusal", |scrape| scrape.one("lagline_up") == Some(0.0));
    }
}

#[test]
fn password_mechanisms_reauthenticate_when_sessions_expire() {
    let secured = SecuredCase::new("password");
    let start_lagline = |client, mechanism| {
        let flags = [client, mechanism, "--sasl.enabled", "--sasl.username=alice"];
        secured.start_lagline("SASL", &flags, &[("SASL_USER_PASSWORD", PASSWORD)])
    };
    let mechanisms = ["--sasl.mechanism=", "--sasl.mechanism=scram-sha256", "--sasl.mechanism=SCRAM-SHA-512"];
    let [native, librdkafka] = CLIENTS.map(|client| mechanisms.map(|mechanism| start_lagline(client, mechanism)));
    for lagline in native.iter().chain(&librdkafka) {
        secured.expect_lag(lagline);
    }

    let before = sasl_handshakes(&native[2]);
    wait_until("four more sessions", || sasl_handshakes(&native[2]) >= before + 4.0);
    for lagline in native.iter().chain(&librdkafka) {
        let scrape = lagline.fresh();
        assert_eq!((scrape.lags(&secured.1), scrape.one("lagline_cycle_failures_total")), ([Some(6.0)], Some(0.0)));
    }
}

#[test]
fn a_wrong_password_logs_one_warning_and_backs_off_until_its_file_is_fixed() {
    let secured = SecuredCase::new("wrong");
    let secret = tempfile::NamedTempFile::new().unwrap();
    let from_file = format!("--sasl.password-file={}", secret.path().display());
    for client in CLIENTS {
        std::fs::write(&secret, "hunter3\n").unwrap();
        let flags =
            [client, &from_file, "--sasl.enabled", "--sasl.username=alice", "--kafka.timeout=9s", "--verbosity=2"];
        let lagline = secured.start_lagline("SASL", &flags, &[]);
        lagline.wait_for_log("cannot authenticate");
        lagline.after_cycles(if client == CLIENTS[0] { 20 } else { 2 });
        let warnings = warnings(&lagline);
        let line = "Invalid username or password; check --sasl.username, --sasl.password and --sasl.mechanism";
        assert!(warnings.len() == 1 && warnings[0].contains(line), "{warnings:?}");
        assert!(sasl_handshakes(&lagline) < 8.0 && !lagline.process.log().contains("hunter3"));

        std::fs::write(&secret, format!("\u{feff}{PASSWORD}\r\n")).unwrap();
        secured.expect_lag(&lagline);
    }
}

#[test]
fn sasl_on_the_wrong_listener_is_named() {
    let secured = SecuredCase::new("mismatch");
    let account = ["--sasl.enabled", "--sasl.username=alice", "--sasl.password=x"];
    secured.start_lagline("TLS", &account, &[]).wait_for_log("this listener has no SASL");
    secured.start_lagline("SASL", &[], &[]).wait_for_log("if this listener has SASL, add --sasl.enabled");
    secured
        .start_lagline("KERBEROS", &account, &[])
        .wait_for_log("the broker offers GSSAPI, not PLAIN; set --sasl.mechanism");
    secured.start_lagline("KERBEROS", &["--tls.enabled"], &[]).wait_for_log("leave out --tls.enabled");
}

#[test]
fn oauth_renews_its_token_and_reads_a_token_file() {
    let secured = SecuredCase::new("oauth");
    let issued = Arc::<[AtomicU32; 2]>::default();
    let counts = issued.clone();
    // The endpoint accepts one client's credentials only in the header, and the other client's only in the body.
    let grant = async move |headers: HeaderMap, body: String| {
        let basic = format!("Basic {}", BASE64_STANDARD.encode("in-header:s%26cret"));
        let ways = [
            headers.get("authorization").is_some_and(|header| *header == basic),
            body.ends_with("&client_id=in-body&client_secret=s%26cret"),
        ];
        let way = ways
            .iter()
            .position(|&is_used| is_used)
            .filter(|_| body.starts_with("grant_type=client_credentials&scope=a%20b"));
        let Some(way) = way else {
            return (StatusCode::UNAUTHORIZED, json!({ "error": "invalid_client" }).to_string());
        };
        counts[way].fetch_add(1, Ordering::Relaxed);
        (StatusCode::OK, json!({ "access_token": token(12), "expires_in": 12 }).to_string())
    };
    let endpoint = Server::start(axum::routing::post(grant));
    let url = format!("--sasl.oauthbearer-token-url={}", endpoint.url);
    let oauth =
        ["--sasl.enabled", "--sasl.mechanism=OAUTHBEARER", "--sasl.oauthbearer-extensions=logicalCluster=lkc-1"];
    let start_lagline = |client: &str, id: &str| {
        let own = [client, id, &url, "--sasl.password=s&cret", "--sasl.oauthbearer-scopes=a,b"];
        secured.start_lagline("SASL", &[&oauth[..], &own].concat(), &[])
    };
    let both =
        [start_lagline(CLIENTS[0], "--sasl.username=in-header"), start_lagline(CLIENTS[1], "--sasl.username=in-body")];
    for client in CLIENTS {
        start_lagline(client, "--sasl.username=nobody")
            .wait_for_log("the token endpoint responded 401 with invalid_client");
    }

    let token_file = tempfile::NamedTempFile::new().unwrap();
    let from_file = [("SASL_OAUTHBEARER_TOKEN_FILE", token_file.path().to_str().unwrap())];
    for client in CLIENTS {
        std::fs::write(&token_file, "not.a.token\n").unwrap();
        let lagline =
            secured.start_lagline("SASL", &[&oauth[..], &[client, "--kafka.timeout=9s"]].concat(), &from_file);
        lagline.wait_for_log("invalid_token");
        std::fs::write(&token_file, token(600) + "\n").unwrap();
        secured.expect_lag(&lagline);
    }

    wait_until("the first tokens to have expired", || issued.iter().all(|count| count.load(Ordering::Relaxed) >= 4));
    for (lagline, issued) in both.iter().zip(&*issued) {
        let scrape = lagline.fresh();
        assert_eq!((scrape.lags(&secured.1), scrape.one("lagline_cycle_failures_total")), ([Some(6.0)], Some(0.0)));
        assert!(f64::from(issued.load(Ordering::Relaxed)) < scrape.one("lagline_cycles_total").unwrap() / 4.0);
    }
}

#[test]
fn kerberos_authenticates_with_a_keytab_a_password_or_the_ticket_cache() {
    let secured = SecuredCase::new("kerberos");
    let path = std::env::var("PATH").unwrap();
    let cache = file("alices-tickets");
    let config = file("kerberos.conf");
    let keytab = format!("--sasl.keytab-path={}", file("kerberos.keytab"));
    let start_lagline = |flags: &[&str]| {
        let kerberos = ["--sasl.enabled", "--sasl.mechanism=gssapi", &format!("--sasl.kerberos-config-path={config}")];
        secured.start_lagline(
            "KERBEROS",
            &[&kerberos, flags].concat(),
            &[("PATH", &path), ("KRB5CCNAME", &cache), ("TMPDIR", &file(""))],
        )
    };
    // kafka_exporter's Helm chart passes the flags in this form.
    let helm = ["--sasl.service-name=kafka", "--sasl.realm=RIG.TEST", &keytab];
    let as_robot = ["--sasl.username=robot", "--sasl.password=", "--sasl.kerberos-auth-type=keytabAuth"];
    secured.expect_lag(&start_lagline(&[&helm[..], &as_robot, &[CLIENTS[1]]].concat()));
    let native = start_lagline(&[&helm[..], &as_robot, &["--sizes.interval=1m"]].concat());
    secured.expect_lag(&native);
    native.scrape_until("a size, which only the native client reads", |scrape| {
        scrape.get("lagline_topic_size_bytes", &[("topic", "kerberos")]) > Some(0.0)
    });
    let before = sasl_handshakes(&native);
    wait_until("four more sessions", || sasl_handshakes(&native) >= before + 4.0);
    assert_eq!(native.fresh().one("lagline_cycle_failures_total"), Some(0.0));
    start_lagline(&[&as_robot[..], &[&keytab, "--sasl.service-name=other"]].concat())
        .wait_for_log("not found in Kerberos database");
    let as_alice = |password: &str| {
        let own =
            ["--sasl.username=alice", &format!("--sasl.password={password}"), "--sasl.kerberos-auth-type=userAuth"];
        start_lagline(&[helm, own].concat())
    };
    secured.expect_lag(&as_alice(PASSWORD));
    as_alice("wrong").wait_for_log("Password incorrect");
    assert!(!std::fs::exists(&cache).unwrap());

    let mut kinit = Command::new("kinit");
    kinit.args(["-kt", &file("kerberos.keytab"), "-c", &cache, "robot"]).env("KRB5_CONFIG", &config);
    assert!(kinit.status().unwrap().success());
    secured.expect_lag(&start_lagline(&[]));
}

#[test]
fn a_slow_authentication_error_after_a_timeout_is_still_logged() {
    let case = Case::new("tardy");
    case.tap.rule(|_| Action::Hold);
    let flags = ["--sasl.enabled", "--sasl.username=a", "--sasl.password=b", "--kafka.timeout=9s"];
    let lagline = case.lagline(&flags);
    lagline.wait_for_log("the request timed out");
    case.tap.rule(|_| Action::Delay(Duration::from_millis(400)));
    lagline.wait_for_log("this listener has no SASL");
}

#[test]
fn no_secret_shows_in_the_log_a_route_a_recording_or_a_plugin() {
    let secured = SecuredCase::new("hush");
    let folder = tempfile::tempdir().unwrap();
    let access_token = token(600);
    let grant = json!({ "access_token": access_token, "expires_in": 600 }).to_string();
    let endpoint = Server::start(axum::routing::post(async move || grant));
    let url = format!("--sasl.oauthbearer-token-url={}", endpoint.url);
    let password = format!("--sasl.password={PASSWORD}");
    let ways = [["--sasl.mechanism=plain", "--verbosity=2"], ["--sasl.mechanism=oauthbearer", &url]];
    let echo = concat!("--plugin=", env!("CARGO_MANIFEST_DIR"), "/../../plugins/dist/echo.wasm");
    for (index, (client, way)) in CLIENTS.into_iter().flat_map(|client| ways.map(|way| (client, way))).enumerate() {
        let recording = folder.path().join(index.to_string());
        let record = format!("--record.file={}", recording.display());
        let flags = [client, "--sasl.enabled", "--sasl.username=alice", &password, "--log.level=debug", &record, echo];
        let lagline =
            secured.start_lagline("SASL", &[&flags[..], &way, &["--web.bearer-token=let-me-in"]].concat(), &[]);
        let get =
            |path| String::from_utf8(lagline.get(path, &[("authorization", "Bearer let-me-in")]).into_body()).unwrap();
        wait_until("lag in seconds", || get("/metrics").contains("\nlagline_lag_seconds{"));

        let recorded = std::process::Command::new("zcat").arg(&recording).output().unwrap().stdout;
        let shown = ["/metrics", "/api/v1/clusters", "/api/v1/groups/hush-g", "/api/v1/alerts"].map(get).concat();
        let shown = shown + &lagline.process.log() + &String::from_utf8_lossy(&recorded);
        assert!(shown.contains("lagline_recording") && shown.contains("broker_facts"));
        for secret in [PASSWORD, &access_token, "secret-token", "let-me-in"] {
            assert!(!shown.contains(secret), "{secret} with {client} {way:?}");
        }
    }
}
