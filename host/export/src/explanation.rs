//! Puts a group's cause into words: what is wrong, what to do next, and the commands that do it.

use std::borrow::Cow;

use lagline_engine::model::{CauseKind, Group, GroupType, Instance, LagCause, Measure, Snapshot, Topic};

use crate::json::time_to_the_second;

/// A longer name is cut in a sentence, and replaced by a placeholder in a command.
const MAX_NAME_BYTES: usize = 300;

pub struct Explanation {
    /// One sentence on what is wrong.
    pub summary: String,
    pub next_step: String,
    /// Shell commands for the next step. lagline never runs them.
    pub commands: Vec<String>,
}

/// The cause's topic as the plugins have left it. `None` if they have dropped the group's row for it.
pub fn topic_of<'a>(snapshot: &'a Snapshot, group: u32, cause: &LagCause) -> Option<&'a Topic> {
    let subscription = snapshot.subscription_to(group, cause.subject.topic.as_ref()?)?;
    Some(&snapshot.topics[subscription.topic as usize])
}

/// Kafka reports a member's host as `name/address`, where the name is usually empty.
pub fn host_address(host: &str) -> &str {
    host.rsplit('/').next().unwrap_or_default()
}

impl Explanation {
    /// `cause` may also be an earlier cause of the group.
    pub fn new(snapshot: &Snapshot, group: u32, cause: &LagCause) -> Self {
        let topic = topic_of(snapshot, group, cause);
        let wording = Wording { snapshot, group: &snapshot.groups[group as usize], topic, cause };
        let summary = wording.summary();
        match cause.ended_unix_ms {
            None => Self { summary, next_step: wording.next_step(), commands: wording.commands().unwrap_or_default() },
            Some(ended) => Self {
                summary: format!(
                    "The group is still behind from trouble that ended at {}. Until then: {summary}",
                    time_to_the_second(ended)
                ),
                next_step: "Check that the group catches up soon enough, and add consumers if it does not.".to_owned(),
                commands: Vec::new(),
            },
        }
    }
}

struct Wording<'a> {
    snapshot: &'a Snapshot,
    group: &'a Group,
    topic: Option<&'a Topic>,
    cause: &'a LagCause,
}

