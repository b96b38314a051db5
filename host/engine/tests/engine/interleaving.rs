//! Producers, consumers and failures act at random between any two of the cycle's requests, which are served in a
//! random order.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use fastrand::Rng;
use lagline_engine::collect::{Collected, Collector};
use lagline_engine::model::KafkaErrorKind;
use lagline_engine::sim::{self, Sim, World};

use crate::network::Network;

const TOPICS: [&str; 2] = ["a", "b"];
const GROUPS: [&str; 3] = ["x", "y", "z"];
const PARTITIONS: usize = 3;

/// For each commit ever made, the end offset when it was first made. No end offset that is read later can be lower.
type EndsAtCommit = BTreeMap<(String, String, i32, u64), u64>;

fn act(rng: &mut Rng, world: &mut World, ends_at_commit: &mut EndsAtCommit) {
    let topic = TOPICS[rng.usize(..TOPICS.len())];
    let group = GROUPS[rng.usize(..GROUPS.len())];
    let number = rng.usize(..PARTITIONS);
    match rng.u8(..20) {
        0 => world.log(topic, number).leader = Some(rng.i32(1..=3)),
        1 => world.group(group).coordinator = rng.i32(1..=3),
        2..=10 => world.log(topic, number).end += rng.u64(1..50),
        _ => {
            let end = world.log(topic, number).end;
            let commit = end.saturating_sub(rng.u64(..30));
            world.commit(group, topic, number as i32, commit as i64);
            ends_at_commit.entry((group.into(), topic.into(), number as i32, commit)).or_insert(end);
        }
    }
}

#[test]
fn no_lag_is_negative_or_understated() {
    let mut lags_checked = 0;
    for seed in 0..200 {
        let sim = Sim::new(3);
        for topic in TOPICS {
            sim.world().topic(topic, &[0; PARTITIONS]);
        }
        let ends_at_commit = Rc::new(RefCell::new(EndsAtCommit::new()));
        let mut rng = Rng::with_seed(seed);
        let recorded_ends = ends_at_commit.clone();
        sim.before_each(move |_, world| {
            for _ in 0..rng.u8(..6) {
                act(&mut rng, world, &mut recorded_ends.borrow_mut());
            }
            if rng.u8(..25) == 0 { Err(KafkaErrorKind::Unreachable.because("the connection was cut")) } else { Ok(()) }
        });

        let mut collector = Collector::new(sim::collector_settings());
        let network = Network::new(&sim, 5, seed);
        for _ in 0..20 {
            let (Ok(Collected { snapshot, .. }), _) = network.cycle(&mut collector) else { continue };
            for position in snapshot.positions() {
                let Some((lag, commit)) = position.lag.offsets().zip(position.commit) else { continue };
                let subscription = &snapshot.subscriptions[position.subscription as usize];
                let partition = &snapshot.partitions[position.partition as usize];
                let group = snapshot.groups[subscription.group as usize].name.to_string();
                let topic = snapshot.topics[partition.topic as usize].name.to_string();
                let end_now = sim.world().log(&topic, partition.number as usize).end;
                let end_then = ends_at_commit.borrow()[&(group, topic, partition.number, commit)];

                assert_eq!(partition.bounds.end, Some(commit + lag), "seed {seed}: lag is end minus commit");
                assert!(commit + lag >= end_then, "seed {seed}: the lag is understated");
                assert!(commit + lag <= end_now, "seed {seed}: the lag is overstated");
                lags_checked += 1;
            }
        }
    }
    assert!(lags_checked > 30_000, "only {lags_checked} lags were known");
}
