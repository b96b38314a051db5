//! Follows `replicas` with real consumers, each of which reads about 50 records a second.

use std::time::{Duration, Instant};

use lagline_rig::Lagline;
use lagline_rig::traffic::{Pace, Producer, Protocol, Repeating, consume_with};
use serde_json::Value;

use crate::Case;
use crate::restarts::{start_at_home, stop};

const RECORD_TIME: Duration = Duration::from_millis(20);
const FLAGS: [&str; 4] = ["--collect.interval=1s", "--rate.window=4s", "--status.window=20s", "--scale.drain-time=20s"];

/// The group's consumers, and the producer that feeds them.
struct Deployment {
    case: Case,
    pace: Pace,
    consumers: Vec<Repeating>,
    _producer: Repeating,
}

impl Deployment {
    /// `counts` is what each partition gets twice a second.
    fn start(mut case: Case, counts: Vec<i64>, pace: Pace, replicas: usize) -> Self {
        case.group("g", &vec![0; counts.len()]);
        let (producer, topic) = (Producer::new(&case.direct), case.name);
        let mut next_batch = Instant::now();
        let _producer = Repeating::start(move || {
            producer.queue(topic, &counts);
            next_batch += Duration::from_millis(500);
            producer.serve_until(next_batch);
        });
        let mut deployment = Self { case, pace, consumers: Vec::new(), _producer };
        deployment.scale_to(replicas);
        deployment
    }

    fn scale_to(&mut self, replicas: usize) {
        let Case { name, direct, .. } = &self.case;
        let settings =
            [("auto.commit.interval.ms", "200"), ("heartbeat.interval.ms", "200"), ("fetch.wait.max.ms", "50")];
        let start = || consume_with(direct, &format!("{name}-g"), name, Protocol::Classic, self.pace, &settings);
        self.consumers.resize_with(replicas, start);
    }

    /// Scales as lagline says, until the size changes or `is_done` holds. Returns the last response.
    fn follow(&mut self, lagline: &Lagline, is_done: impl Fn(&Value) -> bool) -> Value {
        let route = format!("scale/{0}-g/{0}/earliest", self.case.name);
        let response =
            lagline.api_until(&route, |response| response["replicas"] != self.consumers.len() || is_done(response));
        self.scale_to(response["replicas"].as_u64().unwrap() as usize);
        response
    }
}

#[test]
fn all_traffic_on_one_partition_takes_one_consumer_before_and_after_a_restart() {
    let counts = [vec![50], vec![0; 7]].concat();
    let mut deployment = Deployment::start(Case::new("hotkey").topic(&[0; 8]), counts, Pace::Each(RECORD_TIME), 1);
    let home = tempfile::tempdir().unwrap();
    let lagline = start_at_home(&deployment.case, &home, &FLAGS);
    let is_far_behind =
        |response: &Value| response["lag"].as_u64() > Some(1_000) && response["reason"] == "more-would-not-help";
    let response = deployment.follow(&lagline, is_far_behind);
    assert!(response["replicas"] == 1 && response["left_out"]["hot_partitions"] == 1, "{response}");
    assert!((10.0..=60.0).contains(&response["throughput"].as_f64().unwrap()), "{response}");
    assert_eq!(lagline.api("groups/hotkey-g").1["scaling"]["replicas"], 1);

    stop(lagline, "TERM");
    let lagline = start_at_home(&deployment.case, &home, &FLAGS);
    let response = deployment.follow(&lagline, |_| true);
    assert!(response["replicas"] == 1 && response["throughput"].is_number(), "{response}");
}

#[test]
fn a_stuck_partition_adds_no_consumer() {
    let case = Case::new("poisoned").topic(&[&[30_000][..], &[0; 7]].concat());
    let mut deployment = Deployment::start(case, vec![1; 8], Pace::EachButPartitionZero(RECORD_TIME), 1);
    let lagline = deployment.case.lagline(&FLAGS);
    let is_long_stuck =
        |response: &Value| response["lag"].as_u64() > Some(30_050) && response["reason"] == "more-would-not-help";
    let response = deployment.follow(&lagline, is_long_stuck);
    assert!(response["replicas"] == 1 && response["left_out"]["stuck_offsets"].as_u64() > Some(29_000), "{response}");
}

#[test]
fn twelve_consumers_that_keep_up_are_led_down_to_two_or_three() {
    let mut deployment =
        Deployment::start(Case::new("oversized").topic(&[0; 12]), vec![3; 12], Pace::Each(RECORD_TIME), 12);
    let lagline = deployment.case.lagline(&FLAGS);
    let has_settled = |response: &Value| {
        response["reason"] == "keeps-up"
            && response["throughput"].is_number()
            && (response["members"] == 2 || response["members"] == 3)
    };
    let mut sizes = Vec::new();
    while !has_settled(&deployment.follow(&lagline, has_settled)) {
        sizes.push(deployment.consumers.len());
        assert!(sizes.len() < 20, "{sizes:?}");
    }
    assert!(sizes.contains(&6) && matches!(sizes.last(), Some(2 | 3)), "{sizes:?}");
}
