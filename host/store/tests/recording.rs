//! Writes recordings and reads them back: whole, truncated, corrupt and rolling.

use std::fs::Permissions;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use bytesize::ByteSize;
use lagline_engine::analyze::{AnalyzerSettings, FactIntervals};
use lagline_engine::model::{CommitHistory, RoundTrips};
use lagline_engine::sim::{self, Monitor};
use lagline_store::recording::{Entry, ReadError, Reader, Writer};

/// Simulates cycles that include rates, infinite figures, awkward names, unknown rows and a failure.
fn entries(count: i64) -> Vec<Entry> {
    let every = Some(Monitor::INTERVAL);
    let fact_intervals =
        FactIntervals { cluster: every, sizes: every, broker_configs: every, sizes_for_headroom: None };
    let mut monitor = Monitor::new(AnalyzerSettings { fact_intervals, ..sim::analyzer_settings() });
    monitor.sim.world().topic("a", &[10, 20]).member("g\n\"é", "m", "a", &[1]).commit("", "a", 0, i64::MAX);
    monitor.sim.world().topic_configs.insert("a".into(), [("min.insync.replicas", "2")].into_iter().collect());
    monitor.sim.world().fenced.insert(3);
    let entry = |cycle| {
        monitor.sim.world().commit("g\n\"é", "a", 1, cycle).log("a", 1).end += 7;
        monitor.sim.world().hung = (cycle == 4).then_some(2).into_iter().collect();
        let mut snapshot = monitor.cycle();
        sim::add_history(&mut snapshot, CommitHistory { count: 3.try_into().unwrap(), last_unix_ms: 77 });
        snapshot.members[0].session_timeout_ms = Some(45);
        snapshot.brokers[0].round_trips = Some(RoundTrips { failed: 1, received: 2, lost: 3, last_seconds: Some(0.5) });
        let failure = Entry::Failure { at_unix_ms: snapshot.taken_at_unix_ms, some_broker_answered: true };
        if cycle == 1 { failure } else { Entry::Snapshot(Arc::new(snapshot)) }
    };
    (0..count).map(entry).collect()
}

fn recorded(entries: &[Entry]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let mut writer = Writer::create(&folder.path().join("r")).unwrap();
    for entry in entries {
        writer.append(entry).unwrap();
    }
    std::fs::read(folder.path().join("r")).unwrap()
}

fn read(bytes: &[u8]) -> (Vec<Entry>, Option<ReadError>) {
    let mut entries = Vec::new();
    let reader = match Reader::open(bytes) {
        Ok(reader) => reader,
        Err(error) => return (entries, Some(error)),
    };
    for entry in reader {
        match entry {
            Ok(entry) => entries.push(entry),
            Err(error) => return (entries, Some(error)),
        }
    }
    (entries, None)
}

fn read_file(path: &Path) -> Vec<Entry> {
    let (entries, error) = read(&std::fs::read(path).unwrap());
    assert!(error.is_none(), "{error:?}");
    entries
}

