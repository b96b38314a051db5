//! Keeps the plugin SDK's `figures.rs` equal to the table of figures. `UPDATE_DOCS=1 cargo test` rewrites the file.

use lagline_engine::model::{Figure, RollUp, figures};

const SDK_FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../plugins/sdk/src/figures.rs");

#[test]
#[expect(clippy::disallowed_methods, reason = "the ban on files and the environment is for the engine itself")]
fn the_sdks_figures_are_current() {
    let expected = sdk_source();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(SDK_FILE, &expected).unwrap();
    }
    let actual = std::fs::read_to_string(SDK_FILE).unwrap();
    assert_eq!(actual, expected, "plugins/sdk/src/figures.rs is out of date: run UPDATE_DOCS=1 cargo test");
}

fn sdk_source() -> String {
    let for_each_figure = |code: fn(&Figure) -> String| figures::ALL.iter().map(code).collect::<String>();
    let variants = for_each_figure(|figure| format!("    {},\n", variant(figure)));
    let names = for_each_figure(|figure| format!("        {:?},\n", figure.plugin_column));
    let accessors = for_each_figure(accessor);
    let roll_ups = for_each_figure(sample_roll_up);
    format!(
        "\
//! The figures that every position, subscription, member and group has.
//!
//! This file is generated from lagline's table of figures, by `UPDATE_DOCS=1 cargo test` in lagline's repository.

use crate::rows::Backlog;

#[derive(Clone, Copy)]
pub(crate) enum Figure {{
{variants}}}

impl Figure {{
    /// The names of the columns, in the order of the variants.
    pub const NAMES: &[&str] = &[
{names}    ];
}}

impl Backlog<'_> {{{accessors}}}

/// How a test's sample combines a figure of two positions. Returns `None` if the column is not a figure.
pub(crate) fn sample_roll_up(column: &str) -> Option<fn(f64, f64) -> f64> {{
    match column {{
{roll_ups}        _ => None,
    }}
}}
"
    )
}

/// Turns `consume_rate` into `ConsumeRate`.
fn variant(figure: &Figure) -> String {
    figure.sdk_accessor.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn accessor(figure: &Figure) -> String {
    let Figure { description, sdk_accessor, .. } = figure;
    let variant = variant(figure);
    let infinity = match figure.infinity.condition() {
        Some(condition) => format!("\n    /// The figure is infinite when {condition}."),
        None => String::new(),
    };
    format!(
        "
    /// {description}{infinity}
    pub fn {sdk_accessor}(self) -> Option<f64> {{
        self.0.figure(Figure::{variant})
    }}
"
    )
}

fn sample_roll_up(figure: &Figure) -> String {
    let function = match figure.roll_up {
        // A sample lacks the inputs to recompute a figure, so it takes the highest value.
        RollUp::Max | RollUp::Recomputed => "f64::max",
        RollUp::Min => "f64::min",
        RollUp::Sum => "std::ops::Add::add",
    };
    format!("        {:?} => Some({function}),\n", figure.plugin_column)
}
