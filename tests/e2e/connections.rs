//! What stands between lagline and the brokers: load balancers, and clusters that move.

use std::time::{Duration, Instant};

use kafka_protocol::ResponseError;
use kafka_protocol::messages::{ApiKey, MetadataResponse};
use lagline_rig::tap::Act;

use crate::{Case, SHARED};

/// A group that is 9 behind on each broker, behind a load balancer that silently forgets idle connections.
fn behind_a_balancer(name: &'static str, forgets_after: Duration) -> (Case, String) {
    let mut case = Case::new(name).topic(&[10; 3]);
    let group = case.group("g", &[1; 3]);
    case.line.rule(move |request| if request.idle > forgets_after { Act::Hold } else { Act::Pass });
    (case, group)
}

#[test]
fn a_connection_that_was_forgotten_after_a_long_idle_time_costs_nothing() {
    let (case, group) = behind_a_balancer("forgotten", Duration::from_secs(14));
    let lagline = case.lagline(&["--collect.interval=18s", "--time-lag.probes=0"]);
    let scrape = lagline.scrape_until("the second cycle", |scrape| scrape.one("lagline_cycles_total") == Some(2.0));
    assert_eq!((scrape.lags(&group), scrape.one("lagline_cycle_failures_total")), ([Some(9.0); 3], Some(0.0)));
    assert!(!lagline.process.log().contains("WARN"), "{}", lagline.process.log());
}

#[test]
fn a_balancer_that_forgets_within_seconds_costs_only_the_cycles_that_show_it() {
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
    case.line.rule(move |request| match request.api {
        ApiKey::Metadata if request.connected_at < moved_at => {
            Act::rewrite(request, |response: &mut MetadataResponse| {
                response.error_code = ResponseError::RebootstrapRequired.code();
            })
        }
        _ => Act::Pass,
    });
    let scrape = lagline.after_cycles(6);
    assert_eq!((scrape.lags(&group), scrape.one("lagline_cycle_failures_total")), ([Some(9.0); 3], Some(0.0)));

    let lines = [case.line.clone(), SHARED.tap.line("rebootstrap-extras")];
    let earlier = lines.each_ref().map(|line| line.requests().len());
    for (line, earlier) in lines.iter().zip(earlier) {
        lagline_rig::wait_until("further requests", || line.requests().len() > earlier + 10);
        assert!(line.requests()[earlier..].iter().all(|request| request.connected_at > moved_at));
    }
}
