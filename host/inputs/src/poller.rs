//! Reads each input again and again on its own thread, and keeps its last good content.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lagline_engine::model::{Input, InputContent, InputEntry};
use lagline_kafka::{TopicTable, TopicTableError};
use tokio::runtime::Handle;
use tokio::sync::watch;

use crate::error::InputError;
use crate::files::read_files;
use crate::spec::{InputSource, InputSpec};
use crate::url::read_url;

/// The pause after a read that costs the other side much, or that makes a broker log a denial.
const PAUSE_AFTER_REFUSAL: Duration = Duration::from_secs(60);

/// All the inputs of one cluster's plugins. Their threads end when the last clone is dropped.
#[derive(Clone, Default)]
pub struct Inputs(Vec<(Arc<InputSpec>, watch::Receiver<Reads>)>);

#[derive(Default)]
struct Reads {
    /// The last good content, and when its read began.
    last_good: Option<(InputContent, Instant)>,
    /// Why the last read failed, if it did.
    error: Option<Arc<InputError>>,
    running_since: Option<Instant>,
}

impl Inputs {
    /// It must be called inside a tokio runtime. It fails only if a thread cannot be started.
    pub fn start(specs: Vec<InputSpec>) -> io::Result<Self> {
        let mut inputs = Vec::new();
        for spec in specs.into_iter().map(Arc::new) {
            let (sender, receiver) = watch::channel(Reads::default());
            inputs.push((spec.clone(), receiver));
            let runtime = Handle::current();
            std::thread::Builder::new()
                .name("input".to_owned())
                .spawn(move || runtime.block_on(poll(&spec, sender)))?;
        }
        Ok(Self(inputs))
    }

    /// Waits until each input has been read or has failed, or else for its timeout.
    pub async fn until_first_reads(&self) {
        let began = tokio::time::Instant::now();
        for (spec, mut reads) in self.0.iter().cloned() {
            let has_ended = reads.wait_for(|reads| reads.last_good.is_some() || reads.error.is_some());
            _ = tokio::time::timeout_at(began + spec.timeout, has_ended).await;
        }
    }

    pub fn current(&self) -> Vec<Input> {
        let current = |(spec, reads): &(Arc<InputSpec>, watch::Receiver<Reads>)| {
            let (content, read_at) = reads.borrow().last_good.clone().unzip();
            let age = read_at.map(|time| time.elapsed());
            Input {
                plugin: spec.plugin.clone(),
                name: spec.name.clone(),
                content,
                age_ms: age.map(|age| age.as_millis() as u64),
                is_stale: age.is_none_or(|age| age > spec.max_age),
            }
        };
        self.0.iter().map(current).collect()
    }

    /// The inputs whose last read has failed, or whose present read is overdue.
    pub fn errors(&self) -> impl Iterator<Item = (&InputSpec, Arc<InputError>)> {
        self.0.iter().filter_map(|(spec, reads)| {
            let reads = reads.borrow();
            // A read from a network file system that hangs cannot be interrupted.
            let is_overdue = reads.running_since.is_some_and(|time| time.elapsed() > spec.timeout);
            let timeout = || is_overdue.then(|| Arc::new(InputError::Timeout(spec.timeout)));
            Some((&**spec, reads.error.clone().or_else(timeout)?))
        })
    }
}

async fn poll(spec: &InputSpec, reads: watch::Sender<Reads>) {
    let mut table = None;
    loop {
        let began = Instant::now();
        reads.send_modify(|reads| reads.running_since = Some(began));
        let result = read(spec, &mut table).await.map(InputContent::new);
        let pause = match &result {
            Err(InputError::TooLarge(_) | InputError::Topic(TopicTableError::Denied)) => {
                PAUSE_AFTER_REFUSAL.max(spec.interval)
            }
            _ => spec.interval,
        };
        reads.send_modify(|reads| {
            (reads.running_since, reads.error) = (None, None);
            match result {
                Ok(content) => reads.last_good = Some((content, began)),
                Err(error) => reads.error = Some(Arc::new(error)),
            }
        });
        if tokio::time::timeout_at((began + pause).into(), reads.closed()).await.is_ok() {
            return;
        }
    }
}

async fn read(spec: &InputSpec, table: &mut Option<TopicTable>) -> Result<Vec<InputEntry>, InputError> {
    match &spec.source {
        InputSource::Url(source) => {
            let read = tokio::time::timeout(spec.timeout, read_url(source, spec.max_size));
            read.await.unwrap_or(Err(InputError::Timeout(spec.timeout)))
        }
        InputSource::Files(pattern) => read_files(pattern, spec.max_size),
        InputSource::Topic { topic, client } => {
            let table = table.get_or_insert_with(|| TopicTable::new(client, topic.clone(), spec.max_size.0));
            table.read(spec.timeout).await.map_err(|error| match error {
                TopicTableError::TooLarge => InputError::TooLarge(spec.max_size),
                error => error.into(),
            })
        }
    }
}
