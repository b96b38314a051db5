//! Chooses the linker flags.
//!
//! In a release build, merging identical functions makes the binary 1 MB smaller. Packing relocations saves 3 MB,
//! and as much memory.

use std::env;
use std::path::Path;
use std::process::Command;

const FIRST_GLIBC_WITH_PACKED_RELOCATIONS: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=OPENSSL_STATIC");
    // A build that must need only glibc takes the unwinder from GCC's static library, and not from libgcc_s.
    if env::var("OPENSSL_STATIC").is_ok_and(|value| value != "0")
        && env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu"))
    {
        println!("cargo::rustc-link-lib=static:+whole-archive,-bundle=gcc_eh");
    }
    // Full RELRO, which .cargo/config.toml takes away from rustc.
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,now");
    }
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && links_with_lld() == Some(true) {
        println!("cargo::rustc-link-arg-bins=-Wl,--icf=all");
        // The script is copied, because the build output can outlast the checkout.
        let script = Path::new(&env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR")).join("optional-code.ld");
        std::fs::write(&script, include_str!("optional-code.ld")).expect("OUT_DIR is writable");
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
        if glibc_version().is_some_and(|version| version >= FIRST_GLIBC_WITH_PACKED_RELOCATIONS) {
            println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
        }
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

fn glibc_version() -> Option<(u32, u32)> {
    let printed = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?.stdout;
    let mut numbers = str::from_utf8(&printed).ok()?.trim().strip_prefix("glibc ")?.split('.');
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}
