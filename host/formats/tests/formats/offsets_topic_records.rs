//! Decoding the records of the offsets topic.

use fastrand::Rng;
use lagline_engine::model::offsets_topic::RecordType;
use lagline_formats::offsets_topic::{
    ClassicGroup, ClassicMember, Commit, Member, Record, Value, decode, partition_for,
};

use crate::guarantees::check_record;
use crate::inputs::{SEEDS, Writer, garbled, name, random_list};

/// The value of each field that the decoder skips.
const UNUSED_FIELD: i16 = 0x0707;

pub fn key(key_type: i16, texts: &[&str]) -> Writer {
    let mut key = Writer::versioned(key_type, false);
    for text in texts {
        key.string(text);
    }
    key
}

pub fn commit_value(version: i16, Commit { offset, unix_ms }: Commit) -> Vec<u8> {
    let mut value = Writer::versioned(version, version == 4);
    value.i64(offset);
    if version >= 3 {
        value.i32(UNUSED_FIELD.into());
    }
    value.string("metadata").i64(unix_ms);
    if version == 1 {
        value.i64(UNUSED_FIELD.into());
    }
    value.end().finish()
}

/// Checks a record, and then its tombstone, a newer version of it, and truncated and garbled copies.
fn check(rng: &mut Rng, key: &[u8], value: &[u8], expected: Record) {
    assert_eq!(decode(Some(key), Some(value)), expected);
    assert_eq!(decode(Some(key), None).record_type(), RecordType::Tombstone);
    let newer = [&[0, 5], &value[2..]].concat();
    assert_eq!(decode(Some(key), Some(&newer)).record_type(), RecordType::Unknown);
    for length in 0..key.len() {
        assert_eq!(decode(Some(&key[..length]), Some(value)).record_type(), RecordType::Garbled);
    }
    for length in 0..value.len() {
        assert_eq!(decode(Some(key), Some(&value[..length])).record_type(), RecordType::Garbled);
    }
    for garbled_key in garbled(key, rng) {
        check_record(&garbled_key, value);
    }
    for garbled_value in garbled(value, rng) {
        check_record(key, &garbled_value);
    }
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
fn commits_are_decoded_in_every_version() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let key_type = seed as i16 % 2;
        let version = seed as i16 % 5;
        let group = &name(rng);
        let topic = &name(rng);
        let partition = rng.i32(..);
        let commit = Commit { offset: rng.i64(..), unix_ms: rng.i64(..) };
        let key = key(key_type, &[group, topic]).i32(partition).finish();
        check(
            rng,
            &key,
            &commit_value(version, commit),
            Record::Commit { group, topic, partition, value: Value::Known(commit) },
        );
    }
}

#[test]
fn classic_groups_are_decoded_in_every_version() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let version = seed as i16 % 5;
        let members = random_list(rng, |rng| ClassicMember {
            id: name(rng).into(),
            member: member(rng, version >= 3, true),
            assignment: random_list(rng, |rng| rng.u8(..)).into(),
        });
        let group = &name(rng);
        let protocol_type = name(rng).into();
        let protocol = rng.bool().then(|| name(rng).into());
        let classic = ClassicGroup { protocol_type, generation: rng.i32(..), protocol, members };

        let mut value = Writer::versioned(version, version == 4);
        value
            .string(&classic.protocol_type)
            .i32(classic.generation)
            .nullable_string(classic.protocol.as_deref())
            .nullable_string(None);
        if version >= 2 {
            value.i64(UNUSED_FIELD.into());
        }
        value.array(&classic.members, |out, ClassicMember { id, member, assignment }| {
            out.string(id);
            if version >= 3 {
                out.nullable_string(member.instance_id.as_deref());
            }
            out.string(&member.client_id).string(&member.host);
            if version >= 1 {
                out.i32(UNUSED_FIELD.into());
            }
            out.i32(member.session_timeout_ms.unwrap() as i32).count(2).raw([1, 2]);
            out.count(assignment.len()).raw(assignment).end()
        });
        let expected = Record::ClassicGroup { group, value: Value::Known(classic.clone()) };
        check(rng, &key(2, &[group]).finish(), &value.end().finish(), expected);
    }
}

#[test]
fn kip_848_groups_members_and_assignments_are_decoded() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let group = &name(rng);
        let id = &name(rng);
        let epoch = rng.i32(..);
        let value = Writer::versioned(0, true).i32(epoch).end().finish();
        check(rng, &key(3, &[group]).finish(), &value, Record::Epoch { group, value: Value::Known(epoch) });

        let member = member(rng, true, seed % 2 == 0);
        let mut value = Writer::versioned(0, true);
        value
            .nullable_string(member.instance_id.as_deref())
            .nullable_string(None)
            .string(&member.client_id)
            .string(&member.host);
        value
            .array(&random_list(rng, name), |out, topic| out.string(topic))
            .nullable_string(None)
            .i32(9)
            .nullable_string(Some("range"));
        match member.session_timeout_ms {
            Some(timeout) => value.raw([1, 0, 7, 1]).i32(timeout as i32).count(0).raw([0]),
            None => value.end(),
        };
        let expected = Record::Member { group, id, value: Value::Known(member) };
        check(rng, &key(5, &[group, id]).finish(), &value.finish(), expected);

        let assignment = random_list(rng, |rng| (rng.u128(..), random_list(rng, |rng| rng.i32(..))));
        let mut value = Writer::versioned(0, true);
        value.i32(2).i32(1).raw([0]);
        value.array(&assignment, |out, (topic, numbers)| {
            out.raw(topic.to_be_bytes()).array(numbers, |out, &number| out.i32(number)).end()
        });
        let expected = Record::Assignment { group, id, value: Value::Known(assignment) };
        check(rng, &key(8, &[group, id]).finish(), &value.count(0).end().finish(), expected);
    }
}

#[test]
fn other_types_are_told_from_unknown_ones() {
    let classify = |key_type| decode(Some(&key(key_type, &["group"]).finish()), Some(b"anything")).record_type();
    assert_eq!([4, 11, 17, 23].map(classify), [RecordType::Other; 4]);
    assert_eq!([-1, 24, i16::MAX].map(classify), [RecordType::Unknown; 3]);
    assert_eq!(decode(None, Some(b"")).record_type(), RecordType::Garbled);
}

#[test]
fn a_group_lies_where_javas_hash_puts_it() {
    // The last id hashes to the lowest integer, which has no absolute value.
    let groups = ["", "hello", "😀", "hello world!", "polygenelubricants"];
    assert_eq!(groups.map(|group| partition_for(group, 50)), [0, 22, 49, 3, 0].map(Some));
    assert_eq!(partition_for("hello", 0), None);
}
