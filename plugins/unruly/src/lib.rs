//! A test guest that misbehaves on request. Its settings are one JSON string, which names the behaviour.
#![cfg(target_family = "wasm")]

use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use exports::lagline::plugin::alert::{self, Condition};
use exports::lagline::plugin::derive::{self, Gauge, Point};
use exports::lagline::plugin::filter::{self, Cut};
use exports::lagline::plugin::relabel::{self, Change, Edit};
use exports::lagline::plugin::setup;
use lagline::plugin::data::{Label, Owner, Snapshot, Table, Target};
use lagline::plugin::host::{self, Level};
use wasi::sockets::network::IpAddressFamily;

wit_bindgen::generate!({ path: ["../../wit", "wit"], world: "lagline:tests/unruly", generate_all });

static BEHAVIOUR: OnceLock<String> = OnceLock::new();
static CALLS: AtomicU32 = AtomicU32::new(0);

struct Unruly;
export!(Unruly);

fn behaviour() -> &'static str {
    BEHAVIOUR.get().map_or("", String::as_str)
}

#[inline(never)]
fn spin() -> ! {
    loop {
        black_box(());
    }
}

#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
}

fn set_label(owner: Owner, name: &str, value: String) -> Edit {
    Edit { owners: vec![owner], change: Change::Set(Label { name: name.to_owned(), value }) }
}

impl setup::Guest for Unruly {
    fn configure(settings_json: String) -> Result<(), String> {
        match BEHAVIOUR.get_or_init(|| settings_json.trim_matches('"').to_owned()).as_str() {
            "spin-in-configure" => spin(),
            _ => Ok(()),
        }
    }
}

impl filter::Guest for Unruly {
    fn cuts(snapshot: &Snapshot) -> Result<Vec<Cut>, String> {
        let calls = CALLS.fetch_add(1, Ordering::Relaxed) + 1;
        // The state grows by one byte at each call, so that tests can tell which saves took effect.
        host::save_state(&[host::load_state(), vec![0]].concat());
        match behaviour() {
            "trap" => panic!(),
            "trap-on-second-call" if calls == 2 => panic!(),
            "trap-on-poison" if snapshot.groups().iter().any(|group| group.name.ends_with("-poison")) => panic!(),
            "spin" => spin(),
            "sleep" => wasi::clocks::monotonic_clock::subscribe_duration(3_600_000_000_000).block(),
            "recurse" => _ = recurse(0),
            "hoard" => loop {
                black_box(Vec::<u8>::with_capacity(1 << 20)).leak();
            },
            "give-up" => return Err("gave up\non purpose".to_owned()),
            "flood" => return Ok(vec![Cut::Drop(Target::Group(0)); 1_000_000]),
            "save-much" => host::save_state(&vec![0; 2 << 20]),
            "babble" if calls == 1 => {
                for _ in 0..10_000 {
                    host::log(Level::Info, &"babble\n".repeat(1_000));
                }
            }
            _ => {}
        }
        // Unless it failed above, the guest drops the groups that are caught up.
        let caught_up = (0..).zip(snapshot.groups()).filter(|(_, group)| group.backlog.offsets == Some(0));
        Ok(caught_up.map(|(index, _)| Cut::Drop(Target::Group(index))).collect())
    }
}

impl relabel::Guest for Unruly {
    fn edits(snapshot: &Snapshot) -> Result<Vec<Edit>, String> {
        let report = |name, value| set_label(Owner::Topic(0), name, value);
        let rename = |index| Edit { owners: vec![Owner::Group(index)], change: Change::Rename("same".to_owned()) };
        Ok(match behaviour() {
            "bad-index" => vec![set_label(Owner::Group(u32::MAX), "team", "x".to_owned())],
            "bad-label" => vec![report("my team", "x".to_owned())],
            "reserved-label" => vec![report("topic", "x".to_owned())],
            "collide" => vec![rename(0), rename(1)],
            "bloat" => {
                (0..32).map(|index| set_label(Owner::Topic(0), &format!("l{index}"), "x".repeat(30_000))).collect()
            }
            "files" => vec![report("folders", wasi::filesystem::preopens::get_directories().len().to_string())],
            "environment" => vec![report("variables", wasi::cli::environment::get_environment().len().to_string())],
            "socket" => {
                let socket = wasi::sockets::tcp_create_socket::create_tcp_socket(IpAddressFamily::Ipv4);
                vec![report("socket", socket.map_or_else(|error| error.name(), |_| "open").to_owned())]
            }
            "report" => vec![
                report("cluster_id", snapshot.cluster()),
                report("brokers", format!("{:?}", snapshot.brokers())),
                report("topics", format!("{:?}", snapshot.topics())),
                report("partitions", format!("{:?}", snapshot.partitions())),
                report("groups", format!("{:?}", snapshot.groups())),
                report("members", format!("{:?}", snapshot.members())),
                report("subscriptions", format!("{:?}", snapshot.subscriptions())),
                report("positions", format!("{:?}", snapshot.positions_of(0))),
                report("counts", format!("{} {}", snapshot.positions().len(), snapshot.positions_of(u32::MAX).len())),
                report("no_column", format!("{:?}", snapshot.integers(Table::Topics, "offsets"))),
            ],
            _ => vec![report("calls", CALLS.load(Ordering::Relaxed).to_string())],
        })
    }
}

impl alert::Guest for Unruly {
    fn conditions(_: &Snapshot) -> Result<Vec<Condition>, String> {
        let condition_on =
            |target| Condition { name: "A".to_owned(), target, labels: vec![], annotations: vec![], for_seconds: 0 };
        Ok(if behaviour() == "bad-target" { vec![condition_on(Some(Target::Position(u32::MAX)))] } else { Vec::new() })
    }
}

impl derive::Guest for Unruly {
    fn gauges(_: &Snapshot) -> Result<Vec<Gauge>, String> {
        let points = vec![Point { labels: Vec::new(), value: 0.0 }];
        let forged = Gauge { name: "kafka_consumergroup_lag".to_owned(), help: String::new(), points };
        Ok(if behaviour() == "forge" { vec![forged] } else { Vec::new() })
    }
}
