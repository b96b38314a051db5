//! Seeded property tests of the decoders. The end-to-end tests check the same decoders against what real brokers write.

mod group_responses;
mod guarantees;
mod inputs;
mod offsets_topic_records;
mod offsets_topic_table;
