//! Which shard this process is, so that an alert can tell when another shard is missing.

use lagline_engine::model::Shard;
use lagline_export::instruments::{Definition, Instruments};

pub(super) static SHARDS: Definition = Definition::gauge(
    "lagline_shards",
    "Number of shards into which the cluster is split, labelled with this process's own. Without shards it is 1.",
)
.otlp("lagline.shards", "{shard}")
.labels(&["shard_index"]);

pub fn observe_shards(instruments: &Instruments, shard: Shard) {
    let index = shard.index().to_string();
    instruments.observe(&SHARDS, move |report| report(shard.count().into(), &[&index]));
}
