//! Injects faults in a seeded order, under traffic, and verifies every scrape. `FAULT_SEED` and `FAULT_ROUNDS` give a
//! longer run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use lagline_rig::scripted::{Log, Scripted, Shape};
use lagline_rig::tap::Action;
use lagline_rig::traffic::{Committer, Producer, Repeating};
use lagline_rig::{
    Alertmanager, Collector, Kafka, KafkaOptions, Lagline, Scrape, free_address, number_from, wait_until,
};
use serde_json::Value;

use crate::Case;
use crate::plugins::plugin;
use crate::receiver::Receiver;
use crate::secured_broker::CLIENTS;

const TOPIC: &str = "storm";
const PARTITIONS: usize = 3;
/// The busy group always commits this many offsets behind the end offset. The idle group's commit never moves.
const BEHIND: i64 = 20;
const IDLE_COMMIT: i64 = 5;
const STEP: i64 = 2;
/// The number of lags in 50 scrapes that have both groups.
const MIN_LAGS_VERIFIED: usize = 50 * 2 * PARTITIONS;

#[derive(Clone, Copy, Debug)]
enum Fault {
    RollingRestart,
    Kill,
    Freeze,
    MoveLeaders,
    MoveCoordinators,
    CutResponses,
    Churn,
    CollectorDown,
    AlertmanagerDown,
}

const FAULTS: [Fault; 9] = {
    use Fault::*;
    [RollingRestart, Kill, Freeze, MoveLeaders, MoveCoordinators, CutResponses, Churn, CollectorDown, AlertmanagerDown]
};

/// Each end offset that all partitions have reached, with the time at which they reached it.
type Written = Arc<Mutex<Vec<(Instant, i64)>>>;

fn start_traffic(bootstrap: &str, written: Written) -> Repeating {
    let patient = [("request.timeout.ms", "2000"), ("socket.timeout.ms", "3000"), ("reconnect.backoff.max.ms", "500")];
    let producer = Producer::with(bootstrap, &patient);
    let committer = Committer::new(bootstrap, "storm-busy");
    Repeating::start(move || {
        producer.send(TOPIC, &[STEP; PARTITIONS]);
        let count = written.lock().unwrap().last().unwrap().1 + STEP;
        written.lock().unwrap().push((Instant::now(), count));
        committer.try_commit(TOPIC, PARTITIONS as i32, count - BEHIND);
        std::thread::sleep(Duration::from_millis(30));
    })
}

/// Verifies one scrape, and returns how many lags it had. A lag may be absent, but a lag that is present must have been
/// true at some moment since its snapshot began.
fn verify_scrape(lagline: &Lagline, written: &Written) -> usize {
    let scraped_at = Instant::now();
    let scrape = lagline.scrape();
    let began = scraped_at - Duration::from_secs_f64(scrape.one("lagline_snapshot_age_seconds").unwrap());
    let written = written.lock().unwrap().clone();
    let least = written.iter().rfind(|(time, _)| *time < began).map_or(0, |entry| entry.1);
    let most = written.last().unwrap().1 + STEP;
    let lags = scrape.all("kafka_consumergroup_lag", &[("topic", TOPIC)]);
    for &(labels, lag) in &lags {
        let lag = lag as i64;
        let commit = scrape.series["kafka_consumergroup_current_offset"][labels] as i64;
        let fits_its_group = match &*labels["consumergroup"] {
            "storm-busy" => lag >= BEHIND,
            _ => commit == IDLE_COMMIT,
        };
        assert!(
            fits_its_group && (least..=most).contains(&(commit + lag)),
            "{labels:?}: {commit} + {lag}, end {least} to {most}"
        );
    }
    for group in ["storm-busy", "storm-idle"] {
        assert_ne!(lagline.api(&format!("groups/{group}")).0, 404);
        let (status, need) = lagline.api(&format!("scale/{group}"));
        assert!(status == 503 || need["lag"].as_i64() >= Some(BEHIND * PARTITIONS as i64), "{status} {need}");
    }
    lags.len()
}

fn is_complete(scrape: &Scrape) -> bool {
    ["storm-busy", "storm-idle"].iter().all(|group| scrape.of_group("lagline_group_lag_offsets", group).is_some())
        && scrape.one("lagline_group_listing_complete") == Some(1.0)
}

struct FaultRun {
    kafka: Kafka,
    case: Case,
    lagline: Arc<Lagline>,
    collector: Collector,
    alertmanager: (String, Option<Alertmanager>),
    receiver: Receiver,
    random: Rng,
}

impl FaultRun {
    /// Kafka has recovered when another client finds it healthy. The cycle that is in progress then does not count.
    fn expect_recovery(&mut self, fault: Fault) {
        self.case.admin = self.kafka.admin();
        wait_until("Kafka to recover", || self.kafka.admin().is_healthy(3, TOPIC));
        let cycles = |scrape: &Scrape| scrape.one("lagline_cycles_total").unwrap();
        let recovered_at = cycles(&self.lagline.scrape());
        let mut last_partial = recovered_at;
        self.lagline.scrape_until("a whole snapshot", |scrape| {
            last_partial = if is_complete(scrape) { last_partial } else { cycles(scrape) };
            is_complete(scrape) && cycles(scrape) > recovered_at + 1.0
        });
        let partial = (last_partial - recovered_at - 1.0).max(0.0);
        println!("{fault:?}: whole in cycle {} after recovery", partial + 1.0);
        assert!(partial < 2.0, "{fault:?}");
    }

