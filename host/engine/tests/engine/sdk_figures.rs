//! Keeps the plugin SDK's generated file equal to the table of figures. `UPDATE_DOCS=1 cargo test` rewrites it.

use lagline_engine::model::{Figure, RollUp, figures};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const GENERATED_NOTICE: &str =
    "This file is generated from lagline's table of figures, by `UPDATE_DOCS=1 cargo test` in lagline's repository.";

#[test]
fn the_sdks_figures_are_current() {
    assert_current("plugins/sdk/src/figures.rs", &figures_source());
}

#[expect(clippy::disallowed_methods, reason = "the ban on files and the environment is for the engine itself")]
fn assert_current(file: &str, expected: &str) {
    let path = format!("{REPOSITORY}/{file}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let actual = std::fs::read_to_string(&path).unwrap();
    assert_eq!(actual, expected, "{file} is out of date: run UPDATE_DOCS=1 cargo test");
}

fn for_each_figure(code: fn(&Figure) -> String) -> String {
    figures::ALL.iter().map(code).collect()
}

fn figures_source() -> String {
    let variants = for_each_figure(|figure| format!("    {},\n", variant(figure)));
    let names = for_each_figure(|figure| format!("        {:?},\n", figure.plugin_column));
    let accessors = Vec::from_iter(figures::ALL.iter().map(accessor)).join("\n");
    let roll_ups = for_each_figure(sample_roll_up);
    format!(
        "\
//! The figures that every position, subscription, member and group has.
//!
//! {GENERATED_NOTICE}

#[derive(Clone, Copy)]
pub(crate) enum Figure {{
{variants}}}

impl Figure {{
    /// The names of the columns, in the order of the variants.
    pub const NAMES: &[&str] = &[
{names}    ];
}}

/// How a test's sample combines a figure of two positions. Returns `None` if the column is not a figure.
pub(crate) fn sample_roll_up(column: &str) -> Option<fn(f64, f64) -> f64> {{
    match column {{
{roll_ups}        _ => None,
    }}
}}

/// Expands to a method of `Backlog` for each figure.
macro_rules! figure_accessors {{
    () => {{
{accessors}    }};
}}
pub(crate) use figure_accessors;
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
        Some(condition) => format!("\n        /// The figure is infinite when {condition}."),
        None => String::new(),
    };
    format!(
        "        /// {description}{infinity}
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
