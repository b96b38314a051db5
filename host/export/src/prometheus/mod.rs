//! The body of a scrape.
//!
//! A snapshot is rendered when it is first scraped, once for each encoding, and every later scrape shares those
//! bytes. Only the few lines about lagline's health are written anew.

mod lines;
mod parts;
mod text;

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use lagline_engine::snapshot::Snapshot;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;

use self::parts::Part;
use self::text::Section;
use crate::View;
use crate::catalogue::Selection;
use crate::process::ProcessFigures;

/// Writing so many takes less than handing the work to another thread.
const FEW_ALERTS: usize = 50;
const MAX_RENDERINGS_AT_ONCE: usize = 2;
pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

/// For each encoding.
#[derive(Default)]
pub(crate) struct Rendered([OnceLock<io::Result<Vec<Section>>>; 2]);

/// The body for these clusters, in pieces. A cluster's selection must be the same in every call.
pub async fn scrape(clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Vec<Bytes>> {
    let is_quick = |(view, _): &(View, _)| {
        view.health.alerts.len() <= FEW_ALERTS
            && view.fresh.as_ref().is_none_or(|it| it.rendered.0[encoding as usize].get().is_some())
    };
    if clusters.iter().all(is_quick) {
        return body(clusters, encoding);
    }
    // Those that come meanwhile wait here, not on a thread each, and then find it rendered.
    static TURNS: Semaphore = Semaphore::const_new(MAX_RENDERINGS_AT_ONCE);
    let turn = TURNS.acquire().await;
    spawn_blocking(move || (body(clusters, encoding), turn).0).await?
}

/// The lines about `snapshot` alone.
pub fn text_of(snapshot: &Snapshot, selection: &Selection) -> io::Result<String> {
    let sections = text::snapshot(snapshot, selection, Encoding::Plain)?;
    String::from_utf8(parts::join(by_family(sections.iter()), Encoding::Plain).concat()).map_err(io::Error::other)
}

fn body(mut clusters: Vec<(View, Arc<Selection>)>, encoding: Encoding) -> io::Result<Vec<Bytes>> {
    clusters.iter_mut().take(1).for_each(|(view, _)| view.health.process = ProcessFigures::read());
    let (mut snapshots, mut health) = (Vec::new(), Vec::new());
    for (at, (view, selection)) in clusters.iter().enumerate() {
        health.extend(text::health(&view.health, selection, at == 0)?);
        let Some(published) = &view.fresh else { continue };
        let render = || text::snapshot(&published.snapshot, selection, encoding);
        let rendered = published.rendered.0[encoding as usize].get_or_init(render);
        snapshots.extend(rendered.as_ref().map_err(|error| io::Error::other(error.to_string()))?);
    }
    let health = Part::of(parts::join(by_family(health.iter()), Encoding::Plain).concat(), encoding)?;
    Ok(parts::join(by_family(snapshots.into_iter()).chain([&health]), encoding))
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
