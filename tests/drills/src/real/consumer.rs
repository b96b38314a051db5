//! A member of a drill's group, which is a librdkafka consumer that takes time over each record.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use lagline_rig::traffic::Repeating;
use rdkafka::config::ClientConfig;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::{ClientContext, Message, Offset, TopicPartitionList};

use super::commit_log::{CommitLog, Uncommitted};
use super::stage::Stage;
use crate::drill::{Drill, Poison};

/// A member works in steps of this length, so that it need not sleep after each record.
const STEP: Duration = Duration::from_millis(250);
const JOIN_TIMEOUT: Duration = Duration::from_secs(25);

pub(super) fn start_members(stage: &Arc<Stage>) -> Vec<Repeating> {
    let drill = &stage.drill;
    let mut members = Vec::from_iter((0..drill.members).map(|index| (stage.name.clone(), index)));
    if drill.flapping().is_some() {
        members.push((stage.name.clone(), drill.members));
    }
    if let Some((_, Poison::HangsInTwoGroups)) = drill.poison() {
        members.push((format!("{}-second", stage.name), 0));
    }
    let start = |(group, index)| {
        let mut member = Member {
            stage: stage.clone(),
            group,
            index,
            process: None,
            down_until: Instant::now(),
            has_started: false,
        };
        Repeating::start(move || {
            // The threads are joined one by one, and hundreds of whole steps would take most of a minute.
            let has_ended = member.stage.has_ended.load(Ordering::Relaxed);
            let step_ends = Instant::now() + if has_ended { STEP / 10 } else { STEP };
            member.step();
            sleep(step_ends.saturating_duration_since(Instant::now()));
        })
    };
    members.into_iter().map(start).collect()
}

struct Member {
    stage: Arc<Stage>,
    group: String,
    index: usize,
    process: Option<Process>,
    down_until: Instant,
    has_started: bool,
}

/// One run of a member, from its start to its exit.
struct Process {
    consumer: BaseConsumer<Context>,
    began: Instant,
    partitions: usize,
    /// How many records the member has the time for.
    credit: f64,
    last_step: Instant,
    busy_until: Instant,
    met_poison_at: Option<Instant>,
    uncommitted: Uncommitted,
    last_commit: Instant,
}

#[derive(Default)]
struct Context {
    was_rebalanced: AtomicBool,
}

impl ClientContext for Context {}

impl ConsumerContext for Context {
    fn post_rebalance(&self, _: &BaseConsumer<Self>, _: &Rebalance<'_>) {
        self.was_rebalanced.store(true, Ordering::Relaxed);
    }
}

impl Member {
    fn step(&mut self) {
        let Stage { drill, timing, .. } = &*self.stage;
        let trouble_age = timing.trouble_age();
        if let (Some(process), Some((_, Poison::ExitsAfter(seconds)))) = (&self.process, drill.poison())
            && process.met_poison_at.is_some_and(|time| time.elapsed().as_secs() >= seconds.into())
        {
            self.down_until = Instant::now() + Duration::from_secs(Drill::RESTART_TIME.into());
        }
        let should_run = drill.is_running(self.index, timing.second(), trouble_age)
            && Instant::now() >= self.down_until
            && !(trouble_age.is_some() && self.stage.awaits_reset.load(Ordering::Relaxed))
            && !self.stage.has_ended.load(Ordering::Relaxed);
        if !should_run {
            // Dropping a consumer commits its offsets and leaves the group.
            if let Some(mut process) = self.process.take() {
                self.commit_by_hand(&mut process);
                drop(process);
                self.stage.running_members.fetch_sub(1, Ordering::Relaxed);
            }
            return;
        }
        let mut process = self.process.take().unwrap_or_else(|| self.start());
        self.consume(&mut process, trouble_age.is_some());
        if process.last_commit.elapsed().as_secs() >= drill.commit_interval.into() {
            self.commit_by_hand(&mut process);
        }
        if process.partitions > 0 && !std::mem::replace(&mut self.has_started, true) && self.group == self.stage.name {
            self.stage.started_members.fetch_add(1, Ordering::Relaxed);
        }
        // Among hundreds of consumers that join at once, one may never be given its partitions. It starts again.
        if !self.has_started && self.index < self.stage.drill.members && process.began.elapsed() > JOIN_TIMEOUT {
            self.stage.running_members.fetch_sub(1, Ordering::Relaxed);
        } else {
            self.process = Some(process);
        }
    }

