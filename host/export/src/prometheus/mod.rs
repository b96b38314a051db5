//! The body of a scrape.
//!
//! A snapshot is rendered when it is first scraped, once for each encoding, and every later scrape shares those
//! bytes. Only the few lines about lagline's health are written anew.

mod parts;
mod text;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use lagline_engine::snapshot::Snapshot;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use self::parts::{Part, PartWriter};
use self::text::Section;
use crate::View;
use crate::catalogue::Selection;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

/// For each encoding.
#[derive(Default)]
pub(crate) struct Rendered([OnceCell<Arc<[Section]>>; 2]);

/// The body for these clusters, in pieces. A cluster's selection must be the same in every call.
pub async fn scrape(clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Vec<Bytes>> {
    // A task of its own, so that a scraper that gives up does not waste the rendering.
    tokio::spawn(body(clusters, encoding)).await?
}

/// The lines about `snapshot` alone.
pub fn text_of(snapshot: &Snapshot, selection: &Selection) -> io::Result<String> {
    let sections = text::snapshot(snapshot, selection, Encoding::Plain)?;
    String::from_utf8(parts::join(by_family(sections.iter()), Encoding::Plain).concat()).map_err(io::Error::other)
}

async fn body(clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Vec<Bytes>> {
    let mut snapshots = Vec::new();
    for (view, selection) in &clusters {
        let Some(published) = &view.fresh else { continue };
        let (snapshot, selection) = (published.snapshot.clone(), selection.clone());
        let render = move || text::snapshot(&snapshot, &selection, encoding).map(Arc::from);
        let rendered = &published.rendered.0[encoding as usize];
        snapshots.push(rendered.get_or_try_init(async || spawn_blocking(render).await?).await?.clone());
    }
    // With thousands of alerts this takes milliseconds, which the threads that move bytes cannot spare.
    let health = spawn_blocking(move || {
        let mut sections = Vec::new();
        for (at, (view, selection)) in clusters.iter().enumerate() {
            sections.extend(text::health(&view.health, selection, at == 0)?);
        }
        let mut writer = PartWriter::new(encoding);
        writer.write(&parts::join(by_family(sections.iter()), Encoding::Plain).concat())?;
        writer.take()
    });
    let health = health.await??;
    Ok(parts::join(by_family(snapshots.iter().flat_map(|it| it.iter())).chain([&health]), encoding))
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
