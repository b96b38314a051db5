//! Gathers what a cycle takes from outside Kafka: the plugins' inputs, and the groups that source plugins find in them.

use lagline_engine::collect::{Clock, ExternalGroups};
use lagline_engine::model::Input;
use lagline_inputs::Inputs;

use crate::clock::SystemClock;
use crate::plugins::{InvocationReport, Pipeline, describe_input_error};

#[derive(Default)]
pub struct OutsideData {
    pub inputs: Vec<Input>,
    pub groups: ExternalGroups,
    /// The inputs that cannot be read, as sentences for the log and the API.
    pub errors: Vec<String>,
}

impl OutsideData {
    /// This waits for no input, but calls the source plugins.
    pub(crate) async fn gather(inputs: &Inputs, pipeline: &mut Pipeline) -> (Self, Vec<InvocationReport>) {
        let errors = inputs.errors().map(|(spec, error)| describe_input_error(spec, &error)).collect();
        let inputs = inputs.current();
        let (groups, reports) = pipeline.read_sources(&inputs, SystemClock.unix_ms()).await;
        (Self { inputs, groups, errors }, reports)
    }
}
