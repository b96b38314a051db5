//! `lagline plugin build`: builds a plugin project with its language's own tools.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use bytesize::ByteSize;
use lagline_config::Language;
use serde_json::Value;

use super::project::{MANIFEST, Project, flag_value};
use crate::terminal::print_line;

const RUST_TARGET: &str = "wasm32-unknown-unknown";
pub const GET_RUST_TARGET: &str = "rustup target add wasm32-unknown-unknown";
pub const GET_PYTHON_TOOLS: &str = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt";
pub const GET_JS_TOOLS: &str = "npm install";

pub fn build(folder: &Path) -> anyhow::Result<()> {
    let project = Project::read(folder)?;
    let destination = folder.join(project.wasm_file());
    let folder = std::path::absolute(folder)?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let output = scratch.path().join(project.wasm_file());
    let output = match project.lang {
        Language::Rust => build_rust(&folder)?,
        Language::Python => {
            let mut tool = tool(&folder, ".venv/bin", "componentize-py");
            let (wit, world) = world_of(&project, &folder, scratch.path())?;
            tool.args(["--quiet", "--wit-path"]).arg(wit).args(["--world", world, "componentize", "app", "--output"]);
            tool.arg(&output).env("RUST_BACKTRACE", "0").stderr(Stdio::piped());
            run(&mut tool, &format!("with Python 3.10 or newer, run `{GET_PYTHON_TOOLS}`")).map(|_| output)?
        }
        Language::Js => {
            let mut tool = tool(&folder, "node_modules/.bin", "jco");
            let (wit, world) = world_of(&project, &folder, scratch.path())?;
            tool.args(["componentize", "plugin.js", "--wit"])
                .arg(wit)
                .args(["--world-name", world, "--out"])
                .arg(&output);
            // A plugin that imports HTTP cannot be loaded.
            tool.args(["--disable", "http", "fetch-event"]);
            run(&mut tool, &format!("with Node.js 20 or newer, run `{GET_JS_TOOLS}`")).map(|_| output)?
        }
    };
    let wasm = std::fs::read(&output).with_context(|| format!("the build left no {}", output.display()))?;
    // The write is atomic, because a running lagline may be watching the file.
    let written = lagline_store::write_atomically(&destination, &wasm);
    written.with_context(|| format!("cannot write {}", destination.display()))?;
    print_line(format!("Built {} ({})", destination.display(), ByteSize(wasm.len() as u64)));
    Ok(())
}

/// Returns the folder with the WIT to build, and the world in it. A world for the project's kinds is made in `scratch`.
fn world_of<'a>(project: &'a Project, folder: &Path, scratch: &Path) -> anyhow::Result<(PathBuf, &'a str)> {
    match (&project.world, &project.kinds[..]) {
        (Some(world), []) => return Ok((folder.join("wit"), world)),
        (None, [_, ..]) => {}
        _ => bail!("{MANIFEST}: give either `kinds`, such as [filter, alert], or `world`"),
    }
    let interface = folder.join("wit/plugin.wit");
    let interface = std::fs::read(&interface).with_context(|| format!("cannot read {}", interface.display()))?;
    let exports = String::from_iter(project.kinds.iter().map(|&kind| format!("export {}; ", flag_value(kind))));
    let wit = scratch.join("plugin.wit");
    std::fs::write(&wit, [&interface, format!("\nworld project {{ include base; {exports}}}\n").as_bytes()].concat())?;
    Ok((wit, "project"))
}

fn build_rust(folder: &Path) -> anyhow::Result<PathBuf> {
    let get_rust = "install Rust 1.95 or newer with rustup";
    let mut rustc = Command::new("rustc");
    rustc.stderr(Stdio::inherit());
    let library = run(rustc.current_dir(folder).args(["--print=target-libdir", "--target", RUST_TARGET]), get_rust)?;
    ensure!(Path::new(library.trim()).is_dir(), "Rust's {RUST_TARGET} target is missing: run `{GET_RUST_TARGET}`");

    let mut cargo = Command::new("cargo");
    cargo.stderr(Stdio::inherit()).current_dir(folder).args(["build", "--release", "--target", RUST_TARGET]);
    // Cargo says where the file is, which depends on its settings.
    let messages = run(cargo.arg("--message-format=json-render-diagnostics"), get_rust)?;
    let files = messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).flat_map(|mut message| {
        serde_json::from_value::<Vec<PathBuf>>(message["filenames"].take()).unwrap_or_default()
    });
    let mut modules = files.filter(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    modules.next_back().context("cargo built no .wasm file: Cargo.toml needs crate-type = [\"cdylib\"] under [lib]")
}

/// Finds the project's own copy of a tool, or else the one on the `PATH`.
fn tool(folder: &Path, own_tools: &str, name: &str) -> Command {
    let own = folder.join(own_tools).join(name);
    let mut command = Command::new(if own.exists() { own } else { name.into() });
    command.stderr(Stdio::inherit()).current_dir(folder);
    command
}

/// Returns the command's standard output.
fn run(command: &mut Command, how_to_get_it: &str) -> anyhow::Result<String> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
    let output = match command.stdin(Stdio::null()).output() {
        Err(error) if error.kind() == ErrorKind::NotFound => bail!("{name} is missing: {how_to_get_it}"),
        outcome => outcome.with_context(|| format!("cannot run {name}"))?,
    };
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    // componentize-py follows Python's own traceback with a long one through the interpreter's Wasm.
    let errors = String::from_utf8_lossy(&output.stderr);
    for line in errors.lines().take_while(|line| *line != "Caused by:" || !errors.contains("wasm backtrace")) {
        print_line(line);
    }
    if !output.status.success() {
        // Lines of JSON are Cargo's messages for programs.
        for line in printed.lines().filter(|line| !line.starts_with('{')) {
            print_line(line);
        }
        bail!("{name} failed: its output is above");
    }
    Ok(printed)
}
