//! The listener's TLS, authentication and limits.

mod load;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::{Lagline, Process, built, free_address, issue_certificate, wait_until};

fn without_kafka(flags: &[&str], environment: &[(&str, &str)]) -> Lagline {
    Lagline::start(&[flags, &[&format!("--kafka.server={}", free_address())]].concat(), environment)
}

/// Trusts only `server`'s authority. `None` when the handshake fails.
fn https_status(url: &str, folder: &Path, server: &str, client: Option<&str>) -> Option<u16> {
    let read = |name: String| std::fs::read(folder.join(name)).unwrap();
    let roots = reqwest::Certificate::from_pem_bundle(&read(format!("{server}-ca.pem"))).unwrap();
    let mut https = reqwest::Client::builder().no_proxy().tls_certs_only(roots);
    if let Some(name) = client {
        let pem = [read(format!("{name}.pem")), read(format!("{name}.key"))].concat();
        https = https.identity(reqwest::Identity::from_pem(&pem).unwrap());
    }
    let answer =
        tokio::runtime::Runtime::new().unwrap().block_on(async { https.build().unwrap().get(url).send().await });
    answer.ok().map(|answer| answer.status().as_u16())
}

#[test]
fn mutual_tls_leaves_the_probes_open_and_follows_its_files() {
    let (folder, address) = (tempfile::tempdir().unwrap(), free_address());
    ["first", "second", "client", "stranger"].into_iter().for_each(|name| issue_certificate(folder.path(), name));
    let install = |name| {
        for suffix in ["pem", "key"] {
            std::fs::copy(folder.path().join(format!("{name}.{suffix}")), folder.path().join(suffix)).unwrap();
        }
    };
    install("first");
    let flags = "--server.tls.enabled --server.tls.cert-file=pem --server.tls.key-file=key --server.tls.mutual-auth-enabled \
                 --server.tls.ca-file=client-ca.pem";
    let mut lagline = Process::start(built("lagline"), |it| {
        it.env_clear().current_dir(&folder).args(flags.split(' '));
        it.args([format!("--web.listen-address={address}"), format!("--kafka.server={}", free_address())])
    });
    let status =
        |path, server, client| https_status(&format!("https://{address}{path}"), folder.path(), server, client);
    lagline.wait_until_serving("lagline", || status("/healthz", "first", None) == Some(200));
    assert_eq!(status("/readyz", "first", None), Some(503));
    assert_eq!(
        [None, Some("stranger"), Some("client")].map(|it| status("/metrics", "first", it)),
        [Some(403), None, Some(200)]
    );

    install("second");
    wait_until("the new certificate", || status("/metrics", "second", Some("client")) == Some(200));
}

#[test]
fn a_password_or_a_token_opens_all_but_the_probes() {
    let token = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&token, "first\n").unwrap();
    let flags = [
        &format!("--web.bearer-token-file={}", token.path().display()),
        "--web.basic-auth.username=u",
        "--web.telemetry-path=/{x}",
    ];
    let lagline = without_kafka(&flags, &[("LAGLINE_WEB_BASIC_AUTH_PASSWORD", "p")]);
    let status = |credentials| lagline.get("/api/v1/alerts", &[("authorization", credentials)]).status().as_u16();
    assert_eq!(
        ["/healthz", "/readyz", "/healthz/kafka", "/", "/metrics"].map(|it| lagline.status(it)),
        [200, 503, 401, 401, 401]
    );
    assert_eq!(
        ["Basic dTpw", "bearer first", "Basic dTpx", "Bearer p", "Basic first", "Bearer "].map(status),
        [200, 200, 401, 401, 401, 401]
    );
    assert!(exchange(&lagline, "GET /{x} HTTP/1.0\r\nAuthorization: Bearer first\r\n\r\n").contains("\nlagline_up "));
    std::fs::write(&token, "second").unwrap();
    assert_eq!(["Bearer first", "Bearer second"].map(status), [401, 200]);
    std::fs::write(&token, "").unwrap();
    assert_eq!(["Bearer second", "Bearer  "].map(status), [401, 401]);
}

/// All that lagline sends until it closes the connection.
fn exchange(lagline: &Lagline, request: &str) -> String {
    let (mut stream, mut answer) = (TcpStream::connect(&lagline.address).unwrap(), Vec::new());
    // It may close before it has read all.
    _ = stream.write_all(request.as_bytes());
    _ = stream.read_to_end(&mut answer);
    String::from_utf8(answer).unwrap()
}

#[test]
fn slow_and_oversized_requests_are_ended() {
    let lagline = without_kafka(&["--web.read-timeout=1s", "--web.max-connections=2"], &[]);
    assert_eq!(exchange(&lagline, "GET /metrics HTTP/1.1\r\nHost:"), "");
    let long_header = format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(64 * 1024));
    assert!(exchange(&lagline, &long_header[..64 * 1024]).starts_with("HTTP/1.1 431"));
    let refusal = exchange(&lagline, "GET /healthz HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n");
    assert!(refusal.starts_with("HTTP/1.1 413") && refusal.contains("over 64 KiB"), "{refusal}");

    let silent = [(); 3].map(|()| TcpStream::connect(&lagline.address).unwrap());
    assert_eq!(lagline.status("/healthz"), 200);
    // It was served only after one of the first two had been ended.
    let was_ended = |stream: &TcpStream| stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0])).is_ok();
    assert!(silent[..2].iter().any(was_ended));
}

#[test]
fn a_client_that_takes_none_of_its_answer_is_disconnected() {
    let cluster = Scripted::start(Shape { brokers: 1, topics: 10, partitions: 100, groups: 1_000 });
    let limits = ["--web.write-timeout=1s", "--web.read-timeout=1h", "--collect.interval=1h"];
    let lagline = Lagline::start(&[&limits[..], &[&format!("--kafka.server={}", cluster.address())]].concat(), &[]);
    lagline.wait_for_log("cycle done");
    let mut idler = TcpStream::connect(&lagline.address).unwrap();
    idler.write_all(b"GET /metrics HTTP/1.1\r\nhost: lagline\r\n\r\n").unwrap();
    wait_until("the connection to be ended", || !load::is_open_in(&lagline, &idler));
    assert!(idler.read_to_end(&mut Vec::new()).is_err());
}
