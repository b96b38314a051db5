//! A guest for the sandbox's tests. Its settings are one JSON string that names what it does.
#![cfg(target_family = "wasm")]

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use exports::lagline::plugin::filter::{self, Cut};
use exports::lagline::plugin::relabel::{self, Change, Edit};
use exports::lagline::plugin::setup;
use lagline::plugin::data::{Label, Owner, Snapshot, Target};

wit_bindgen::generate!({
    path: "../../wit",
    world: "lagline:tests/unruly",
    generate_all,
    inline: "
        package lagline:tests;
        world unruly { include lagline:plugin/full-plugin@1.0.0; import wasi:clocks/monotonic-clock@0.2.0; }
        package wasi:io@0.2.0 { interface poll { resource pollable { block: func(); } } }
        package wasi:clocks@0.2.0 {
            interface monotonic-clock { use wasi:io/poll@0.2.0.{pollable}; subscribe-duration: func(when: u64) -> pollable; }
        }",
});

static ACT: OnceLock<String> = OnceLock::new();
static CALLS: AtomicU32 = AtomicU32::new(0);

struct Unruly;
export!(Unruly);

fn act() -> &'static str {
    ACT.get().map_or("", String::as_str)
}

fn spin() -> ! {
    loop {
        black_box(());
    }
}

fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn set(owner: Owner, name: &str, value: String) -> Edit {
    Edit { owner, change: Change::Set(Label { name: name.to_owned(), value }) }
}

impl setup::Guest for Unruly {
    fn configure(settings_json: String) -> Result<(), String> {
        match ACT.get_or_init(|| settings_json.trim_matches('"').to_owned()).as_str() {
            "spin-in-configure" => spin(),
            _ => Ok(()),
        }
    }
}

impl filter::Guest for Unruly {
    fn cuts(snapshot: &Snapshot) -> Result<Vec<Cut>, String> {
        let calls = CALLS.fetch_add(1, Ordering::Relaxed) + 1;
        match act() {
            "trap-on-second-call" if calls == 2 => panic!(),
            "spin" => spin(),
            "sleep" => wasi::clocks::monotonic_clock::subscribe_duration(3_600_000_000_000).block(),
            "recurse" => _ = recurse(0),
            "hoard" => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20)).leak();
            },
            "give-up" => return Err("gave up\non purpose".to_owned()),
            "flood" => return Ok(vec![Cut::Drop(Target::Group(0)); 1_000_000]),
            _ => {}
        }
        // Drops the groups that are caught up.
        let caught_up = (0..).zip(snapshot.groups()).filter(|(_, group)| group.backlog.offsets == Some(0));
        Ok(caught_up.map(|(index, _)| Cut::Drop(Target::Group(index))).collect())
    }
}

impl relabel::Guest for Unruly {
    fn edits(snapshot: &Snapshot) -> Result<Vec<Edit>, String> {
        let seen = |name, value| set(Owner::Topic(0), name, value);
        Ok(match act() {
            "bad-index" => vec![set(Owner::Group(u32::MAX), "team", "x".to_owned())],
            "report" => vec![
                seen("cluster_id", snapshot.cluster()),
                seen("brokers", format!("{:?}", snapshot.brokers())),
                seen("topics", format!("{:?}", snapshot.topics())),
                seen("partitions", format!("{:?}", snapshot.partitions())),
                seen("groups", format!("{:?}", snapshot.groups())),
                seen("members", format!("{:?}", snapshot.members())),
                seen("subscriptions", format!("{:?}", snapshot.subscriptions())),
                seen("positions", format!("{:?}", snapshot.positions_of(0))),
                seen("counts", format!("{} {}", snapshot.positions().len(), snapshot.positions_of(u32::MAX).len())),
            ],
            _ => vec![seen("calls", CALLS.load(Ordering::Relaxed).to_string())],
        })
    }
}
