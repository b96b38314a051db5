//! What the bundled plugins share, so that their settings read alike.

mod ledger;
mod memo;
mod row;
mod selector;
mod values;

pub use ledger::Ledger;
pub use memo::Memo;
pub use row::{Level, Row};
pub use selector::{Selector, given};
pub use values::{LabelName, List, Pattern, Span, StatusName, Text};
