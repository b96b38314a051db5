//! Tests one cluster that is sharded across three lagline processes.

use std::collections::BTreeSet;

use lagline_rig::Scrape;

use crate::Case;

/// Returns the series about Kafka, except those that change with time and those that every shard reports.
fn series(scrape: &Scrape) -> Vec<&str> {
    let is_about_kafka = |line: &&str| {
        line.starts_with("kafka_")
            || ["group=", "topic", "broker_", "cluster_info"].iter().any(|part| line.contains(part))
    };
    let varies = |line: &&str| {
        ["#", "second", "topic_groups", "build_info"].iter().any(|part| line.split('{').next().unwrap().contains(part))
    };
    scrape.text.lines().filter(is_about_kafka).filter(|line| !varies(line)).collect()
}

#[test]
fn each_series_is_on_exactly_one_shard_and_the_api_names_the_owner() {
    let mut case = Case::new("part").topic(&[10, 20]);
    let topics = Vec::from_iter((0..8).map(|number| format!("part-{number}")));
    case.admin.create_topics(&Vec::from_iter(topics.iter().map(String::as_str)), 1);
    for (number, topic) in (0..).zip(&topics) {
        let group = case.group(&format!("g{number}"), &[number, 2]);
        case.admin.commit(&group, topic, &[0]);
    }
    let [whole, shards @ ..] = ["0/1", "0/3", "1/3", "lagline-2/3"].map(|shard| case.lagline(&["--shard", shard]));
    let settled = |lagline: &lagline_rig::Lagline| lagline.after_cycles(6);
    let expected = settled(&whole);
    let scrapes = shards.each_ref().map(settled);
    let all = Vec::from_iter(scrapes.iter().flat_map(series));
    assert!(scrapes.iter().all(|scrape| scrape.series.contains_key("kafka_consumergroup_lag")));
    assert_eq!(BTreeSet::from_iter(all.iter().copied()), BTreeSet::from_iter(series(&expected)));
    assert_eq!(all.len(), series(&expected).len());

    for route in ["groups/part-g3", "scale/part-g3"] {
        let responses = shards.each_ref().map(|shard| shard.api(route));
        let owner = responses.iter().position(|(status, body)| *status == 200 && body["lag"] == 25).unwrap();
        assert_eq!(responses.iter().filter(|(status, body)| *status == 421 && body["shard"] == owner).count(), 2);
    }

    // A new group's shard may have had no reason to read its topic.
    let owner = shards.iter().find(|shard| shard.api("scale/part-new").0 == 404).unwrap();
    for topic in &topics {
        let route = format!("scale/part-new/{topic}/latest");
        assert!([200, 503].contains(&owner.api(&route).0));
        assert_eq!(owner.api_until(&route, |_| true)["lag"], 1);
    }
    lagline_rig::wait_until("a refusal", || owner.api("scale/part-new/part-none/latest").0 == 404);
}
