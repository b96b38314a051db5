//! Tests the engine on a simulated cluster and clock.

mod alerts;
mod background_plans;
mod broker_failures;
mod cadence;
mod causes;
mod cluster_facts;
mod course;
mod decisions;
mod denied_groups;
mod external_groups;
mod fixtures;
mod groups;
mod interleaving;
mod lateness;
mod markers;
mod network;
mod offset_lag;
mod rates;
mod round_trips;
mod scaling;
mod sdk_figures;
mod shards;
mod status;
mod tiered_lookups;
mod time_lag;
mod uncommitted;
