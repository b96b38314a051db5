//! Keeps the generated tables of `docs/metrics.md` equal to the definitions. `UPDATE_DOCS=1 cargo test` rewrites them.

const MARKER: &str = "<!-- Generated from the source: UPDATE_DOCS=1 cargo test -->\n\n";
const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/metrics.md");

#[test]
fn the_metrics_page_is_current() {
    let expected = lagline_export::catalogue::reference(&lagline_runtime::all_instruments());
    let text = std::fs::read_to_string(PAGE).unwrap();
    let (introduction, tables) = text.split_once(MARKER).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, [introduction, MARKER, &expected].concat()).unwrap();
    } else {
        assert_eq!(tables, expected, "docs/metrics.md is out of date: run UPDATE_DOCS=1 cargo test");
    }
}
