//! The OTLP metrics push, and the transport that the lag events share with it.

mod metrics_pusher;
mod protocols;
mod resource;
mod sdk_encoder;
mod settings;
mod transport;

pub use opentelemetry_sdk::metrics::Temporality;

pub use self::metrics_pusher::MetricsPusher;
pub(crate) use self::metrics_pusher::{FAILED_PUSHES, PUSHES, REJECTED_POINTS};
pub(crate) use self::resource::resource;
pub(crate) use self::sdk_encoder::SdkEncoder;
pub use self::settings::{Compression, Protocol, Settings, Signal};
pub(crate) use self::transport::{PushError, Transport};
