//! Splitting one cluster between several processes.

use std::collections::BTreeSet;

use fastrand::Rng;
use lagline_engine::collect::{Collector, CollectorSettings};
use lagline_engine::model::Shard;
use lagline_engine::sim::{self, Request, Sim};

use crate::fixtures::lags;

#[test]
fn the_hash_never_changes_and_spreads_names_evenly() {
    let shard: Shard = "lagline-2/4".parse().unwrap();
    let owners = ["", "orders", "billing", "é"].map(|name| Shard::new(0, 1_000).unwrap().owner_of(name));
    assert_eq!((shard.index(), owners), (2, [700, 888, 908, 126]));
    let owned = (0..4_000).filter(|number| shard.owns(&format!("service-{number:05}"))).count();
    assert!((900..1_100).contains(&owned), "{owned}");
    assert!(["4/4", "-1/4", "1", "a/4", "0/0", "0/2000"].iter().all(|text| text.parse::<Shard>().is_err()));
}

#[test]
fn the_shards_lags_add_up_to_the_whole_once_from_the_first_cycle() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let sim = Sim::new(3);
        for topic in 0..12 {
            sim.world().topic(&format!("t{topic}"), &[50, 60]);
        }
        let shards = [0, 1, 2].map(|index| Shard::new(index, 3).unwrap());
        let mut collectors =
            shards.map(|shard| Collector::new(CollectorSettings { shard, ..sim::collector_settings() }));
        let mut whole = Collector::new(sim::collector_settings());
        for _ in 0..6 {
            for _ in 0..3 {
                let group = format!("g{}", rng.u8(..6));
                let topic = format!("t{}", rng.u8(..12));
                sim.world().commit(&group, &topic, rng.i32(0..2), rng.i64(0..50));
            }
            let snapshots = collectors.each_mut().map(|collector| sim.cycle(collector).unwrap().snapshot);
            let mut of_shards = Vec::from_iter(snapshots.iter().flat_map(lags));
            let mut expected = lags(&sim.cycle(&mut whole).unwrap().snapshot);
            of_shards.sort();
            expected.sort();
            assert_eq!(of_shards, expected, "seed {seed}");
            for snapshot in &snapshots {
                let read = BTreeSet::from_iter(snapshot.subscriptions.iter().map(|subscription| subscription.topic));
                assert!(
                    (0..).zip(&snapshot.topics).all(|(index, topic)| snapshot.owns(topic) || read.contains(&index))
                );
            }
        }
        sim.cycle(&mut collectors[0]).unwrap();
        let offset_requests = sim.requests().iter().filter(|&&request| request == Request::Offsets(1)).count();
        assert!(offset_requests <= 1, "a shard whose groups stay on their topics needs no second request");
    }
}
