//! Runs many drills at once on real Kafka, with librdkafka's consumers and producers, and reads the causes from the API.

mod commit_log;
mod consumer;
pub mod lateness;
mod stage;

use std::sync::{Arc, Once, OnceLock};
use std::thread::sleep;
use std::time::{Duration, Instant};

use lagline_engine::model::CauseKind;
use lagline_rig::traffic::{Producer, Repeating};
use lagline_rig::{Kafka, KafkaOptions, Lagline, wait_until};
use serde_json::Value;

use self::stage::{Stage, Timing};
use crate::drill::Drill;
use crate::score::{FirstCause, Outcome, Score};

/// The broker that is killed. Broker 1 is also the controller.
const DYING_BROKER: i32 = 2;
/// The troubles begin at different times within this many seconds, so that they fall on all parts of a cycle.
const STAGGER_SECONDS: u64 = 10;
/// If the producer falls further behind than this, the traffic is not the one that was staged.
const MAX_SECONDS_UNWRITTEN: i32 = 10;
static OVERLOADED: Once = Once::new();
const PROPERTIES: &str = "offsets.topic.replication.factor=1
    log.message.timestamp.type=LogAppendTime
    group.consumer.heartbeat.interval.ms=1000
    group.consumer.min.heartbeat.interval.ms=1000";

#[derive(Clone, Copy)]
pub struct Plan {
    /// How long lagline watches the groups work before their troubles begin.
    pub healthy_time: Duration,
    /// How long it watches after that, at least and at most. In between, the run ends once every trouble has a cause.
    pub least_trouble_time: Duration,
    pub most_trouble_time: Duration,
}

pub fn run(drills: Vec<Drill>, plan: Plan) -> Score {
    Score(on_clusters(drills, None, |cluster| find_causes(cluster, plan)))
}

/// A broker's death would affect every group, so those drills get a cluster and a lagline of their own.
fn on_clusters<T: Send>(
    drills: Vec<Drill>,
    deadline: Option<Duration>,
    watch: impl Fn(Cluster) -> Vec<T> + Sync,
) -> Vec<T> {
    let run = |drills: Vec<Drill>, brokers| {
        if drills.is_empty() { Vec::new() } else { watch(Cluster::start(drills, brokers, deadline)) }
    };
    let (with_a_death, others) = drills.into_iter().partition(|drill| drill.has(CauseKind::Broker));
    std::thread::scope(|scope| {
        let deaths = scope.spawn(|| run(with_a_death, DYING_BROKER));
        let mut outcomes = run(others, 1);
        outcomes.extend(deaths.join().unwrap());
        outcomes
    })
}

/// The fields are dropped in order, so the members leave before Kafka stops.
struct Cluster {
    _members: Vec<Repeating>,
    stages: Vec<Arc<Stage>>,
    troubles_begin: Arc<OnceLock<Instant>>,
    has_dying_broker: bool,
    kafka: Kafka,
}

impl Cluster {
    /// With a `deadline`, the members count the records that they commit later than that.
    fn start(drills: Vec<Drill>, brokers: i32, deadline: Option<Duration>) -> Self {
        let kafka = Kafka::start(KafkaOptions { brokers, properties: PROPERTIES, ..KafkaOptions::default() });
        let began = Instant::now();
        let troubles_begin = Arc::new(OnceLock::new());
        let has_dying_broker = brokers > 1;
        let mut admin = kafka.admin();
        let stages = Vec::from_iter(drills.into_iter().map(|drill| {
            let stagger = fastrand::Rng::with_seed(drill.seed).u64(..1000 * STAGGER_SECONDS);
            let delay = Duration::from_millis(if has_dying_broker { 0 } else { stagger });
            let timing = Timing { began, troubles_begin: troubles_begin.clone(), delay };
            Stage::new(drill, kafka.address(1), &mut admin, timing, deadline)
        }));
        let members = Vec::from_iter(stages.iter().flat_map(consumer::start_members));
        Self { _members: members, stages, troubles_begin, has_dying_broker, kafka }
    }