    fn wait_until_fenced(&self, broker: i32) {
        wait_until("a broker to be fenced", || !self.kafka.admin().brokers().contains_key(&broker));
        self.lagline.after_cycles(2);
    }

    fn inject(&mut self, fault: Fault) {
        // Broker 1 is spared because it is also the controller, without which no broker is fenced.
        let victim = self.random.i32(2..=3);
        match fault {
            Fault::RollingRestart => {
                for broker in [3, 2, 1] {
                    self.kafka.stop_broker(broker);
                    self.kafka.restart_broker(broker);
                    self.expect_recovery(fault);
                }
            }
            Fault::Kill => {
                self.kafka.end_broker(victim, "KILL");
                self.wait_until_fenced(victim);
                self.kafka.restart_broker(victim);
            }
            Fault::Freeze => {
                self.kafka.broker(victim).signal("STOP");
                self.wait_until_fenced(victim);
                self.kafka.broker(victim).signal("CONT");
            }
            Fault::MoveLeaders => self.case.admin.shuffle_leaders(TOPIC, &mut self.random),
            Fault::MoveCoordinators => self.case.admin.shuffle_leaders("__consumer_offsets", &mut self.random),
            Fault::CutResponses => {
                let mut random = self.random.fork();
                self.case.tap.rule(move |_| if random.u8(..4) == 0 { Action::CutShort } else { Action::Pass });
                self.lagline.after_cycles(10);
                self.case.tap.restore();
            }
            Fault::Churn => {
                for name in (0..3).map(|_| format!("storm-{}", self.random.u32(..))) {
                    self.case.admin.create_topics(&[&name], 3);
                    self.case.admin.commit(&name, &name, &[0; 3]);
                    self.lagline.scrape_until("a new group", |scrape| scrape.lags(&name) == [Some(0.0); 3]);
                    self.case.admin.delete_group(&name);
                    self.case.admin.delete_topic(&name);
                    self.lagline.scrape_until("the group to disappear", |scrape| !scrape.text.contains(&name));
                }
            }
            Fault::CollectorDown => {
                let count = |scrape: &Scrape, what| scrape.one(&format!("lagline_otlp_{what}_total")).unwrap();
                let failures = count(&self.lagline.scrape(), "failures");
                self.collector.process.signal("STOP");
                let down = self.lagline.scrape_until("a failed push", |scrape| count(scrape, "failures") > failures);
                self.collector.process.signal("CONT");
                let delivered = |scrape: &Scrape| count(scrape, "pushes") - count(scrape, "failures");
                self.lagline.scrape_until("a push", |scrape| delivered(scrape) > delivered(&down));
            }
            Fault::AlertmanagerDown => {
                self.alertmanager.1 = None;
                self.lagline.after_cycles(5);
                let back = self.alertmanager.1.insert(Alertmanager::start(&self.alertmanager.0, &self.receiver.url));
                wait_until("the alert to be sent again", || {
                    back.alerts().iter().any(|alert| alert["labels"]["consumergroup"] == "storm-idle")
                });
            }
        }
        self.expect_recovery(fault);
    }
}

#[test]
fn no_fault_gives_a_wrong_lag_with_the_native_client() {
    no_fault_gives_a_wrong_lag_a_failed_scrape_or_a_broker_error(CLIENTS[0]);
}

#[test]
fn no_fault_gives_a_wrong_lag_with_librdkafka() {
    no_fault_gives_a_wrong_lag_a_failed_scrape_or_a_broker_error(CLIENTS[1]);
}

