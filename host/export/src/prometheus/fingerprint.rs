//! Hashes everything that a metric's lines are made of.

use lagline_engine::model::Snapshot;
use twox_hash::XxHash3_128;

use super::label_texts::LabelTexts;
use crate::catalogue::{Selection, SnapshotMetric, Value};

/// The hash function is fastest on large pieces.
const PIECE_BYTES: usize = 16 * 1024;

/// The first byte of each item, so that no two different sequences of items have the same bytes.
#[repr(u8)]
enum Item {
    Labels,
    Int,
    Float,
}

pub(super) fn fingerprint(
    metric: &SnapshotMetric,
    snapshot: &Snapshot,
    selection: &Selection,
    label_texts: &LabelTexts,
) -> u128 {
    let dialect = selection.dialect(metric.scheme, snapshot);
    let mut hasher = XxHash3_128::new();
    let mut piece = Vec::with_capacity(2 * PIECE_BYTES);
    let mut label_buffer = Vec::new();
    let mut current_owner = None;
    for point in metric.rows.points(snapshot, selection.markers) {
        if current_owner != Some(point.owner) {
            current_owner = Some(point.owner);
            let labels = label_texts.get(point.owner, dialect, point.partition.is_some(), &mut label_buffer).text;
            piece.push(Item::Labels as u8);
            piece.extend_from_slice(&(labels.len() as u32).to_le_bytes());
            piece.extend_from_slice(labels);
        }
        let (item, value) = match point.value {
            Value::Int(value) => (Item::Int, value.to_le_bytes()),
            Value::Float(value) => (Item::Float, value.to_le_bytes()),
        };
        piece.push(item as u8);
        piece.extend_from_slice(&point.partition.unwrap_or_default().to_le_bytes());
        piece.extend_from_slice(&value);
        if piece.len() >= PIECE_BYTES {
            hasher.write(&piece);
            piece.clear();
        }
    }
    hasher.write(&piece);
    hasher.finish_128()
}
