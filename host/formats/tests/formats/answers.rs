use fastrand::Rng;
use lagline_formats::{share_offsets, streams_groups};

use crate::guarantees::check_answer;
use crate::{SEEDS, Writer, garbled, name, some};

fn check(rng: &mut Rng, sound: &[u8], decodes: fn(&[u8]) -> bool) {
    assert!((0..sound.len()).all(|at| !decodes(&sound[..at])));
    garbled(sound, rng).iter().for_each(|bytes| check_answer(bytes));
}

#[test]
fn share_offsets() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let partitions =
            some(rng, |rng| (rng.i32(..), rng.i64(-1..9), rng.i64(-1..3), rng.choice([0, 0, 29]).unwrap()));
        let (group, topic) = (name(rng), name(rng));
        let mut out = Writer::flexible();
        out.i32(0).count(1).text(&group).count(1).text(&topic).raw([7; 16]);
        out.list(&partitions, |out, &(number, start, lag, error)| {
            out.i32(number).i64(start).i32(7).i64(lag).i16(error).nullable((error != 0).then_some("why")).end()
        });
        let answer = out.end().i16(16).nullable(None).end().end().finish();

        let decoded = share_offsets::decode(&answer).unwrap().remove(0);
        assert_eq!((&*decoded.id, decoded.error_code, &*decoded.topics[0].topic), (&*group, 16, &*topic));
        let expected = partitions.iter().map(|&(number, start, lag, error)| match error {
            0 => (number, Some(start), lag.try_into().ok()),
            _ => (number, None, None),
        });
        let commits = decoded.topics[0].partitions.iter().zip(&decoded.topics[0].notes);
        assert!(commits.map(|(it, note)| (it.number, it.offset(), note.share_lag)).eq(expected));
        check(rng, &answer, |bytes| share_offsets::decode(bytes).is_some());
    }
}

/// One subtopology, which also reads `repartition`, and one member with a task for each of `numbers`.
fn streams_answer(sources: Option<&[String]>, numbers: &[i32]) -> Vec<u8> {
    let mut out = Writer::flexible();
    out.i32(0).count(1).i16(0).nullable(None).text("app").text("Stable").i32(5).i32(4).raw([1]).i32(0);
    match sources {
        Some(sources) => {
            out.count(1).text("0").list(sources, |out, it| out.text(it)).count(1).text("sink");
            for internal in ["changelog", "repartition"] {
                out.count(1).text(internal).i32(3).i16(1).count(1).text("key").text("value").end().end();
            }
            out.end()
        }
        None => out.raw([0]),
    };
    out.end().count(1).text("member").i32(4).nullable(Some("instance")).nullable(None).text("client").text("/host");
    out.i32(0).text("process").raw([1]).text("endpoint").i16(80).end().count(1).text("key").text("value").end();
    out.count(1).text("0").i32(0).i64(9).end().count(0);
    for active in [numbers, &[77]] {
        out.count(1).text("0").list(active, |out, &it| out.i32(it)).end();
        out.count(1).text("0").count(1).i32(88).end().count(0).end();
    }
    out.raw([0]).end().i32(0).end().end().finish()
}

#[test]
fn streams_groups() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::with_seed(seed);
        let (sources, numbers) = (some(rng, name), some(rng, |rng| rng.i32(..)));
        let answer = streams_answer(Some(&sources), &numbers);

        let group = streams_groups::decode(&answer).unwrap().remove(0);
        let (it, member) = (&group.description, &group.description.members[0]);
        assert_eq!((&*group.id, &*it.state, it.epoch, it.assignments_known), ("app", "Stable", Some(4), true));
        let names = [&member.id, member.instance_id.as_ref().unwrap(), &member.client_id, &member.host];
        assert_eq!(names.map(|it| &**it), ["member", "instance", "client", "/host"]);
        let topics = sources.iter().map(String::as_str).chain(["repartition"]);
        assert_eq!(member.assignment, Vec::from_iter(topics.map(|topic| (topic.into(), numbers.clone()))));
        check(rng, &answer, |bytes| streams_groups::decode(bytes).is_some());
    }
}

#[test]
fn tasks_without_topics_or_with_too_many_leave_the_members_and_no_assignments() {
    for answer in [streams_answer(None, &[0]), streams_answer(Some(&vec![String::new(); 5_000]), &[0; 5_000])] {
        let description = streams_groups::decode(&answer).unwrap().remove(0).description;
        assert!(!description.assignments_known && description.members[0].assignment.is_empty());
        check_answer(&answer);
    }
}
