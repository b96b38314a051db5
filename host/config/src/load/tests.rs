//! Loads settings from flags, variables and files, as users write them.

use std::time::Duration;

use lagline_files::Secret;

use super::*;
use crate::LogFormat;
use crate::values::UrlOrFile;

/// `FILE` in an argument or a variable stands for a file that holds `content`. Also returns the errors, one a line.
fn load_line(line: &str, variables: &[(&str, &str)], content: &[u8]) -> (Config, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let path = file.path().to_str().unwrap();
    let environment = variables.iter().map(|(name, value)| (name.to_string(), value.replace("FILE", path))).collect();
    let arguments = line.split_whitespace().map(|argument| argument.replace("FILE", path).into()).collect();
    let config = load(arguments, &environment).unwrap();
    let errors = config.diagnostics.errors.join("\n").replace(path, "FILE");
    (config, errors)
}

fn errors(line: &str, variables: &[(&str, &str)], content: &[u8]) -> String {
    load_line(line, variables, content).1
}

fn settings(line: &str, variables: &[(&str, &str)], content: &[u8]) -> Settings {
    let (mut config, errors) = load_line(line, variables, content);
    assert_eq!(errors, "");
    config.clusters.remove(0).settings
}

fn servers(settings: &Settings) -> Vec<String> {
    settings.monitoring.kafka.servers.iter().map(ToString::to_string).collect()
}

#[test]
fn a_flag_overrides_a_variable_then_the_file_then_another_exporters_variable() {
    let variables = [
        ("LAGLINE_COLLECT_INTERVAL", "2s"),
        ("LAGLINE_CONFIG", "FILE"),
        ("KOFFSET_COLLECTOR_INITIAL_INTERVAL", "4000"),
    ];
    let seconds =
        |line, variables| settings(line, variables, b"collect.interval: 3s").monitoring.collect.interval.as_secs();
    assert_eq!(seconds("--collect.interval 1s", &variables), 1);
    assert_eq!(seconds("--collect.interval=", &variables), 2);
    assert_eq!(seconds("", &variables[1..]), 3);
    assert_eq!(seconds("", &variables[2..]), 4);
}

#[test]
fn a_secret_overrides_its_file_in_a_lower_layer() {
    let variables = [("LAGLINE_WEB_BEARER_TOKEN", "token\n")];
    let listener = settings("--config=FILE", &variables, b"web.bearer-token-file: missing").listener.build().unwrap();
    assert!(listener.authenticator.bearer == Some(Secret::Text("token".to_owned())));
}

#[test]
fn a_switch_that_is_off_conflicts_with_nothing() {
    for line in ["lag --no-watch --max-lag=0", "lag --watch=false --max-lag=0"] {
        let (config, errors) = load_line(line, &[], b"");
        assert!(matches!(config.command, Some(crate::Command::Lag(lag)) if !lag.watch) && errors.is_empty(), "{line}");
    }
}

#[test]
fn kafka_exporters_syntax_is_read() {
    let file = b"\xef\xbb\xbf# a comment\r\n--no-offset.show-all\r\n\r\n--kafka.server\r\nb:2,c:3\r\n";
    let line =
        "--kafka.server=a:1 @FILE --kafka.read-records=TRUE --collect.align false --rate.window=.5h -Xclient.rack=b=c";
    let read = settings(line, &[], file);
    assert_eq!(servers(&read), ["a:1", "b:2", "c:3"]);
    let monitoring = read.monitoring;
    assert!(!monitoring.collect.show_all);
    assert!(monitoring.kafka.read_records);
    assert!(!monitoring.collect.align);
    assert_eq!(monitoring.analysis.rate_window, Duration::from_secs(1800));
    let properties: Vec<_> = monitoring.kafka.properties.iter().map(|pair| (&*pair.key, &*pair.value)).collect();
    assert_eq!(properties, [("client.rack", "b=c")]);

    settings(r"--topic.filter=^[\pL\d]{1,249}$ --kafka.labels=topic --web.telemetry-path=/api/metrics", &[], b"");
    for (text, micros) in [("1h30m", 5_400_000_000), ("1.5s", 1_500_000), ("1500µs", 1_500), ("+2ms", 2_000)] {
        let timeout = settings(&format!("--kafka.timeout={text}"), &[], b"").monitoring.kafka.timeout;
        assert_eq!(timeout.as_micros(), micros);
    }
}

