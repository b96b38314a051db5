//! Saves and loads a plugin's state as two numbers for each row.
//!
//! Each entry is three little-endian `u64`s, the first of which is the row's key. JSON would cost milliseconds on a
//! large cluster.

use foldhash::HashMap;
use lagline_plugin::host;

const NUMBER_BYTES: usize = size_of::<u64>();
const NUMBERS_PER_ENTRY: usize = 3;

/// Two numbers for each row's key. Each plugin decides what the numbers mean.
pub type StateByKey = HashMap<u64, [u64; 2]>;

pub fn load_state() -> StateByKey {
    let bytes = host::load_bytes();
    let (numbers, _) = bytes.as_chunks::<NUMBER_BYTES>();
    let (entries, _) = numbers.as_chunks::<NUMBERS_PER_ENTRY>();
    let mut state = StateByKey::with_capacity_and_hasher(entries.len(), Default::default());
    for entry in entries {
        let [key, first, second] = entry.map(u64::from_le_bytes);
        state.insert(key, [first, second]);
    }
    state
}

pub fn save_state(state: &StateByKey) {
    let mut bytes = Vec::with_capacity(state.len() * NUMBERS_PER_ENTRY * NUMBER_BYTES);
    for (&key, &[first, second]) in state {
        for number in [key, first, second] {
            bytes.extend_from_slice(&number.to_le_bytes());
        }
    }
    host::save_bytes(&bytes);
}
