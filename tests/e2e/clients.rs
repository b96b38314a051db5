//! Tests the librdkafka client, and compares it with the native client.

use std::time::Duration;

use kafka_protocol::messages::{ApiKey, ListGroupsResponse};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Producer, Protocol, consume};
use lagline_rig::{Kafka, KafkaOptions, Scrape, number_from};

use crate::Case;
use crate::secured_broker::CLIENTS;

/// Returns the lines about Kafka, without times and rates, which differ from one run to the next.
fn counted(scrape: &Scrape) -> Vec<&str> {
    let about_kafka = |line: &&str| line.starts_with("kafka_") || line.contains("group=") || line.contains("topic=");
    let varies =
        |line: &&str| ["second", "_ts", "status"].iter().any(|part| line.split('{').next().unwrap().contains(part));
    scrape.text.lines().filter(about_kafka).filter(|line| !varies(line)).collect()
}

#[test]
fn both_clients_give_the_same_offsets_lags_and_members() {
    let mut case = Case::new("twin").topic(&[10, 20, 30]);
    let groups = [("classic", &[1, 2, 3][..]), ("848", &[4, 5, 6]), ("half", &[7]), ("ahead", &[99, 0, 0])];
    let [classic, consumer, ..] = groups.map(|(suffix, offsets)| case.group(suffix, offsets));
    case.admin.delete_records_before("twin", 1, 3);
    let live = [(&classic, Protocol::Classic), (&consumer, Protocol::Consumer)];
    let _members = live.map(|(group, protocol)| consume(&case.direct, group, "twin", protocol, Pace::Stuck));
    let open = Producer::in_transaction(&case.direct, "twin");
    open.send("twin", &[5]);

    for (isolation, lag) in [("--kafka.isolation=read_uncommitted", 14.0), ("--kafka.isolation=read_committed", 9.0)] {
        let flags = [isolation, "--metrics.detail=partition", "--metrics.names=kafka_exporter,lagline,koffset"];
        let [native, librdkafka] = CLIENTS.map(|client| case.lagline(&[&flags[..], &[client]].concat()));
        for lagline in [&native, &librdkafka] {
            lagline.scrape_until("topic configs", |scrape| scrape.one("lagline_topic_min_insync_replicas").is_some());
        }
        native.scrape_until("both members", |scrape| scrape.all("lagline_member_lag_offsets", &[]).len() == 2);
        let scrapes = [native.fresh(), librdkafka.fresh()];
        assert_eq!(counted(&scrapes[0]), counted(&scrapes[1]));
        assert_eq!(scrapes[1].lags(&classic), [Some(lag), Some(18.0), Some(27.0)]);
        assert_eq!(scrapes[1].all("lagline_kafka_requests_total", &[]), []);
        librdkafka.scrape_until("lag in seconds", |scrape| scrape.of_group("lagline_lag_seconds", &classic).is_some());
    }
}

#[test]
fn librdkafka_survives_a_coordinator_move_and_a_broker_restart() {
    let mut kafka = Kafka::start(KafkaOptions {
        brokers: 2,
        properties: "broker.session.timeout.ms=20000",
        ..KafkaOptions::default()
    });
    let mut case = Case::on(&kafka, "move").topic(&[10, 10]);
    let group = case.group_on(2, &[4, 4]);
    let on_first = usize::from(case.admin.leaders("move")[0] != 1);
    let lagline = case.lagline(&[
        "-X",
        "socket.keepalive.enable=true",
        "--kafka.timeout=12s",
        "--metrics.names=kafka_exporter,koffset",
    ]);
    let until = |coordinator: &str, lags: [Option<f64>; 2]| {
        lagline.scrape_until("the lags", |scrape| {
            assert!(scrape.lags::<2>(&group).into_iter().flatten().all(|lag| [6.0, 3.0].contains(&lag)));
            scrape.lags(&group) == lags && scrape.get("koffset_group_info", &[("coordinator", coordinator)]).is_some()
        })
    };
    until("2", [Some(6.0); 2]);

    kafka.stop_broker(2);
    case.admin = kafka.admin();
    case.admin.commit(&group, "move", &[7, 7]);
    until("1", [0, 1].map(|partition| (partition == on_first).then_some(3.0)));
    kafka.restart_broker(2);
    until("1", [Some(3.0); 2]);

    // The coordinator moves back while broker 1 is running, so broker 1 responds with NOT_COORDINATOR.
    lagline_rig::wait_until("the coordinator to move back", || {
        case.admin.elect_preferred_leaders();
        case.admin.coordinator(&group) == 2
    });
    until("2", [Some(3.0); 2]);
}

