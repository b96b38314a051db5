//! Runs a drill on the simulator, with lagline's default settings and a model of the consumers that steps by the second.

use fastrand::Rng;
use lagline_engine::model::{CauseKind, GroupType, LagCause};
use lagline_engine::sim::{Monitor, World, analyzer_settings};

use crate::drill::{Drill, Poison, Trouble};
use crate::score::{FirstCause, Outcome};

const HEALTHY_SECONDS: u32 = 150;
const TROUBLE_SECONDS: u32 = 400;
const CYCLE_SECONDS: u32 = Monitor::INTERVAL.as_secs() as u32;
/// The broker that leads partition 0 coordinates no group.
const COORDINATOR: i32 = 2;

pub fn run(drill: Drill) -> Outcome {
    let mut monitor = Monitor::new(analyzer_settings());
    let mut stage = Stage::new(&drill, &mut monitor.sim.world());
    let trouble_begins = HEALTHY_SECONDS + stage.rng.u32(..CYCLE_SECONDS);
    let mut first_cause = None;
    for second in 0..trouble_begins + TROUBLE_SECONDS {
        let unix_ms = monitor.sim.true_unix_ms() - 1000 * i64::from(CYCLE_SECONDS - 1 - second % CYCLE_SECONDS);
        stage.step(second, second.checked_sub(trouble_begins), unix_ms, &mut monitor.sim.world());
        if second % CYCLE_SECONDS == CYCLE_SECONDS - 1
            && let Some(cause) = &monitor.cycle().groups[0].cause
        {
            first_cause = Some(describe(cause, f64::from(second + 1) - f64::from(trouble_begins)));
            break;
        }
    }
    let poison_offset = stage.poison_offset;
    Outcome { drill, first_cause, poison_offset, dead_broker: Some(1) }
}

fn describe(cause: &LagCause, after: f64) -> FirstCause {
    let subject = &cause.subject;
    FirstCause {
        kind: cause.kind.as_str().to_owned(),
        partition: subject.partition.map(|number| number as usize),
        offset: subject.offset,
        instances: subject.instances.iter().map(|instance| instance.name.to_string()).collect(),
        broker: subject.broker,
        summary: format!("{:?}", cause.evidence),
        after,
    }
}

struct Stage<'a> {
    drill: &'a Drill,
    name: String,
    rng: Rng,
    /// The fractions of a record that each partition has yet to get.
    owed: Vec<f64>,
    /// The next offset to consume on each partition.
    consumed: Vec<u64>,
    /// The last member is the flapping one.
    members: Vec<Member>,
    /// A classic group consumes nothing until then.
    rebalance_ends: Option<u32>,
    poison_offset: Option<u64>,
    /// The members read one partition's backlog after another, as the Java client does, instead of the oldest record first.
    reads_in_turns: bool,
}

#[derive(Clone, Default)]
struct Member {
    is_running: bool,
    starts: u32,
    partitions: Vec<usize>,
    /// The partitions and the offsets up to which the member has fetched them.
    fetched: Vec<(usize, u64)>,
    credit: f64,
    next_commit: u32,
    busy_until: u32,
    met_poison_at: Option<u32>,
    down_until: u32,
}

impl<'a> Stage<'a> {
    fn new(drill: &'a Drill, world: &mut World) -> Self {
        let name = drill.name();
        world.topic(&name, &vec![0; drill.partitions]);
        let group = world.group(&name);
        group.coordinator = COORDINATOR;
        if drill.is_kip_848 {
            group.group_type = GroupType::Consumer;
            group.epoch = Some(0);
        }
        let mut rng = Rng::with_seed(!drill.seed);
        Self {
            drill,
            name,
            owed: vec![0.0; drill.partitions],
            consumed: vec![0; drill.partitions],
            members: vec![Member::default(); drill.members + 1],
            rebalance_ends: None,
            poison_offset: None,
            reads_in_turns: rng.bool(),
            rng,
        }
    }

