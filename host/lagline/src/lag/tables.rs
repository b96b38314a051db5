//! The tables. What is not known is a dash.

use comfy_table::{CellAlignment, Table, presets};
use lagline_engine::escape_controls;
use lagline_export::views::{Course, Figures, Group, GroupDetail};

const UNKNOWN: &str = "-";
/// A longer name would push every other row's figures off the screen.
const MAX_NAME_CHARACTERS: usize = 100;

/// A heading that starts with `>` is of a column of numbers.
fn table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings.map(|it| it.trim_start_matches('>'))).add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if heading.starts_with('>') { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt() + "\n"
}

fn name(text: &str) -> String {
    let shown = escape_controls(&text.replace('\\', r"\\"));
    match shown.char_indices().nth(MAX_NAME_CHARACTERS) {
        Some((cut, _)) => format!("{}…", &shown[..cut]),
        None if shown.trim() != shown || shown.is_empty() => format!("\"{shown}\""),
        None => shown,
    }
}

fn known(value: Option<impl ToString>) -> String {
    value.map_or(UNKNOWN.to_owned(), |it| it.to_string())
}

fn time(seconds: Option<f64>) -> String {
    known(seconds.map(|seconds| match seconds.round() as u64 {
        0 if seconds == 0.0 => "0s".to_owned(),
        ..10 => format!("{seconds:.1}s"),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3_600 => format!("{}m{:02}s", whole / 60, whole % 60),
        whole @ ..86_400 => format!("{}h{:02}m", whole / 3_600, whole / 60 % 60),
        whole => format!("{}d{:02}h", whole / 86_400, whole / 3_600 % 24),
    }))
}

fn behind(figures: &Figures) -> String {
    let is_lower_bound = figures.lag_seconds.is_some() && figures.lag_uncertainty_seconds.is_none();
    format!("{}{}", if is_lower_bound { ">" } else { "" }, time(figures.lag_seconds))
}

fn course(figures: &Figures) -> String {
    known(figures.trend.map(|course| match course {
        Course::CaughtUp => "caught up".to_owned(),
        Course::Recovering => format!("caught up in {}", time(figures.catch_up_seconds)),
        Course::Steady => "steady".to_owned(),
        Course::Growing => "growing".to_owned(),
    }))
}

pub fn all(groups: &[Group]) -> String {
    let rows = groups.iter().map(|Group { group, kind, state, members, figures, .. }| {
        let status = figures.status.to_owned();
        [
            name(group),
            kind.to_string(),
            known(state.map(name)),
            known(*members),
            known(figures.lag),
            behind(figures),
            status,
            course(figures),
        ]
    });
    table(["GROUP", "TYPE", "STATE", ">MEMBERS", ">LAG", ">BEHIND", "STATUS", "TREND"], rows)
}

pub fn one(detail: &GroupDetail) -> String {
    let instances = || detail.instances.iter().flatten().map(|it| &it.instance);
    let held = instances().map(|it| {
        let who = it.instance_id.unwrap_or(it.member_id);
        [
            name(who),
            name(it.client_id),
            name(it.host),
            known(it.partition_count),
            known(it.figures.lag),
            behind(&it.figures),
        ]
    });
    let unheld = detail.unassigned.iter().filter(|it| !it.partitions.is_empty()).map(|it| {
        [
            "(no owner)".to_owned(),
            String::new(),
            String::new(),
            it.partitions.len().to_string(),
            known(it.lag),
            String::new(),
        ]
    });
    let partitions = detail.topics.iter().flat_map(|it| &it.partitions).map(|it| {
        let owner = instances().find(|instance| Some(instance.member_id) == it.member_id);
        let owner = known(owner.map(|it| name(it.instance_id.unwrap_or(it.member_id))));
        [
            name(it.topic),
            it.partition.to_string(),
            known(it.commit),
            known(it.end),
            known(it.lag),
            time(it.lag_seconds),
            it.status.to_owned(),
            owner,
        ]
    });
    let tables = [
        all(std::slice::from_ref(&detail.group)),
        table(["INSTANCE", "CLIENT", "HOST", ">PARTITIONS", ">LAG", ">BEHIND"], held.chain(unheld)),
        table(["TOPIC", ">PARTITION", ">COMMIT", ">END", ">LAG", ">BEHIND", "STATUS", "INSTANCE"], partitions),
    ];
    tables.join("\n")
}
