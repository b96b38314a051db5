//! Makes new names unique. lagline rejects the whole response if two rows have the same name and the same labels.

use foldhash::{HashMap, HashSet};
use lagline_plugin::Owner;

pub struct Rename {
    pub owner: Owner,
    pub key: u64,
    pub new_name: String,
}

/// Adds a suffix to each new name that more than one row would have. The suffix comes from the row's key, so it is the
/// same in every snapshot and on every replica, and it does not reveal the old name.
pub fn add_suffixes(renames: &mut [Rename], unchanged_names: &[&str]) {
    if renames.is_empty() {
        return;
    }
    let new_names: Vec<_> = renames.iter().map(|rename| rename.new_name.clone()).collect();
    let mut use_counts = HashMap::<&str, u32>::default();
    for name in unchanged_names.iter().copied().chain(new_names.iter().map(String::as_str)) {
        *use_counts.entry(name).or_default() += 1;
    }

    let mut suffixed_names = HashSet::default();
    for Rename { key, new_name, .. } in renames {
        if use_counts[new_name.as_str()] == 1 {
            continue;
        }
        *new_name += &format!("~{:08x}", *key as u32);
        // Another row may have the suffixed name too.
        while use_counts.contains_key(new_name.as_str()) || !suffixed_names.insert(new_name.clone()) {
            new_name.push('~');
        }
    }
}
