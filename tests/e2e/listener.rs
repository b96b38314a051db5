//! Tests the HTTP listener's TLS, authentication and limits.

mod load;

use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use lagline_rig::scripted::{Scripted, Shape};
use lagline_rig::{Lagline, Process, built, free_address, issue_certificate, wait_until};

fn without_kafka(flags: &[&str], environment: &[(&str, &str)]) -> Lagline {
    Lagline::start(&[flags, &[&format!("--kafka.server={}", free_address())]].concat(), environment)
}

/// Returns the status of a GET that trusts only `server`'s CA, or `None` if the handshake fails.
fn https_status(url: &str, folder: &Path, server: &str, client: Option<&str>) -> Option<u16> {
    let read = |name: String| std::fs::read(folder.join(name)).unwrap();
    let roots = reqwest::Certificate::from_pem_bundle(&read(format!("{server}-ca.pem"))).unwrap();
    let mut https = lagline_files::http_client::client_builder(true).no_proxy().tls_certs_only(roots);
    if let Some(name) = client {
        let pem = [read(format!("{name}.pem")), read(format!("{name}.key"))].concat();
        https = https.identity(reqwest::Identity::from_pem(&pem).unwrap());
    }
    let response =
        tokio::runtime::Runtime::new().unwrap().block_on(async { https.build().unwrap().get(url).send().await });
    response.ok().map(|response| response.status().as_u16())
}

#[test]
fn mutual_tls_leaves_health_checks_open_and_reloads_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let address = free_address();
    for name in ["first", "second", "client", "stranger"] {
        issue_certificate(folder.path(), name);
    }
    let install = |name| {
        for suffix in ["pem", "key"] {
            std::fs::copy(folder.path().join(format!("{name}.{suffix}")), folder.path().join(suffix)).unwrap();
        }
    };
    install("first");
    let flags = "--server.tls.enabled --server.tls.cert-file=pem --server.tls.key-file=key --server.tls.mutual-auth-enabled \
                 --server.tls.ca-file=client-ca.pem";
    let mut lagline = Process::start(built("lagline"), |command| {
        command.env_clear().current_dir(&folder).args(flags.split(' '));
        command.args([format!("--web.listen-address={address}"), format!("--kafka.server={}", free_address())])
    });
    let status =
        |path, server, client| https_status(&format!("https://{address}{path}"), folder.path(), server, client);
    lagline.wait_until_serving("lagline", || status("/healthz", "first", None) == Some(200));
    assert_eq!(status("/readyz", "first", None), Some(503));
    assert_eq!(
        [None, Some("stranger"), Some("client")].map(|client| status("/metrics", "first", client)),
        [Some(403), None, Some(200)]
    );

    install("second");
    wait_until("the new certificate", || status("/metrics", "second", Some("client")) == Some(200));
}

#[test]
fn every_route_but_the_health_checks_needs_a_password_or_a_token() {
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
        ["/healthz", "/readyz", "/healthz/kafka", "/", "/metrics"].map(|path| lagline.status(path)),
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

/// Sends a raw request, and returns all that lagline sends until it closes the connection.
fn exchange(lagline: &Lagline, request: &str) -> String {
    let mut stream = TcpStream::connect(&lagline.address).unwrap();
    let mut response = Vec::new();
    // lagline may close the connection before it has read the whole request.
    _ = stream.write_all(request.as_bytes());
    _ = stream.read_to_end(&mut response);
    String::from_utf8(response).unwrap()
}

#[test]
fn slow_and_oversized_requests_are_disconnected() {
    let lagline = without_kafka(&["--web.read-timeout=1s", "--web.max-connections=2"], &[]);
    assert_eq!(exchange(&lagline, "GET /metrics HTTP/1.1\r\nHost:"), "");
    let long_header = format!("GET / HTTP/1.1\r\nX: {}", "x".repeat(64 * 1024));
    assert!(exchange(&lagline, &long_header[..64 * 1024]).starts_with("HTTP/1.1 431"));
    let rejection = exchange(&lagline, "GET /healthz HTTP/1.1\r\nContent-Length: 9999999\r\n\r\n");
    assert!(rejection.starts_with("HTTP/1.1 413") && rejection.contains("over 64 KiB"), "{rejection}");

    let silent = [(); 3].map(|()| TcpStream::connect(&lagline.address).unwrap());
    assert_eq!(lagline.status("/healthz"), 200);
    // The health check could be served only after lagline had closed one of the first two connections.
    let was_ended = |stream: &TcpStream| stream.set_nonblocking(true).and_then(|()| stream.peek(&mut [0])).is_ok();
    assert!(silent[..2].iter().any(was_ended));
}

#[test]
fn a_client_that_never_reads_its_response_is_disconnected() {
    let cluster = Scripted::start(Shape { brokers: 1, topics: 10, partitions: 100, groups: 1_000 });
    let limits = ["--web.write-timeout=1s", "--web.read-timeout=1h", "--collect.interval=1h"];
    let lagline = Lagline::start(&[&limits[..], &[&format!("--kafka.server={}", cluster.address())]].concat(), &[]);
    lagline.wait_for_log("cycle done");
    let mut idler = TcpStream::connect(&lagline.address).unwrap();
    idler.write_all(b"GET /metrics HTTP/1.1\r\nhost: lagline\r\n\r\n").unwrap();
    wait_until("the connection to be ended", || !load::is_open_in(&lagline, &idler));
    assert!(idler.read_to_end(&mut Vec::new()).is_err());
}
