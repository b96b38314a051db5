//! Tests broker connections through load balancers that drop idle connections, and when a cluster moves.

use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, MetadataResponse};
use lagline_rig::tap::Action;

use crate::{Case, SHARED};

/// Creates a group with a lag of 9 on each broker, behind a load balancer that silently drops idle connections.
fn behind_a_balancer(name: &'static str, forgets_after: Duration) -> (Case, String) {
    let mut case = Case::new(name).topic(&[10; 3]);
    let group = case.group("g", &[1; 3]);
    case.tap.rule(move |request| if request.idle > forgets_after { Action::Hold } else { Action::Pass });
    (case, group)
}

#[test]
fn a_connection_dropped_after_a_long_idle_time_fails_no_cycle() {
    let (case, group) = behind_a_balancer("forgotten", Duration::from_secs(14));
    let lagline = case.lagline(&["--collect.interval=18s", "--time-lag.probes=0"]);
    let scrape = lagline.scrape_until("the second cycle", |scrape| scrape.one("lagline_cycles_total") == Some(2.0));
    assert_eq!((scrape.lags(&group), scrape.one("lagline_cycle_failures_total")), ([Some(9.0); 3], Some(0.0)));
    assert!(!lagline.process.log().contains("WARN"), "{}", lagline.process.log());
}

#[test]
fn lagline_adapts_to_a_load_balancer_that_drops_idle_connections_within_seconds() {
    let (case, group) = behind_a_balancer("forgetful", Duration::from_secs(2));
    let lagline = case.lagline(&["--collect.interval=5s", "--kafka.timeout=4500ms", "--time-lag.probes=0"]);
    lagline.wait_for_log("the request timed out");
    lagline.wait_for_log("all earlier warnings have cleared");
    for _ in 0..2 {
        let scrape = lagline.after_cycles(1);
        assert_eq!((scrape.lags(&group), scrape.one("lagline_up")), ([Some(9.0); 3], Some(1.0)));
    }
}

#[test]
fn rebootstrap_required_replaces_every_connection_within_the_cycle() {
    let mut case = Case::new("rebootstrap").topic(&[10; 3]);
    let group = case.group("g", &[1; 3]);
    let lagline = case.lagline(&["--cluster-info.interval=200ms"]);
    lagline.fresh();
    let moved_at = Instant::now();
    case.tap.rule(move |request| match request.api {
        ApiKey::Metadata if request.connected_at < moved_at => {
            Action::rewrite(request, |response: &mut MetadataResponse| {
                response.error_code = ResponseError::RebootstrapRequired.code();
            })
        }
        _ => Action::Pass,
    });
    let scrape = lagline.after_cycles(6);
    assert_eq!((scrape.lags(&group), scrape.one("lagline_cycle_failures_total")), ([Some(9.0); 3], Some(0.0)));

    let lines = [case.tap.clone(), SHARED.tap.client("rebootstrap-extras")];
    let earlier = lines.each_ref().map(|line| line.requests().len());
    for (line, earlier) in lines.iter().zip(earlier) {
        lagline_rig::wait_until("further requests", || line.requests().len() > earlier + 10);
        assert!(line.requests()[earlier..].iter().all(|request| request.connected_at > moved_at));
    }
}
