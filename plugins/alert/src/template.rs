//! Parses and renders the templates of labels and annotations, which have fields such as `${group}`.

use std::time::Duration;

use common::{LabelName, Row, Text};
use serde::Deserialize;

/// Rendered text is truncated to this length, because a name in Kafka can be 32 KB long.
const MAX_BYTES: usize = 4_096;

/// The rows that one alert is about. Only an alert per broker has more than one.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub first: Row<'a>,
    pub count: usize,
}

/// Returns a field's text for a row, or `None` if the value is unknown.
type Field = fn(Row) -> Option<String>;

const FIELDS: &[(&str, Field)] = &[
    ("group", |row| Some(row.group()?.name().to_owned())),
    ("topic", |row| Some(row.topic().map_or("its topics", |topic| topic.name()).to_owned())),
    ("partition", |row| match row {
        Row::Position(position) => Some(position.partition().number().to_string()),
        _ => Some("all".to_owned()),
    }),
    ("state", |row| Some(row.group()?.state()?.to_owned())),
    ("members", |row| Some(row.group()?.member_count()?.to_string())),
    ("status", |row| Some(row.backlog()?.status().as_str().to_owned())),
    ("offsets", |row| {
        let backlog = row.backlog()?;
        let offsets = backlog.offsets()?;
        Some(if backlog.complete() { offsets.to_string() } else { format!("at least {offsets}") })
    }),
    ("lost", |row| Some(row.backlog()?.lost()?.to_string())),
    ("seconds", |row| Some((row.backlog()?.seconds()? as u64).to_string())),
    ("time", |row| Some(format_duration(row.backlog()?.seconds()?))),
    ("stalled", |row| {
        let backlog = row.backlog()?;
        let is_lower_bound = backlog.stalled_uncertainty_seconds() == Some(f64::INFINITY);
        Some(format!(
            "{}{}",
            if is_lower_bound { "at least " } else { "" },
            format_duration(backlog.stalled_seconds()?)
        ))
    }),
    ("headroom", |row| Some(format_duration(row.backlog()?.retention_headroom_seconds()?))),
    ("stuck", |row| Some(row.backlog()?.stuck_partitions()?.to_string())),
    ("partitions", |row| Some(row.topic()?.partition_count().to_string())),
    ("consumed", |row| Some(format_rate(row.backlog()?.consume_rate()?))),
    ("produced", |row| match row {
        Row::Topic(topic) => Some(format_rate(topic.produce_rate()?)),
        _ => Some(format_rate(row.backlog()?.produce_rate()?)),
    }),
    ("rebalances", |row| Some(row.group()?.recent_rebalances()?.to_string())),
    ("cause", |row| Some(row.group()?.cause().unwrap_or("none").to_owned())),
    ("broker", |row| Some(row.group()?.cause_broker()?.to_string())),
];

fn format_rate(per_second: f64) -> String {
    format!("{per_second:.1}/s")
}

/// Formats a duration in its two largest units, such as `2h 5m`.
fn format_duration(seconds: f64) -> String {
    let Ok(duration) = Duration::try_from_secs_f64(seconds) else { return "unlimited".to_owned() };
    let total = duration.as_secs();
    let days = total / 86_400;
    let hours = total / 3_600 % 24;
    let minutes = total / 60 % 60;
    let seconds = total % 60;
    if days > 0 {
        format!("{days}d {hours}h")
    } else if hours > 0 {
        format!("{hours}h {minutes}m")
    } else if minutes > 0 {
        format!("{minutes}m {seconds}s")
    } else {
        format!("{seconds}s")
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Text")]
pub struct Template(Vec<Piece>);

enum Piece {
    Text(String),
    Field(Field),
    Count,
    Label(LabelName),
}

impl TryFrom<Text> for Template {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        if text.contains("{{") {
            return Err("Go templates are not supported: write ${group} or ${labels.team}".to_owned());
        }
        let mut pieces = Vec::new();
        let mut rest = text.as_str();
        while let Some((before, after_dollar)) = rest.split_once('$') {
            pieces.push(Piece::Text(before.to_owned()));
            if let Some(after_brace) = after_dollar.strip_prefix('{') {
                let (name, after_field) =
                    after_brace.split_once('}').ok_or("a ${ has no closing }: write $$ for a dollar sign")?;
                pieces.push(parse_field(name)?);
                rest = after_field;
            } else {
                // Both `$$` and a lone `$` are a dollar sign.
                pieces.push(Piece::Text("$".to_owned()));
                rest = after_dollar.strip_prefix('$').unwrap_or(after_dollar);
            }
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }
}

fn parse_field(name: &str) -> Result<Piece, String> {
    if let Some(label) = name.strip_prefix("labels.") {
        return Ok(Piece::Label(label.to_owned().try_into()?));
    }
    if name == "count" {
        return Ok(Piece::Count);
    }
    if let Some(&(_, field)) = FIELDS.iter().find(|(field_name, _)| *field_name == name) {
        return Ok(Piece::Field(field));
    }
    let names: Vec<_> = FIELDS.iter().map(|&(field_name, _)| field_name).collect();
    Err(format!("${{{name}}} is not a field: expected labels.NAME, count or one of {}", names.join(", ")))
}

impl Template {
    pub fn render(&self, Rows { first: row, count }: Rows) -> String {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(plain) => text += plain,
                Piece::Field(field) => text += field(row).as_deref().unwrap_or("unknown"),
                Piece::Count => text += &count.to_string(),
                Piece::Label(name) => text += row.label(&name.0).unwrap_or_default(),
            }
        }
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text
    }
}
