//! `lagline plugin new`

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use clap::ValueEnum;

use super::project::{MANIFEST, SETTINGS, check_name};
use super::{Kind, Language, say};

macro_rules! embedded {
    ($($part:expr),*) => {
        include_str!(concat!("../../embedded/", $($part),*))
    };
}

macro_rules! starter {
    ($kind:expr, $folder:literal, $extension:literal) => {
        match $kind {
            Kind::Filter => embedded!("templates/", $folder, "/filter.", $extension),
            Kind::Relabel => embedded!("templates/", $folder, "/relabel.", $extension),
            Kind::Alert => embedded!("templates/", $folder, "/alert.", $extension),
            Kind::Derive => embedded!("templates/", $folder, "/derive.", $extension),
        }
    };
}

macro_rules! sdk {
    ($($file:literal)*) => {
        [$((concat!("sdk/src/", $file), embedded!("sdk/", $file))),*]
    };
}

const SDK: &[(&str, &str)] =
    &sdk!["answers.rs" "columns.rs" "facts.rs" "guest.rs" "host.rs" "lib.rs" "rows.rs" "snapshot.rs" "testing.rs"];

/// Each file's path and content, and the commands that get the language's tools.
fn files(language: Language, kind: Kind) -> (Vec<(&'static str, &'static str)>, &'static str) {
    match language {
        Language::Rust => {
            let own = [
                ("Cargo.toml", embedded!("templates/rust/Cargo.toml.in")),
                ("src/lib.rs", starter!(kind, "rust", "rs")),
                ("sdk/Cargo.toml", embedded!("sdk.toml.in")),
                ("sdk/wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/target\n"),
            ];
            ([&own, SDK].concat(), super::build::GET_RUST_TARGET)
        }
        Language::Python => {
            let own = vec![
                ("app.py", starter!(kind, "python", "py")),
                ("requirements.txt", embedded!("templates/python/requirements.txt")),
                ("wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/.venv\n__pycache__\n"),
            ];
            (own, super::build::GET_PYTHON_TOOLS)
        }
        Language::Js => {
            let own = vec![
                ("plugin.js", starter!(kind, "js", "js")),
                ("package.json", embedded!("templates/js/package.json.in")),
                ("wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/node_modules\n"),
            ];
            (own, super::build::GET_JS_TOOLS)
        }
    }
}

pub fn write(folder: &Path, language: Language, kind: Kind) -> anyhow::Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already: choose another name, or remove it", folder.display());

    let world = if language == Language::Rust { String::new() } else { format!("world: {}-plugin\n", word(kind)) };
    // In quotes, because YAML would read a name such as `null` as something else.
    let manifest = format!("name: '{name}'\nlang: {}\n{world}", word(language));
    let settings = match kind {
        Kind::Filter => "min-members: 1\n",
        Kind::Relabel => "separator: '-'\n",
        Kind::Alert | Kind::Derive => "max-offsets: 100\n",
    };
    let (files, get_tools) = files(language, kind);
    for (path, content) in files.into_iter().chain([(MANIFEST, &*manifest), (SETTINGS, settings)]) {
        let path = folder.join(path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = written.and_then(|()| fs::write(&path, content.replace("{{name}}", &name)));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let folder = folder.display();
    say(format!("Made {folder}. Next:\n\n  cd {folder}\n  {get_tools}\n  lagline plugin build\n  lagline plugin test"));
    Ok(())
}

fn word(value: impl ValueEnum) -> String {
    value.to_possible_value().map_or(String::new(), |value| value.get_name().to_owned())
}

#[test]
fn a_project_gets_every_file_of_the_sdk() {
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/embedded/sdk")).unwrap();
    let mut expected: Vec<_> = sources.map(|it| format!("sdk/src/{}", it.unwrap().file_name().display())).collect();
    expected.sort();
    assert_eq!(SDK.iter().map(|&(path, _)| path).collect::<Vec<_>>(), expected);
}
