//! Runs the page's tests, which drive headless Chromium.

use std::process::Command;

use lagline_rig::built;

#[track_caller]
pub fn run(file: &str, variables: &[(&str, &str)]) {
    let file = format!("{}/../page/{file}", env!("CARGO_MANIFEST_DIR"));
    let output = Command::new("node").args(["--test", &file]).envs(variables.iter().copied()).output();
    let output = output.expect("node is missing: install Node.js 20");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}

#[test]
fn the_page_copes_with_hostile_names_many_groups_and_stale_data() {
    run("replayed.test.js", &[("LAGLINE_BINARY", built("lagline").to_str().unwrap())]);
}

#[test]
fn the_page_shows_causes_and_incidents_and_copes_with_a_slow_lagline() {
    run("on-call.test.js", &[("LAGLINE_BINARY", built("lagline").to_str().unwrap())]);
}

#[test]
fn the_page_type_checks_against_the_openapi_document() {
    run("types.test.js", &[("LAGLINE_BINARY", built("lagline").to_str().unwrap())]);
}