    fn step(&mut self, second: u32, trouble_age: Option<u32>, unix_ms: i64, world: &mut World) {
        if trouble_age == Some(0) {
            self.begin_troubles(world);
        }
        let readable_ends = self.produce(second, trouble_age.is_some(), unix_ms, world);
        self.follow_membership(second, trouble_age, world);
        if trouble_age == Some(1) && self.drill.has(CauseKind::OffsetReset) {
            self.consumed.fill(0);
            self.commit(0..self.drill.partitions, world);
        }
        if self.rebalance_ends.is_some() {
            return;
        }
        for index in 0..self.members.len() {
            self.consume(index, second, trouble_age.is_some(), &readable_ends);
            let member = &mut self.members[index];
            if member.is_running && second >= member.next_commit {
                member.next_commit = second + self.drill.commit_interval;
                self.commit(self.members[index].partitions.iter().copied(), world);
            }
        }
        if let Some((poisoned, Poison::HangsInTwoGroups)) = self.drill.poison() {
            self.run_second_group(poisoned, &readable_ends, world);
        }
    }

    fn begin_troubles(&mut self, world: &mut World) {
        for trouble in &self.drill.troubles {
            match *trouble {
                Trouble::PoisonRecord { partition, .. } => {
                    self.poison_offset = Some(world.log(&self.name, partition).end)
                }
                Trouble::OpenTransaction { partition } => {
                    let log = world.log(&self.name, partition);
                    log.open_transaction_at = Some(log.end);
                    log.end += 1;
                }
                Trouble::BrokerDies => {
                    world.brokers.remove(&1);
                    for partition in (0..self.drill.partitions).step_by(2) {
                        world.log(&self.name, partition).leader = None;
                    }
                }
                _ => {}
            }
        }
    }

    /// Returns the offset up to which each partition can be read.
    fn produce(&mut self, second: u32, is_in_trouble: bool, unix_ms: i64, world: &mut World) -> Vec<u64> {
        let (_, logs) = world.topics.get_mut(&self.name).unwrap();
        for (partition, (log, owed)) in logs.iter_mut().zip(&mut self.owed).enumerate() {
            *owed += self.drill.input_of(partition, second, is_in_trouble) * (0.5 + self.rng.f64());
            let count = *owed as u64;
            *owed -= count as f64;
            // Only a reset takes a commit back to records whose age needs a lookup.
            if self.drill.has(CauseKind::OffsetReset) {
                log.append((0..count).map(|_| unix_ms));
            } else if log.leader.is_some() {
                log.end += count;
            }
        }
        logs.iter().map(|log| log.open_transaction_at.unwrap_or(log.end)).collect()
    }

    fn follow_membership(&mut self, second: u32, trouble_age: Option<u32>, world: &mut World) {
        let mut has_changed = false;
        for (index, member) in self.members.iter_mut().enumerate() {
            if let (Some(met_at), Some((_, Poison::ExitsAfter(time)))) = (member.met_poison_at, self.drill.poison())
                && second >= met_at + time
            {
                member.down_until = second + Drill::RESTART_TIME;
                member.met_poison_at = None;
            }
            let is_running = self.drill.is_running(index, second, trouble_age) && second >= member.down_until;
            if is_running != member.is_running {
                has_changed = true;
                member.is_running = is_running;
                member.starts += 1;
                member.next_commit = second + self.drill.commit_interval;
            }
        }
        if has_changed {
            self.begin_rebalance(second, world);
        }
        if self.rebalance_ends.take_if(|&mut time| second >= time).is_some() {
            self.assign(second, trouble_age.is_some(), world);
        }
    }

    /// Members commit the partitions that they give up.
    fn begin_rebalance(&mut self, second: u32, world: &mut World) {
        let revoked = self.members.iter().filter(|member| !member.is_running || !self.drill.is_kip_848);
        self.commit(revoked.flat_map(|member| member.partitions.iter().copied()), world);
        let length = if self.drill.is_kip_848 { 0 } else { self.rng.u32(1..=3) };
        self.rebalance_ends = Some(second + length);
        self.describe_members(false, world);
        let group = world.group(&self.name);
        group.state = (!group.members.is_empty()).then_some("PreparingRebalance");
        group.epoch = group.epoch.map(|epoch| epoch + 1);
        group.join_metadata_hash += u64::from(!self.drill.is_kip_848);
    }

