//! What the trends file holds, and how often it is written.

use std::io;

use lagline_engine::analyze::{Analyzer, AnalyzerMemory};
use lagline_engine::collect::{Collector, RememberedGroup};
use lagline_engine::scaling::ScalingMemory;
use lagline_export::History;
use lagline_export::incidents::Incidents;
use lagline_sinks::StateFile;
use lagline_store::state::trends::pipe;
use serde::{Deserialize, Serialize};

use crate::publisher::Publisher;
use crate::scheduler::Scheduler;

/// Trends of up to this size are saved after every cycle. Larger ones are saved that many times less often, so that
/// saving takes a small share of the cycles' CPU time and does not wear the disk.
const BYTES_PER_CYCLE: usize = 512 << 10;
const MOST_CYCLES_BETWEEN_SAVES: usize = 8;

/// The file stores the fields in this order, so a new field goes last and has `#[serde(default)]`. The type is generic
/// so that it can be written from references.
#[derive(Serialize, Deserialize)]
pub struct Trends<Analysis = AnalyzerMemory, Charts = History, Timeline = Incidents> {
    pub groups: Vec<RememberedGroup>,
    pub analysis: Analysis,
    pub charts: Charts,
    pub scaling: ScalingMemory,
    #[serde(default)]
    pub incidents: Timeline,
}

impl<'a> Trends<&'a AnalyzerMemory, &'a History, &'a Incidents> {
    pub fn of(
        collector: &Collector,
        analyzer: &'a Analyzer,
        charts: &'a History,
        incidents: &'a Incidents,
        scaling: ScalingMemory,
    ) -> Self {
        Self { groups: collector.remembered_groups(), analysis: analyzer.memory(), charts, scaling, incidents }
    }
}

impl Trends {
    /// Returns the part that is for the publisher. The charts and the incidents are taken earlier, to be served before the first cycle.
    pub fn restore(self, collector: &mut Collector, analyzer: &mut Analyzer) -> ScalingMemory {
        collector.restore(self.analysis.cluster_id().cloned(), self.groups);
        analyzer.restore(self.analysis);
        self.scaling
    }
}

#[derive(Default)]
pub struct TrendSaver {
    last_size: usize,
    unsaved_snapshots: usize,
}

impl TrendSaver {
    /// Counts a snapshot, and tells whether the trends are due to be saved.
    pub fn is_due_after_snapshot(&mut self) -> bool {
        self.unsaved_snapshots += 1;
        self.unsaved_snapshots >= (self.last_size / BYTES_PER_CYCLE).min(MOST_CYCLES_BETWEEN_SAVES)
    }

    /// Only encodes the trends. The sink writes them on its own thread.
    pub fn save(&mut self, scheduler: &Scheduler, publisher: &Publisher, file: &StateFile) -> io::Result<()> {
        if self.unsaved_snapshots > 0 {
            let Scheduler { collector, analyzer, .. } = scheduler;
            let trends =
                Trends::of(collector, analyzer, publisher.history(), publisher.incidents(), publisher.scaling_memory());
            let (encoder, encoded) = pipe();
            file.save_trends(encoded);
            *self = Self { last_size: encoder.encode(&trends)?, unsaved_snapshots: 0 };
        }
        Ok(())
    }
}