#[test]
fn a_value_may_look_like_a_short_flag_or_a_command() {
    let read = settings("--kafka.client-id -id --group.name check --group.name=--x", &[], b"").monitoring;
    assert_eq!(read.kafka.client_id, "-id");
    assert_eq!(read.collect.named_groups, ["check", "--x"]);
}

#[test]
fn a_command_has_its_own_arguments_and_defaults() {
    let lag = |line| match load_line(line, &[], b"").0.command {
        Some(Command::Lag(lag)) => lag,
        _ => panic!("{line} is not the lag command"),
    };
    let waiting = lag("lag --max-lag 5 --wait billing --json --no-tls.enabled");
    assert_eq!(waiting.group.as_deref(), Some("billing"));
    assert_eq!(waiting.max_lag, Some(5));
    assert_eq!(waiting.wait, Some(Duration::from_secs(365 * 24 * 3600)));
    assert!(waiting.json && !waiting.watch);
    assert_eq!(lag("lag --max-lag=5 --wait 1m billing").wait, Some(Duration::from_secs(60)));
    assert_eq!(lag("lag --max-lag= --json=false -- --billing").group.as_deref(), Some("--billing"));
    assert!(lag("lag --watch").watch);
    assert!(errors("lag --max-lag=few", &[], b"").starts_with("--max-lag: \"few\": "));
    for usage_error in [&["lag", "--wait"][..], &["lag", "--watch", "--max-lag=1"], &["record"]] {
        assert!(load(usage_error.iter().map(OsString::from).collect(), &Environment::new()).is_err());
    }

    let interval = |line| settings(line, &[], b"collect.interval: 3s").monitoring.collect.interval.as_secs();
    assert_eq!([interval("lag"), interval("check"), interval("lag --config FILE")], [2, 10, 3]);
}

#[test]
fn every_flag_of_kafka_exporter_is_accepted() {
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
        let mut line = String::new();
        line.extend(with_values.split(' ').map(|name| format!("--{name}={value} ")));
        line.extend(switches.split(' ').map(|name| format!("--{prefix}{name} ")));
        assert_eq!(errors(&(line + others), &[], b""), "");
    }
}

#[test]
fn every_variable_of_koffset_reaches_its_setting() {
    let variables = [
        ("KOFFSET_KAFKA_BOOTSTRAP_SERVERS", "PLAINTEXT://a:9092, b:9092"),
        ("KOFFSET_KAFKA_CLIENT_ID", "lag"),
        ("KOFFSET_KAFKA_REQUEST_TIMEOUT_MS", "4000"),
        ("KOFFSET_KAFKA_SECURITY_PROTOCOL", "PLAINTEXT"),
        ("KOFFSET_SERVER_PORT", "8081"),
        ("KOFFSET_AUTO_ADJUST_ENABLED", "False"),
        ("KOFFSET_AUTO_ADJUST_SAMPLES", "6"),
        ("KOFFSET_AUTO_ADJUST_TOLERANCE", "0.20"),
        ("KOFFSET_AUTO_ADJUST_MIN_REFRESH_MS", "1000"),
        ("KOFFSET_COLLECTOR_ADMIN_TIMEOUT", "30000"),
        ("KOFFSET_COLLECTOR_INITIAL_DELAY", "3000"),
        ("KOFFSET_COLLECTOR_INITIAL_INTERVAL", "7000"),
        ("KOFFSET_COLLECTOR_VELOCITY_WINDOW_MULTIPLIER", "3"),
        ("KOFFSET_COLLECTOR_HISTORY_SIZE", "500"),
    ];
    let read = settings("", &variables, b"");
    assert_eq!(servers(&read), ["a:9092", "b:9092"]);
    assert_eq!(read.listener.address.to_string(), ":8081");
    assert_eq!(read.metrics.names, ["kafka_exporter", "lagline", "koffset"].map(|name| name.parse().unwrap()));
    let monitoring = read.monitoring;
    assert_eq!(monitoring.kafka.client_id, "lag");
    assert_eq!(monitoring.kafka.timeout, Duration::from_secs(90));
    assert!(!monitoring.collect.align);
    assert_eq!(monitoring.collect.align_samples, 6);
    assert_eq!(monitoring.collect.align_tolerance, 0.2);
    assert_eq!(monitoring.collect.initial_delay, Duration::from_secs(3));
    assert_eq!(monitoring.collect.interval, Duration::from_secs(7));
    assert_eq!(monitoring.collect.min_interval, Duration::from_secs(1));
    assert_eq!(monitoring.analysis.rate_window, Duration::from_secs(21));
    assert_eq!(monitoring.analysis.history, 500);
    assert_eq!(errors("", &[("KOFFSET_COLLECTOR_INITIAL_DELAY", "0")], b""), "");
}

