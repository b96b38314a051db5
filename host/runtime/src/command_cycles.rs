//! Runs cycles for the commands that serve nothing: `lag`, `why` and `record`.

use lagline_config::Settings;
use lagline_inputs::Inputs;
use lagline_store::state::SavedState;

use crate::cycle_result::Cycle;
use crate::outside_data::OutsideData;
use crate::plugins::{Loader, Pipeline, log_invocation, log_lines};
use crate::scheduler::{self, Scheduler, SchedulerSettings};
use crate::threads::ThreadCrashed;

/// Plugins only add groups here. None of them filters or relabels a snapshot.
pub struct CommandCycles {
    scheduler: Scheduler,
    inputs: Inputs,
    sources: Pipeline,
}

impl CommandCycles {
    pub async fn start(settings: &Settings, needs_newest_timestamps: bool) -> anyhow::Result<Self> {
        let monitoring = &settings.monitoring;
        let scheduler_settings =
            SchedulerSettings { needs_newest_timestamps, ..SchedulerSettings::without_outputs(monitoring)? };
        let mut specs = settings.plugin_specs()?;
        specs.retain(|spec| settings.plugins.inputs.has_any_for(&spec.name));
        let inputs = Inputs::start(settings.input_specs()?)?;
        let mut loader = Loader::read(specs, settings.plugins.cache_folder())?;
        let sources =
            Pipeline::start(&mut loader, settings.pipeline_settings()?, SavedState::default(), None, log_lines).await?;
        inputs.until_first_reads().await;
        Ok(Self { scheduler: scheduler::start(monitoring, scheduler_settings)?, inputs, sources })
    }

    /// An error from Kafka is a failed [`Cycle`], not an `Err`.
    pub async fn next_cycle(&mut self) -> Result<Cycle, ThreadCrashed> {
        let gather = async || {
            let (mut data, reports) = OutsideData::gather(&self.inputs, &mut self.sources).await;
            for report in reports {
                log_invocation(&report.plugin, &report.invocation);
            }
            data.errors.extend(self.sources.source_warnings().map(|warning| warning.for_the_log));
            data
        };
        self.scheduler.next_cycle(gather).await
    }
}