    fn assign(&mut self, second: u32, is_in_trouble: bool, world: &mut World) {
        let running_count = self.members.iter().filter(|member| member.is_running).count();
        let mut rank = 0;
        for index in 0..self.members.len() {
            let mut partitions = Vec::new();
            if self.members[index].is_running {
                partitions.extend((rank..self.drill.partitions).step_by(running_count));
                rank += 1;
            }
            let earlier = std::mem::replace(&mut self.members[index].partitions, partitions.clone());
            self.commit(earlier.iter().copied().filter(|partition| !partitions.contains(partition)), world);
            let member = &mut self.members[index];
            member.fetched.clear();
            if self.drill.poison().is_some_and(|(poisoned, _)| !partitions.contains(&poisoned)) {
                member.met_poison_at = None;
            }
            if let Some((_, warm_up)) = self.drill.flapping().filter(|_| is_in_trouble) {
                member.busy_until = second + warm_up;
            }
        }
        self.describe_members(true, world);
        world.group(&self.name).state = None;
    }

    fn describe_members(&self, with_assignments: bool, world: &mut World) {
        world.group(&self.name).members.clear();
        for (index, member) in self.members.iter().enumerate().filter(|(_, member)| member.is_running) {
            let name = if index == self.drill.members { Drill::FLAPPER.to_owned() } else { Drill::member_name(index) };
            let numbers = member.partitions.iter().filter(|_| with_assignments).map(|&partition| partition as i32);
            world.member(&self.name, &name, &self.name, &Vec::from_iter(numbers));
            world.group(&self.name).members.last_mut().unwrap().id = format!("{name}-{}", member.starts).into();
        }
    }

    fn commit(&self, partitions: impl Iterator<Item = usize>, world: &mut World) {
        for partition in partitions {
            world.commit(&self.name, &self.name, partition as i32, self.consumed[partition] as i64);
        }
    }

    fn consume(&mut self, index: usize, second: u32, is_in_trouble: bool, readable_ends: &[u64]) {
        let member = &mut self.members[index];
        let poison = self.drill.poison().zip(self.poison_offset);
        let hangs = member.met_poison_at.is_some() && matches!(poison, Some(((_, Poison::HangsInTwoGroups), _)));
        if !member.is_running || second < member.busy_until || hangs {
            return;
        }
        let end_of = |partition: usize| match poison {
            Some(((poisoned, _), offset)) if poisoned == partition => readable_ends[partition].min(offset),
            _ => readable_ends[partition],
        };
        if member.fetched.is_empty() || !self.reads_in_turns {
            for &partition in &member.partitions {
                member.fetched.push((partition, end_of(partition)));
            }
        }
        member.credit = member.credit.fract() + self.drill.capacity_of(index, member.partitions.len(), is_in_trouble);
        let mut finished = 0;
        for &(partition, end) in &member.fetched {
            let count = (end - self.consumed[partition]).min(member.credit as u64);
            self.consumed[partition] += count;
            member.credit -= count as f64;
            if self.consumed[partition] < end {
                break;
            }
            finished += 1;
        }
        member.fetched.drain(..finished);
        if let Some(((poisoned, _), offset)) = poison
            && member.partitions.contains(&poisoned)
            && self.consumed[poisoned] == offset
            && readable_ends[poisoned] > offset
        {
            member.met_poison_at.get_or_insert(second);
        }
    }

    /// The second group has no limit on its rate, and commits in every second.
    fn run_second_group(&self, poisoned: usize, readable_ends: &[u64], world: &mut World) {
        let group = format!("{}-second", self.name);
        if world.group(&group).members.is_empty() {
            world.member(&group, "second", &self.name, &[poisoned as i32]);
        }
        let commit = readable_ends[poisoned].min(self.poison_offset.unwrap_or(u64::MAX));
        world.commit(&group, &self.name, poisoned as i32, commit as i64);
    }
}
