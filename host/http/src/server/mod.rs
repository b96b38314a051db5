//! Everything between the network and the router: sockets, TLS, the connection limit and authentication.

mod authentication;
mod body_limit;
mod connection_limit;
mod file_descriptors;
mod listen_address;
mod listener;
mod socket;
mod tls;

pub use self::authentication::Authenticator;
pub use self::listen_address::ListenAddress;
pub use self::listener::{Limits, Listener};
pub use self::tls::server_tls;
