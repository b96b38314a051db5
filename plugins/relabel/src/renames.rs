//! Makes new names unique, since two rows with one name and the same labels would cost the whole answer.

use foldhash::HashMap;
use lagline_plugin::Owner;

pub struct Renamed {
    pub owner: Owner,
    pub key: u64,
    pub name: String,
}

/// Each new name that is wanted twice gets a suffix. It comes from the key, so it is the same in every snapshot and on
/// every replica, and does not give the old name away.
pub fn keep_apart(renamed: &mut [Renamed], unchanged: &[&str]) {
    if renamed.is_empty() {
        return;
    }
    let mut uses = HashMap::<&str, u32>::default();
    let wanted: Vec<_> = renamed.iter().map(|row| row.name.clone()).collect();
    unchanged.iter().copied().chain(wanted.iter().map(String::as_str)).for_each(|it| *uses.entry(it).or_default() += 1);

    let mut made = foldhash::HashSet::default();
    for row in renamed.iter_mut().filter(|row| uses[row.name.as_str()] > 1) {
        row.name += &format!("~{:08x}", row.key as u32);
        while uses.contains_key(row.name.as_str()) || !made.insert(row.name.clone()) {
            row.name.push('~');
        }
    }
}
