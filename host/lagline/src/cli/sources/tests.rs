use std::time::Duration;

use super::*;

/// `FILE` in an argument or a variable stands for a file that holds `content`.
fn reading(line: &str, variables: &[(&str, &str)], content: &[u8]) -> (Reading, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let with_file = |text: &str| text.replace("FILE", file.path().to_str().unwrap());
    let environment = variables.iter().map(|(name, value)| (name.to_string(), with_file(value))).collect();
    let reading = read(line.split_whitespace().map(|it| with_file(it).into()).collect(), &environment).unwrap();
    let mistakes = reading.remarks.mistakes.join("\n").replace(file.path().to_str().unwrap(), "FILE");
    (reading, mistakes)
}

fn flags(line: &str, variables: &[(&str, &str)], content: &[u8]) -> crate::cli::Flags {
    let (mut reading, mistakes) = reading(line, variables, content);
    assert_eq!(mistakes, "");
    reading.clusters.remove(0).1.flags
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file_which_beats_another_exporters_variable() {
    let variables = [
        ("LAGLINE_COLLECT_INTERVAL", "2s"),
        ("LAGLINE_CONFIG", "FILE"),
        ("KOFFSET_COLLECTOR_INITIAL_INTERVAL", "4000"),
    ];
    let seconds =
        |line, from: usize| flags(line, &variables[from..], b"collect.interval: 3s").watch.collect.interval.as_secs();
    assert_eq!(
        [seconds("--collect.interval 1s", 0), seconds("--collect.interval=", 0), seconds("", 1), seconds("", 2)],
        [1, 2, 3, 4]
    );
}

#[test]
fn kafka_exporters_syntax_is_read() {
    let file = b"\xef\xbb\xbf# a comment\r\n--no-offset.show-all\r\n\r\n--kafka.server\r\nb:2,c:3\r\n";
    let watch = flags(
        "--kafka.server=a:1 @FILE --kafka.read-records=TRUE --collect.align false --rate.window=.5h -Xa=b=c",
        &[],
        file,
    )
    .watch;
    assert_eq!(Vec::from_iter(watch.kafka.servers.iter().map(ToString::to_string)), ["a:1", "b:2", "c:3"]);
    assert_eq!((watch.collect.show_all, watch.kafka.read_records, watch.collect.align), (false, true, false));
    assert_eq!(
        (watch.time.rate_window, watch.kafka.properties),
        (Duration::from_secs(1800), vec![("a".into(), "b=c".into())])
    );
    flags(r"--topic.filter=^[\pL\d]{1,249}$ --kafka.labels=topic --web.telemetry-path=/api/metrics", &[], b"");
    for (text, micros) in [("1h30m", 5_400_000_000), ("1.5s", 1_500_000), ("1500µs", 1_500), ("+2ms", 2_000)] {
        assert_eq!(flags(&format!("--kafka.timeout={text}"), &[], b"").watch.kafka.timeout.as_micros(), micros);
    }
}

#[test]
fn every_flag_of_kafka_exporter_is_taken() {
    let with_values = "kafka.version refresh.metadata topic.filter topic.exclude group.filter group.exclude topic.workers \
        group.workers group.metrics.timeout sasl.username sasl.password sasl.aws-region sasl.oauthbearer-token-url \
        sasl.oauthbearer-scopes sasl.oauthbearer-token-file sasl.service-name sasl.kerberos-config-path sasl.realm \
        sasl.kerberos-auth-type sasl.keytab-path tls.server-name tls.ca-file tls.cert-file tls.key-file server.tls.cert-file \
        server.tls.key-file server.tls.ca-file zookeeper.server verbosity kafka.labels";
    let switches = "kafka.allow-auto-topic-creation offset.show-all concurrent.enable sasl.enabled sasl.handshake \
        sasl.disable-PA-FX-FAST tls.enabled tls.insecure-skip-tls-verify server.tls.enabled server.tls.mutual-auth-enabled log.enable-sarama";
    let others = "--kafka.server=a:1 --web.listen-address=:1 --web.telemetry-path=/ --sasl.mechanism=GSSAPI --log.level=warn \
        --log.format=logfmt --no-use.consumelag.zookeeper";
    for (value, prefix) in [("1", ""), ("", "no-")] {
        let line = with_values
            .split(' ')
            .map(|it| format!("--{it}={value} "))
            .chain(switches.split(' ').map(|it| format!("--{prefix}{it} ")));
        assert_eq!(reading(&(line.collect::<String>() + others), &[], b"").1, "");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "kafka:\n  isolation: read_committed\n  client-id: 1.10\ntime-lag.probes: 7\ncollect.align: false\nlog.format: json\n";
    let odd = "\u{feff}---\r\nkafka.isolation: READ_COMMITTED # why\r\nkafka: {client-id: '1.10'}\r\ntime-lag:\r\n  probes: \"7\"\r\n\
               x-shared: &shared {align: No}\r\ncollect:\r\n  <<: *shared\r\nlog: {format: JSON}\r\nsasl:\r\n";
    let utf16: Vec<u8> = odd.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [clean.as_bytes(), odd.as_bytes(), &utf16] {
        let crate::cli::Flags { general, watch, .. } = flags("--config=FILE", &[], content);
        assert_eq!((&*watch.kafka.client_id, watch.time.probes, watch.collect.align), ("1.10", 7, false));
        assert!(watch.kafka.read_committed() && general.format == crate::cli::LogFormat::Json);
    }
}

#[test]
fn every_mistake_is_reported_at_once() {
    let file = "kafka:\n  sever: a:1\n  timeout: 5\ninterval: 1s\nsasl: {pasword: hunter2}\nlog.level: [a]\ntsl: {enabled: true}\n\
                clusters:\n  - name: a\n    web.listen-address: :1\n  - name: a\n";
    let line =
        "--config FILE --tls.enabld --verbosity=1 --verbosity=2 -X hunter2 --use.consumelag.zookeeper --kafka.server";
    let (reading, mistakes) = reading(
        line,
        &[("LAGLINE_LOG_FORMAT", "xml"), ("LAGLINE_KAFKA_SERVERS", "a:1"), ("LAGLINE_PORT", "")],
        file.as_bytes(),
    );
    let starts = [
        "--tls.enabld: there is no such flag; the nearest is --tls.enabled",
        "--kafka.server: expected a value",
        "--verbosity: it is given twice",
        "--kafka.property: expected KEY=VALUE",
        "--use.consumelag.zookeeper: \"true\": lagline does not read offsets kept in ZooKeeper",
        "LAGLINE_LOG_FORMAT: \"xml\": expected one of text, json",
        "FILE:2: kafka.sever: there is no such key; the nearest is kafka.server",
        "FILE:3: kafka.timeout: \"5\": expected a duration",
        "FILE:4: interval: there is no such key; the nearest is ",
        "FILE:5: sasl.pasword: there is no such key; the nearest is sasl.password",
        "FILE:6: log.level: expected LEVEL",
        "FILE:7: tsl: there is no such key; the nearest is tls",
        "FILE:10: web.listen-address: it is for the whole process",
        "FILE:11: each cluster needs one `name`",
    ];
    assert!(mistakes.lines().count() == starts.len() && !mistakes.contains("hunter2"), "{mistakes}");
    mistakes.lines().zip(starts).for_each(|(line, start)| assert!(line.starts_with(start), "{line}"));
    let warning = "LAGLINE_KAFKA_SERVERS: there is no such variable; the nearest is LAGLINE_KAFKA_SERVER";
    assert_eq!(Vec::from_iter(&reading.remarks.warnings), [warning]);
}

#[test]
fn a_file_that_is_no_settings_file_is_refused_by_line() {
    let bomb = (1..40).map(|at| format!("x-{at}: &a{at} [*a{0}, *a{0}]\n", at - 1)).collect::<String>();
    let cases = [
        ("a: [\n".to_owned(), "it is not valid YAML"),
        ("- a\n".to_owned(), "FILE:1: expected keys"),
        ("verbosity: 1\n---\nverbosity: 2\n".to_owned(), "FILE:3: a second document"),
        ("verbosity: 1\nverbosity: 2\n".to_owned(), "FILE:2: verbosity: it is given twice"),
        ("[".repeat(99) + &"]".repeat(99), "it nests deeper"),
        (format!("x-0: &a0 text\n{bomb}"), "more than the fixed limit of 2000000 keys and values"),
    ];
    for (content, message) in cases {
        let mistakes = reading("--config=FILE", &[], content.as_bytes()).1;
        assert!(mistakes.contains(message), "{mistakes}");
    }
}

#[test]
fn a_clusters_own_keys_beat_all_else_and_one_can_be_chosen() {
    let file = b"clusters: [{name: a, kafka.client-id: own}, {name: b}]";
    let ids = |line| {
        Vec::from_iter(
            reading(line, &[], file).0.clusters.iter().map(|(_, cli)| cli.watch().unwrap().kafka.client_id.clone()),
        )
    };
    assert_eq!(ids("--config=FILE --kafka.client-id=flag"), ["own", "flag"]);
    assert_eq!(ids("record out.gz --config=FILE --cluster=a"), ["own"]);
    assert_eq!(
        reading("record out.gz --config=FILE", &[], file).1,
        "this command takes one cluster: choose it with --cluster (a, b)"
    );
}

#[test]
fn no_slip_shows_a_secret_or_opens_the_listener() {
    let cases = [
        ("check --sasl.pasword hunter2", "", "the nearest is --sasl.password"),
        ("check @FILE", "  --sasl.password=hunter2", "neither a flag nor a command"),
        ("@FILE", "--sasl.password hunter2", "--sasl.password: expected = between"),
        ("record out.gz hunter2", "", "neither a flag nor a command"),
        ("--config=FILE", "sasl: {password:hunter2}", "sasl.password: expected a colon and a space"),
        ("--config=FILE", "web.bearer-token: !hunter2", "put it in quotes"),
        ("--config=FILE", "web.bearer-token: #hunter2", "would leave the listener open"),
        ("--web.basic-auth.password=", "", "would leave the listener open"),
    ];
    for (line, content, message) in cases {
        let mistakes = reading(line, &[], content.as_bytes()).1;
        assert!(
            mistakes.lines().count() == 1 && mistakes.contains(message) && !mistakes.contains("hunter2"),
            "{mistakes}"
        );
    }
}

#[test]
fn a_security_setting_without_its_switch_is_refused_unless_the_switch_is_off() {
    let chart = "--server.tls.ca-file=a --server.tls.cert-file=b --server.tls.key-file=c --server.tls.mutual-auth-enabled=false";
    let refused = [
        ("--sasl.enabled --tls.ca-file=a", "tls.enabled"),
        ("--tls.insecure-skip-tls-verify", "tls.enabled"),
        ("--sasl.enabled -X ssl.ca.location=a", "tls.enabled"),
        ("lag --tls.server-name=a", "tls.enabled"),
        ("--tls.enabled --sasl.password=hunter2", "sasl.enabled"),
        ("check --sasl.mechanism=awsiam", "sasl.enabled"),
        ("--server.tls.mutual-auth-enabled", "server.tls.enabled"),
        ("--server.tls.cert-file=a --server.tls.key-file=b", "server.tls.enabled"),
        (&chart.replace("false", "true"), "server.tls.enabled"),
        (&format!("{chart} --web.bearer-token=hunter2"), "server.tls.enabled"),
        ("--server.tls.enabled --server.tls.ca-file=a", "server.tls.mutual-auth-enabled"),
    ];
    for (line, switch) in refused {
        let mistakes = reading(line, &[], b"").1;
        assert!(
            mistakes.contains(&format!("without --{switch},")) && !mistakes.contains("hunter2"),
            "{line}: {mistakes}"
        );
        assert_eq!(reading(&format!("{line} --no-{switch}"), &[], b"").1, "", "{line}");
    }
    let harmless = [
        chart,
        "--sasl.username= --sasl.mechanism=PLAIN --sasl.handshake=false --no-tls.insecure-skip-tls-verify --tls.ca-file=",
        "-X ssl.ca.location=a -X security.protocol=ssl",
        "replay recording.gz --tls.ca-file=a",
    ];
    for line in harmless {
        assert_eq!(reading(line, &[("AWS_REGION", "eu-west-1"), ("SASL_USER_PASSWORD", "x")], b"").1, "", "{line}");
    }
    let file = b"tls.ca-file: a\nclusters: [{name: a, tls.enabled: true}, {name: b}, {name: c, tls.enabled: no}]";
    let mistakes = reading("--config=FILE", &[], file).1;
    assert!(mistakes.lines().count() == 1 && mistakes.starts_with("cluster b: FILE:1: tls.ca-file: "), "{mistakes}");
}

#[test]
fn a_value_keeps_its_commas_in_a_yaml_map_or_list_and_its_equals_signs_everywhere() {
    let labels = |line, content: &str| {
        let labels = flags(line, &[], content.as_bytes()).metrics.labels;
        Vec::from_iter(labels.into_iter().map(|(name, value)| format!("{name}:{value}"))).join(" ")
    };
    assert_eq!(labels("--config=FILE", r#"kafka.labels: {team: "a,b", q: "x=y"}"#), "team:a,b q:x=y");
    assert_eq!(labels("--config=FILE", r#"kafka.labels: ["team=a,b", q=x=y]"#), "team:a,b q:x=y");
    assert_eq!(labels("--config=FILE", "kafka.labels: team=a,q=x=y"), "team:a q:x=y");
    assert_eq!(labels("--config=FILE", "kafka.labels: {team=a, q: b}"), "team:a q:b");
    assert_eq!(labels("--kafka.labels=team=a,q=x=y,", ""), "team:a q:x=y");

    let file = br#"{alerts.label: {a: "b,c=d"}, kafka.property: {debug: "broker,topic"}, otlp.header: {a: "b,c=="},
        sasl: {enabled: true, oauthbearer-extensions: {pool: "p,1"}}, kafka.server: ["a:1,b:2"]}"#;
    let read = flags("--config=FILE", &[], file);
    assert_eq!((&*read.alerts.labels[0].1, &*read.watch.kafka.properties[0].1), ("b,c=d", "broker,topic"));
    assert_eq!((&*read.otlp.headers[0], read.watch.kafka.servers.len()), ("a=b,c==", 2));
    assert!(reading("--config=FILE", &[], b"kafka.labels: {a=b: c}").1.contains("a name in the map holds a `=`"));
}

#[test]
fn a_label_that_is_not_used_draws_a_warning() {
    let cases = [
        ("--kafka.labels=mycluster", "", "--kafka.labels: \"mycluster\" has no value, so it adds no label"),
        ("--config=FILE", "kafka.labels: {team: }", "kafka.labels: \"team\" has no value"),
        ("--alerts.label=team=", "", "--alerts.label: \"team\" has no value"),
        ("--kafka.labels=a=1,a=2", "", "the label \"a\" is given twice"),
    ];
    for (line, content, message) in cases {
        let warnings = Vec::from_iter(reading(line, &[], content.as_bytes()).0.remarks.warnings);
        assert!(warnings.len() == 1 && warnings[0].contains(message), "{warnings:?}");
    }
}

#[test]
fn every_path_in_a_file_is_relative_to_that_file_whatever_its_folder_is_called() {
    let folder = tempfile::Builder::new().prefix("env=prod,").suffix("#").tempdir().unwrap();
    let file = folder.path().join("lagline.yaml");
    let content =
        "alerts: {slack: '@hook.txt', webhook: ['@/etc/hook', 'http://a/@b']}\nplugins: [mine.wasm: mine.yaml#/a]";
    std::fs::write(&file, content).unwrap();
    let mut reading = read(vec!["--config".into(), file.into()], &Environment::new()).unwrap();
    let crate::cli::Flags { alerts, plugin, .. } = reading.clusters.remove(0).1.flags;
    let beside = |name| folder.path().join(name);
    assert_eq!(alerts.slack, [format!("@{}", beside("hook.txt").display())]);
    assert_eq!(alerts.webhooks, ["@/etc/hook", "http://a/@b"]);
    assert_eq!(Vec::from_iter(plugin.plugins[0].files()), [beside("mine.wasm"), beside("mine.yaml")]);
    assert_eq!(plugin.plugins[0].pointer, "/a");
}
