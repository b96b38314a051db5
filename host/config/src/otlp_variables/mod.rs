//! Merges the `--otlp.*` flags with OpenTelemetry's `OTEL_*` variables. A flag overrides its variable.
//!
//! No error quotes a header or an endpoint, because either can hold a secret.

mod endpoint;
mod environment;
mod headers;
mod merge;
#[cfg(test)]
mod tests;

pub use self::environment::Signal;
pub use self::merge::{OtlpFlags, resolve};