/// `LIBRDKAFKA_GROUPS` sets the number of groups, for a longer run.
#[test]
fn librdkafka_survives_thousands_of_groups_a_restart_and_a_link_too_slow_for_its_timeout() {
    const THREADS: u64 = 20;
    let mut kafka = Kafka::start(KafkaOptions::default());
    let case = Case::on(&kafka, "many").topic(&[10]);
    let groups = number_from("LIBRDKAFKA_GROUPS", 6_000);
    std::thread::scope(|scope| {
        for first in 0..THREADS {
            let mut admin = kafka.admin();
            let numbers = (first..groups).step_by(THREADS as usize);
            scope.spawn(move || numbers.for_each(|number| admin.commit(&format!("many-{number}"), "many", &[4])));
        }
    });
    let has_all = |scrape: &Scrape| {
        let lags = scrape.all("kafka_consumergroup_lag", &[]);
        assert!(lags.iter().all(|&(_, lag)| lag == 6.0));
        lags.len() as u64 == groups
    };
    let flags = [CLIENTS[1], "--metrics.names=kafka_exporter,lagline", "--collect.interval=2s"];
    let lagline = case.lagline(&flags);
    let scrape = lagline.scrape_until("every group's lag", has_all);
    println!("{groups} groups took {:?} s", scrape.one("lagline_cycle_duration_seconds"));

    kafka.stop_broker(1);
    lagline.scrape_until("a failed cycle", |scrape| scrape.one("lagline_up") == Some(0.0));
    kafka.restart_broker(1);
    lagline.scrape_until("recovery", |scrape| scrape.one("lagline_up") == Some(1.0) && has_all(scrape));
    drop(lagline);

    kafka.tap.delay_all(Duration::from_millis(300));
    let hurried = case.lagline(&[&flags[..], &["--kafka.timeout=3s", "--group.name=many-unlisted"]].concat());
    hurried.wait_for_log("the request timed out");
    has_all(&hurried.after_cycles(6));
    assert_eq!(kafka.log().errors_caused_by("many"), [""; 0]);
}

#[test]
fn a_list_offsets_request_that_librdkafka_loses_leaves_the_lag_unknown() {
    let mut case = Case::new("unanswered").topic(&[10]);
    let group = case.group("g", &[4]);
    case.tap.rule(|request| if request.api == ApiKey::ListOffsets { Action::Cut } else { Action::Pass });
    let lagline = case.lagline(&[CLIENTS[1], "--kafka.timeout=9s"]);
    lagline.wait_for_log("cannot read offsets");
    assert!(!lagline.process.log().contains("responded with no offset") && lagline.scrape().lags(&group) == [None]);
}

#[test]
fn a_named_group_is_watched_though_no_broker_lists_it() {
    let mut case = Case::new("named").topic(&[10]);
    let named = case.group_on(1, &[4]);
    let unnamed = case.group("other", &[4]);
    case.tap.rule(|request| match request.api {
        ApiKey::ListGroups => Action::rewrite(request, |response: &mut ListGroupsResponse| response.groups.clear()),
        _ => Action::Pass,
    });
    for client in CLIENTS {
        let lagline = case.lagline(&[client, "--group.name", &named, "--group.name=named-nobody", "--group.filter=^$"]);
        let scrape = lagline.fresh();
        assert_eq!([scrape.lags(&named), scrape.lags(&unnamed)], [[Some(6.0)], [None]]);
        assert_eq!(scrape.all("kafka_consumergroup_members", &[]).len(), 1);
        assert!(!lagline.process.log().contains("shows no groups"));
    }

    let lagline = case.lagline(&["--group.name", &named]);
    lagline.fresh();
    case.tap.rule(|request| match request.api {
        ApiKey::ListGroups if request.broker == 2 => Action::Cut,
        ApiKey::ListGroups => Action::rewrite(request, |response: &mut ListGroupsResponse| response.groups.clear()),
        _ => Action::Pass,
    });
    assert_eq!(
        lagline.after_cycles(4).lags(&named),
        [Some(6.0)],
        "an error on another broker must not affect the group"
    );
}
