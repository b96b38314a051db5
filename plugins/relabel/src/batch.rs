//! One edit for all the rows that get the same label, since each text that crosses to lagline has its cost.

use foldhash::HashMap;
use lagline_plugin::{Edit, Owner};

/// No row may get two values for one label, since their order is lost.
pub fn set_labels<'a>(labels: impl Iterator<Item = (Owner, &'a str, &'a str)>, edits: &mut Vec<Edit>) {
    let mut places = HashMap::<_, usize>::default();
    for (owner, name, value) in labels {
        let place = *places.entry((name, value)).or_insert(edits.len());
        match edits.get_mut(place) {
            Some(edit) => edit.owners.push(owner),
            None => edits.push(Edit::set(owner, name, value)),
        }
    }
}
