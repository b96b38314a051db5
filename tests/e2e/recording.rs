//! Tests recording real Kafka, and replaying the recording without Kafka.

use std::path::Path;

use lagline_rig::tap::Action;
use lagline_rig::{Lagline, Process, Scrape, built};

use crate::Case;
use crate::plugins::plugin;
use crate::receiver::Receiver;

pub const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/recording.gz");
const ENDED: &str = "the recording has ended";

fn replay(file: &Path, flags: &[&str]) -> Lagline {
    let lagline = Lagline::start(&[&["replay", file.to_str().unwrap(), "--speed=max"], flags].concat(), &[]);
    lagline.wait_for_log(ENDED);
    lagline
}

fn of_kafka(scrape: &Scrape) -> Vec<&str> {
    scrape.text.lines().filter(|line| line.starts_with("kafka_")).collect()
}

#[test]
fn a_replay_serves_the_recorded_series_even_if_the_file_is_truncated() {
    let mut case = Case::new("tape").topic(&[10, 20]);
    case.group("g", &[4, 5]);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("night.gz");
    let record = || {
        let mut recorder = Process::start(built("lagline"), |command| {
            command.env_clear().arg("record").arg(&file).args(["--snapshots=3", "--collect.interval=200ms"]);
            command.args(["--topic.filter=^tape$", "--group.filter=^tape-", &format!("--kafka.server={}", case.tapped)])
        });
        (recorder.wait().success(), recorder.log())
    };
    assert!(record().0);
    let bytes = std::fs::read(&file).unwrap();
    let (overwrote, message) = record();
    assert!(!overwrote && message.contains("must be a new file") && std::fs::read(&file).unwrap() == bytes);

    let live = case.lagline(&[]).fresh();
    let replayed = replay(&file, &[]).scrape();
    assert_eq!((of_kafka(&replayed), replayed.one("lagline_cycles_total")), (of_kafka(&live), Some(3.0)));

    std::fs::write(&file, &bytes[..bytes.len() - 10]).unwrap();
    let cut_off = replay(&file, &[]);
    assert!(cut_off.process.log().contains("the recording is truncated after 2 cycles"));
    assert_eq!(of_kafka(&cut_off.scrape()), of_kafka(&live));
}

#[test]
fn a_rolling_recording_is_bounded_and_holds_what_plugins_hide_and_an_outage() {
    let mut case = Case::new("roll").topic(&[10]);
    let group = case.group("g", &[4]);
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rolling.gz");
    let filter = plugin("filter", "drop: {groups: {}}");
    let flags =
        [&filter.0, &format!("--record.file={}", file.display()), "--record.max-size=12KB", "--collect.interval=50ms"];
    let lagline = case.lagline(&flags);
    let scrape = lagline.scrape_until("many cycles", |scrape| {
        assert!(file.metadata().unwrap().len() <= 12_000 && !scrape.text.contains(&group));
        scrape.one("lagline_cycles_total") > Some(40.0)
    });
    let replayed = replay(&file, &[]).scrape();
    assert!(
        replayed.lags(&group) == [Some(6.0)]
            && replayed.one("lagline_cycles_total") < scrape.one("lagline_cycles_total")
    );

    case.tap.rule(|_| Action::Cut);
    lagline.after_cycles(8);
    let outage = replay(&file, &["--collect.interval=50ms", "--collect.stale-after=100ms"]);
    assert_eq!((outage.scrape().lags(&group), outage.scrape().one("lagline_up")), ([None], Some(0.0)));
    assert_eq!(outage.alerts()[0]["name"], "LaglineDataStale");
}

#[test]
fn a_replay_evaluates_rules_on_recorded_time_and_delivers_alerts_only_on_request() {
    let rule = |held_for| {
        plugin(
            "alert",
            &format!("rules: [{{name: Slow, match: {{group: slow}}, seconds: {{above: 5s}}, for: {held_for}}}]"),
        )
    };
    let webhook = Receiver::start();
    let short = rule("30s");
    let long = rule("5m");
    let state = |lagline: &Lagline| lagline.alerts()[0]["state"].clone();
    assert_eq!(state(&replay(Path::new(DEMO), &[&long.0])), "pending");

    let folder = tempfile::tempdir().unwrap();
    let state_file = format!("--state.file={}", folder.path().join("state").display());
    let mut quiet = replay(Path::new(DEMO), &[&short.0, &webhook.flag(), &state_file]);
    assert_eq!(state(&quiet), "firing");
    quiet.process.signal("TERM");
    assert!(quiet.process.wait().success() && webhook.bodies().is_empty());
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);

    let _delivering = replay(Path::new(DEMO), &[&short.0, &webhook.flag(), "--deliver-alerts"]);
    webhook.expect("Slow", &["firing"]);
}

#[test]
fn a_replay_can_be_limited_to_a_range_of_time() {
    let whole = replay(Path::new(DEMO), &[]);
    let samples = whole.api("groups/billing-stuck/history").1["samples"].take();
    let [from, until] = [2, 5].map(|index| samples[index]["at"].as_str().unwrap());
    // A time without an offset is in UTC.
    let from_as_typed = from.replace('T', " ").replace('Z', "");
    let part = replay(Path::new(DEMO), &["--from", &from_as_typed, "--until", &until.replace('Z', "+00:00")]);
    let replayed = part.api("groups/billing-stuck/history").1["samples"].take();
    assert_eq!(replayed.as_array().unwrap(), &samples.as_array().unwrap()[2..=5]);

    for (flag, message) in
        [("--from=2100-01-01T00:00:00Z", "it runs from 20"), ("--until=yesterday", "such as 2026-01-31T")]
    {
        let (status, _, errors) =
            crate::lag_command::run(&["replay", DEMO, "--exit", "--web.listen-address=127.0.0.1:0", flag]);
        assert!(status != 0 && errors.contains(message), "{errors}");
    }
}
