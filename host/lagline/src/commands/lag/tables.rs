//! The tables that `lagline lag` prints. An unknown value is shown as a dash.

use comfy_table::{CellAlignment, Table, presets};
use lagline_engine::model::escape_controls;
use lagline_export::views::{Course, Figures, Group, GroupDetail, Instance, InstanceDetail};

use crate::terminal::format_seconds;

const UNKNOWN: &str = "-";
/// A longer name would push every other row's figures off the screen.
const MAX_NAME_CHARACTERS: usize = 100;

/// A heading that starts with `>` marks a column of numbers, which is aligned to the right.
fn table<const COLUMNS: usize>(headings: [&str; COLUMNS], rows: impl Iterator<Item = [String; COLUMNS]>) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(headings.map(|heading| heading.trim_start_matches('>')))
        .add_rows(rows);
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

fn or_unknown(value: Option<impl ToString>) -> String {
    value.map_or(UNKNOWN.to_owned(), |value| value.to_string())
}

fn time(seconds: Option<f64>) -> String {
    or_unknown(seconds.map(format_seconds))
}

fn behind(figures: &Figures) -> String {
    let is_lower_bound = figures.lag_seconds.is_some() && figures.lag_uncertainty_seconds.is_none();
    format!("{}{}", if is_lower_bound { ">" } else { "" }, time(figures.lag_seconds))
}

fn rate(per_second: Option<f64>) -> String {
    or_unknown(per_second.map(|rate| match rate {
        0.0 => "0".to_owned(),
        ..0.1 => "<0.1".to_owned(),
        ..10.0 => format!("{rate:.1}"),
        _ => format!("{rate:.0}"),
    }))
}

fn trend(figures: &Figures) -> String {
    or_unknown(figures.trend.map(|course| match course {
        Course::CaughtUp => "caught up".to_owned(),
        Course::Recovering => format!("caught up in {}", time(figures.catch_up_seconds)),
        Course::Steady => "steady".to_owned(),
        Course::Growing => "growing".to_owned(),
    }))
}

pub fn groups(groups: &[Group]) -> String {
    let rows = groups.iter().map(|Group { group, kind, state, members, figures, .. }| {
        let status = figures.status.to_owned();
        [
            name(group),
            kind.to_string(),
            or_unknown(state.map(name)),
            or_unknown(*members),
            or_unknown(figures.lag),
            behind(figures),
            rate(figures.produced_per_second),
            rate(figures.consumed_per_second),
            status,
            trend(figures),
        ]
    });
    table(
        ["GROUP", "TYPE", "STATE", ">MEMBERS", ">LAG", ">BEHIND", ">PRODUCED/S", ">CONSUMED/S", "STATUS", "TREND"],
        rows,
    )
}

/// Three tables: the group, its instances, and its partitions.
pub fn group_detail(detail: &GroupDetail) -> String {
    [groups(std::slice::from_ref(&detail.group)), instances(detail), partitions(detail)].join("\n")
}

fn instance_name(instance: &Instance) -> String {
    name(instance.instance_id.unwrap_or(instance.member_id))
}

fn instances(detail: &GroupDetail) -> String {
    let mut rows = Vec::new();
    for InstanceDetail { instance, .. } in detail.instances.iter().flatten() {
        rows.push([
            instance_name(instance),
            name(instance.client_id),
            name(instance.host),
            or_unknown(instance.partition_count),
            or_unknown(instance.figures.lag),
            behind(&instance.figures),
        ]);
    }
    if let Some(unassigned) = &detail.unassigned
        && !unassigned.partitions.is_empty()
    {
        let count = unassigned.partitions.len().to_string();
        let lag = or_unknown(unassigned.lag);
        rows.push(["(no owner)".to_owned(), String::new(), String::new(), count, lag, String::new()]);
    }
    table(["INSTANCE", "CLIENT", "HOST", ">PARTITIONS", ">LAG", ">BEHIND"], rows.into_iter())
}

fn partitions(detail: &GroupDetail) -> String {
    let rows = detail.topics.iter().flat_map(|topic| &topic.partitions).map(|position| {
        let mut instances = detail.instances.iter().flatten().map(|detail| &detail.instance);
        let owner = instances.find(|instance| Some(instance.member_id) == position.member_id);
        [
            name(position.topic),
            position.partition.to_string(),
            or_unknown(position.commit),
            or_unknown(position.end),
            or_unknown(position.lag),
            time(position.lag_seconds),
            rate(position.produced_per_second),
            rate(position.consumed_per_second),
            position.status.to_owned(),
            or_unknown(owner.map(instance_name)),
        ]
    });
    table(
        [
            "TOPIC",
            ">PARTITION",
            ">COMMIT",
            ">END",
            ">LAG",
            ">BEHIND",
            ">PRODUCED/S",
            ">CONSUMED/S",
            "STATUS",
            "INSTANCE",
        ],
        rows,
    )
}
