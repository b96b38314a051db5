//! Writes state files and reads them back.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use lagline_engine::alerts::Subject;
use lagline_store::state::SavedState;

/// A state file of format version 1.
const FILE: &str = concat!(
    r#"{"lagline_state":1,"cluster_id":"c","plugins":{"alert":"AAH/"},"alerts":[{"key":"k","source":"alert","name":"A","#,
    r#""subject":{"position":{"group":"g\n","topic":"t","number":3}},"labels":{"alertname":"A"},"#,
    r#""annotations":{"summary":"s"},"raised_at_unix_ms":1,"fired_at_unix_ms":2}]}"#
);

#[test]
fn a_state_file_reads_whole_and_is_written_the_same() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let link = folder.path().join("link");
    assert_eq!(SavedState::read(&path).unwrap(), SavedState::default());
    std::fs::write(&path, FILE).unwrap();
    let saved = SavedState::read(&path).unwrap();
    assert_eq!(*saved.plugins["alert"], [0, 1, 255]);
    assert_eq!(
        saved.alerts[0].identity.subject,
        Subject::Position { group: "g\n".into(), topic: "t".into(), number: 3 }
    );

    std::os::unix::fs::symlink(&path, &link).unwrap();
    std::fs::write(&path, "").unwrap();
    saved.write(&link).unwrap();
    assert_eq!(std::fs::read_to_string(&path).unwrap(), FILE);
}

#[test]
fn an_invalid_state_file_is_rejected() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let edits = [("]}", ""), ("AAH/", "?"), ("alertname", "a b"), (":2}", ":999999999999999999}")];
    for (from, to) in edits {
        std::fs::write(&file, FILE.replace(from, to)).unwrap();
        assert!(SavedState::read(file.path()).unwrap_err().to_string().contains("not a valid state file"), "{from}");
    }
}

#[test]
fn only_its_owner_can_read_a_state_file_once_it_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state");
    let mode = || path.metadata().unwrap().permissions().mode() & 0o777;
    SavedState::default().write(&path).unwrap();
    assert_eq!(mode(), 0o600);

    std::fs::set_permissions(&path, Permissions::from_mode(0o644)).unwrap();
    SavedState::default().write(&path).unwrap();
    assert_eq!(mode(), 0o600);
}

#[test]
fn a_device_or_a_huge_file_is_rejected_unread() {
    let read_error = |path: &std::path::Path| SavedState::read(path).unwrap_err().to_string();
    assert_eq!(read_error("/dev/zero".as_ref()), "the path is not a regular file");

    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(2 << 30).unwrap();
    assert!(read_error(sparse.path()).contains("over the fixed limit of 1.0 GiB"));
}
