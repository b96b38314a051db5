//! Text with fields such as `${group}`, filled in from a row.

use std::time::Duration;

use common::{LabelName, Row, Text};
use serde::Deserialize;

/// A name in Kafka can be 32 KB long.
const MAX_BYTES: usize = 4_096;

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
        Some(format!("{}{}", if backlog.complete() { "" } else { "at least " }, backlog.offsets()?))
    }),
    ("lost", |row| Some(row.backlog()?.lost()?.to_string())),
    ("seconds", |row| Some((row.backlog()?.seconds()? as u64).to_string())),
    ("time", |row| span(row.backlog()?.seconds())),
    ("stalled", |row| span(row.backlog()?.stalled_seconds())),
    ("headroom", |row| span(row.backlog()?.retention_headroom_seconds())),
];

/// In its two largest units.
fn span(seconds: Option<f64>) -> Option<String> {
    let Ok(span) = Duration::try_from_secs_f64(seconds?) else { return Some("unlimited".to_owned()) };
    let whole = span.as_secs();
    let parts = [(whole / 86_400, 'd'), (whole / 3_600 % 24, 'h'), (whole / 60 % 60, 'm'), (whole % 60, 's')];
    let shown = parts.into_iter().skip_while(|&(count, unit)| count == 0 && unit != 's').take(2);
    Some(shown.map(|(count, unit)| format!("{count}{unit}")).collect::<Vec<_>>().join(" "))
}

#[derive(Deserialize)]
#[serde(try_from = "Text")]
pub struct Template(Vec<Piece>);

enum Piece {
    Text(String),
    Field(Field),
    Label(LabelName),
}

impl TryFrom<Text> for Template {
    type Error = String;

    fn try_from(Text(text): Text) -> Result<Self, String> {
        if text.contains("{{") {
            return Err("this is not a Go template: write ${group} or ${labels.team}".to_owned());
        }
        let (mut pieces, mut rest) = (Vec::new(), text.as_str());
        while let Some((before, after)) = rest.split_once('$') {
            pieces.push(Piece::Text(before.to_owned()));
            let piece;
            (piece, rest) = match after.strip_prefix('{') {
                Some(braced) => {
                    let (name, after) = braced.split_once('}').ok_or("a ${ has no }: write $$ for a dollar sign")?;
                    (field(name)?, after)
                }
                None => (Piece::Text("$".to_owned()), after.strip_prefix('$').unwrap_or(after)),
            };
            pieces.push(piece);
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }
}

fn field(name: &str) -> Result<Piece, String> {
    if let Some(label) = name.strip_prefix("labels.") {
        return label.to_owned().try_into().map(Piece::Label);
    }
    FIELDS.iter().find(|(known, _)| *known == name).map(|&(_, field)| Piece::Field(field)).ok_or_else(|| {
        let names: Vec<_> = FIELDS.iter().map(|&(name, _)| name).collect();
        format!("${{{name}}} is not a field: expected labels.NAME or one of {}", names.join(", "))
    })
}

impl Template {
    pub fn fill(&self, row: Row) -> String {
        let mut text = String::new();
        for piece in &self.0 {
            match piece {
                Piece::Text(plain) => text += plain,
                Piece::Field(field) => text += field(row).as_deref().unwrap_or("unknown"),
                Piece::Label(name) => text += row.label(&name.0).unwrap_or_default(),
            }
        }
        text.truncate(text.floor_char_boundary(MAX_BYTES));
        text
    }
}
