//! Tests the limits on compiling a plugin, and the compile cache, in the running binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use lagline_rig::{Lagline, built, free_address};

use crate::plugins::unruly;

const RECORDING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/demo/recording.gz");

/// Writes a valid plugin with one function that takes gigabytes of memory to compile.
fn write_costly_plugin(path: &Path) {
    let calls = "(call_indirect (i32.const 0))".repeat(300_000);
    super::write_plugin(path, &super::TABLE_GROWER.replace("(loop", &format!("{calls} (loop")), "1.1.0");
}

fn replay(program: &Path, flags: &[&str]) -> Lagline {
    Lagline::start_from(program, free_address(), &[&["replay", RECORDING, "--speed=50"], flags].concat(), &[])
}

#[test]
fn a_reload_that_exceeds_a_compile_limit_is_rejected_without_harm() {
    let folder = tempfile::tempdir().unwrap();
    let [costly, large, slow] = ["costly", "large.wasm", "slow.wasm"].map(|name| folder.path().join(name));
    write_costly_plugin(&costly);
    for path in [&large, &slow] {
        fs::copy(unruly(), path).unwrap();
    }
    let cache = format!("--plugin.cache-dir={}", folder.path().display());
    let plugins = [&large, &slow].map(|path| format!("--plugin={}", path.display()));
    // The second plugin starts from the cache, which the first fills.
    let limits = ["--plugin.compile-max-memory=large=200MiB", "--plugin.compile-timeout=slow=50ms"];
    let lagline = replay(&built("lagline"), &[&cache, &plugins[0], &plugins[1], limits[0], limits[1]]);
    lagline.scrape_until("the plugins' label", |scrape| scrape.text.contains("calls="));
    let megabytes_before = lagline.process.peak_megabytes();

    for path in [&large, &slow] {
        fs::copy(&costly, path).unwrap();
    }
    let error = "is not reloaded, and goes on as it was: compiling the plugin";
    lagline.wait_for_log(&format!("large {error} needs more than 200.0 MiB, the limit of --plugin.compile-max-memory"));
    lagline.wait_for_log(&format!("slow {error} took more than 50ms, the limit of --plugin.compile-timeout"));
    assert!(lagline.scrape().text.contains("calls="));
    assert!(lagline.process.peak_megabytes() < megabytes_before + 50.0);
}

#[test]
fn a_plugin_is_compiled_after_the_program_was_replaced_on_disk() {
    // The folder is next to the program, because a hard link cannot cross file systems.
    let folder = tempfile::tempdir_in(built("lagline").parent().unwrap()).unwrap();
    let [program, plugin] = ["lagline", "mine.wasm"].map(|name| folder.path().join(name));
    fs::hard_link(built("lagline"), &program).unwrap();
    fs::copy(unruly(), &plugin).unwrap();
    let lagline = replay(&program, &[&format!("--plugin={}", plugin.display())]);
    lagline.wait_for_log("plugin compiled");

    fs::remove_file(&program).unwrap();
    fs::write(&program, "another program").unwrap();
    fs::copy(unruly().replace("unruly.wasm", "rollup.wasm"), &plugin).unwrap();
    lagline_rig::wait_until("a second compilation", || lagline.process.log().matches("plugin compiled").count() == 2);
}

#[test]
fn a_cache_that_is_full_or_that_others_can_write_does_not_stop_a_start() {
    let folder = tempfile::tempdir().unwrap();
    let entries = folder.path().join("compiled-plugins");
    let start = |shell_setup: &str| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("{shell_setup} exec \"$@\""), "sh"]).arg(built("lagline"));
        shell.args(["replay", RECORDING, "--speed=max", "--exit", "--web.listen-address=127.0.0.1:0"]);
        let output = shell.args(["--plugin", &unruly(), "--plugin.cache-dir"]).arg(folder.path()).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success() && log.contains("cycle done"), "{log}");
        log
    };
    // A limit on the size of files ends a write halfway, as a full disk does.
    assert!(start("trap '' XFSZ; ulimit -f 128;").contains("will be compiled again at the next start"));
    assert_eq!(entries.read_dir().unwrap().count(), 0);
    assert!(start("umask 0;").contains("cached=false") && start("").contains("cached=true"));

    fs::set_permissions(&entries, fs::Permissions::from_mode(0o775)).unwrap();
    let log = start("");
    assert!(log.contains("cached=false") && log.contains("has mode 775, so another user could put"), "{log}");
}
