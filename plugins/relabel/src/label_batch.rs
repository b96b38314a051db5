//! Makes one edit for all rows that get the same label and value, because each string returned to lagline is costly.

use foldhash::HashMap;
use lagline_plugin::{Edit, Owner};

pub struct LabelBatch<'a> {
    edits: &'a mut Vec<Edit>,
    /// The index in `edits` for each label name and value.
    edit_indices: HashMap<(&'a str, &'a str), usize>,
}

impl<'a> LabelBatch<'a> {
    pub fn new(edits: &'a mut Vec<Edit>) -> Self {
        Self { edits, edit_indices: HashMap::default() }
    }

    /// Set each label at most once for a row, because a batch does not keep the order of the calls.
    pub fn set(&mut self, owner: Owner, name: &'a str, value: &'a str) {
        let index = *self.edit_indices.entry((name, value)).or_insert(self.edits.len());
        match self.edits.get_mut(index) {
            Some(edit) => edit.owners.push(owner),
            None => self.edits.push(Edit::set(owner, name, value)),
        }
    }
}
