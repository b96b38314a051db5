//! Checks the groups that a source plugin returns.

use super::error::DecisionError;
use super::label_rules::{MAX_VALUE_BYTES, check_length, first_repeat};
use crate::collect::ExternalGroup;

const MAX_GROUPS_PER_PLUGIN: usize = 100_000;
/// Each pattern is matched against every topic in every cycle.
const MAX_PATTERNS_PER_PLUGIN: usize = 256;

pub fn check_external_groups(groups: &[ExternalGroup]) -> Result<(), DecisionError> {
    if groups.len() > MAX_GROUPS_PER_PLUGIN {
        return Err(DecisionError::TooMany { what: "groups from one plugin", limit: MAX_GROUPS_PER_PLUGIN });
    }
    groups.iter().try_for_each(check_group)?;
    check_patterns(groups)?;
    match first_repeat(groups.iter().map(|group| &group.name)) {
        Some(name) => Err(DecisionError::Repeated(format!("the group {name:?}"))),
        None => Ok(()),
    }
}

fn check_patterns(groups: &[ExternalGroup]) -> Result<(), DecisionError> {
    let patterns = groups.iter().flat_map(|group| &group.topics).filter(|topic| topic.is_pattern());
    if patterns.clone().count() > MAX_PATTERNS_PER_PLUGIN {
        return Err(DecisionError::TooMany { what: "topic patterns from one plugin", limit: MAX_PATTERNS_PER_PLUGIN });
    }
    for pattern in patterns {
        pattern.compile_pattern().map_err(|error| DecisionError::BadTopicPattern(error.to_string()))?;
    }
    Ok(())
}

fn check_group(ExternalGroup { name, topics, .. }: &ExternalGroup) -> Result<(), DecisionError> {
    check_length("a group's name", name, MAX_VALUE_BYTES)?;
    if name.trim().is_empty() {
        return Err(DecisionError::NamelessGroup);
    }
    if let Some(topic) = first_repeat(topics.iter().map(|topic| &topic.name)) {
        return Err(DecisionError::Repeated(format!("the topic {topic:?} of the group {name:?}")));
    }
    for topic in topics {
        if topic.offsets.iter().any(|&(number, offset)| number > i32::MAX as u32 || offset > i64::MAX as u64) {
            return Err(DecisionError::BadOffset(name.to_string()));
        }
        if let Some(number) = first_repeat(topic.offsets.iter().map(|&(number, _)| number)) {
            return Err(DecisionError::Repeated(format!(
                "partition {number} of {:?} in the group {name:?}",
                topic.name
            )));
        }
    }
    Ok(())
}
