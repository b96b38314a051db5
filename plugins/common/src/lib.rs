//! Code that the bundled plugins share, so that their settings and errors are alike.

mod any_row;
mod name_cache;
mod one_or_many;
mod saved_state;
mod selector;
mod setting_values;

pub use any_row::{Row, RowKind};
pub use name_cache::NameCache;
pub use one_or_many::OneOrMany;
pub use saved_state::{StateByKey, load_state, save_state};
pub use selector::Selector;
pub use setting_values::{DurationSetting, LabelName, Pattern, StatusName, Text, reject_null};