fn no_fault_gives_a_wrong_lag_a_failed_scrape_or_a_broker_error(client: &str) {
    let properties =
        "broker.session.timeout.ms=8000\nbroker.heartbeat.interval.ms=500\nauto.leader.rebalance.enable=false";
    let kafka = Kafka::start(KafkaOptions { brokers: 3, properties, ..KafkaOptions::default() });
    let mut case = Case::on(&kafka, TOPIC);
    case.admin.create_topic_on(TOPIC, &[&[1, 2, 3], &[2, 3, 1], &[3, 1, 2]]);
    case.produce(&[30; PARTITIONS]);
    case.group("idle", &[IDLE_COMMIT; PARTITIONS]);
    case.group("busy", &[30 - BEHIND; PARTITIONS]);

    let collector = Collector::start(Value::Null);
    let receiver = Receiver::start();
    let webhook = Receiver::start();
    let address = free_address();
    let alert = plugin("alert", "rules: [{name: Behind, offsets: {above: 1}}]");
    let lagline = Arc::new(case.lagline(&[
        &format!("--kafka.server={}", [1, 2, 3].map(|id| kafka.tap.address(id)).join(",")),
        &format!("--otlp.endpoint=http://{}", collector.address("http/protobuf")),
        &format!("--alerts.alertmanager=http://{address}"),
        &webhook.flag(),
        client,
        "--otlp.timeout=2s",
        "--alerts.resend-interval=1s",
        &alert.0,
        "--kafka.timeout=15s",
        "--collect.interval=500ms",
    ]));
    let about_idle = || {
        Vec::from_iter(
            webhook
                .bodies()
                .into_iter()
                .flat_map(|body| body["alerts"].as_array().cloned().unwrap())
                .filter(|alert| alert["labels"]["consumergroup"] == "storm-idle"),
        )
    };
    wait_until("an alert", || !about_idle().is_empty());

    let written = Written::new(Mutex::new(vec![(Instant::now(), 30)]));
    let _traffic = start_traffic(&[1, 2, 3].map(|id| kafka.address(id)).join(","), written.clone());
    let lags_verified = Arc::new(AtomicUsize::new(0));
    let _verifier = Repeating::start({
        let lagline = lagline.clone();
        let lags_verified = lags_verified.clone();
        move || {
            lags_verified.fetch_add(verify_scrape(&lagline, &written), Ordering::Relaxed);
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    let alertmanager = (address.clone(), Some(Alertmanager::start(&address, &receiver.url)));
    let mut run = FaultRun {
        kafka,
        case,
        lagline,
        collector,
        alertmanager,
        receiver,
        random: Rng::with_seed(number_from("FAULT_SEED", 1)),
    };
    for _ in 0..number_from("FAULT_ROUNDS", 1) {
        let mut faults = FAULTS;
        run.random.shuffle(&mut faults);
        for fault in faults {
            run.inject(fault);
        }
    }
    assert!(about_idle().iter().all(|alert| alert["state"] == "firing"), "{:?}", about_idle());
    drop((_verifier, _traffic));
    // An absent lag passes verification, so without this check a lagline that served no lags would pass too.
    let lags_verified = lags_verified.load(Ordering::Relaxed);
    println!("{lags_verified} lags were verified");
    assert!(lags_verified >= MIN_LAGS_VERIFIED, "only {lags_verified} lags were verified");
    assert_eq!(run.kafka.log().errors_caused_by(TOPIC), [""; 0]);
}

#[test]
fn truncated_oversized_and_garbled_responses_affect_only_their_own_positions() {
    let shape = Shape { brokers: 3, topics: 4, partitions: 3, groups: 6 };
    let cluster = Scripted::start(shape);
    let mut random = Rng::with_seed(number_from("FAULT_SEED", 1));
    let server = format!("--kafka.server={}", cluster.address());
    let lagline = Lagline::start(
        &[&server, "--collect.interval=5ms", "--kafka.timeout=3s", "--kafka.max-response-size=1MiB"],
        &[],
    );
    let is_complete = |scrape: &Scrape| scrape.all("kafka_consumergroup_lag", &[]).len() == shape.positions();
    let is_correct = |scrape: &Scrape| {
        let mut lags = scrape.all("kafka_consumergroup_lag", &[]).into_iter();
        lags.all(|(labels, lag)| {
            let log = Log::of(&labels["topic"], labels["partition"].parse().unwrap());
            (0..=log.records_in(6_000)).contains(&(lag as i64 - log.lag_of(&labels["consumergroup"])))
        })
    };
    // A response with flipped bits can still be valid, so in that case lagline only has to keep running.
    type Corruption = fn(&mut Rng, &mut Vec<u8>);
    let corruptions: [(Corruption, bool); 4] = [
        (|random, response| response.truncate(random.usize(..response.len())), true),
        (|random, response| response[..4].copy_from_slice(&random.u32(1 << 21..).to_be_bytes()), true),
        (|random, response| response[..4].copy_from_slice(&random.u32(..8).to_be_bytes()), true),
        (
            |random, response| {
                (0..3).for_each(|_| *random.choice(response[4..].iter_mut()).unwrap() ^= 1 << random.u8(..8))
            },
            false,
        ),
    ];
    for (corruption, stays_correct) in corruptions {
        let mut random = random.fork();
        lagline.scrape_until("a whole snapshot", is_complete);
        cluster.corrupt_responses(Some(Box::new(move |response| match random.u8(..8) {
            // No bit is flipped in a response that holds broker addresses, which could send lagline to another host.
            0 if stays_correct || !response.windows(9).any(|window| window == b"127.0.0.1") => {
                corruption(&mut random, response)
            }
            _ => {}
        })));
        for _ in 0..15 * number_from("FAULT_ROUNDS", 1) {
            let scrape = lagline.after_cycles(1);
            assert!(!stays_correct || is_correct(&scrape), "{}", scrape.text);
        }
        cluster.corrupt_responses(None);
        let scrape = lagline.after_cycles(3);
        assert!(is_complete(&scrape) && is_correct(&scrape), "{}", scrape.text);
    }
    assert!(lagline.process.log().contains("raise --kafka.max-response-size"));
}
