//! The plugins: loading and reloading them, and passing each cycle through them.

mod advice;
mod alert_context;
mod compiler;
mod fallback;
mod loader;
mod log;
mod pause;
mod pipeline;
mod reload;
mod self_alerts;
mod source_outcome;
mod stage;
#[cfg(test)]
mod tests;

pub use self::advice::{describe_failure, describe_input_error, describe_log_line};
pub use self::loader::Loader;
pub(crate) use self::log::{log_invocation, log_lines};
pub(crate) use self::pipeline::public_cause;
pub use self::pipeline::{Pipeline, PipelineOutput, PluginWarning};
pub(crate) use self::reload::{Candidates, refuse_reload, watch_files};
pub use self::stage::InvocationReport;
