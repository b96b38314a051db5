//! The API's handlers. The doc comments on the fields of their response types become OpenAPI descriptions.

pub mod alerts;
pub mod clusters;
pub mod groups;
pub mod incidents;
pub mod instances;
pub mod scaling;
pub mod topics;
