//! Finds the errors and ACL denials that a client has caused in the brokers' logs.

use std::collections::{BTreeMap, BTreeSet};

/// Words in the errors that handling a monitor's requests can cause. Brokers that are stopped or frozen log other errors.
const CAUSED_BY_READING: [&str; 12] = [
    "ClosedByInterruptException",
    "ControllerApis",
    "Describe",
    "FindCoordinator",
    "InvalidRequestException",
    "ListGroups",
    "ListOffset",
    "OffsetFetch",
    "RejectedExecutionException",
    "RemoteLogOffsetReader",
    "handleTopicMetadataRequest",
    "offset request",
];

/// Words in the errors of a controller that another broker contacts before it has finished starting.
const CAUSED_BY_STARTING: [&str; 2] = ["ControllerServer.raftManager()", "RequestMetrics.markErrorMeter"];

pub struct BrokerLog(pub String);

impl BrokerLog {
    /// Returns the errors, each with its stack trace, that name the client or a request that a monitor sends. Errors
    /// that name the rig's own client id are left out.
    pub fn errors_caused_by(&self, client_id: &str) -> Vec<&str> {
        let client = format!("clientId={client_id}");
        let is_error = |entry: &&str| entry.lines().next().is_some_and(|line| line.contains("] ERROR "));
        let is_caused =
            |entry: &&str| entry.contains(&client) || CAUSED_BY_READING.iter().any(|word| entry.contains(word));
        // Each entry starts with its thread's name in brackets.
        self.0
            .split("\n[")
            .filter(is_error)
            .filter(is_caused)
            .filter(|entry| !entry.contains("clientId=rig,"))
            .filter(|entry| !CAUSED_BY_STARTING.iter().any(|word| entry.contains(word)))
            .collect()
    }

    /// Returns how often the authorizer has denied each operation, such as `DESCRIBE Group:LITERAL:billing`.
    pub fn denials(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        let mut looked_up = BTreeSet::new();
        for line in self.0.lines().filter(|line| line.contains(" is Denied ")) {
            let field = |name: &str| line.split_once(name).unwrap().1.split(' ').next().unwrap();
            let denial = format!("{} {}", field("operation = "), field("resource = "));
            // A librdkafka handle can look up its own group once, in the moment before lagline closes that group.
            if field("request = ") != "FindCoordinator" || !looked_up.insert(denial.clone()) {
                *counts.entry(denial).or_default() += 1;
            }
        }
        counts
    }
}
