//! Tests the status and rates of real consumers, in a scrape and in OTLP.

use std::time::Duration;

use lagline_rig::traffic::{Pace, Producer, Protocol, Repeating, consume};
use lagline_rig::{Collector, Scrape};
use serde_json::Value;

use crate::Case;

fn status<'a>(scrape: &'a Scrape, group: &str) -> &'a str {
    let series = scrape.all("lagline_status", &[("consumergroup", group), ("topic", "state")]);
    series.first().map_or("", |(labels, _)| &labels["status"])
}

#[test]
fn each_kind_of_consumer_gets_its_status() {
    let mut case = Case::new("state").topic(&[100]);
    case.admin.create_topics(&["state-other"], 1);
    case.admin.delete_records_before("state", 0, 50);
    let statuses = ["ok", "falling-behind", "stalled", "stopped", "abandoned", "losing-data", "rewound"];
    let commits = [60, 60, 60, 60, 10, 10, 1_000_000];
    let groups: Vec<_> = statuses.iter().zip(commits).map(|(status, commit)| case.group(status, &[commit])).collect();
    let _members = [
        consume(&case.direct, &groups[0], "state", Protocol::Consumer, Pace::Each(Duration::ZERO)),
        consume(&case.direct, &groups[1], "state", Protocol::Classic, Pace::Each(Duration::from_millis(200))),
        consume(&case.direct, &groups[2], "state", Protocol::Consumer, Pace::Stuck),
        consume(&case.direct, &groups[4], "state-other", Protocol::Classic, Pace::Stuck),
    ];
    let producer = Producer::new(&case.direct);
    let _traffic = Repeating::start(move || {
        producer.send("state", &[5]);
        std::thread::sleep(Duration::from_millis(100));
    });

    let mut collector = Collector::start(Value::Null);
    let endpoint = format!("--otlp.endpoint=http://{}", collector.address("http/protobuf"));
    let lagline = case.lagline(&["--status.window=6s", "--rate.window=6s", "--metrics.detail=member", &endpoint]);
    let scrape =
        lagline.scrape_until("every status", |scrape| groups.iter().map(|group| status(scrape, group)).eq(statuses));

    let of = |group: usize, name| scrape.of_group(name, &groups[group]).unwrap();
    let slow = 1;
    let stuck = 2;
    assert!(0.0 < of(slow, "lagline_consumed_offsets_per_second"));
    assert!(of(slow, "lagline_consumed_offsets_per_second") < of(slow, "lagline_produced_offsets_per_second"));
    assert_eq!(of(slow, "lagline_group_catch_up_seconds"), f64::INFINITY);
    assert_eq!(of(stuck, "lagline_member_consumed_offsets_per_second"), 0.0);
    assert!(
        6.0 <= of(stuck, "lagline_stalled_seconds")
            && of(stuck, "lagline_stalled_seconds") <= of(stuck, "lagline_lag_seconds")
    );

    collector.skip_received();
    let push = collector.next_push();
    let pushed = |metric| {
        push.iter().find(|point| point.metric == metric && point.attributes["group"] == groups[stuck]).unwrap()
    };
    assert_eq!(pushed("lagline.member.status").attributes["status"], "stalled");
    assert!(
        pushed("lagline.lag").value >= of(stuck, "lagline_lag_seconds") - of(stuck, "lagline_lag_uncertainty_seconds")
    );
    assert_eq!(pushed("lagline.group.catch_up").value, f64::INFINITY);
}
