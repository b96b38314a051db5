//! Keeps the generated parts of the docs equal to the definitions. `UPDATE_DOCS=1 cargo test` rewrites them.

use std::fmt::Write;

use clap::CommandFactory;

use super::Cli;

const MARK: &str = "<!-- Generated from the source: UPDATE_DOCS=1 cargo test -->\n\n";

fn check_tail(page: &str, expected: &str) {
    let path = format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap();
    let (head, tail) = text.split_once(MARK).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, [head, MARK, expected].concat()).unwrap();
    } else {
        assert_eq!(tail, expected, "docs/{page} is out of date: run UPDATE_DOCS=1 cargo test");
    }
}

#[test]
fn the_settings_page_is_current() {
    let (mut page, mut heading) = (String::new(), "");
    let command = Cli::command();
    for flag in command.get_arguments() {
        let this_heading = flag.get_help_heading().unwrap();
        if std::mem::replace(&mut heading, this_heading) != this_heading {
            write!(page, "\n## {heading}\n\n| Flag | Default | Meaning |\n|---|---|---|\n").unwrap();
        }
        let value = flag.get_value_names().filter(|_| flag.get_action().takes_values());
        let value = value.map_or(String::new(), |names| format!("={}", names[0]));
        let default = flag.get_default_values().first().map_or(String::new(), |it| format!("`{}`", it.display()));
        writeln!(page, "| `--{}{value}` | {default} | {} |", flag.get_long().unwrap(), flag.get_help().unwrap())
            .unwrap();
    }
    check_tail("settings.md", page.trim_start());
}

#[test]
fn the_metrics_page_is_current() {
    check_tail("metrics.md", &lagline_export::catalogue::reference());
}
