//! Finds lagline's folder under one of the XDG base directories.

use std::path::PathBuf;

/// `in_home` is what the specification says to use, below the home folder, when `variable` is not set.
pub fn user_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let absolute_path = |variable| std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
    Some(absolute_path(variable).or_else(|| Some(absolute_path("HOME")?.join(in_home)))?.join("lagline"))
}