    fn commit_by_hand(&self, process: &mut Process) {
        process.last_commit = Instant::now();
        if let Some(log) = self.commit_log() {
            log.commit(&process.consumer, &self.stage.name, &mut process.uncommitted);
        }
    }

    fn commit_log(&self) -> Option<&CommitLog> {
        self.stage.commit_log.as_ref().filter(|_| self.group == self.stage.name)
    }

    fn start(&self) -> Process {
        let drill = &self.stage.drill;
        let name = if self.index == drill.members { Drill::FLAPPER.to_owned() } else { Drill::member_name(self.index) };
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.stage.address).set("group.id", &self.group).set("client.id", name);
        config.set("group.protocol", if drill.is_kip_848 { "consumer" } else { "classic" });
        config.set("auto.offset.reset", "earliest").set("enable.auto.offset.store", "false");
        config.set("auto.commit.interval.ms", (1000 * drill.commit_interval).to_string());
        config.set("enable.auto.commit", self.commit_log().is_none().to_string());
        // One fetch a second lets a small machine run hundreds of consumers.
        config.set("fetch.min.bytes", "100000").set("fetch.wait.max.ms", "1000").set("log_level", "0");
        let consumer: BaseConsumer<Context> = config.create_with_context(Context::default()).unwrap();
        consumer.subscribe(&[&self.stage.name]).unwrap();
        self.stage.running_members.fetch_add(1, Ordering::Relaxed);
        let now = Instant::now();
        Process {
            consumer,
            began: now,
            partitions: 0,
            credit: 0.0,
            last_step: now,
            busy_until: now,
            met_poison_at: None,
            uncommitted: Uncommitted::default(),
            last_commit: now,
        }
    }

    fn consume(&self, process: &mut Process, is_in_trouble: bool) {
        let drill = &self.stage.drill;
        let mut capacity = drill.capacity_of(self.index, process.partitions, is_in_trouble);
        if self.group != self.stage.name {
            capacity *= drill.members as f64;
        }
        let elapsed = std::mem::replace(&mut process.last_step, Instant::now()).elapsed();
        process.credit = process.credit.fract() + capacity * elapsed.as_secs_f64();
        let hangs = process.met_poison_at.is_some() && matches!(drill.poison(), Some((_, Poison::HangsInTwoGroups)));
        if hangs || Instant::now() < process.busy_until {
            return;
        }
        while process.credit >= 1.0 {
            // A poll that handles the result of a commit returns no record, even if one is waiting.
            let poll = || {
                let record = process.consumer.poll(Duration::ZERO)?.ok()?;
                Some((record.partition(), record.offset(), record.timestamp()))
            };
            let polled = poll().or_else(poll);
            if process.consumer.context().was_rebalanced.swap(false, Ordering::Relaxed) {
                self.follow_rebalance(process, is_in_trouble);
            }
            let Some((partition, offset, timestamp)) = polled else { return };
            let poison = drill.poison().zip(self.stage.poison_offset.get());
            if poison.is_some_and(|((poisoned, _), &from)| partition as usize == poisoned && offset as u64 >= from) {
                process.met_poison_at.get_or_insert_with(Instant::now);
                return process.consumer.pause(&self.list_of(partition)).unwrap();
            }
            // The partition may just have been revoked.
            _ = process.consumer.store_offset(&self.stage.name, partition, offset);
            if let Some(log) = self.commit_log() {
                log.note_record(partition, offset, timestamp, &mut process.uncommitted);
            }
            process.credit -= 1.0;
        }
    }

    fn follow_rebalance(&self, process: &mut Process, is_in_trouble: bool) {
        let assignment = process.consumer.assignment().unwrap();
        process.partitions = assignment.count();
        process.uncommitted.retain(|&partition, _| assignment.find_partition(&self.stage.name, partition).is_some());
        if let Some((poisoned, _)) = self.stage.drill.poison() {
            if assignment.find_partition(&self.stage.name, poisoned as i32).is_none() {
                process.met_poison_at = None;
            }
            // librdkafka keeps a partition paused when it is assigned again.
            if process.met_poison_at.is_none() {
                process.consumer.resume(&assignment).unwrap();
            }
        }
        if let Some((_, warm_up)) = self.stage.drill.flapping().filter(|_| is_in_trouble && process.partitions > 0) {
            process.busy_until = Instant::now() + Duration::from_secs(warm_up.into());
        }
    }

    fn list_of(&self, partition: i32) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.stage.name, partition, Offset::Invalid).unwrap();
        list
    }
}
