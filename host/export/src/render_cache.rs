//! Keeps Prometheus text that is rendered once for each encoding, and then shared by all scrapes.

use std::io;
use std::sync::{Arc, OnceLock, Weak};

use crate::encoded_text::{EncodedText, Encoding};

/// One cluster's series of one metric family.
#[derive(Clone)]
pub(crate) struct Section {
    pub family: String,
    /// The family's `HELP` and `TYPE` lines.
    pub heading: EncodedText,
    pub lines: EncodedText,
}

pub(crate) struct Rendering {
    pub sections: Vec<Section>,
    /// The size of the pieces that a scrape refers to and does not copy.
    shared_bytes: usize,
}

/// Has one slot for each [`Encoding`].
#[derive(Default)]
pub(crate) struct RenderCache([OnceLock<io::Result<Arc<Rendering>>>; 2]);

impl RenderCache {
    pub fn has(&self, encoding: Encoding) -> bool {
        self.0[encoding as usize].get().is_some()
    }

    /// Blocks while another thread is rendering the same encoding.
    pub fn get_or_render(
        &self,
        encoding: Encoding,
        render: impl FnOnce() -> io::Result<Vec<Section>>,
    ) -> io::Result<Arc<Rendering>> {
        let result = self.0[encoding as usize].get_or_init(|| {
            let sections = render()?;
            let shared_bytes = sections.iter().map(|section| section.lines.shared_bytes()).sum();
            Ok(Arc::new(Rendering { sections, shared_bytes }))
        });
        result.as_ref().cloned().map_err(|error| io::Error::other(error.to_string()))
    }
}

/// The memory that a scrape shares with all other scrapes of the same rendering.
#[derive(Clone)]
pub struct SharedMemory {
    rendering: Weak<Rendering>,
    pub bytes: usize,
}

impl SharedMemory {
    pub(crate) fn of(rendering: &Arc<Rendering>) -> Self {
        Self { rendering: Arc::downgrade(rendering), bytes: rendering.shared_bytes }
    }

    /// The id is the same for all scrapes of one rendering.
    pub fn id(&self) -> usize {
        self.rendering.as_ptr().addr()
    }

    /// Whether newer data has replaced the rendering, so that only unfinished scrapes keep its text in memory.
    pub fn is_outdated(&self) -> bool {
        self.rendering.strong_count() == 0
    }
}
