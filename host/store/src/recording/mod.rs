//! Recordings: the result of each cycle before plugins run, as lines of JSON.
//!
//! Each line is a separate gzip member. A file that is truncated anywhere therefore loses only its last line, and
//! `zcat` can read a recording.

mod convert;
mod entry;
mod float;
mod format;
mod gzip_member;
mod inputs;
mod limits;
mod read;
mod validate;
mod write;

pub use self::entry::Entry;
pub use self::read::{ReadError, Reader};
pub use self::write::Writer;
