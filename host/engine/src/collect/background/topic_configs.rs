//! Reads topics' configs in the background.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::client::BackgroundClient;
use super::results::Results;
use super::timestamp_search::Search;
use crate::collect::error::ReadError;
use crate::model::{BrokerId, KafkaErrorKind, Name, TopicConfigs};

/// Adds the configs to `results`, and tells each topic's `searches` whether the topic may be compacted or tiered.
pub(super) async fn read_topic_configs(
    client: &impl BackgroundClient,
    broker: BrokerId,
    topics: Vec<Name>,
    timeout: Duration,
    searches: &mut [Search],
    results: &mut Results,
) {
    if topics.is_empty() {
        return;
    }
    let responses = match client.topic_configs(broker, &topics, timeout).await {
        Ok(responses) => responses,
        Err(error) => vec![Err(error); topics.len()],
    };
    if let Some(error) = responses.iter().find_map(|response| response.as_ref().err()) {
        results.errors.push(ReadError { broker, subject: "topic configs", error: error.clone() });
    }

    let mut distinct_configs = BTreeSet::new();
    for (topic, response) in topics.into_iter().zip(responses) {
        let configs = match response {
            Ok(configs) => Some(intern(&mut distinct_configs, configs)),
            // After a passing error the old configs stay in use, and the next cycle plans the request again.
            Err(error) if matches!(error.kind, KafkaErrorKind::Unreachable | KafkaErrorKind::Moved) => continue,
            Err(_) => None,
        };
        for search in searches_on(&topic, searches) {
            search.may_be_compacted = configs.as_deref().is_none_or(TopicConfigs::may_be_compacted);
            search.may_be_tiered = configs.as_deref().is_none_or(TopicConfigs::may_be_tiered);
        }
        results.topic_configs.push((topic, configs));
    }
}

/// Most topics have equal configs, so they share one copy.
fn intern(distinct: &mut BTreeSet<Arc<TopicConfigs>>, configs: TopicConfigs) -> Arc<TopicConfigs> {
    if let Some(shared) = distinct.get(&configs) {
        return shared.clone();
    }
    let shared = Arc::new(configs);
    distinct.insert(shared.clone());
    shared
}

/// `searches` must be ordered by topic name.
fn searches_on<'a>(topic: &Name, searches: &'a mut [Search]) -> &'a mut [Search] {
    let start = searches.partition_point(|search| search.log.topic < *topic);
    let end = searches.partition_point(|search| search.log.topic <= *topic);
    &mut searches[start..end]
}
