use fastrand::Rng;
use lagline_engine::offsets_topic::RecordType;
use lagline_formats::offsets::*;

use crate::guarantees::check_record;
use crate::{SEEDS, Writer, garbled, name, some};

pub fn key(kind: i16, texts: &[&str]) -> Writer {
    let mut key = Writer::versioned(kind, false);
    texts.iter().fold(&mut key, |key, text| key.text(text));
    key
}

pub fn commit_value(version: i16, Commit { offset, unix_ms }: Commit) -> Vec<u8> {
    let mut value = Writer::versioned(version, version == 4);
    value.i64(offset).raw(&[7; 4][..if version >= 3 { 4 } else { 0 }]).text("metadata").i64(unix_ms);
    value.raw(&[7; 8][..if version == 1 { 8 } else { 0 }]).end().finish()
}

fn check(rng: &mut Rng, key: &[u8], value: &[u8], expected: Record) {
    assert_eq!(decode(Some(key), Some(value)), expected);
    assert_eq!(decode(Some(key), None).record_type(), RecordType::Tombstone);
    let newer = [&[0, 5], &value[2..]].concat();
    assert_eq!(decode(Some(key), Some(&newer)).record_type(), RecordType::Unknown);
    let cut = (0..key.len()).map(|at| (&key[..at], value)).chain((0..value.len()).map(|at| (key, &value[..at])));
    cut.for_each(|(key, value)| assert_eq!(decode(Some(key), Some(value)).record_type(), RecordType::Garbled));
    garbled(key, rng).iter().for_each(|key| check_record(key, value));
    garbled(value, rng).iter().for_each(|value| check_record(key, value));
}

fn member(rng: &mut Rng, has_instance_id: bool, has_timeout: bool) -> Member {
    Member {
        instance_id: (has_instance_id && rng.bool()).then(|| name(rng).into()),
        client_id: name(rng).into(),
        host: name(rng).into(),
        session_timeout_ms: has_timeout.then(|| rng.u32(..1 << 31)),
    }
}

#[test]
fn commits_in_every_version() {
    for seed in 0..SEEDS {
        let (rng, kind, version) = (&mut Rng::with_seed(seed), seed as i16 % 2, seed as i16 % 5);
        let (group, topic, partition) = (&name(rng), &name(rng), rng.i32(..));
        let commit = Commit { offset: rng.i64(..), unix_ms: rng.i64(..) };
        let key = key(kind, &[group, topic]).i32(partition).finish();
        check(
            rng,
            &key,
            &commit_value(version, commit),
            Record::Commit { group, topic, partition, value: Value::Known(commit) },
        );
    }
}

#[test]
fn classic_groups_in_every_version() {
    for seed in 0..SEEDS {
        let (rng, version) = (&mut Rng::with_seed(seed), seed as i16 % 5);
        let members = some(rng, |rng| ClassicMember {
            id: name(rng).into(),
            member: member(rng, version >= 3, true),
            assignment: some(rng, |rng| rng.u8(..)).into(),
        });
        let (group, protocol_type, protocol) = (&name(rng), name(rng).into(), rng.bool().then(|| name(rng).into()));
        let classic = ClassicGroup { protocol_type, protocol, members };

        let mut value = Writer::versioned(version, version == 4);
        value.text(&classic.protocol_type).i32(3).nullable(classic.protocol.as_deref()).nullable(None);
        value.raw(&[7; 8][..if version >= 2 { 8 } else { 0 }]);
        value.list(&classic.members, |out, ClassicMember { id, member, assignment }| {
            out.text(id);
            if version >= 3 {
                out.nullable(member.instance_id.as_deref());
            }
            out.text(&member.client_id).text(&member.host).raw(&[7; 4][..if version >= 1 { 4 } else { 0 }]);
            out.i32(member.session_timeout_ms.unwrap() as i32).count(2).raw([1, 2]);
            out.count(assignment.len()).raw(assignment).end()
        });
        let expected = Record::ClassicGroup { group, value: Value::Known(classic.clone()) };
        check(rng, &key(2, &[group]).finish(), &value.end().finish(), expected);
    }
}

#[test]
fn kip_848_groups_members_and_assignments() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (group, id, epoch) = (&name(rng), &name(rng), rng.i32(..));
        let value = Writer::versioned(0, true).i32(epoch).end().finish();
        check(rng, &key(3, &[group]).finish(), &value, Record::Epoch { group, value: Value::Known(epoch) });

        let member = member(rng, true, seed % 2 == 0);
        let mut value = Writer::versioned(0, true);
        value.nullable(member.instance_id.as_deref()).nullable(None).text(&member.client_id).text(&member.host);
        value.list(&some(rng, name), |out, topic| out.text(topic)).nullable(None).i32(9).nullable(Some("range"));
        match member.session_timeout_ms {
            Some(timeout) => value.raw([1, 0, 7, 1]).i32(timeout as i32).count(0).raw([0]),
            None => value.end(),
        };
        let expected = Record::Member { group, id, value: Value::Known(member) };
        check(rng, &key(5, &[group, id]).finish(), &value.finish(), expected);

        let assignment = some(rng, |rng| (rng.u128(..), some(rng, |rng| rng.i32(..))));
        let mut value = Writer::versioned(0, true);
        value.i32(2).i32(1).raw([0]);
        value.list(&assignment, |out, (topic, numbers)| {
            out.raw(topic.to_be_bytes()).list(numbers, |out, &it| out.i32(it)).end()
        });
        let expected = Record::Assignment { group, id, value: Value::Known(assignment) };
        check(rng, &key(8, &[group, id]).finish(), &value.count(0).end().finish(), expected);
    }
}

#[test]
fn other_types_are_told_from_unknown_ones() {
    let of_kind = |kind| decode(Some(&key(kind, &["group"]).finish()), Some(b"anything")).record_type();
    assert_eq!([4, 11, 17, 23].map(of_kind), [RecordType::Other; 4]);
    assert_eq!([-1, 24, i16::MAX].map(of_kind), [RecordType::Unknown; 3]);
    assert_eq!(decode(None, Some(b"")).record_type(), RecordType::Garbled);
}

#[test]
fn a_group_lies_where_javas_hash_puts_it() {
    // The last hashes to the least integer, which has no absolute value.
    let groups = ["", "hello", "😀", "hello world!", "polygenelubricants"];
    assert_eq!(groups.map(|group| partition_for(group, 50)), [0, 22, 49, 3, 0].map(Some));
    assert_eq!(partition_for("hello", 0), None);
}
