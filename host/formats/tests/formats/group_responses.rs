//! Decoding the responses about share groups and streams groups.

use fastrand::Rng;
use lagline_formats::{describe_share_group_offsets, streams_group_describe};

use crate::guarantees::check_response;
use crate::inputs::{SEEDS, Writer, garbled, name, random_list};

/// Checks that no truncated copy of a valid response decodes, and that garbled copies do no harm.
fn check(rng: &mut Rng, valid: &[u8], decodes: fn(&[u8]) -> bool) {
    assert!((0..valid.len()).all(|length| !decodes(&valid[..length])));
    for bytes in garbled(valid, rng) {
        check_response(&bytes);
    }
}

#[test]
fn a_share_groups_offsets_and_lags_are_decoded() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let partitions =
            random_list(rng, |rng| (rng.i32(..), rng.i64(-1..9), rng.i64(-1..3), rng.choice([0, 0, 29]).unwrap()));
        let group = name(rng);
        let topic = name(rng);
        let mut out = Writer::flexible();
        out.i32(0).count(1).string(&group).count(1).string(&topic).raw([7; 16]);
        out.array(&partitions, |out, &(number, start, lag, error)| {
            out.i32(number).i64(start).i32(7).i64(lag).i16(error).nullable_string((error != 0).then_some("why")).end()
        });
        let response = out.end().i16(16).nullable_string(None).end().end().finish();

        let decoded = describe_share_group_offsets::decode(&response).unwrap().remove(0);
        assert_eq!((&*decoded.id, decoded.error_code, &*decoded.topics[0].topic), (&*group, 16, &*topic));
        let expected = partitions.iter().map(|&(number, start, lag, error)| match error {
            0 => (number, Some(start), lag.try_into().ok()),
            _ => (number, None, None),
        });
        let commits = decoded.topics[0].partitions.iter().zip(&decoded.topics[0].details);
        assert!(commits.map(|(commit, details)| (commit.number, commit.offset(), details.share_lag)).eq(expected));
        check(rng, &response, |bytes| describe_share_group_offsets::decode(bytes).is_some());
    }
}

/// A response about a group with one member, which has a task for each of `numbers`. The only subtopology reads
/// `sources` and the topic `repartition`. Without `sources`, the broker has yet to find the topics.
fn streams_response(sources: Option<&[String]>, numbers: &[i32]) -> Vec<u8> {
    let mut out = Writer::flexible();
    out.i32(0).count(1).i16(0).nullable_string(None).string("app").string("Stable").i32(5).i32(4).raw([1]).i32(0);
    match sources {
        Some(sources) => {
            out.count(1).string("0").array(sources, |out, topic| out.string(topic)).count(1).string("sink");
            for internal in ["changelog", "repartition"] {
                out.count(1).string(internal).i32(3).i16(1).count(1).string("key").string("value").end().end();
            }
            out.end()
        }
        None => out.raw([0]),
    };
    out.end()
        .count(1)
        .string("member")
        .i32(4)
        .nullable_string(Some("instance"))
        .nullable_string(None)
        .string("client")
        .string("/host");
    out.i32(0).string("process").raw([1]).string("endpoint").i16(80).end().count(1).string("key").string("value").end();
    out.count(1).string("0").i32(0).i64(9).end().count(0);
    for active in [numbers, &[77]] {
        out.count(1).string("0").array(active, |out, &number| out.i32(number)).end();
        out.count(1).string("0").count(1).i32(88).end().count(0).end();
    }
    out.raw([0]).end().i32(0).end().end().finish()
}

#[test]
fn a_streams_groups_tasks_become_assignments() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let sources = random_list(rng, name);
        let numbers = random_list(rng, |rng| rng.i32(..));
        let response = streams_response(Some(&sources), &numbers);

        let group = streams_group_describe::decode(&response).unwrap().remove(0);
        let description = &group.description;
        let member = &description.members[0];
        assert_eq!((&*group.id, &*description.state), ("app", "Stable"));
        assert_eq!((description.epoch, description.assignments_known), (Some(4), true));
        let names = [&member.id, member.instance_id.as_ref().unwrap(), &member.client_id, &member.host];
        assert_eq!(names.map(|name| &**name), ["member", "instance", "client", "/host"]);
        let topics = sources.iter().map(String::as_str).chain(["repartition"]);
        assert_eq!(member.assignment, Vec::from_iter(topics.map(|topic| (topic.into(), numbers.clone()))));
        check(rng, &response, |bytes| streams_group_describe::decode(bytes).is_some());
    }
}

#[test]
fn tasks_without_topics_or_with_too_many_leave_the_members_and_no_assignments() {
    for response in [streams_response(None, &[0]), streams_response(Some(&vec![String::new(); 5_000]), &[0; 5_000])] {
        let description = streams_group_describe::decode(&response).unwrap().remove(0).description;
        assert!(!description.assignments_known && description.members[0].assignment.is_empty());
        check_response(&response);
    }
}
