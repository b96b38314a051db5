//! The body of a scrape.
//!
//! A snapshot is rendered when it is first scraped, once for each encoding, and every later scrape shares those
//! bytes. Only the few lines about lagline's health are written anew.

mod gzip;
mod text;

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use lagline_engine::snapshot::Snapshot;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

use self::gzip::GzipStart;
use crate::View;
use crate::catalogue::Selection;

pub const CONTENT_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain,
    Gzip,
}

#[derive(Default)]
pub(crate) struct Rendered {
    plain: OnceCell<Vec<Bytes>>,
    gzip: OnceCell<GzipStart>,
}

/// The body, in pieces. `selection` must be the same in every call.
pub async fn scrape(view: View, encoding: Encoding, selection: Arc<Selection>) -> io::Result<Vec<Bytes>> {
    // A task of its own, so that a scraper that gives up does not waste the rendering.
    tokio::spawn(body(view, encoding, selection)).await?
}

/// The lines about `snapshot` alone.
pub fn text_of(snapshot: &Snapshot, selection: &Selection) -> io::Result<String> {
    let mut text = Vec::new();
    text::snapshot(snapshot, selection, |piece| io::Write::write_all(&mut text, piece))?;
    String::from_utf8(text).map_err(io::Error::other)
}

async fn body(View { fresh, health }: View, encoding: Encoding, selection: Arc<Selection>) -> io::Result<Vec<Bytes>> {
    // With thousands of alerts this takes milliseconds, which the threads that move bytes cannot spare.
    let health = spawn_blocking({
        let selection = selection.clone();
        move || text::health(&health, &selection)
    });
    let health = health.await?;
    let Some(published) = fresh else {
        return match encoding {
            Encoding::Plain => Ok(vec![health.into()]),
            Encoding::Gzip => GzipStart::of(|_| Ok(()))?.followed_by(&health),
        };
    };
    let snapshot = published.snapshot.clone();
    match encoding {
        Encoding::Plain => {
            let render = move || {
                let mut pieces = Vec::new();
                let keep = |piece: &[u8]| {
                    pieces.push(Bytes::copy_from_slice(piece));
                    Ok(())
                };
                text::snapshot(&snapshot, &selection, keep).map(|()| pieces)
            };
            let pieces = published.rendered.plain.get_or_try_init(async || spawn_blocking(render).await?).await?;
            Ok(pieces.iter().cloned().chain([health.into()]).collect())
        }
        Encoding::Gzip => {
            let render = move || GzipStart::of(|compress| text::snapshot(&snapshot, &selection, compress));
            published.rendered.gzip.get_or_try_init(async || spawn_blocking(render).await?).await?.followed_by(&health)
        }
    }
}
