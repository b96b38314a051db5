//! Has the linker merge identical functions in a release build, which makes the binary about 1 MB smaller.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && links_with_lld() == Some(true) {
        println!("cargo::rustc-link-arg-bins=-Wl,--icf=all");
    }
}

/// GNU ld refuses the flag. rustup's toolchains use their own lld on this one target, unless the user has chosen a linker.
fn links_with_lld() -> Option<bool> {
    const TARGET: &str = "x86_64-unknown-linux-gnu";
    let has_chosen =
        env::var_os("RUSTC_LINKER").is_some() || env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.contains("link");
    let sysroot = Command::new(env::var_os("RUSTC")?).args(["--print", "sysroot"]).output().ok()?.stdout;
    let lld = Path::new(str::from_utf8(&sysroot).ok()?.trim()).join(format!("lib/rustlib/{TARGET}/bin/gcc-ld/ld.lld"));
    Some(env::var("TARGET").ok()? == TARGET && !has_chosen && lld.exists())
}
