//! How a recording holds the plugins' inputs. Each snapshot has them whole, so that any part of a recording can be cut off.

use base64::prelude::{BASE64_STANDARD, Engine};
use lagline_engine::Name;
use lagline_engine::model::{self, InputContent, InputEntry};
use serde::{Deserialize, Serialize};

use super::limits::rows;
use super::validate::InvalidPart;

/// A piece is a row for the reader's limits. Escaping can make its text six times as long.
const PIECE_BYTES: usize = 256 * 1024;

#[derive(Serialize, Deserialize)]
pub(super) struct Input {
    plugin: Name,
    name: Name,
    /// `None` if the input had never been read.
    age_ms: Option<u64>,
    stale: bool,
    #[serde(deserialize_with = "rows")]
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(deserialize_with = "rows")]
    key: Vec<Piece>,
    #[serde(deserialize_with = "rows")]
    value: Vec<Piece>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Piece {
    Text(String),
    Base64(String),
}

impl From<&model::Input> for Input {
    fn from(input: &model::Input) -> Self {
        let entries = input.content.iter().flat_map(|content| content.entries.iter());
        Self {
            plugin: input.plugin.clone(),
            name: input.name.clone(),
            age_ms: input.age_ms,
            stale: input.is_stale,
            entries: entries
                .map(|entry| Entry { key: to_pieces(&entry.key), value: to_pieces(&entry.value) })
                .collect(),
        }
    }
}

impl TryFrom<Input> for model::Input {
    type Error = InvalidPart;

    fn try_from(Input { plugin, name, age_ms, stale, entries }: Input) -> Result<Self, InvalidPart> {
        let mut decoded = Vec::new();
        for Entry { key, value } in entries {
            decoded.push(InputEntry { key: from_pieces(key)?, value: from_pieces(value)? });
        }
        Ok(Self { plugin, name, content: age_ms.map(|_| InputContent::new(decoded)), age_ms, is_stale: stale })
    }
}

fn to_pieces(bytes: &[u8]) -> Vec<Piece> {
    let to_piece = |piece| match str::from_utf8(piece) {
        Ok(text) => Piece::Text(text.to_owned()),
        Err(_) => Piece::Base64(BASE64_STANDARD.encode(piece)),
    };
    bytes.chunks(PIECE_BYTES).map(to_piece).collect()
}

fn from_pieces(pieces: Vec<Piece>) -> Result<Vec<u8>, InvalidPart> {
    let mut bytes = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => bytes.extend_from_slice(text.as_bytes()),
            Piece::Base64(text) => BASE64_STANDARD.decode_vec(text, &mut bytes).or(Err(InvalidPart("inputs")))?,
        }
    }
    Ok(bytes)
}
