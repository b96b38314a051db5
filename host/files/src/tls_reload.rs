//! Rebuilds a TLS configuration when its certificate files change on disk.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::named_file::FileError;
use crate::tls_files::{Contents, TlsFiles};
use crate::validated_pems::Pems;
use crate::warning_log::WarningLog;

const CHECK_INTERVAL: Duration = Duration::from_secs(1);

type Build<T> = Box<dyn Fn(&Pems) -> Result<T, FileError> + Send + Sync>;

/// A value that is built from TLS files, and rebuilt when they change. While the files are invalid, as they are
/// half-way through a rotation, the last valid value stays in use.
pub struct Reloading<T> {
    files: TlsFiles,
    build: Build<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    contents: Contents,
    /// Why `contents` could not be used.
    error: Option<FileError>,
    value: Arc<T>,
    checked_at: Instant,
    warnings: WarningLog,
}

impl<T> Reloading<T> {
    pub fn new(
        files: TlsFiles,
        build: impl Fn(&Pems) -> Result<T, FileError> + Send + Sync + 'static,
    ) -> Result<Self, FileError> {
        let contents = files.load()?;
        let value = Arc::new(build(&contents.decode()?)?);
        let warnings = WarningLog::new("the certificate files are valid again");
        let state = State { contents, error: None, value, checked_at: Instant::now(), warnings };
        Ok(Self { files, build: Box::new(build), state: Mutex::new(state) })
    }

    /// Returns the same `Arc` until the files change, so callers can detect a change with `Arc::ptr_eq`.
    pub fn current(&self) -> Arc<T> {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.checked_at.elapsed() >= CHECK_INTERVAL {
            let result = self.reload_if_changed(&mut state);
            state.warnings.report(result.map_err(|error| format!("{error}; the previous certificates stay in use")));
            state.checked_at = Instant::now();
        }
        state.value.clone()
    }

    fn reload_if_changed(&self, state: &mut State<T>) -> Result<(), FileError> {
        let contents = self.files.load()?;
        if contents != state.contents {
            match contents.decode().and_then(|pems| (self.build)(&pems)) {
                Ok(value) => {
                    (state.value, state.error) = (Arc::new(value), None);
                    tracing::info!("certificates reloaded");
                }
                Err(error) => state.error = Some(error),
            }
            state.contents = contents;
        }
        state.error.clone().map_or(Ok(()), Err)
    }
}
