//! Tests lag events, on standard output and at a real Collector.

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Collector, Lagline, Process, built, free_address, wait_for, wait_until};
use serde_json::Value;

use crate::Case;
use crate::otlp::PROTOCOLS;

/// Returns the events that lagline has printed, each in the form `event lag`.
fn printed(lagline: &Lagline) -> Vec<String> {
    let log = lagline.process.log();
    let events = log.split_inclusive('\n').filter(|line| line.starts_with('{') && line.ends_with('\n'));
    let events = events.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let brief = |event: Value| {
        humantime::parse_rfc3339(event["@timestamp"].as_str().unwrap()).unwrap();
        assert_eq!(event["lagline"]["group"], "told-a\n\"b");
        format!("{} {}", event["lagline"]["event"].as_str().unwrap(), event["lagline"]["lag"])
    };
    events.map(brief).collect()
}

#[test]
fn an_event_is_printed_each_cycle_or_on_each_change() {
    let mut case = Case::new("told").topic(&[10]);
    let group = case.group("a\n\"b", &[4]);
    let each_cycle = case.lagline(&["--events.output=stdout"]);
    let on_change = case.lagline(&["--events.output=stdout", "--events.on=change"]);
    wait_until("some events", || printed(&each_cycle).len() > 3);
    assert!(printed(&each_cycle).iter().all(|event| event == "group 6"));

    on_change.after_cycles(3);
    case.admin.commit(&group, "told", &[9]);
    on_change.after_cycles(4);
    case.admin.delete_group(&group);
    let events = wait_for("the group to go", || {
        Some(printed(&on_change)).filter(|events| events.last().is_some_and(|event| event == "gone null"))
    });
    // A group is unknown for one cycle before it is gone, and its status is unknown in the first cycle.
    let events = Vec::from_iter(events.iter().filter(|&event| event != "group null"));
    assert_eq!(events, ["group 6", "group 6", "group 1", "gone null"]);
}

#[test]
fn events_arrive_as_otlp_logs() {
    let mut case = Case::new("logged").topic(&[10]);
    let group = case.group("g", &[4]);
    let _member = consume(&case.direct, &group, "logged", Protocol::Classic, Pace::Stuck);
    for protocol in PROTOCOLS {
        let collector = Collector::start(Value::Null);
        let target =
            [format!("--otlp.endpoint=http://{}", collector.address(protocol)), format!("--otlp.protocol={protocol}")];
        let lagline = case.lagline(&[&target[0], &target[1], "--events.output=otlp", "--events.per=instance"]);
        let record =
            wait_for("a log record", || collector.logs().pop().filter(|record| record["body"].contains(": ok")));
        let fields = ["lagline.event", "lagline.group", "lagline.lag", "lagline.host", "service.name"];
        assert_eq!(fields.map(|field| &*record[field]), ["instance", &group, "6", "127.0.0.1", "lagline"]);
        assert!(record["body"].ends_with("in group logged-g: ok, lag 6"));

        drop(collector);
        let scrape = lagline.scrape_until("a failure", |scrape| scrape.one("lagline_event_failures_total") > Some(0.0));
        assert!(scrape.one("lagline_events_total") > Some(0.0) && scrape.lags(&group) == [Some(6.0)]);
    }
}

#[test]
fn a_stalled_stdout_reader_blocks_neither_cycles_nor_the_exit() {
    let mut case = Case::new("full-pipe").topic(&[10]);
    case.group(&"x".repeat(30_000), &[4]);
    let folder = tempfile::tempdir().unwrap();
    let address = free_address();
    let script = r#"mkfifo full && exec "$0" "$@" 1<> full"#;
    let flags = [
        "--events.output=stdout",
        "--collect.interval=100ms",
        "--group.filter=^full-pipe-",
        "--topic.filter=^full-pipe$",
    ];
    let mut process = Process::start("sh", |command| {
        command.current_dir(&folder).args(["-c", script]).arg(built("lagline")).args(flags);
        command.args([format!("--kafka.server={}", case.direct), format!("--web.listen-address={address}")])
    });
    wait_until("many cycles", || process.log().matches("cycle done").count() > 10);
    process.signal("TERM");
    assert!(process.wait().success());
}