impl Wording<'_> {
    fn summary(&self) -> String {
        let partition = self.partition();
        let member = self.first_instance();
        let stalled = self.duration(Measure::StalledSeconds);
        let consumed = self.rate(Measure::ConsumedPerSecond);
        let produced = self.rate(Measure::ProducedPerSecond);
        let usual = self.rate(Measure::UsualPerSecond);
        let since = time_to_the_second(self.cause.since_unix_ms);
        let sentence = match self.cause.kind {
            CauseKind::StuckPartition => {
                let proof = match (self.count(Measure::OtherGroups), self.count(Measure::Owners)) {
                    (groups @ 1.., _) => format!("as has the commit of {}", counted(groups, "other group")),
                    (_, owners @ 2..) => format!("under {owners} different owners"),
                    _ => format!("while {member} works on other partitions"),
                };
                format!("The commit on {partition} has stood at {} for {stalled}, {proof}", self.offset())
            }
            CauseKind::StuckMember => {
                let others = if self.count(Measure::WorkingPartitions) > 0 { ", while other members work" } else { "" };
                let also = self.and_more(Measure::Members, "; the same holds for", "other member");
                format!(
                    "Records wait for {member}, which has committed on none of its partitions for {stalled}{others}{also}"
                )
            }
            CauseKind::SlowMember => format!(
                "The group falls behind on {member}, which consumes {consumed} of the {produced} that it gets, while a peer manages {}{}",
                self.rate(Measure::PeerPerSecond),
                self.and_more(Measure::Members, "; the same holds for", "other member"),
            ),
            CauseKind::HotPartition => format!(
                "The input of {partition} is {produced}, against {} on a typical partition, and {member} manages only {consumed}",
                self.rate(Measure::SiblingPerSecond)
            ),
            CauseKind::TrafficSurge => {
                format!("The input has risen to {produced} from the usual {usual}, and the group consumes {consumed}")
            }
            CauseKind::SlowGroup if self.has(Measure::StalledSeconds) => {
                format!("Records wait, and no member has committed since {since}")
            }
            CauseKind::SlowGroup => {
                format!(
                    "Consumption fell at about {since}, and is {consumed} against an input of {produced} (usually {usual})"
                )
            }
            CauseKind::Rebalancing if self.has(Measure::RebalancingSeconds) => {
                format!("The group has been rebalancing for {}", self.duration(Measure::RebalancingSeconds))
            }
            CauseKind::Rebalancing => {
                format!(
                    "The group keeps rebalancing, at least {} recently",
                    counted(self.count(Measure::Rebalances), "time")
                )
            }
            CauseKind::OpenTransaction => format!(
                "An open transaction{} has blocked {partition} at {} for {}",
                self.producer(),
                self.offset(),
                self.duration(Measure::LagSeconds),
            ),
            CauseKind::NoConsumers if self.group.group_type == GroupType::External => {
                format!("Records wait, and the consumer has stored no new offset since {since} or earlier")
            }
            CauseKind::NoConsumers if self.has(Measure::Members) => {
                format!("Records wait, and the group has had no members since {since}")
            }
            CauseKind::NoConsumers => {
                format!("Records wait, and the group has had no consumers since {since} or earlier")
            }
            CauseKind::Broker => self.broker_summary(),
            CauseKind::OffsetReset => {
                let offsets = match (self.cause.subject.from_offset, self.cause.subject.offset) {
                    (Some(from), Some(to)) => format!(" from {from} to {to}"),
                    _ => String::new(),
                };
                let also = self.and_more(Measure::Partitions, ", along with the commit on", "other partition");
                format!("The commit on {partition} was moved back{offsets} at {since}{also}")
            }
            CauseKind::Undetermined if self.has(Measure::OtherGroups) => format!(
                "This group and {} have stood still for {} at the same offsets on {}, among them {partition}",
                counted(self.count(Measure::OtherGroups), "other group"),
                self.duration(Measure::StalledSeconds),
                counted(self.count(Measure::Partitions), "partition"),
            ),
            CauseKind::Undetermined if self.has(Measure::LagSeconds) => {
                let reason = if self.has(Measure::UsualPerSecond) {
                    "the evidence fits no single cause"
                } else {
                    "lagline has not seen it keep pace, and so has nothing to compare with"
                };
                format!(
                    "The group is {} behind on {partition}, and consumes {consumed} against an input of {produced}; {reason}",
                    self.duration(Measure::LagSeconds)
                )
            }
            CauseKind::Undetermined => "Records wait on partitions on which the group has never committed".to_owned(),
        };
        sentence + "."
    }

    fn broker_summary(&self) -> String {
        let broker = self.broker();
        let offline_for = self.duration(Measure::OfflineSeconds);
        if !self.has(Measure::OfflineSeconds) {
            let others = counted(self.count(Measure::OtherGroups), "other group");
            format!(
                "This group and {others} have stopped on {broker} for {}, while other brokers serve their consumers",
                self.duration(Measure::StalledSeconds)
            )
        } else if self.has(Measure::Partitions) {
            let also = self.and_more(Measure::Partitions, " or", "other partition");
            format!(
                "The group cannot read {}{also}, because {broker} has been offline for {offline_for}",
                self.partition()
            )
        } else {
            format!("The group cannot commit, because its coordinator, {broker}, has been offline for {offline_for}")
        }
    }

    fn next_step(&self) -> String {
        let member = self.first_instance();
        match self.cause.kind {
            CauseKind::StuckPartition => format!(
                "Look at the record at {}, or just after it if the consumer commits in batches. If it cannot be processed, stop the group and skip it.",
                self.offset()
            ),
            CauseKind::StuckMember => format!(
                "Take a thread dump of {}, and restart it. If a partition stays stuck under its next owner, a record is to blame.",
                self.all_instances()
            ),
            CauseKind::SlowMember => format!("Compare the CPU, memory and network of {} with its peers', or restart it.", self.all_instances()),
            CauseKind::HotPartition => format!("Spread the keys of {} over more partitions, or speed up its consumer. More consumers will not help.", self.partition()),
            CauseKind::TrafficSurge => match (self.count(Measure::ConsumersNeeded), self.count(Measure::ConsumersPossible)) {
                (0, _) => "Add consumers, or wait for the surge to pass.".to_owned(),
                (needed, possible) if needed > possible => format!(
                    "Keeping pace takes about {needed} consumers, but the topic has only {}. Add partitions, or speed up the consumers.",
                    counted(possible, "partition")
                ),
                (needed, _) => format!("Run about {needed} consumers instead of {} to keep pace, and more to catch up.", self.count(Measure::Members)),
            },
            CauseKind::SlowGroup => format!(
                "Check what changed at about {} for all members, such as a deployment, a quota, or a database or service that they call.",
                time_to_the_second(self.cause.since_unix_ms)
            ),
            CauseKind::Rebalancing if self.cause.subject.instances.is_empty() => {
                "Look in the coordinator's log for the member that causes or holds up the rebalance. Check whether its processing exceeds max.poll.interval.ms.".to_owned()
            }
            CauseKind::Rebalancing => format!(
                "Check {member}, which was seen to leave {}. It may be crashing, or its processing may exceed max.poll.interval.ms.",
                counted(self.count(Measure::Departures), "time")
            ),
            CauseKind::OpenTransaction => {
                "Check the transaction's producer, not the consumers. If the producer is gone and the transaction outlasts transaction.timeout.ms, it is hanging and must be aborted.".to_owned()
            }
            CauseKind::NoConsumers if self.group.group_type == GroupType::External => "Check that the job which stores these offsets is running, and read its log.".to_owned(),
            CauseKind::NoConsumers if self.cause.subject.instances.is_empty() => "Start the consumers, or delete the group if it is no longer used.".to_owned(),
            CauseKind::NoConsumers => format!("Find out why the last members stopped, starting with {}.", self.all_instances()),
            CauseKind::Broker => format!("Check {}, and whether consumers can reach it. The consumers are not at fault.", self.broker()),
            CauseKind::OffsetReset => "If the reset was intended, wait for the group to catch up. If not, stop the group and set its offsets forward again.".to_owned(),
            CauseKind::Undetermined if self.has(Measure::OtherGroups) => format!(
                "Take a thread dump of {member}. It shows whether the groups hang at one of those records, or on a service that they share."
            ),
            CauseKind::Undetermined if self.cause.subject.instances.is_empty() => "Start with the consumers' logs.".to_owned(),
            CauseKind::Undetermined => format!("Start with the log of {member}, which has the oldest unread record."),
        }
    }

    fn commands(&self) -> Option<Vec<String>> {
        let (topic, subject) = (self.topic?, &self.cause.subject);
        let (number, offset) = (subject.partition?, subject.offset?);
        let broker = self.snapshot.brokers.iter().find(|broker| broker.responding);
        let server = format!("--bootstrap-server {}", argument(broker.map(|broker| &*broker.address), "BROKER:PORT"));
        // A name that a plugin has changed would be wrong here, and the plugin may be hiding the true one.
        let topic = argument((topic.name == topic.kafka_name).then_some(&topic.name), "TOPIC");
        let group = argument((self.group.name == self.group.kafka_name).then_some(&self.group.name), "GROUP");
        let partition = format!("--topic {topic} --partition {number}");
        let mut commands = Vec::new();
        if self.cause.kind == CauseKind::StuckPartition {
            commands.push(format!("kafka-console-consumer.sh {server} {partition} --offset {offset} --max-messages 1"));
            let tool = match self.group.group_type {
                GroupType::Classic | GroupType::Consumer => "kafka-consumer-groups.sh",
                GroupType::Share | GroupType::Streams | GroupType::Other | GroupType::External => {
                    return Some(commands);
                }
            };
            let next = offset.saturating_add(1);
            commands.push(format!(
                "{tool} {server} --group={group} --topic {topic}:{number} --reset-offsets --to-offset {next} --execute"
            ));
        } else if self.cause.kind == CauseKind::OpenTransaction {
            commands.push(format!("kafka-transactions.sh {server} describe-producers {partition}"));
            commands.push(format!("kafka-transactions.sh {server} find-hanging {partition}"));
        }
        Some(commands)
    }

    fn partition(&self) -> String {
        match (self.topic, self.cause.subject.partition) {
            (Some(topic), Some(number)) => format!("partition {number} of {}", shortened(&topic.name)),
            _ => "a partition".to_owned(),
        }
    }

    fn offset(&self) -> String {
        self.cause.subject.offset.map_or("one offset".to_owned(), |offset| format!("offset {offset}"))
    }

    fn broker(&self) -> String {
        self.cause.subject.broker.map_or("its last leader".to_owned(), |id| format!("broker {id}"))
    }

    fn producer(&self) -> String {
        let Some(transaction) = &self.cause.subject.transaction else { return String::new() };
        match &transaction.transactional_id {
            Some(id) => format!(" of {} (producer {})", shortened(id), transaction.producer_id),
            None => format!(" of producer {}", transaction.producer_id),
        }
    }

    fn first_instance(&self) -> String {
        self.cause.subject.instances.first().map_or("a consumer".to_owned(), describe_instance)
    }

    fn all_instances(&self) -> String {
        match &self.cause.subject.instances[..] {
            [] => "the consumer".to_owned(),
            instances => Vec::from_iter(instances.iter().map(describe_instance)).join(" and "),
        }
    }

    /// Mentions the others, if the measure counts more than the one that the sentence is about.
    fn and_more(&self, measure: Measure, lead_in: &str, noun: &str) -> String {
        match self.count(measure) {
            ..=1 => String::new(),
            count => format!("{lead_in} {}", counted(count - 1, noun)),
        }
    }

    fn has(&self, measure: Measure) -> bool {
        self.cause.measured(measure).is_some()
    }

    fn count(&self, measure: Measure) -> u64 {
        self.cause.measured(measure).unwrap_or(0.0) as u64
    }

    fn rate(&self, measure: Measure) -> String {
        match self.cause.measured(measure) {
            Some(rate) if rate > 0.0 && rate < 10.0 => format!("{rate:.1}/s"),
            Some(rate) => format!("{rate:.0}/s"),
            None => "an unknown rate".to_owned(),
        }
    }

    fn duration(&self, measure: Measure) -> String {
        match self.cause.measured(measure).unwrap_or(0.0).round() as u64 {
            whole @ ..60 => format!("{whole}s"),
            whole @ ..3_600 => format!("{}m {}s", whole / 60, whole % 60),
            whole @ ..86_400 => format!("{}h {}m", whole / 3_600, whole / 60 % 60),
            whole => format!("{}d {}h", whole / 86_400, whole / 3_600 % 24),
        }
    }
}

fn describe_instance(instance: &Instance) -> String {
    format!("{} on {}", shortened(&instance.name), shortened(host_address(&instance.host)))
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn shortened(name: &str) -> Cow<'_, str> {
    if name.len() <= MAX_NAME_BYTES {
        name.into()
    } else {
        format!("{}…", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]).into()
    }
}

/// Quotes a name for a shell. A name with control characters could not be copied from a screen, so it gets the placeholder.
fn argument<'a>(name: Option<&'a str>, placeholder: &'a str) -> Cow<'a, str> {
    let can_be_copied =
        |name: &&str| name.len() <= MAX_NAME_BYTES && !name.chars().any(lagline_engine::model::is_control);
    name.filter(can_be_copied).and_then(|name| shlex::try_quote(name).ok()).unwrap_or(placeholder.into())
}