/// Edits a recording as `zcat | sed | gzip` would.
fn edited(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut text = String::new();
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    flate2::read::MultiGzDecoder::new(bytes).read_to_string(&mut text).unwrap();
    assert!(text.contains(from), "{from}");
    encoder.write_all(text.replacen(from, to, 1).as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn what_is_recorded_reads_back_the_same_even_joined_or_recompressed() {
    let entries = entries(6);
    let bytes = recorded(&entries);
    assert_eq!(read(&bytes).0, entries);
    assert_eq!(read(&edited(&bytes, "\"infinite\"", "\"infinite\"")).0, entries);
    assert_eq!(read(&bytes.repeat(2)).0, [entries.clone(), entries].concat());
}

#[test]
fn a_figure_that_a_recording_lacks_reads_as_unknown() {
    let entries = entries(1);
    let first_group_stalled = |entries: &[Entry]| match &entries[0] {
        Entry::Snapshot(snapshot) => snapshot.groups[0].trend.stalled,
        Entry::Failure { .. } => panic!("the first entry must be a snapshot"),
    };
    assert_eq!(first_group_stalled(&entries), Some(0.0));
    let without_figure = edited(&recorded(&entries), "\"stalled\":0.0,", "");
    assert_eq!(first_group_stalled(&read(&without_figure).0), None);
}

#[test]
fn a_truncated_file_reads_up_to_its_last_complete_entry() {
    let entries = entries(3);
    let bytes = recorded(&entries);
    let ends = [0, 1, 2, 3].map(|count| recorded(&entries[..count]).len());
    for cut in ends[0]..bytes.len() {
        let (read, error) = read(&bytes[..cut]);
        assert_eq!(read, entries[..ends.iter().rposition(|&end| end <= cut).unwrap()]);
        assert!(matches!(error, Some(ReadError::Truncated(_))) != ends.contains(&cut), "{cut}: {error:?}");
    }
}

#[test]
fn a_flipped_bit_never_gives_a_wrong_snapshot() {
    let entries = entries(3);
    let mut random = fastrand::Rng::with_seed(1);
    let intact = recorded(&entries);
    for _ in 0..300 {
        let mut bytes = intact.clone();
        bytes[random.usize(..intact.len())] ^= 1 << random.u8(..8);
        let (read, error) = read(&bytes);
        assert!(entries.starts_with(&read) && (read.len() == 3 || error.is_some()));
    }
}

#[test]
fn an_invalid_file_is_rejected_with_the_cause() {
    let bytes = recorded(&entries(1));
    let cases = [
        (Vec::new(), "not a lagline recording"),
        (b"groups: []".to_vec(), "not a lagline recording"),
        (edited(&bytes, "\"version\":1", "\"version\":2"), "format version 2"),
        (edited(&bytes, "\"subscription\":0", "\"subscription\":9"), "invalid positions"),
        (edited(&bytes, "\"member\":0", "\"member\":1"), "invalid positions"),
        (edited(&bytes, "\"topic\":0", "\"topic\":1"), "invalid partitions"),
        (edited(&bytes, "\"group\":1", "\"group\":2"), "invalid members"),
        (edited(&bytes, "\"name\":\"\"", "\"name\":\"z\""), "invalid groups"),
        (edited(&bytes, "\"taken_at_unix_ms\":", "\"taken_at_unix_ms\":999"), "invalid timestamps"),
        (edited(&bytes, "\"status\":\"", "\"status\":\"x"), "corrupt after 0 cycles: unknown variant"),
    ];
    for (bytes, message) in cases {
        let error = read(&bytes).1.unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_rolling_recording_keeps_the_newest_within_its_size_and_continues_after_a_crash() {
    let folder = tempfile::tempdir().unwrap();
    let entries = entries(60);
    let max_size = ByteSize::kb(10);
    let path = folder.path().join("rolling");
    let mut writer = Writer::rolling(&path, max_size).unwrap();
    for (index, entry) in entries.iter().enumerate() {
        if index % 7 == 6 {
            drop(writer);
            let unfinished = &recorded(&entries[..1])[recorded(&[]).len()..][..5 * index];
            std::fs::File::options().append(true).open(&path).unwrap().write_all(unfinished).unwrap();
            writer = Writer::rolling(&path, max_size).unwrap();
        }
        writer.append(entry).unwrap();
        let kept = read_file(&path);
        let size = path.metadata().unwrap().len();
        assert!(entries[..=index].ends_with(&kept));
        assert!(size <= max_size.0);
        assert!(size > max_size.0 * 2 / 5 || kept.len() > index);
    }
    assert!(read_file(&path).len() < 20 && folder.path().read_dir().unwrap().count() == 1);
    assert!(Writer::rolling(&path, max_size).err().unwrap().to_string().contains("another lagline"));
    assert!(Writer::create(&path).is_err());
    let error = Writer::rolling(&folder.path().join("small"), ByteSize(500)).unwrap().append(&entries[0]).unwrap_err();
    assert!(error.to_string().contains("one snapshot takes over half of 500 B"), "{error}");
}

#[test]
fn only_its_owner_can_read_a_recording_once_it_is_written_to() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recording");
    let mode = || path.metadata().unwrap().permissions().mode() & 0o777;
    drop(Writer::create(&path).unwrap());
    assert_eq!(mode(), 0o600);

    std::fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    let left_by_a_crash = folder.path().join("recording.lagline-draft");
    std::fs::copy(&path, &left_by_a_crash).unwrap();
    let mut writer = Writer::rolling(&path, ByteSize::kb(10)).unwrap();
    assert_eq!((mode(), left_by_a_crash.exists()), (0o600, false));

    // Dropping the older half replaces the file.
    for entry in entries(30) {
        writer.append(&entry).unwrap();
    }
    assert!(read_file(&path).len() < 30);
    assert_eq!(mode(), 0o600);
}

#[test]
fn a_small_file_that_would_take_much_memory_is_rejected_and_names_the_limit() {
    let bytes = recorded(&entries(1));
    let header = recorded(&[]);
    let bomb = |from: &str, to: String| [header.clone(), edited(&bytes, from, &to)].concat();
    // Each of these rows has 11 bytes of text, and takes 64 in memory.
    let directories = r#"["",0,0,0],"#.repeat(600_000);
    let topics = r#"["",[0,0],false,0,null,null,{"":""}],"#.repeat(100_000);
    let cases = [
        (bomb(r#""topics":["#, format!(r#""topics":[{topics}"#)), "rows need more memory"),
        (bomb("{", format!("{}{{", " ".repeat(30 << 20))), "200 times its size in the file"),
        (bomb(r#""name":"a"#, format!(r#""name":"{}"#, "a".repeat(5 << 20))), "a row is longer than"),
        (bomb(r#""summary""#, format!(r#""unknown":{}"#, "[".repeat(5 << 20))), "a row is longer than"),
        (bomb(r#""directories":["#, format!(r#""directories":[{directories}"#)), "rows need more memory"),
    ];
    for (bytes, message) in cases {
        assert!(bytes.len() < 50_000);
        let error = read(&bytes).1.unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_real_snapshot_reads_back_however_well_it_compresses() {
    let snapshot = sim::snapshot(|world| {
        world.topic("t", &[10]);
        for number in 0..900 {
            world.commit(&format!("{}{number}", "x".repeat(30_000)), "t", 0, 4);
        }
    });
    let entries = [Entry::Snapshot(Arc::new(snapshot))];
    let (read, error) = read(&recorded(&entries));
    assert!(error.is_none() && read == entries, "{error:?}");
}
