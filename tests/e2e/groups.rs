//! Tests classic and KIP-848 consumer groups, and members with unusual or malformed assignments.

use bytes::Bytes;
use kafka_protocol::messages::join_group_request::JoinGroupRequestProtocol;
use kafka_protocol::messages::sync_group_request::SyncGroupRequestAssignment;
use kafka_protocol::messages::{JoinGroupRequest, JoinGroupResponse, SyncGroupRequest};
use lagline_rig::traffic::{Pace, Protocol, consume};
use lagline_rig::{Scrape, text};

use crate::Case;

fn type_and_state<'a>(scrape: &'a Scrape, group: &str) -> (&'a str, &'a str) {
    let (labels, _) = scrape.all("lagline_group_info", &[("consumergroup", group)])[0];
    (&labels["group_type"], &labels["group_state"])
}

#[test]
fn classic_and_kip_848_groups_have_their_members() {
    let mut case = Case::new("kinds").topic(&[10, 10]);
    case.admin.create_topics(&["kinds-new"], 3);
    let lagline = case.lagline(&[]);
    for (protocol, kind) in [(Protocol::Classic, "classic"), (Protocol::Consumer, "consumer")] {
        let group = case.group(kind, &[4, 5]);
        let members = ["kinds", "kinds-new"].map(|topic| consume(&case.direct, &group, topic, protocol, Pace::Stuck));
        lagline.fresh();
        let scrape =
            lagline.scrape_until("a stable group", |scrape| type_and_state(scrape, &group) == (kind, "Stable"));
        assert_eq!(scrape.of_group("kafka_consumergroup_members", &group), Some(2.0));
        assert_eq!(scrape.lags(&group), [Some(6.0), Some(5.0)]);
        let assigned_only = [("consumergroup", &*group), ("topic", "kinds-new")];
        assert_eq!(scrape.get("lagline_uncommitted_partitions", &assigned_only), Some(3.0));
        assert_eq!(scrape.get("lagline_lag_offsets", &assigned_only), None);

        drop(members);
        let scrape = lagline.scrape_until("an empty group", |scrape| type_and_state(scrape, &group).1 == "Empty");
        assert_eq!(scrape.of_group("kafka_consumergroup_members", &group), Some(0.0));
        assert_eq!(scrape.lags(&group), [Some(6.0), Some(5.0)]);
    }
}

/// Joins as the only member, which leaves the group waiting for its assignment.
fn join(case: &mut Case, group: &str, protocol_type: &str) -> JoinGroupResponse {
    let request = JoinGroupRequest::default()
        .with_group_id(text(group))
        .with_session_timeout_ms(600_000)
        .with_rebalance_timeout_ms(600_000)
        .with_protocol_type(text(protocol_type))
        .with_protocols(vec![JoinGroupRequestProtocol::default().with_name(text("any"))]);
    let coordinator = case.admin.coordinator(group);
    let joined = case.admin.connection(coordinator).call(3, &request);
    assert_eq!(joined.error_code, 0);
    joined
}

fn join_and_assign(case: &mut Case, group: &str, protocol_type: &str, assignment: &'static [u8]) {
    let JoinGroupResponse { member_id, generation_id, .. } = join(case, group, protocol_type);
    let assignment = SyncGroupRequestAssignment::default()
        .with_member_id(member_id.clone())
        .with_assignment(Bytes::from(assignment));
    let request = SyncGroupRequest::default()
        .with_group_id(text(group))
        .with_generation_id(generation_id)
        .with_member_id(member_id)
        .with_assignments(vec![assignment]);
    let coordinator = case.admin.coordinator(group);
    assert_eq!(case.admin.connection(coordinator).call(2, &request).error_code, 0);
}

#[test]
fn a_group_with_unusual_members_still_has_its_lag() {
    let mut case = Case::new("strange").topic(&[10]);
    case.admin.create_topics(&["strange-b"], 1);
    let groups = ["connect", "garbage", "rebalancing"].map(|suffix| case.group(suffix, &[4]));
    let partition_0_of_the_other_topic = b"\0\0\0\0\0\x01\0\x09strange-b\0\0\0\x01\0\0\0\0\xff\xff\xff\xff";
    join_and_assign(&mut case, &groups[0], "connect", partition_0_of_the_other_topic);
    join_and_assign(&mut case, &groups[1], "consumer", b"\0\0\x7f\xff\xff\xff");
    join(&mut case, &groups[2], "consumer");
    let sound = case.group("sound", &[4]);
    join_and_assign(&mut case, &sound, "consumer", partition_0_of_the_other_topic);

    let lagline = case.lagline(&[]);
    let scrape = lagline.fresh();
    for group in &groups {
        assert_eq!(scrape.lags(group), [Some(6.0)], "{group}");
        assert_eq!(scrape.of_group("kafka_consumergroup_members", group), Some(1.0), "{group}");
    }
    lagline.scrape_until("the age of the oldest records to make the groups ok", |scrape| {
        groups
            .iter()
            .all(|group| scrape.all("lagline_status", &[("consumergroup", group), ("status", "ok")]).len() == 1)
    });
    assert_eq!(type_and_state(&scrape, &groups[2]).1, "CompletingRebalance");
    let assigned = scrape.all("lagline_uncommitted_partitions", &[("topic", "strange-b")]);
    assert_eq!(assigned.iter().map(|(labels, _)| &labels["consumergroup"]).collect::<Vec<_>>(), [&sound]);
}
