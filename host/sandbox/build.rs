//! Compresses the bundled plugins, which makes the binary about 1 MB smaller.

use std::fs::{self, File};
use std::path::PathBuf;
use std::{env, io};

use flate2::Compression;
use flate2::write::GzEncoder;

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=bundled");
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for entry in fs::read_dir("bundled")? {
        let entry = entry?;
        let file = File::create(output.join(format!("{}.gz", entry.file_name().display())))?;
        let mut encoder = GzEncoder::new(file, Compression::best());
        io::copy(&mut File::open(entry.path())?, &mut encoder)?;
        encoder.finish()?;
    }
    Ok(())
}
