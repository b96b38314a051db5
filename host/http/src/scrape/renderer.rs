//! The task that builds the bodies of scrapes in one encoding.
//!
//! All requests that arrive while the task renders share its next body. So a request waits for at most two
//! renderings, and holds no snapshot while it waits.

use std::io;
use std::sync::Arc;
use std::time::Instant;

use lagline_export::prometheus::{self, Encoding, Scrape, ScrapedCluster};
use tokio::sync::{mpsc, oneshot};

use super::memory::ScrapeMemory;
use crate::served_cluster::ServedCluster;

/// Further requests wait for a place in the queue.
const MAX_QUEUED_REQUESTS: usize = 1_024;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RenderError {
    #[error("the metrics could not be rendered: {0}")]
    Failed(Arc<io::Error>),
    #[error("the task that renders scrapes has stopped")]
    Stopped,
}

type Reply = oneshot::Sender<Result<Arc<Scrape>, RenderError>>;

pub struct Renderer {
    queue: mpsc::Sender<Reply>,
}

impl Renderer {
    pub fn start(clusters: Arc<[ServedCluster]>, memory: Arc<ScrapeMemory>, encoding: Encoding) -> Self {
        let (queue, mut requests) = mpsc::channel::<Reply>(MAX_QUEUED_REQUESTS);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while requests.recv_many(&mut waiting, MAX_QUEUED_REQUESTS).await > 0 {
                memory.evict_excess();
                let result = match render(&clusters, encoding).await {
                    Ok(scrape) => Ok(Arc::new(scrape)),
                    Err(error) => Err(RenderError::Failed(Arc::new(error))),
                };
                for reply in waiting.drain(..) {
                    _ = reply.send(result.clone());
                }
            }
        });
        Self { queue }
    }

    pub async fn next_scrape(&self) -> Result<Arc<Scrape>, RenderError> {
        let (reply, result) = oneshot::channel();
        self.queue.send(reply).await.map_err(|_| RenderError::Stopped)?;
        result.await.map_err(|_| RenderError::Stopped)?
    }
}

async fn render(clusters: &[ServedCluster], encoding: Encoding) -> io::Result<Scrape> {
    let now = Instant::now();
    let scraped = clusters.iter().map(|cluster| ScrapedCluster {
        published: cluster.feed.current(),
        instruments: cluster.instruments.clone(),
        selection: cluster.selection.clone(),
        now,
    });
    // Rendering runs in a task of its own, so that a panic fails only the requests that are waiting.
    tokio::spawn(prometheus::scrape(scraped.collect(), encoding)).await?
}
