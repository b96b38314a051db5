//! An invalid command line stops the real binary, with a message that names the error and says what is accepted.

use std::net::TcpListener;
use std::process::Command;

#[test]
fn an_invalid_command_line_stops_start_up() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, content: &[u8]| std::fs::write(folder.path().join(name), content).unwrap();
    write("script.wasm", b"#!/bin/sh\n");
    write("empty.wasm", b"\0asm\x01\0\0\0");
    write("broken.yaml", b"groups:\n  - match: [\n");
    write("typo.yaml", b"groups:\n  - mtach: x\n");
    write("regex.yaml", b"topics:\n  - match: '(?<team>'\n");
    write("reserved.yaml", b"groups:\n  - set: {job: x}\n");
    write("gauge.yaml", b"gauges:\n  - {name: kafka_lag, sum: offsets}\n");
    write("newer.json", br#"{"lagline_state": 99}"#);
    write("huge.yaml", &vec![b' '; 5 << 20]);
    // Kafka's address is held by the test, so that no case reaches anything else.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap();
    let listen_on_taken = format!("--web.listen-address={taken}");
    let collector = format!("--otlp.endpoint=https://{taken}");
    let wrong_pin = format!("--plugin.sha256={}", "0".repeat(64));

    let cases: &[(&[&str], &[&str])] = &[
        (&["--kafka.sever=a:1"], &["--kafka.sever: there is no such flag; the nearest is --kafka.server"]),
        (&["stray"], &["unexpected argument at position 2", "--help"]),
        (&["--kafka.server=kafka"], &["\"kafka\"", "--kafka.server", "the port is missing; expected HOST:PORT"]),
        (&["--kafka.server=PLAINTEXT://a:1"], &["no scheme; expected HOST:PORT"]),
        (&["--kafka.isolation=dirty"], &["--kafka.isolation", "read_uncommitted, read_committed"]),
        (&["--web.listen-address=9308"], &["\"9308\"", "expected HOST:PORT or :PORT"]),
        (&[&listen_on_taken], &["--web.listen-address 127.0.0.1:", "in use", "expected a free port"]),
        (&["--topic.filter=("], &["--topic.filter", "expected a regular expression", "unclosed group"]),
        (&["--group.exclude=*"], &["--group.exclude", "expected a regular expression"]),
        (&["--collect.interval=10"], &["--collect.interval", "with its unit, such as 500ms"]),
        (&["--collect.interval=0s"], &["--collect.interval", "from 1ms"]),
        (&["--collect.stale-after=5s"], &["--collect.stale-after must be longer than --collect.interval (10s)"]),
        (&["--plugin.max-memory=lots"], &["--plugin.max-memory", "such as 512KiB"]),
        (
            &["--metrics.names=lagline,burrow"],
            &["burrow", "expected kafka_exporter, lagline, kminion, koffset or kafka-lag"],
        ),
        (&["--metrics.detail=all"], &["--metrics.detail", "expected subscription, member or partition"]),
        (&["--collect.align-tolerance=10%"], &["--collect.align-tolerance", "expected a number from 0.001 to 0.4"]),
        (&["--log.level=loud"], &["--log.level", "debug, info, warn or error"]),
        (
            &["--plugin=relable"],
            &["--plugin relable: cannot read", "a .wasm file or a bundled plugin: filter, relabel"],
        ),
        (&["--plugin=script.wasm"], &["--plugin script.wasm: the file is not WebAssembly: expected a component"]),
        (&["--plugin=empty.wasm"], &["--plugin empty.wasm", "expected lagline:plugin/setup@1.1.0"]),
        (&["--plugin=relabel=missing.yaml"], &["cannot read missing.yaml"]),
        (&["--plugin=relabel=broken.yaml"], &["broken.yaml is not valid YAML or JSON", "line 2"]),
        (&["--plugin=relabel=huge.yaml"], &["huge.yaml: the file is over the fixed limit of 4.0 MiB"]),
        (&["--plugin=relabel=typo.yaml"], &["relabel=typo.yaml", "groups[0].mtach", "expected one of `match`"]),
        (&["--plugin=relabel=regex.yaml"], &["topics[0].match: \"(?<team>\" is not a regex"]),
        (&["--plugin=relabel=reserved.yaml"], &["groups[0].set.job: the label \"job\" is reserved"]),
        (&["--plugin=rollup=gauge.yaml"], &["gauges[0].name: the gauge name \"kafka_lag\" is reserved"]),
        (
            &["--plugin=alert", "--plugin.timeout=alret=1s"],
            &["--plugin.timeout: no plugin is called", "expected alert"],
        ),
        (&["--plugin=alert", "--plugin.on-failure=ignore"], &["expected keep, bypass or withhold"]),
        (&["--plugin=alert", "--plugin.sha256=alert=abc"], &["expected 64 hexadecimal digits"]),
        (&["--plugin=alert", &wrong_pin], &["--plugin alert: the plugin's SHA-256 is", "not that of --plugin.sha256"]),
        (&["--alerts.slack=hooks/secret-token"], &["--alerts.slack: expected an http:// or https:// URL"]),
        (&["--alerts.webhook=@missing"], &["--alerts.webhook: cannot read missing"]),
        (&["--alerts.label=alertname=x"], &["--alerts.label", "is reserved"]),
        (&["--state.file=typo.yaml"], &["--state.file typo.yaml: the file is not a valid state file", "move it away"]),
        (&["--state.file=newer.json"], &["format version 99", "use a newer lagline"]),
        (&["--state.file=missing/state"], &["folder must exist and be writable"]),
        (&["--record.file=typo.yaml"], &["--record.file typo.yaml: the file is not a lagline recording"]),
        (&["--use.consumelag.zookeeper"], &["does not read offsets kept in ZooKeeper"]),
        (&["--config=missing.yaml"], &["--config: cannot read missing.yaml"]),
        (&["--kafka.labels=topic=x"], &["already have the label"]),
        (&["--tls.enabled", "--tls.ca-file=typo.yaml"], &["--tls.ca-file: typo.yaml: expected a certificate"]),
        (&["--tls.enabled", "--tls.key-file=typo.yaml"], &["--tls.key-file: the key needs its certificate"]),
        (&["--sasl.enabled", "--sasl.password=secret-token"], &["give --sasl.username"]),
        (&["--sasl.enabled", "--sasl.password-file=missing"], &["--sasl.password-file: missing: No such file"]),
        (&["--sasl.enabled", "--sasl.mechanism=md5"], &["expected one of plain, scram-sha256"]),
        (&["--command-config=missing"], &["--kafka.config-file: cannot read missing"]),
        (&["--alerts.webhook=https://a", "--alerts.bearer-token=secret-token=="], &["the receivers are webhook"]),
        (&["--alerts.webhook=http://a", "--alerts.tls.ca-file=webhook=ca.pem"], &["needs an https:// URL"]),
        (&["-X", "sasl.pasword=secret-token"], &["librdkafka property sasl.pasword: No such configuration property"]),
        (
            &["--sasl.enabled", "--sasl.username=a", "--sasl.password=secret-token", "--tls.ca-file=typo.yaml"],
            &["--tls.ca-file: this setting does nothing without --tls.enabled", "or --tls.enabled=false"],
        ),
        (&["--server.tls.mutual-auth-enabled"], &["this setting does nothing without --server.tls.enabled"]),
        (&["--server.tls.enabled"], &["give --server.tls.cert-file"]),
        (&["--log.format=json", "--web.telemetry-path=/x", "--server.tls.enabled"], &["\"level\":\"ERROR\""]),
        (&["--otlp.endpoint=collector:4317"], &["--otlp.endpoint: expected an http:// or https:// URL"]),
        (&["--otlp.protocol=json"], &["--otlp.protocol", "expected grpc or http/protobuf"]),
        (&[&collector, "--otlp.tls.ca-file=typo.yaml"], &["--otlp.tls.ca-file: typo.yaml: expected a certificate"]),
    ];
    for (arguments, parts) in cases {
        let mut lagline = Command::new(env!("CARGO_BIN_EXE_lagline"));
        lagline.env_clear().current_dir(&folder).arg(format!("--kafka.server={taken}")).args(*arguments);
        if !arguments[0].starts_with("--web.") {
            lagline.arg("--web.listen-address=127.0.0.1:0");
        }
        let output = lagline.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{arguments:?}: {message}");
        assert!(parts.iter().all(|part| message.contains(part)), "{arguments:?}: {message}");
        assert!(!message.contains("secret-token"), "{message}");
    }
    assert_eq!(std::fs::read(folder.path().join("typo.yaml")).unwrap(), b"groups:\n  - mtach: x\n");
}

#[test]
fn check_passes_the_example_and_reports_errors_of_every_kind_together() {
    let check = |flags: &[&str]| {
        let mut lagline = Command::new(env!("CARGO_BIN_EXE_lagline"));
        lagline.env_clear().args([
            "check",
            "--offline",
            "--config",
            concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/lagline.yaml"),
        ]);
        let output = lagline.args(flags).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(check(&[]), (true, "Settings\n  ok    no errors\n".to_owned()));
    let (passed, printed) = check(&["--typo", "--plugin=missing.wasm", "--tls.ca-file=missing", "--state.file=shared"]);
    let parts = [
        "--typo: there is no",
        "would be written twice",
        "cluster staging: --plugin missing.wasm",
        "cluster production: --tls.ca-file",
        "FAIL  cluster staging: --tls.ca-file: this setting does nothing without --tls.enabled",
    ];
    assert!(!passed && parts.iter().all(|part| printed.contains(part)), "{printed}");
}
