//! The simulated cluster's answers to the slow questions.

use std::time::Duration;

use super::{Log, Question, Sim, World, moved};
use crate::cluster::{Batch, PartitionRef};
use crate::extras::{Extras, Peek, Peeked, Probe, Stamped};
use crate::snapshot::{Broker, TopicSettings};
use crate::{BrokerId, Fault, FaultKind, Name};

impl Log {
    /// Appends a record for each stamp.
    pub fn append(&mut self, stamps: impl IntoIterator<Item = i64>) {
        for stamp in stamps {
            self.stamps.insert(self.end, stamp);
            self.end += 1;
        }
    }

    fn probe(&self, probe: Probe) -> Option<Stamped> {
        let mut records = self.stamps.range(self.start..).map(|(&offset, &stamp)| Stamped { offset, stamp });
        match probe {
            Probe::From(time) if self.finds_nothing_from.is_some_and(|from| time >= from) => None,
            Probe::From(time) => records.find(|record| record.stamp >= time),
            Probe::Newest => records.rev().max_by_key(|record| record.stamp).filter(|record| record.stamp >= 0),
        }
    }
}

impl World {
    fn find_log(&self, topic: &str, number: i32) -> Result<&Log, Fault> {
        self.topics.get(topic).and_then(|(_, logs)| logs.get(number as usize)).ok_or_else(moved)
    }
}

impl Extras for Sim {
    fn use_brokers(&self, _: &[Broker]) {}

    async fn topic_settings(&self, broker: BrokerId, topics: &[Name], within: Duration) -> Batch<TopicSettings> {
        let world = self.receive(Question::Settings(broker), Some(broker), within)?;
        let settings =
            |topic: &Name| world.settings.get(&**topic).cloned().ok_or_else(|| FaultKind::Refused.because("no right"));
        Ok(topics.iter().map(settings).collect())
    }

    async fn supports_tiering(&self, _: BrokerId, _: Duration) -> Result<bool, Fault> {
        Ok(self.world().supports_tiering)
    }

    async fn probe(
        &self,
        leader: BrokerId,
        asked: &[PartitionRef<'_>],
        probes: &[Probe],
        within: Duration,
    ) -> Batch<Option<Stamped>> {
        let mut world = self.receive(Question::Probe(leader), Some(leader), within)?;
        assert!(asked.is_sorted_by_key(|partition| (partition.topic, partition.number)));
        let times = probes.iter().filter_map(|&probe| if let Probe::From(time) = probe { Some(time) } else { None });
        world.lookups.extend(Some(times.collect::<Vec<_>>()).filter(|times| !times.is_empty()));
        if world.max_probes_at_once.is_some_and(|most| asked.len() > most) {
            return Err(FaultKind::Unreachable.because("no answer"));
        }
        let answer = |(asked, &probe): (&PartitionRef<'_>, &Probe)| match probe {
            Probe::Newest if world.lacks_newest_stamp => Err(FaultKind::Unsupported.because("too old")),
            Probe::From(_) if world.find_log(asked.topic, asked.number)?.fails_lookups => {
                Err(FaultKind::Refused.because("the remote reader failed"))
            }
            _ => Ok(world.find_log(asked.topic, asked.number)?.probe(probe)),
        };
        Ok(asked.iter().zip(probes).map(answer).collect())
    }

    async fn peek(&self, peeks: &[Peek], _: Duration) -> (Vec<Option<Peeked>>, Option<Fault>) {
        self.asked.borrow_mut().push(Question::Peek);
        let world = self.world();
        let answer = |peek: &Peek| {
            let log = world.find_log(&peek.log.topic, peek.log.number).ok()?;
            let record = (peek.commit..peek.readable).find(|offset| !log.markers.contains(offset));
            Some(record.map_or(Peeked::NothingBefore(peek.readable), Peeked::RecordAt))
        };
        (peeks.iter().map(answer).collect(), None)
    }
}