#[test]
fn variables_that_kubernetes_adds_for_a_koffset_service_change_nothing() {
    let variables = [("KOFFSET_PORT", "tcp://10.0.0.1:8080"), ("KOFFSET_SERVICE_HOST", "10.0.0.1")];
    assert_eq!(settings("", &variables, b"").listener.address.to_string(), ":9308");
}

#[test]
fn a_variable_of_koffset_is_rejected_by_name_and_a_secret_is_not_quoted() {
    let cases = [
        ("KOFFSET_KAFKA_SASL_JAAS_CONFIG", "password=hunter2", "this property does nothing without security.protocol"),
        ("KOFFSET_KAFKA_SECURITY_PROTOCOL", "TLS", "expected PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"),
        ("KOFFSET_KAFKA_BOOTSTRAP_SERVERS", "kafka", "the port is missing"),
        ("KOFFSET_COLLECTOR_INITIAL_INTERVAL", "5s", "\"5s\": expected a whole number"),
    ];
    for (name, value, message) in cases {
        let errors = errors("", &[(name, value)], b"");
        assert!(errors.starts_with(&format!("{name}: {message}")) && !errors.contains("hunter2"), "{errors}");
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "kafka:\n  isolation: read_committed\n  client-id: 1.10\ntime-lag.probes: 7\ncollect.align: false\nlog.format: json\n";
    let odd = "\u{feff}---\r\nkafka.isolation: READ_COMMITTED # why\r\nkafka: {client-id: '1.10'}\r\ntime-lag:\r\n  probes: \"7\"\r\n\
               x-shared: &shared {align: No}\r\ncollect:\r\n  <<: *shared\r\nlog: {format: JSON}\r\nsasl:\r\n";
    let utf16: Vec<u8> = odd.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in [clean.as_bytes(), odd.as_bytes(), &utf16] {
        let Settings { general, monitoring, .. } = settings("--config=FILE", &[], content);
        assert_eq!(monitoring.kafka.client_id, "1.10");
        assert_eq!(monitoring.analysis.max_lookups, 7);
        assert!(!monitoring.collect.align);
        assert!(monitoring.kafka.read_committed() && general.format == LogFormat::Json);
    }
    for empty in ["", "# nothing yet\n", "---\n"] {
        assert_eq!(errors("--config=FILE", &[], empty.as_bytes()), "");
    }
}

#[test]
fn a_value_in_the_file_is_taken_as_typed() {
    let values =
        "1.10 007 0x1F 0o7 +5 -0 1e3 1e999 1_000 .inf .NaN True no nULL 123456789012345678901234567890 2001-12-14";
    for value in values.split(' ') {
        for file in [
            format!("# café\r\nkafka.client-id: {value} # a comment\r\n"),
            format!("x-é: &id {value}\nkafka: {{client-id: *id}}"),
            format!("x-a: &a {{client-id: {value}}}\nkafka: {{<<: *a}}"),
        ] {
            assert_eq!(settings("--config=FILE", &[], file.as_bytes()).monitoring.kafka.client_id, value, "{file}");
        }
    }
}

#[test]
fn every_error_is_reported_at_once() {
    let file = "kafka:\n  sever: a:1\n  timeout: 5\ninterval: 1s\nsasl: {pasword: hunter2}\nlog.level: [a]\ntsl: {enabled: true}\n\
                clusters:\n  - name: a\n    web.listen-address: :1\n  - name: a\n";
    let line =
        "--config FILE --tls.enabld --verbosity=1 --verbosity=2 -X hunter2 --use.consumelag.zookeeper --kafka.server";
    let variables = [("LAGLINE_LOG_FORMAT", "xml"), ("LAGLINE_KAFKA_SERVERS", "a:1"), ("LAGLINE_PORT", "")];
    let (config, errors) = load_line(line, &variables, file.as_bytes());
    let starts = [
        "--tls.enabld: there is no such flag; the nearest is --tls.enabled",
        "--kafka.server: expected a value",
        "--verbosity: this setting is given twice",
        "--kafka.property: expected KEY=VALUE",
        "--use.consumelag.zookeeper: \"true\": lagline does not read offsets kept in ZooKeeper",
        "LAGLINE_LOG_FORMAT: \"xml\": expected one of text, json",
        "FILE:2: kafka.sever: there is no such key; the nearest is kafka.server",
        "FILE:3: kafka.timeout: \"5\": expected a duration",
        "FILE:4: interval: there is no such key; the nearest is ",
        "FILE:5: sasl.pasword: there is no such key; the nearest is sasl.password",
        "FILE:6: log.level: expected LEVEL",
        "FILE:7: tsl: there is no such key; the nearest is tls",
        "FILE:10: web.listen-address: this setting is for the whole process",
        "FILE:11: each cluster needs one `name`",
    ];
    assert!(errors.lines().count() == starts.len() && !errors.contains("hunter2"), "{errors}");
    for (error, start) in errors.lines().zip(starts) {
        assert!(error.starts_with(start), "{error}");
    }
    let warning = "LAGLINE_KAFKA_SERVERS: there is no such variable; the nearest is LAGLINE_KAFKA_SERVER";
    assert_eq!(Vec::from_iter(&config.diagnostics.warnings), [warning]);
}

#[test]
fn a_file_that_is_not_a_settings_file_is_rejected_by_line() {
    let bomb: String = (1..40).map(|level| format!("x-{level}: &a{level} [*a{0}, *a{0}]\n", level - 1)).collect();
    let cases = [
        ("a: [\n".to_owned(), "the file is not valid YAML"),
        ("- a\n".to_owned(), "FILE:1: expected keys"),
        ("verbosity: 1\n---\nverbosity: 2\n".to_owned(), "a second document starts at line 3"),
        ("verbosity: 1\nverbosity: 2\n".to_owned(), "FILE:2: verbosity: this setting is given twice"),
        ("[".repeat(99) + &"]".repeat(99), "the file nests deeper"),
        (format!("x-0: &a0 text\n{bomb}"), "more than the fixed limit of 2000000 keys and values"),
    ];
    for (content, message) in cases {
        // Unoptimised, the deepest file needs more stack than a test's thread has. lagline uses its main thread.
        let like_main_thread = std::thread::Builder::new().stack_size(8 << 20);
        let loading = like_main_thread.spawn(move || errors("--config=FILE", &[], content.as_bytes()));
        let errors = loading.unwrap().join().unwrap();
        assert!(errors.contains(message), "{errors}");
    }
}

#[test]
fn a_clusters_own_keys_override_all_else_and_one_cluster_can_be_chosen() {
    let file = b"clusters: [{name: a, kafka.client-id: own}, {name: b}]";
    let client_ids = |line| {
        let clusters = load_line(line, &[], file).0.clusters;
        clusters.into_iter().map(|cluster| cluster.settings.monitoring.kafka.client_id).collect::<Vec<_>>()
    };
    assert_eq!(client_ids("--config=FILE --kafka.client-id=flag"), ["own", "flag"]);
    assert_eq!(client_ids("record out.gz --config=FILE --cluster=a"), ["own"]);
    assert_eq!(
        errors("record out.gz --config=FILE", &[], file),
        "this command takes one cluster: choose it with --cluster (a, b)"
    );
}

#[test]
fn no_typo_shows_a_secret_or_opens_the_listener() {
    let cases = [
        ("check --sasl.pasword hunter2", "", "the nearest is --sasl.password"),
        ("check @FILE", "  --sasl.password=hunter2", "unexpected argument at position 2"),
        ("@FILE", "--sasl.password hunter2", "--sasl.password: expected = between"),
        ("record out.gz hunter2", "", "unexpected argument at position 3"),
        ("-sasl.password=hunter2", "", "a flag starts with two dashes"),
        ("--sasl.password= -hunter2", "", "the argument at position 2 is not a flag"),
        ("-X sasl.password:hunter2==", "", "expected KEY=VALUE"),
        ("--kafka.server=user:hunter2@127.0.0.1:1", "", "--kafka.server: "),
        ("--config=FILE --sasl.enabled", "sasl: {password: a,hunter2}", "a key on this line is not known"),
        ("--otlp.header=hunter2", "", "--otlp.header: expected KEY=VALUE"),
        ("--config=FILE", "sasl: {password:hunter2}", "sasl.password: expected a colon and a space"),
        ("--config=FILE", "web.bearer-token: !hunter2", "put the value in quotes"),
        ("--config=FILE", "web.bearer-token: !!hunter2", "put the value in quotes"),
        ("--config=FILE", "web.bearer-token: !a hunter2", "put the value in quotes"),
        ("--config=FILE", "web.bearer-token: !!int hunter2", "FILE:1: "),
        ("--config=FILE", "web.bearer-token: *hunter2", "FILE:1: "),
        ("--config=FILE", "web.bearer-token: #hunter2", "would leave the listener open"),
        ("--web.basic-auth.password=", "", "would leave the listener open"),
    ];
    for (line, content, message) in cases {
        let errors = errors(line, &[], content.as_bytes());
        assert!(errors.lines().count() == 1 && errors.contains(message) && !errors.contains("hunter2"), "{errors}");
    }
    let errors = errors("--sasl.pasword -hunter2", &[], b"");
    assert!(errors.contains("the argument at position 2 is not a flag") && !errors.contains("hunter2"), "{errors}");
}

#[test]
fn a_security_setting_without_its_switch_is_rejected_unless_the_switch_is_off() {
    let chart = "--server.tls.ca-file=a --server.tls.cert-file=b --server.tls.key-file=c --server.tls.mutual-auth-enabled=false";
    let rejected = [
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
    for (line, switch) in rejected {
        let found = errors(line, &[], b"");
        assert!(found.contains(&format!("without --{switch},")) && !found.contains("hunter2"), "{line}: {found}");
        assert_eq!(errors(&format!("{line} --no-{switch}"), &[], b""), "", "{line}");
    }
    let harmless = [
        chart,
        "--sasl.username= --sasl.mechanism=PLAIN --sasl.handshake=false --no-tls.insecure-skip-tls-verify --tls.ca-file=",
        "-X ssl.ca.location=a -X security.protocol=ssl",
        "replay recording.gz --tls.ca-file=a",
    ];
    for line in harmless {
        assert_eq!(errors(line, &[("AWS_REGION", "eu-west-1"), ("SASL_USER_PASSWORD", "x")], b""), "", "{line}");
    }
    let file = b"tls.ca-file: a\nclusters: [{name: a, tls.enabled: true}, {name: b}, {name: c, tls.enabled: no}]";
    let found = errors("--config=FILE", &[], file);
    assert!(found.lines().count() == 1 && found.starts_with("cluster b: FILE:1: tls.ca-file: "), "{found}");
}

#[test]
fn a_value_keeps_its_commas_in_a_yaml_map_or_list_and_its_equals_signs_everywhere() {
    let labels = |line, content: &str| {
        let labels = settings(line, &[], content.as_bytes()).metrics.labels;
        labels.iter().map(|label| format!("{}:{}", label.name, label.value)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(labels("--config=FILE", r#"kafka.labels: {team: "a,b", q: "x=y"}"#), "team:a,b q:x=y");
    assert_eq!(labels("--config=FILE", r#"kafka.labels: ["team=a,b", q=x=y]"#), "team:a,b q:x=y");
    assert_eq!(labels("--config=FILE", "kafka.labels: team=a,q=x=y"), "team:a q:x=y");
    assert_eq!(labels("--config=FILE", "kafka.labels: {team=a, q: b}"), "team:a q:b");
    assert_eq!(labels("--kafka.labels=team=a,q=x=y,", ""), "team:a q:x=y");

    let file = br#"{alerts.label: {a: "b,c=d"}, kafka.property: {debug: "broker,topic"}, otlp.header: {a: "b,c=="},
        sasl: {enabled: true, oauthbearer-extensions: {pool: "p,1"}}, kafka.server: ["a:1,b:2"]}"#;
    let read = settings("--config=FILE", &[], file);
    assert_eq!(read.outputs.alerts.labels[0].value, "b,c=d");
    assert_eq!(read.monitoring.kafka.properties[0].value, "broker,topic");
    assert_eq!(read.outputs.otlp.headers[0].key, "a");
    assert_eq!(read.outputs.otlp.headers[0].value, "b,c==");
    assert_eq!(servers(&read), ["a:1", "b:2"]);
    assert!(errors("--config=FILE", &[], b"kafka.labels: {a=b: c}").contains("a name in the map holds a `=`"));
}

#[test]
fn every_setting_that_shows_pairs_in_its_help_takes_a_yaml_map() {
    let schema = Schema::new(&commands::definition(), None);
    for setting in schema.settings.iter().filter(|setting| setting.name != "plugin") {
        assert_eq!(setting.value_type.is_pair(), setting.placeholder().contains('='), "{}", setting.name);
    }
}

#[test]
fn a_label_that_is_not_used_causes_a_warning() {
    let cases = [
        ("--kafka.labels=mycluster", "", "--kafka.labels: \"mycluster\" has no value, so it adds no label"),
        ("--config=FILE", "kafka.labels: {team: }", "kafka.labels: \"team\" has no value"),
        ("--alerts.label=team=", "", "--alerts.label: \"team\" has no value"),
        ("--kafka.labels=a=1,a=2", "", "the label \"a\" is given twice"),
    ];
    for (line, content, message) in cases {
        let warnings = Vec::from_iter(load_line(line, &[], content.as_bytes()).0.diagnostics.warnings);
        assert!(warnings.len() == 1 && warnings[0].contains(message), "{warnings:?}");
    }
}

#[test]
fn every_path_in_a_file_is_relative_to_that_file_whatever_its_folder_is_called() {
    let folder = tempfile::Builder::new().prefix("env=prod,").suffix("#").tempdir().unwrap();
    let file = folder.path().join("lagline.yaml");
    let content = "alerts: {slack: '@hook.txt', webhook: ['@/etc/hook', 'http://a/@b']}\n\
                   plugins: [mine.wasm: mine.yaml#/a]\nstate.file: state\nplugin.cache-dir: cache";
    std::fs::write(&file, content).unwrap();
    let mut config = load(vec!["--config".into(), file.into()], &Environment::new()).unwrap();
    let Settings { outputs, plugins, .. } = config.clusters.remove(0).settings;
    let beside = |name| folder.path().join(name);
    assert!(outputs.alerts.slack == [UrlOrFile::File(beside("hook.txt"))]);
    assert!(outputs.alerts.webhooks == [UrlOrFile::File("/etc/hook".into()), UrlOrFile::Url("http://a/@b".into())]);
    assert!(matches!(outputs.state_location(), crate::StateLocation::File(file) if file == beside("state")));
    assert_eq!(plugins.cache_folder(), Some(beside("cache")));
    assert_eq!(plugins.plugins[0].files(), [beside("mine.wasm"), beside("mine.yaml")]);
    assert_eq!(plugins.plugins[0].pointer, "/a");
    assert_eq!(settings("--plugin.cache-dir=", &[], b"").plugins.cache_folder(), None);
}

#[test]
fn a_list_of_anchors_is_merged_and_the_first_wins() {
    let file = b"x-a: &a {kafka.server: 'a:1', kafka: {client-id: a}}\nx-b: &b {kafka.server: 'b:1', kafka.timeout: 9s}
clusters:\n  - name: one\n    <<: [*a, *b]\n    plugins:\n      - filter: {<<: [{}, {}]}\n";
    let read = settings("--config=FILE", &[], file);
    assert_eq!(servers(&read), ["a:1"]);
    assert_eq!((&*read.monitoring.kafka.client_id, read.monitoring.kafka.timeout.as_secs()), ("a", 9));
}

#[test]
fn another_programs_file_gets_one_error_that_says_what_to_do() {
    for (file, advice) in [
        ("logger:\n  level: info\nkafka:\n  clientId: kminion\n  brokers: [a:1]\n", "kminion's config file"),
        ("minion:\r\n  endToEnd: {enabled: true}\r\n", "kminion's config file"),
        ("[general]\npidfile=\"b.pid\"\n\n[cluster.local]\nclass-name=\"kafka\"\n", "Burrow's config file"),
        ("cluster:\n  local:\n    class-name: kafka\n", "Burrow's config file"),
        ("security.protocol=SSL\nssl.key.password=hunter2\n", "give it as --kafka.config-file"),
    ] {
        let errors = errors("--config=FILE", &[], file.as_bytes());
        assert!(errors.contains(advice) && errors.lines().count() == 1 && !errors.contains("hunter2"), "{errors}");
    }
}

#[test]
fn a_flag_of_another_command_and_every_bad_librdkafka_property_are_named() {
    let errors = errors("check --watch --tls.enabled -Xfoo=1 -Xacks=many -Xssl.truststore.password=hunter2", &[], b"");
    let expected = [
        "--watch: this command does not take the flag, which is for `lagline lag`",
        "-X: librdkafka property foo: No such",
        "-X: librdkafka property acks: ",
        "-X ssl.truststore.password: this is a Java client's property",
    ];
    assert!(
        errors.lines().count() == 4 && errors.lines().zip(expected).all(|(line, start)| line.starts_with(start)),
        "{errors}"
    );
}

#[test]
fn only_a_plugin_whose_inputs_are_the_same_on_every_cluster_shares_them() {
    let file = b"plugins: [relabel, mirrormaker]
plugin.input: {relabel: {teams: 'file:teams.json'}, mirrormaker: {offsets: 'kafka:offsets'}}
clusters:\n  - name: a\n  - {name: b, plugin.input: {relabel: {teams: 'file:b.json'}}}\n";
    let (config, errors) = load_line("--config=FILE", &[], file);
    assert_eq!(errors, "");
    let specs = config.clusters.iter().flat_map(|cluster| cluster.settings.plugin_specs().unwrap());
    assert_eq!(Vec::from_iter(specs.map(|spec| spec.shares_inputs)), [true, false, false, false]);
}

#[test]
fn a_properties_file_ranks_below_flags_and_a_clusters_own_file_above_the_shared_keys() {
    let properties = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&properties, "bootstrap.servers=file:1\nclient.id=file\nsecurity.protocol=SSL").unwrap();
    let path = properties.path().display();
    let read = settings(&format!("--command-config {path} --kafka.client-id=flag"), &[], b"");
    assert_eq!((&*servers(&read)[0], &*read.monitoring.kafka.client_id), ("file:1", "flag"));

    let file = format!(
        "kafka.server: shared:1\nsasl: {{enabled: true, username: a, password: b}}\nclusters:\n  - {{name: a, kafka.config-file: {path}}}\n  - name: b"
    );
    let (config, _) = load_line("--config=FILE", &[], file.as_bytes());
    assert_eq!(
        Vec::from_iter(config.clusters.iter().flat_map(|cluster| servers(&cluster.settings))),
        ["file:1", "shared:1"]
    );
    let uses_sasl = config.clusters.iter().map(|cluster| cluster.settings.monitoring.sasl.build().unwrap().is_some());
    assert_eq!(Vec::from_iter(uses_sasl), [false, true]);

    // The file's PLAINTEXT must not pass for the user's consent to ignore a TLS flag.
    let errors = errors("--kafka.config-file=FILE --tls.ca-file=ca.pem", &[], b"security.protocol=PLAINTEXT");
    assert!(errors.starts_with("--tls.ca-file: this setting does nothing without --tls.enabled"), "{errors}");
}

#[test]
fn the_aws_region_is_taken_from_an_msk_brokers_name() {
    for (server, has_region) in [
        ("b-1.shop.ab12cd.c2.kafka.eu-west-1.amazonaws.com:9098", true),
        ("boot-ab12.c1.kafka-serverless.cn-north-1.amazonaws.com.cn:9098", true),
        ("proxy.elb.amazonaws.com:9098", false),
    ] {
        let read = settings(&format!("--sasl.enabled --sasl.mechanism=awsiam --kafka.server={server}"), &[], b"");
        assert_eq!(read.monitoring.sasl.build().is_ok(), has_region, "{server}");
    }
}
