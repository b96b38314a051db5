//! Turns what went wrong in a cycle or a background request into sentences for the log, the API and `lagline check`.

use std::sync::{Arc, Mutex, PoisonError};

use lagline_engine::collect::{Collected, CycleError, LeftOutGroups, ReadError};
use lagline_engine::model::KafkaError;
use lagline_files::WarningLog;

use crate::advice;

/// Makes the clients with these settings log each of their warnings once, with its advice.
pub fn log_client_warnings(settings: &mut lagline_kafka::Settings) {
    let warnings = Mutex::new(WarningLog::default());
    settings.on_warning = Arc::new(move |error| {
        warnings.lock().unwrap_or_else(PoisonError::into_inner).warn_once(advice::describe(error));
    });
}

/// Leaves out the broker, because a missing ACL is the same on every broker and should be logged once.
pub fn describe_read_error(error: &ReadError) -> String {
    format!("cannot read {}: {}", error.subject, advice::describe(&error.error))
}

/// Leaves out the groups' names, because the operator has chosen not to show them.
pub fn describe_denied_groups(count: usize) -> String {
    format!(
        "groups that lagline's principal may not describe are left out ({count} found): allow Describe on them to see \
         them. A group that lagline could read before is shown as unknown for an hour first"
    )
}

pub fn describe_cycle_error(error: &CycleError) -> String {
    match error {
        CycleError::Kafka(error) => advice::describe(error),
        CycleError::TooManyPositions { .. } => {
            format!("{error}: raise --collect.max-positions, or narrow the filters")
        }
    }
}

pub fn describe_broker_error(ReadError { broker, subject, error }: &ReadError) -> String {
    format!("cannot read {subject} from broker {broker}: {}", advice::describe(error))
}

/// The errors of a cycle that did produce a snapshot.
pub(super) fn errors_of(collected: &Collected) -> Vec<String> {
    let mut errors = Vec::from_iter(collected.errors.iter().map(describe_broker_error));
    // Kafka responds to a principal that lacks an ACL with an empty list, not with an error.
    for (saw_none, resources) in [(collected.saw_no_topics, "topics"), (collected.saw_no_groups, "groups")] {
        if saw_none {
            errors.push(format!("Kafka shows no {resources}: if there are some, allow lagline Describe on them"));
        }
    }
    // The groups' names are left out, because a filter plugin may hide them.
    let LeftOutGroups { with_taken_names, without_topics } = collected.left_out_external_groups;
    if with_taken_names > 0 {
        errors.push(format!(
            "groups from source plugins are left out ({with_taken_names} found), because Kafka or an earlier plugin has \
             groups with the same names: give them other names"
        ));
    }
    if without_topics > 0 {
        errors.push(format!(
            "groups from source plugins are left out ({without_topics} found), because lagline reads none of their \
             topics: check the topic filters, and that --kafka.server is the cluster from which they consume"
        ));
    }
    errors
}

pub fn describe_record_read_error(error: &KafkaError) -> String {
    format!(
        "cannot read batch headers to tell transaction markers from records: {}; --no-kafka.read-records turns this off",
        advice::describe(error)
    )
}
