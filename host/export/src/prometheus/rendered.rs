//! Series that are rendered once for each encoding, and then shared by all scrapes.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};
use std::{fmt, io};

use lagline_engine::alerts::Alert;

use super::Encoding;
use super::text::Section;

#[derive(Default)]
pub(crate) struct Rendered([OnceLock<io::Result<Arc<Rendering>>>; 2]);

pub(super) struct Rendering {
    pub sections: Vec<Section>,
    /// Of the pieces that a scrape refers to and does not copy.
    shared_bytes: usize,
}

/// The memory that a scrape shares with all other scrapes of the same rendering.
#[derive(Clone)]
pub struct SharedMemory {
    rendering: Weak<Rendering>,
    pub bytes: usize,
}

/// The rendering of the newest list of alerts that was scraped. Its clones share it.
#[derive(Clone, Default)]
pub struct AlertCache(Arc<Mutex<Option<CachedAlerts>>>);

struct CachedAlerts {
    alerts: Weak<[Arc<Alert>]>,
    rendered: Arc<Rendered>,
}

impl Rendered {
    pub(super) fn has(&self, encoding: Encoding) -> bool {
        self.0[encoding as usize].get().is_some()
    }

    pub(super) fn get_or_render(
        &self,
        encoding: Encoding,
        render: impl FnOnce() -> io::Result<Vec<Section>>,
    ) -> io::Result<Arc<Rendering>> {
        let outcome = self.0[encoding as usize].get_or_init(|| {
            let sections = render()?;
            let shared_bytes = sections.iter().map(|section| section.lines.shared_bytes()).sum();
            Ok(Arc::new(Rendering { sections, shared_bytes }))
        });
        outcome.as_ref().cloned().map_err(|error| io::Error::other(error.to_string()))
    }
}

impl SharedMemory {
    pub(super) fn of(rendering: &Arc<Rendering>) -> Self {
        Self { rendering: Arc::downgrade(rendering), bytes: rendering.shared_bytes }
    }

    /// The same number for all scrapes of one rendering.
    pub fn id(&self) -> usize {
        self.rendering.as_ptr().addr()
    }

    /// Whether newer data has replaced the rendering, so that only unfinished scrapes keep it in memory.
    pub fn is_outdated(&self) -> bool {
        self.rendering.strong_count() == 0
    }
}

impl AlertCache {
    pub(super) fn of(&self, alerts: &Arc<[Arc<Alert>]>) -> Arc<Rendered> {
        let alerts = Arc::downgrade(alerts);
        let mut cached = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &*cached {
            Some(cached) if cached.alerts.ptr_eq(&alerts) => cached.rendered.clone(),
            _ => cached.insert(CachedAlerts { alerts, rendered: Arc::default() }).rendered.clone(),
        }
    }
}

impl fmt::Debug for AlertCache {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("AlertCache")
    }
}
