//! Tests `lagline lag` and shell completions.

use std::process::Command;

use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Process, built, free_address, wait_until};
use serde_json::Value;

use crate::{Case, awkward_group_ids};

pub fn arguments(case: &Case, more: &[&str]) -> Vec<String> {
    let own = [
        format!("--kafka.server={}", case.direct),
        format!("--group.filter=^{}-", case.name),
        format!("--topic.filter=^{}$", case.name),
    ];
    let usual = ["lag", "--collect.interval=200ms", "--rate.window=6s", "--kafka.timeout=90s"];
    usual
        .iter()
        .map(|argument| argument.to_string())
        .chain(own)
        .chain(more.iter().map(|argument| argument.to_string()))
        .collect()
}

/// Runs lagline, and returns its exit code, standard output and standard error.
pub fn run(arguments: &[impl AsRef<std::ffi::OsStr>]) -> (i32, String, String) {
    let output = Command::new(built("lagline")).env_clear().args(arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn lag_shows_groups_instances_and_partitions_and_escapes_their_names() {
    let mut case = Case::new("table").topic(&[10, 20]);
    let group = case.group("pay", &[4, 5]);
    let _member = consume(&case.direct, &group, "table", Protocol::Classic, Pace::Stuck);
    let ids = awkward_group_ids("table-");
    for id in ids.iter() {
        case.admin.commit(id, "table", &[10]);
    }

    let (status, table, warnings) = run(&arguments(&case, &[]));
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split_whitespace())));
    assert_eq!((status, &*warnings, rows.len()), (0, "", 1 + ids.len()), "{table}");
    assert!(rows[1][..5] == [&*group, "classic", "Stable", "1", "21"] && rows[1][5].ends_with('s'), "{table}");
    assert!(rows[0][6..8] == ["PRODUCED/S", "CONSUMED/S"] && rows[1][6..8] == ["0", "0"], "{table}");
    assert!(table.contains(r"tab\t\r\u{1b}[31m") && !table.replace('\n', "").contains(char::is_control));

    let (_, table, _) = run(&arguments(&case, &[&group]));
    let has_row = |start: &[&str]| {
        table
            .lines()
            .any(|line| Vec::from_iter(line.split_whitespace()).windows(start.len()).any(|cells| cells == start))
    };
    assert!(has_row(&["rdkafka", "127.0.0.1", "2", "21"]) && has_row(&["table", "1", "5", "20", "15"]), "{table}");
    let printed: Value = serde_json::from_str(&run(&arguments(&case, &["--json", &ids[0]])).1).unwrap();
    assert_eq!((printed["group"].as_str(), printed["lag"].as_u64()), (Some(&*ids[0]), Some(0)));

    let mut watching =
        Process::start(built("lagline"), |command| command.args(arguments(&case, &[&group, "--watch", "--json"])));
    wait_until("three lines", || watching.log().matches("\"lag\":21").count() > 9);
    watching.signal("INT");
    assert!(watching.wait().success());
}

#[test]
fn lag_measures_the_rates_unless_it_is_told_to_be_quick() {
    let mut case = Case::new("pace").topic(&[10]);
    let group = case.group("g", &[4]);
    let rates = |flags: &[&str]| {
        let (_, table, _) =
            run(&[&["lag", &group, "--kafka.timeout=90s", "--kafka.server", &case.direct], flags].concat());
        let row = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
        [row[6].parse::<f64>().ok(), row[7].parse().ok()]
    };
    let measured = std::thread::scope(|scope| {
        let command = scope.spawn(|| rates(&[]));
        wait_until("the table", || {
            case.produce(&[50]);
            command.is_finished()
        });
        command.join().unwrap()
    });
    assert!(measured[0] > Some(0.0) && measured[1] == Some(0.0), "{measured:?}");
    assert_eq!(rates(&["--quick", "--rate.window=1h"]), [None, None]);
}

#[test]
fn a_script_can_wait_for_a_drain() {
    let mut case = Case::new("drain").topic(&[10]);
    let group = case.group("g", &[4]);
    let cases: [(&[&str], i32, &str); 7] = [
        (&["--max-lag=6", "--max-seconds=3600"], 0, ""),
        (&[&group, "--max-lag", "5"], 3, "has 6 offsets to read, more than --max-lag=5"),
        (&[&group, "--max-seconds=0"], 3, "more than --max-seconds=0"),
        (&[&group, "--max-lag=0", "--wait", "3s"], 3, "waiting: group \"drain-g\""),
        (&["drain-typo", "--max-lag=0"], 1, "there is no group \"drain-typo\""),
        (&["--wait"], 2, "--max-lag"),
        (&["--max-lag=few"], 1, "--max-lag"),
    ];
    for (flags, status, part) in cases {
        let ended = run(&arguments(&case, flags));
        assert!(ended.0 == status && ended.2.contains(part), "{flags:?}: {ended:?}");
    }
    let mut wider = Case::new("drainer").topic(&[10, 1]);
    let half = wider.group("half", &[10]);
    let (status, _, error) = run(&arguments(&wider, &[&half, "--max-lag=0"]));
    assert!(status == 3 && error.contains("no commit on a partition that holds records"), "{error}");
    let (status, _, error) = run(&["lag", "--max-lag=0", &format!("--kafka.server={}", free_address())]);
    assert!(status == 1 && error.contains("cannot use any broker"), "{error}");

    let mut waiting =
        Process::start(built("lagline"), |command| command.args(arguments(&case, &["--max-lag=0", "--wait", &group])));
    wait_until("it to wait", || waiting.log().contains("waiting"));
    case.admin.commit(&group, "drain", &[10]);
    assert!(waiting.wait().success());
}

#[test]
fn bash_completes_commands_and_flags() {
    let (_, script, _) = run(&["completions", "bash"]);
    let trial = r#"for line in "lagline la" "lagline lag --max-s"; do COMP_WORDS=($line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _lagline lagline "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"; done"#;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script + trial).unwrap();
    assert_eq!(Command::new("bash").arg(file.path()).output().unwrap().stdout, b"lag\n--max-seconds\n");
}
