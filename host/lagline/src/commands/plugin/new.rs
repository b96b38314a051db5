//! `lagline plugin new`: writes a working plugin project into a new folder.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use lagline_config::{Language, PluginKind};

use super::project::{MANIFEST, SETTINGS, check_name, flag_value};
use crate::terminal::print_line;

macro_rules! embedded {
    ($($part:expr),*) => {
        include_str!(concat!("../../../embedded/", $($part),*))
    };
}

macro_rules! starter {
    ($kind:expr, $folder:literal, $extension:literal) => {
        match $kind {
            PluginKind::Filter => embedded!("templates/", $folder, "/filter.", $extension),
            PluginKind::Relabel => embedded!("templates/", $folder, "/relabel.", $extension),
            PluginKind::Alert => embedded!("templates/", $folder, "/alert.", $extension),
            PluginKind::Derive => embedded!("templates/", $folder, "/derive.", $extension),
            PluginKind::Count => embedded!("templates/", $folder, "/count.", $extension),
            PluginKind::Source => embedded!("templates/", $folder, "/source.", $extension),
        }
    };
}

macro_rules! sdk {
    ($($file:literal)*) => {
        [$((concat!("sdk/src/", $file), embedded!("sdk/", $file))),*]
    };
}

const SDK: &[(&str, &str)] = &sdk![
    "bindings.rs" "columns.rs" "decisions.rs" "facts.rs" "figures.rs" "guest.rs" "host.rs" "inputs.rs"
    "lib.rs" "plugin.rs" "rows.rs" "snapshot.rs" "testing.rs"
];

/// Returns each file's path and content, and the commands that get the language's tools.
fn files(language: Language, kind: PluginKind) -> (Vec<(&'static str, &'static str)>, &'static str) {
    match language {
        Language::Rust => {
            let files = [
                ("Cargo.toml", embedded!("templates/rust/Cargo.toml.in")),
                ("src/lib.rs", starter!(kind, "rust", "rs")),
                ("sdk/Cargo.toml", embedded!("sdk.toml.in")),
                ("sdk/wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/target\n"),
            ];
            ([&files, SDK].concat(), super::build::GET_RUST_TARGET)
        }
        Language::Python => {
            let files = vec![
                ("app.py", starter!(kind, "python", "py")),
                ("requirements.txt", embedded!("templates/python/requirements.txt")),
                ("wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/.venv\n__pycache__\n"),
            ];
            (files, super::build::GET_PYTHON_TOOLS)
        }
        Language::Js => {
            let files = vec![
                ("plugin.js", starter!(kind, "js", "js")),
                ("package.json", embedded!("templates/js/package.json.in")),
                ("wit/plugin.wit", lagline_sandbox::WIT),
                (".gitignore", "/*.wasm\n/node_modules\n"),
            ];
            (files, super::build::GET_JS_TOOLS)
        }
    }
}

pub fn write(folder: &Path, language: Language, kind: PluginKind) -> anyhow::Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} exists already: choose another name, or remove it", folder.display());

    let kinds = if language == Language::Rust { String::new() } else { format!("kinds: [{}]\n", flag_value(kind)) };
    // The name is in quotes, because YAML would read a name such as `null` as something else.
    let manifest = format!("name: '{name}'\nlang: {}\n{kinds}", flag_value(language));
    let settings = match kind {
        PluginKind::Filter => "min-members: 1\n",
        PluginKind::Relabel => "separator: '-'\n",
        PluginKind::Alert | PluginKind::Derive | PluginKind::Count => "max-offsets: 100\n",
        PluginKind::Source => "group: nightly-export\n",
    };
    let (mut files, get_tools) = files(language, kind);
    let mut test_flags = String::new();
    if kind == PluginKind::Source {
        files.push(("offsets.json", "{\"orders\": {\"0\": 120, \"1\": 95}}\n"));
        test_flags = format!(" --plugin.input={name}=offsets=file:offsets.json");
    }
    for (path, content) in files.into_iter().chain([(MANIFEST, &*manifest), (SETTINGS, settings)]) {
        let path = folder.join(path);
        let written = path.parent().map_or(Ok(()), fs::create_dir_all);
        let written = written.and_then(|()| fs::write(&path, content.replace("{{name}}", &name)));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    let folder = folder.display();
    print_line(format!(
        "Made {folder}. Next:\n\n  cd {folder}\n  {get_tools}\n  lagline plugin build\n  lagline plugin test{test_flags}"
    ));
    Ok(())
}

#[test]
fn a_project_gets_every_file_of_the_sdk() {
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/embedded/sdk")).unwrap();
    let mut expected: Vec<_> = sources.map(|file| format!("sdk/src/{}", file.unwrap().file_name().display())).collect();
    expected.sort();
    assert_eq!(SDK.iter().map(|&(path, _)| path).collect::<Vec<_>>(), expected);
}
