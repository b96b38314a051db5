//! Builds the body of a Prometheus scrape.
//!
//! A snapshot is rendered when it is first scraped, once for each encoding, and every later scrape shares those bytes.
//! The same holds for each list of alerts. Only lagline's few metrics about itself are rendered for every scrape.

mod fingerprint;
mod label_texts;
mod lines;
mod sections;

use std::collections::HashMap;
use std::io;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use lagline_engine::model::{Labels, Snapshot};
use tokio::task::spawn_blocking;

use crate::catalogue::{Selection, read_process_metrics, read_status_metrics};
pub use crate::encoded_text::Encoding;
use crate::encoded_text::{EncodedText, join};
use crate::instruments::Instruments;
use crate::published::Published;
pub use crate::render_cache::SharedMemory;
use crate::render_cache::{Rendering, Section};

/// Rendering up to this many alerts takes less time than handing the work to another thread.
const MAX_ALERTS_RENDERED_INLINE: usize = 50;
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// What a scrape reads about one cluster.
pub struct ScrapedCluster {
    pub published: Arc<Published>,
    pub instruments: Instruments,
    /// A cluster's selection must be the same in every scrape, because scrapes share renderings.
    pub selection: Arc<Selection>,
    /// The time at which the snapshot's age is measured.
    pub now: Instant,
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

    /// The memory that the scrape takes in addition to [`Self::shared`].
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

/// Builds one body for all the clusters. A call that has to render takes a thread, so the caller must limit how many
/// calls run at once.
pub async fn scrape(clusters: Vec<ScrapedCluster>, encoding: Encoding) -> io::Result<Scrape> {
    if clusters.iter().all(|cluster| is_quick_to_render(cluster, encoding)) {
        return build_body(&clusters, encoding);
    }
    spawn_blocking(move || build_body(&clusters, encoding)).await?
}

/// Renders only the snapshot's series, without the alerts and lagline's metrics about itself.
pub fn text_of(snapshot: &Snapshot, selection: &Selection) -> io::Result<String> {
    let sections = sections::render_snapshot(snapshot, selection, Encoding::Plain, None)?;
    String::from_utf8(plain_text(&sections)).map_err(io::Error::other)
}

fn is_quick_to_render(cluster: &ScrapedCluster, encoding: Encoding) -> bool {
    let alerts = &cluster.published.alerts;
    let alerts_are_quick = alerts.list.len() <= MAX_ALERTS_RENDERED_INLINE || alerts.rendered.has(encoding);
    let snapshot = cluster.published.fresh_snapshot(cluster.now);
    alerts_are_quick && snapshot.is_none_or(|snapshot| snapshot.rendered.has(encoding))
}

fn build_body(clusters: &[ScrapedCluster], encoding: Encoding) -> io::Result<Scrape> {
    let mut renderings: Vec<Arc<Rendering>> = Vec::new();
    for ScrapedCluster { published, selection, now, .. } in clusters {
        if let Some(fresh) = published.fresh_snapshot(*now) {
            // Plain text is too large to keep for a scraper that may never come back.
            let unchanged = (encoding == Encoding::Gzip).then_some(&*published.unchanged_sections);
            let render = || sections::render_snapshot(&fresh.snapshot, selection, encoding, unchanged);
            renderings.push(fresh.rendered.get_or_render(encoding, render)?);
        }
        let render = || sections::render_alerts(&published.alerts.list, selection, encoding);
        renderings.push(published.alerts.rendered.get_or_render(encoding, render)?);
    }
    let self_metrics = EncodedText::of(render_self_metrics(clusters)?, encoding)?;
    let sections = renderings.iter().flat_map(|rendering| &rendering.sections);
    let pieces = join(group_by_family(sections).chain([&self_metrics]), encoding);
    Ok(Scrape { pieces, shared: renderings.iter().map(SharedMemory::of).collect() })
}

/// Renders each cluster's status metrics and instruments, and then the process's metrics once.
fn render_self_metrics(clusters: &[ScrapedCluster]) -> io::Result<Vec<u8>> {
    let mut sections = Vec::new();
    for ScrapedCluster { published, instruments, selection, now } in clusters {
        let mut readings = read_status_metrics(published, *now, selection);
        readings.extend(instruments.read(selection).map_err(io::Error::other)?);
        sections.extend(sections::render_readings(&readings, &selection.labels)?);
    }
    if let Some(first) = clusters.first() {
        let mut readings = Instruments::of_process().read(&first.selection).map_err(io::Error::other)?;
        readings.extend(read_process_metrics(&first.selection));
        sections.extend(sections::render_readings(&readings, &Labels::new())?);
    }
    Ok(plain_text(&sections))
}

/// The sections must have been rendered with [`Encoding::Plain`].
fn plain_text(sections: &[Section]) -> Vec<u8> {
    join(group_by_family(sections.iter()), Encoding::Plain).concat()
}

/// The text format requires all of a family's lines to be together under one heading, whatever their cluster.
fn group_by_family<'a>(sections: impl Iterator<Item = &'a Section>) -> impl Iterator<Item = &'a EncodedText> {
    let mut families: Vec<Vec<&EncodedText>> = Vec::new();
    let mut index_by_family = HashMap::new();
    for Section { family, heading, lines } in sections {
        let index = *index_by_family.entry(family).or_insert_with(|| {
            families.push(vec![heading]);
            families.len() - 1
        });
        families[index].push(lines);
    }
    families.into_iter().flatten()
}
