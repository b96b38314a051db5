//! The body of a scrape.
//!
//! A snapshot is rendered when it is first scraped, once for each encoding, and every later scrape shares those
//! bytes. So is each list of alerts. Only the few lines about lagline's health are written anew.

mod lines;
mod parts;
mod rendered;
mod text;

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::Arc;

use bytes::Bytes;
use lagline_engine::snapshot::Snapshot;
use tokio::task::spawn_blocking;

use self::parts::Part;
pub(crate) use self::rendered::Rendered;
use self::rendered::Rendering;
pub use self::rendered::{AlertCache, SharedMemory};
use self::text::Section;
use crate::View;
use crate::catalogue::Selection;
use crate::process::ProcessFigures;

/// Writing so many takes less than handing the work to another thread.
const FEW_ALERTS: usize = 50;
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

/// The body of a scrape, in pieces.
pub struct Scrape {
    pieces: Vec<Bytes>,
    /// The renderings that the pieces keep in memory.
    pub shared: Vec<SharedMemory>,
}

impl Scrape {
    pub fn body_bytes(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    /// The memory that it takes beside [`Self::shared`].
    pub fn own_bytes(&self) -> usize {
        let shared = self.shared.iter().map(|memory| memory.bytes).sum();
        self.body_bytes().saturating_sub(shared) + size_of_val(&self.pieces[..])
    }
}

impl Deref for Scrape {
    type Target = [Bytes];

    fn deref(&self) -> &[Bytes] {
        &self.pieces
    }
}

/// The body for these clusters. A cluster's selection must be the same in every call.
/// A call that has to render takes a thread, so the caller limits how many run at once.
pub async fn scrape(clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Scrape> {
    let is_quick = |(View { fresh, health }, _): &(View, _)| {
        (health.alerts.len() <= FEW_ALERTS || health.rendered_alerts.of(&health.alerts).has(encoding))
            && fresh.as_ref().is_none_or(|published| published.rendered.has(encoding))
    };
    if clusters.iter().all(is_quick) {
        return body(clusters, encoding);
    }
    spawn_blocking(move || body(clusters, encoding)).await?
}

/// The lines about `snapshot` alone.
pub fn text_of(snapshot: &Snapshot, selection: &Selection) -> io::Result<String> {
    let sections = text::snapshot(snapshot, selection, Encoding::Plain)?;
    String::from_utf8(parts::join(by_family(sections.iter()), Encoding::Plain).concat()).map_err(io::Error::other)
}

fn body(mut clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Scrape> {
    if let Some((first, _)) = clusters.first_mut() {
        first.health.process = ProcessFigures::read();
    }
    let mut renderings: Vec<Arc<Rendering>> = Vec::new();
    let mut health = Vec::new();
    for (at, (view, selection)) in clusters.iter().enumerate() {
        if let Some(published) = &view.fresh {
            let render = || text::snapshot(&published.snapshot, selection, encoding);
            renderings.push(published.rendered.get_or_render(encoding, render)?);
        }
        let rendered_alerts = view.health.rendered_alerts.of(&view.health.alerts);
        renderings.push(rendered_alerts.get_or_render(encoding, || text::alerts(&view.health, selection, encoding))?);
        health.extend(text::health(&view.health, selection, at == 0)?);
    }
    let health = Part::of(parts::join(by_family(health.iter()), Encoding::Plain).concat(), encoding)?;
    let sections = renderings.iter().flat_map(|rendering| &rendering.sections);
    let pieces = parts::join(by_family(sections).chain([&health]), encoding);
    Ok(Scrape { pieces, shared: renderings.iter().map(SharedMemory::of).collect() })
}

/// The format wants a family's lines together, under one heading.
fn by_family<'a>(sections: impl Iterator<Item = &'a Section>) -> impl Iterator<Item = &'a Part> {
    let (mut families, mut places) = (Vec::<Vec<&Part>>::new(), HashMap::new());
    for Section { family, heading, lines } in sections {
        let place = *places.entry(family).or_insert_with(|| {
            families.push(vec![heading]);
            families.len() - 1
        });
        families[place].push(lines);
    }
    families.into_iter().flatten()
}
