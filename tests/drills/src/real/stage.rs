//! One drill on real Kafka: its topic, its input, and the troubles that come from outside its consumers.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use fastrand::Rng;
use lagline_rig::Admin;
use lagline_rig::traffic::Producer;

use super::commit_log::CommitLog;
use crate::drill::{Drill, Trouble};

pub(super) struct Timing {
    pub began: Instant,
    /// Set once all drills are running.
    pub troubles_begin: Arc<OnceLock<Instant>>,
    /// This drill's troubles begin this much later.
    pub delay: Duration,
}

impl Timing {
    pub fn second(&self) -> u32 {
        self.began.elapsed().as_secs() as u32
    }

    /// The time is negative before the troubles begin.
    pub fn seconds_of_trouble(&self) -> f64 {
        let Some(&common_start) = self.troubles_begin.get() else { return f64::NEG_INFINITY };
        self.began.elapsed().as_secs_f64() - (common_start + self.delay - self.began).as_secs_f64()
    }

    pub fn trouble_age(&self) -> Option<u32> {
        Some(self.seconds_of_trouble()).filter(|&seconds| seconds >= 0.0).map(|seconds| seconds as u32)
    }
}

pub(super) struct Stage {
    pub drill: Drill,
    pub name: String,
    pub address: String,
    pub timing: Timing,
    pub poison_offset: OnceLock<u64>,
    /// How many members are running, and how many have ever had a partition.
    pub running_members: AtomicUsize,
    pub started_members: AtomicUsize,
    /// The members must stay down, because their offsets have yet to be reset.
    pub awaits_reset: AtomicBool,
    pub has_ended: AtomicBool,
    /// If this is set, the members commit by hand and note their commits here.
    pub commit_log: Option<CommitLog>,
    input: Mutex<Input>,
}

struct Input {
    rng: Rng,
    /// How many records each partition should have by now, and how many it has.
    due: Vec<f64>,
    sent: Vec<u64>,
    is_in_trouble: bool,
}

impl Stage {
    pub fn new(
        drill: Drill,
        address: &str,
        admin: &mut Admin,
        timing: Timing,
        deadline: Option<Duration>,
    ) -> Arc<Self> {
        let name = drill.name();
        admin.create_topics(&[&name], drill.partitions as i32);
        let input = Input {
            rng: Rng::with_seed(drill.seed),
            due: vec![0.0; drill.partitions],
            sent: vec![0; drill.partitions],
            is_in_trouble: false,
        };
        let stage = Arc::new(Self {
            awaits_reset: drill.troubles.contains(&Trouble::OffsetReset).into(),
            drill,
            name,
            address: address.to_owned(),
            timing,
            poison_offset: OnceLock::new(),
            running_members: 0.into(),
            started_members: 0.into(),
            has_ended: false.into(),
            commit_log: deadline.map(CommitLog::new),
            input: input.into(),
        });
        for &trouble in &stage.drill.troubles {
            if matches!(trouble, Trouble::OpenTransaction { .. } | Trouble::OffsetReset) {
                let stage = stage.clone();
                std::thread::spawn(move || stage.cause(trouble));
            }
        }
        stage
    }

    pub fn has_started(&self) -> bool {
        self.started_members.load(Ordering::Relaxed) >= self.drill.members
    }

    pub fn end(&self) {
        self.has_ended.store(true, Ordering::Relaxed);
    }

    /// Returns false if the drill has ended first.
    fn wait_until(&self, condition: impl Fn() -> bool) -> bool {
        while !condition() && !self.has_ended.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(100));
        }
        !self.has_ended.load(Ordering::Relaxed)
    }

    fn cause(&self, trouble: Trouble) {
        let is_due = || self.timing.trouble_age().is_some();
        if let Trouble::OpenTransaction { partition } = trouble {
            let producer = Producer::in_transaction(&self.address, &format!("{}-writer", self.name));
            if self.wait_until(is_due) {
                producer
                    .send(&self.name, &Vec::from_iter((0..=partition).map(|number| i64::from(number == partition))));
                self.wait_until(|| false);
            }
        } else if self.wait_until(|| is_due() && self.running_members.load(Ordering::Relaxed) == 0) {
            Admin::new(&self.address).commit(&self.name, &self.name, &vec![0; self.drill.partitions]);
            self.awaits_reset.store(false, Ordering::Relaxed);
        }
    }

    /// Nothing is produced until the group's members have started.
    pub fn produce_one_second(&self, producer: &Producer) {
        if !self.has_started() {
            return;
        }
        let Input { rng, due, sent, is_in_trouble } = &mut *self.input.lock().unwrap();
        if !*is_in_trouble && self.timing.trouble_age().is_some() {
            *is_in_trouble = true;
            if let Some((partition, _)) = self.drill.poison() {
                self.poison_offset.get_or_init(|| sent[partition]);
            }
        }
        let mut counts = Vec::new();
        for (partition, (due, sent)) in due.iter_mut().zip(sent).enumerate() {
            *due += self.drill.input_of(partition, self.timing.second(), *is_in_trouble) * (0.5 + rng.f64());
            counts.push((*due as u64 - *sent) as i64);
            *sent = *due as u64;
        }
        producer.queue(&self.name, &counts);
    }
}
