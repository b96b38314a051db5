//! Formats the labels of each group, member, topic and subscription once for a snapshot.
//!
//! Dozens of metrics have a line for each of these rows. Building its labels again for each would take longer than
//! compressing the line.

use std::sync::OnceLock;

use lagline_engine::model::{Snapshot, Table};

use super::lines::{LabelText, with_constants, write_labels};
use crate::catalogue::{Dialect, Owner, Selection};

/// The labels of all rows of one table, one after another.
struct TableText {
    text: Vec<u8>,
    /// Where each row's text ends, and where in that text the partition number goes.
    rows: Vec<(u32, u32)>,
}

pub(super) struct LabelTexts<'a> {
    snapshot: &'a Snapshot,
    selection: &'a Selection,
    /// For each of the four tables, the labels without a partition and with one.
    tables: [[OnceLock<Option<TableText>>; 2]; 4],
}

impl<'a> LabelTexts<'a> {
    pub fn new(snapshot: &'a Snapshot, selection: &'a Selection) -> Self {
        Self { snapshot, selection, tables: Default::default() }
    }

    /// Labels that few metrics share are written to `buffer`.
    pub fn get<'b>(
        &'b self,
        owner: Owner,
        dialect: Dialect,
        has_partition: bool,
        buffer: &'b mut Vec<u8>,
    ) -> LabelText<'b> {
        if dialect == Dialect::KafkaExporter
            && let Some(text) = self.get_shared(owner, has_partition)
        {
            return text;
        }
        buffer.clear();
        let partition_index = self.write(owner, dialect, has_partition, buffer);
        LabelText { text: buffer, partition_index }
    }

    fn get_shared(&self, owner: Owner, has_partition: bool) -> Option<LabelText<'_>> {
        let (slot, table, owner_of, index): (_, _, fn(u32) -> Owner, _) = match owner {
            Owner::Group(index) => (0, Table::Group, Owner::Group, index as usize),
            Owner::Member(index) => (1, Table::Member, Owner::Member, index as usize),
            Owner::Topic(index) => (2, Table::Topic, Owner::Topic, index as usize),
            Owner::Subscription(index) => (3, Table::Subscription, Owner::Subscription, index as usize),
            _ => return None,
        };
        let cell = &self.tables[slot][usize::from(has_partition)];
        let TableText { text, rows } =
            cell.get_or_init(|| self.write_table(table, owner_of, has_partition)).as_ref()?;
        let start = index.checked_sub(1).map_or(0, |before| rows[before].0);
        let (end, partition_index) = rows[index];
        Some(LabelText { text: &text[start as usize..end as usize], partition_index: partition_index as usize })
    }

    /// Returns `None` if the labels are too long to keep.
    fn write_table(&self, table: Table, owner_of: fn(u32) -> Owner, has_partition: bool) -> Option<TableText> {
        const MAX_BYTES: usize = 16 << 20;
        let count = self.snapshot.count(table);
        let mut table = TableText { text: Vec::new(), rows: Vec::with_capacity(count) };
        for index in 0..count as u32 {
            let partition_index = self.write(owner_of(index), Dialect::KafkaExporter, has_partition, &mut table.text);
            if table.text.len() > MAX_BYTES {
                return None;
            }
            table.rows.push((table.text.len() as u32, partition_index as u32));
        }
        Some(table)
    }

    fn write(&self, owner: Owner, dialect: Dialect, has_partition: bool, out: &mut Vec<u8>) -> usize {
        let [_, _, partition_label] = dialect.words();
        let labels = owner.labels(self.snapshot, dialect, &self.selection.topic_keys);
        write_labels(out, with_constants(labels, &self.selection.labels), has_partition.then_some(partition_label))
    }
}
