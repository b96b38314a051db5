//! Keeps the tables in `docs/settings.md` equal to the definitions. `UPDATE_DOCS=1 cargo test` rewrites them.

use std::fmt::Write;

use clap::Arg;

use crate::commands;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const GENERATED_MARKER: &str = "<!-- Generated from the source: UPDATE_DOCS=1 cargo test -->\n\n";

fn table_row(flag: &Arg) -> String {
    let value = match flag.get_value_names() {
        Some([name, ..]) if flag.get_action().takes_values() => format!("={name}"),
        _ => String::new(),
    };
    let default = match flag.get_default_values() {
        [default, ..] => format!("`{}`", default.display()),
        [] => String::new(),
    };
    format!("| `--{}{value}` | {default} | {} |\n", flag.get_long().unwrap(), flag.get_help().unwrap())
}

fn tables() -> String {
    let mut tables = String::new();
    let mut current_heading = "";
    let definition = commands::definition();
    for flag in definition.get_arguments() {
        let heading = flag.get_help_heading().unwrap();
        if heading != current_heading {
            write!(tables, "\n## {heading}\n\n| Flag | Default | Meaning |\n|---|---|---|\n").unwrap();
            current_heading = heading;
        }
        tables += &table_row(flag);
    }
    tables.trim_start().to_owned()
}

#[test]
fn the_settings_page_is_current() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let (prose, generated) = page.split_once(GENERATED_MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [prose, GENERATED_MARKER, &tables()].concat()).unwrap();
    } else {
        assert_eq!(generated, tables(), "docs/settings.md is out of date: run UPDATE_DOCS=1 cargo test");
    }
}
