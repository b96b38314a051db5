//! The OTLP metrics push, and the transport that the lag events share with it.

mod chunks;
mod exporters;
mod metrics_pusher;
mod rejections;
mod resource;
mod settings;
mod transport;

pub use self::metrics_pusher::MetricsPusher;
pub(crate) use self::metrics_pusher::{FAILED_PUSHES, PUSHES, REJECTED_POINTS};
pub use self::rejections::{RejectionCounter, is_rejection};
pub(crate) use self::resource::resource;
pub use self::settings::{Compression, Protocol, Settings};
pub(crate) use self::transport::{ATTRIBUTE_OVERHEAD_BYTES, MAX_REQUEST_BYTES, PushError, Transport};
