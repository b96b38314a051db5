use foldhash::HashMap;
use lagline_plugin::host;

const WORD_BYTES: usize = size_of::<u64>();

/// Two numbers for each row's key, as the plugin's state. JSON would cost milliseconds on a large cluster.
#[derive(Default, PartialEq)]
pub struct Ledger(pub HashMap<u64, [u64; 2]>);

impl Ledger {
    pub fn load() -> Self {
        let bytes = host::load_bytes();
        let words: Vec<_> = bytes.as_chunks::<WORD_BYTES>().0.iter().copied().map(u64::from_le_bytes).collect();
        Self(words.as_chunks().0.iter().map(|&[key, first, second]| (key, [first, second])).collect())
    }

    pub fn save(&self) {
        let words = self.0.iter().flat_map(|(&key, &[first, second])| [key, first, second]);
        host::save_bytes(words.map(u64::to_le_bytes).collect::<Vec<_>>().as_flattened());
    }
}
