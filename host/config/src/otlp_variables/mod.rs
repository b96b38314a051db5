//! Merges the `--otlp.*` flags with OpenTelemetry's `OTEL_*` variables. A flag overrides its variable.
//!
//! No error quotes a header or an endpoint, because either can hold a secret. As the specification asks, a variable
//! whose value lagline does not know is ignored with a warning, since it may be set for a whole namespace.

mod endpoint;
mod environment;
mod headers;
mod merge;
#[cfg(test)]
mod tests;

pub use self::merge::{OtlpFlags, resolve};
