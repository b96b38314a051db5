//! Tests error codes and malformed responses that real Kafka cannot give on cue. The tap writes them into real
//! responses.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::list_groups_response::ListedGroup;
use kafka_protocol::messages::*;
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Scrape, text};

use crate::Case;

const LAGS: [Option<f64>; 3] = [Some(9.0), Some(18.0), Some(27.0)];

/// Creates a topic with a partition on each broker, and a group that broker 2 coordinates.
fn topic_and_group(name: &'static str) -> (Case, String) {
    let mut case = Case::new(name).topic(&[10, 20, 30]);
    let group = case.group_on(2, &[1, 2, 3]);
    (case, group)
}

fn is_unknown(scrape: &Scrape, group: &str) -> bool {
    scrape.lags(group) == [None; 3]
        && scrape.of_group("lagline_unknown_partitions", group) == Some(3.0)
        && scrape.of_group("kafka_consumergroup_lag_sum", group).is_none()
}

#[test]
fn groups_of_a_loading_coordinator_are_unknown_until_it_has_loaded() {
    let (case, group) = topic_and_group("loading");
    let lagline = case.lagline(&[]);
    assert_eq!(lagline.fresh().lags(&group), LAGS);
    case.tap.rule(|request| match (request.api, request.broker) {
        (ApiKey::ListGroups, 2) => Action::rewrite(request, |listing: &mut ListGroupsResponse| {
            listing.groups = Vec::new();
            listing.error_code = ResponseError::CoordinatorLoadInProgress.code();
        }),
        (ApiKey::OffsetFetch, 2) => Action::rewrite(request, |commits: &mut OffsetFetchResponse| {
            for group in &mut commits.groups {
                group.topics = Vec::new();
                group.error_code = ResponseError::CoordinatorLoadInProgress.code();
            }
        }),
        _ => Action::Pass,
    });
    let scrape = lagline.after_cycles(5);
    assert!(is_unknown(&scrape, &group), "{}", scrape.text);
    assert_eq!(
        (scrape.one("lagline_unknown_groups"), scrape.one("lagline_group_listing_complete")),
        (Some(1.0), Some(0.0))
    );
    case.tap.restore();
    assert_eq!(lagline.fresh().lags(&group), LAGS);
}

#[test]
fn a_group_listed_by_the_wrong_broker_or_by_two_has_one_series() {
    let (case, group) = topic_and_group("moving");
    let lagline = case.lagline(&[]);
    for listed_by in [&[1, 2, 3][..], &[3]] {
        let listed = ListedGroup::default().with_group_id(text(&group)).with_group_state(text("Empty"));
        case.tap.rule(move |request| {
            let groups = listed_by.contains(&request.broker).then(|| listed.clone()).into_iter().collect();
            let list = move |listing: &mut ListGroupsResponse| listing.groups = groups;
            if request.api == ApiKey::ListGroups { Action::rewrite(request, list) } else { Action::Pass }
        });
        assert_eq!(lagline.fresh().lags(&group), LAGS, "listed by {listed_by:?}");
    }
}

#[test]
fn a_leader_that_has_moved_is_found_in_the_same_cycle() {
    let (case, group) = topic_and_group("leader");
    // The first Metadata response names the wrong leaders, which then reject lagline's requests.
    let mut metadata_requests = 0;
    case.tap.rule(move |request| {
        metadata_requests += u32::from(request.api == ApiKey::Metadata);
        let misdirect = |metadata: &mut MetadataResponse| {
            let partitions = metadata.topics.iter_mut().flat_map(|topic| &mut topic.partitions);
            for partition in partitions {
                partition.leader_id = BrokerId(partition.leader_id.0 % 3 + 1);
            }
        };
        if request.api == ApiKey::Metadata && metadata_requests == 1 {
            Action::rewrite(request, misdirect)
        } else {
            Action::Pass
        }
    });
    let lagline = case.lagline(&["--collect.interval=1h", "--time-lag.probes=0"]);
    let first = lagline.scrape_until("a snapshot", |scrape| scrape.one("kafka_brokers").is_some());
    assert_eq!(first.lags(&group), LAGS);
}

#[test]
fn a_failed_describe_groups_request_loses_only_the_members() {
    let (case, group) = topic_and_group("undescribed");
    let _member = consume(&case.direct, &group, case.name, Protocol::Classic, Pace::Stuck);
    case.tap.rule(|request| if request.api == ApiKey::DescribeGroups { Action::Cut } else { Action::Pass });
    let lagline = case.lagline(&["--collect.interval=1h", "--time-lag.probes=0"]);
    let first = lagline.scrape_until("a snapshot", |scrape| scrape.one("kafka_brokers").is_some());
    assert_eq!((first.lags(&group), first.one("kafka_consumergroup_members")), (LAGS, None));
}

#[test]
fn a_connection_closed_while_idle_fails_no_cycle() {
    let (case, group) = topic_and_group("idle");
    let lagline = case.lagline(&[]);
    lagline.fresh();
    let mut uncut = vec![1, 2, 3];
    case.tap.rule(move |request| match uncut.iter().position(|&broker| broker == request.broker) {
        Some(index) => {
            uncut.remove(index);
            Action::Cut
        }
        None => Action::Pass,
    });
    assert_eq!(lagline.after_cycles(3).lags(&group), LAGS);
    assert!(!lagline.process.log().contains("WARN"), "{}", lagline.process.log());
}

#[test]
fn a_garbled_response_makes_its_positions_unknown() {
    let (case, group) = topic_and_group("garbled");
    let lagline = case.lagline(&[]);
    lagline.fresh();
    for api in [ApiKey::ListOffsets, ApiKey::ListGroups, ApiKey::OffsetFetch] {
        // Everything after the header is replaced with the largest possible array lengths.
        let garble =
            || Action::Garble(Box::new(|frame| [&frame[..5], &b"\xff\xff\xff\xff\x07".repeat(50)].concat().into()));
        case.tap.rule(move |request| if request.api == api { garble() } else { Action::Pass });
        let scrape = lagline.fresh();
        if api == ApiKey::ListGroups {
            // A known group is then read at its coordinator.
            assert_eq!((scrape.lags(&group), scrape.one("lagline_group_listing_complete")), (LAGS, Some(0.0)));
        } else {
            assert!(is_unknown(&scrape, &group), "{api:?}: {}", scrape.text);
        }
        assert!(lagline.process.log().contains(&format!("{api:?} response is malformed")));
    }
    case.tap.restore();
    assert_eq!(lagline.fresh().lags(&group), LAGS);
}

#[test]
fn an_exceeded_limit_fails_the_cycle_and_names_its_flag() {
    let (case, _) = topic_and_group("limits");
    for (limit, message) in [
        ("--kafka.max-response-size=200", "over the limit of 200 bytes; raise --kafka.max-response-size"),
        ("--collect.max-positions=2", "more than 2 positions: raise --collect.max-positions"),
    ] {
        let lagline = case.lagline(&[limit]);
        let scrape = lagline.fresh();
        assert!(!scrape.text.contains("topic="));
        assert_eq!(scrape.one("lagline_cycle_failures_total"), scrape.one("lagline_cycles_total"));
        assert_eq!((lagline.status("/readyz"), lagline.status("/healthz/kafka")), (503, 200));
        assert_eq!(lagline.process.log().matches(message).count(), 1, "{}", lagline.process.log());
    }
}
