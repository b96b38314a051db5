//! The data that lagline reads for a plugin, because the operator has granted it with `--plugin.input`.
//!
//! In a unit test, `testing::grant_input` takes the operator's place.

use serde::de::DeserializeOwned;

#[cfg(not(target_family = "wasm"))]
use self::stand_in as lagline;
#[cfg(target_family = "wasm")]
use crate::bindings::lagline::plugin::inputs as lagline;
pub use crate::bindings::lagline::plugin::inputs::{Entry, InputStatus};
use crate::plugin::Result;

#[cfg_attr(target_family = "wasm", allow(dead_code))]
pub(crate) mod stand_in {
    use std::cell::RefCell;
    use std::collections::BTreeMap;
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::{Entry, InputStatus};

    thread_local! {
        static INPUTS: RefCell<BTreeMap<String, (InputStatus, Vec<Entry>)>> = const { RefCell::new(BTreeMap::new()) };
    }

    /// Gives the plugins of this test an input with these keys and values. `None` is an input that was never read.
    pub fn grant_input(name: &str, entries: Option<&[(&str, &str)]>) {
        let version = entries.map(|entries| BuildHasherDefault::<DefaultHasher>::new().hash_one(entries));
        let age_seconds = entries.map(|_| 0.0);
        let status = InputStatus { name: name.to_owned(), version, age_seconds, stale: entries.is_none() };
        let entries =
            entries.unwrap_or_default().iter().map(|&(key, value)| Entry { key: key.into(), value: value.into() });
        INPUTS.with_borrow_mut(|inputs| inputs.insert(name.to_owned(), (status, entries.collect())));
    }

    pub fn granted() -> Vec<InputStatus> {
        INPUTS.with_borrow(|inputs| inputs.values().map(|(status, _)| status.clone()).collect())
    }

    pub fn read(name: &str) -> Result<Vec<Entry>, String> {
        match INPUTS.with_borrow(|inputs| inputs.get(name).cloned()) {
            Some((status, entries)) if status.version.is_some() => Ok(entries),
            _ => Err(format!("the input {name:?} is not granted, or has not been read yet")),
        }
    }
}

/// The plugin's inputs, each with its age and whether it is stale.
pub fn granted() -> Vec<InputStatus> {
    lagline::granted()
}

/// Returns an input's entries, ordered by key, even if the input is stale. A URL has one entry, with an empty key. A
/// file's key is its path. A topic has the latest value of each key.
pub fn read(name: &str) -> Result<Vec<Entry>> {
    Ok(lagline::read(name)?)
}

impl Entry {
    /// The value as UTF-8 text, without a byte order mark.
    pub fn text(&self) -> Result<&str> {
        let text = str::from_utf8(&self.value).map_err(|_| "the value is not UTF-8 text: save it as UTF-8")?;
        Ok(text.trim_start_matches('\u{feff}'))
    }

    /// Parses the value as JSON. An error names the key in the JSON that is wrong.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        let value: serde_json::Value =
            serde_json::from_str(self.text()?).map_err(|error| format!("the value is not JSON: {error}"))?;
        Ok(serde_path_to_error::deserialize(value)?)
    }
}