    fn start_traffic(&self) -> Repeating {
        start_traffic(self.kafka.address(1), self.stages.clone(), !self.has_dying_broker)
    }

    fn wait_for_members(&self) {
        for stage in &self.stages {
            wait_until(&format!("the members of {:?}", stage.drill), || stage.has_started());
        }
    }
}

fn find_causes(mut cluster: Cluster, plan: Plan) -> Vec<Outcome> {
    let _traffic = cluster.start_traffic();
    cluster.wait_for_members();
    let Cluster { stages, troubles_begin, has_dying_broker, kafka, .. } = &mut cluster;
    let lagline = Lagline::start(&[format!("--kafka.server={}", kafka.address(1))], &[]);
    let trouble_start = *troubles_begin.get_or_init(|| Instant::now() + plan.healthy_time);
    let mut first_causes = vec![None; stages.len()];
    let mut is_broker_alive = *has_dying_broker;
    loop {
        let is_waiting =
            stages.iter().zip(&first_causes).any(|(stage, cause)| cause.is_none() && !stage.drill.troubles.is_empty());
        if Instant::now() >= trouble_start + if is_waiting { plan.most_trouble_time } else { plan.least_trouble_time } {
            break;
        }
        if is_broker_alive && Instant::now() >= trouble_start {
            kafka.end_broker(DYING_BROKER, "KILL");
            is_broker_alive = false;
        }
        let (_, list) = lagline.api("groups?cause=any&limit=1000");
        for group in list["groups"].as_array().into_iter().flatten() {
            if let Some(index) = stages.iter().position(|stage| group["group"] == *stage.name) {
                first_causes[index]
                    .get_or_insert_with(|| describe(&group["cause"], stages[index].timing.seconds_of_trouble()));
            }
        }
        sleep(Duration::from_millis(500));
    }
    for stage in stages.iter() {
        stage.end();
    }
    let outcomes = stages.iter().zip(first_causes).map(|(stage, first_cause)| Outcome {
        drill: stage.drill.clone(),
        first_cause,
        poison_offset: stage.poison_offset.get().copied(),
        dead_broker: Some(DYING_BROKER),
    });
    outcomes.collect()
}

/// One producer writes each second's input of all drills.
fn start_traffic(address: &str, stages: Vec<Arc<Stage>>, must_keep_up: bool) -> Repeating {
    let settings = [
        ("linger.ms", "100"),
        ("enable.idempotence", "false"),
        ("message.timeout.ms", "0"),
        ("queue.buffering.max.messages", "0"),
        ("log_level", "0"),
    ];
    let producer = Producer::with(address, &settings);
    let mut next_second = Instant::now();
    Repeating::start(move || {
        let unwritten = producer.backlog();
        for stage in &stages {
            stage.produce_one_second(&producer);
        }
        let per_second = producer.backlog() - unwritten;
        if must_keep_up && per_second > 0 && unwritten / per_second >= MAX_SECONDS_UNWRITTEN {
            OVERLOADED
                .call_once(|| eprintln!("The broker cannot keep up, so the score is void. Run fewer drills at once."));
        }
        next_second += Duration::from_secs(1);
        producer.serve_until(next_second);
    })
}

fn describe(cause: &Value, after: f64) -> FirstCause {
    let subject = &cause["subject"];
    let instances = subject["instances"].as_array().unwrap().iter();
    FirstCause {
        kind: cause["kind"].as_str().unwrap().to_owned(),
        partition: subject["partition"].as_u64().map(|number| number as usize),
        offset: subject["offset"].as_u64(),
        instances: instances.map(|instance| instance["name"].as_str().unwrap().to_owned()).collect(),
        broker: subject["broker"].as_i64().map(|id| id as i32),
        summary: cause["summary"].as_str().unwrap().to_owned(),
        after,
    }
}
