//! Faults in a seeded order, under traffic, with every scrape judged. `FAULT_SEED` and `FAULT_ROUNDS` give the long form.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fastrand::Rng;
use lagline_rig::scripted::{Log, Scripted, Shape};
use lagline_rig::tap::Act;
use lagline_rig::traffic::{Committer, Producer, Repeating};
use lagline_rig::{
    Alertmanager, Collector, Kafka, KafkaOptions, Lagline, Scrape, free_address, number_from, wait_until,
};
use serde_json::Value;

use crate::Case;
use crate::plugins::plugin;
use crate::receiver::Receiver;
use crate::secured::CLIENTS;

const TOPIC: &str = "storm";
const PARTITIONS: usize = 3;
/// The busy group always commits this far behind what is written. The idle one stays at its commit.
const BEHIND: i64 = 20;
const IDLE_COMMIT: i64 = 5;
const STEP: i64 = 2;
/// What 50 scrapes with both groups hold.
const MIN_LAGS_JUDGED: usize = 50 * 2 * PARTITIONS;

#[derive(Clone, Copy, Debug)]
enum Fault {
    RollingRestart,
    Kill,
    Freeze,
    MoveLeaders,
    MoveCoordinators,
    CutAnswers,
    Churn,
    CollectorDown,
    AlertmanagerDown,
}

const FAULTS: [Fault; 9] = {
    use Fault::*;
    [RollingRestart, Kill, Freeze, MoveLeaders, MoveCoordinators, CutAnswers, Churn, CollectorDown, AlertmanagerDown]
};

/// When each count of records had been written to every partition.
type Written = Arc<Mutex<Vec<(Instant, i64)>>>;

fn start_traffic(bootstrap: &str, written: Written) -> Repeating {
    let patient = [("request.timeout.ms", "2000"), ("socket.timeout.ms", "3000"), ("reconnect.backoff.max.ms", "500")];
    let (producer, committer) = (Producer::with(bootstrap, &patient), Committer::new(bootstrap, "storm-busy"));
    Repeating::start(move || {
        producer.send(TOPIC, &[STEP; PARTITIONS]);
        let count = written.lock().unwrap().last().unwrap().1 + STEP;
        written.lock().unwrap().push((Instant::now(), count));
        committer.try_commit(TOPIC, PARTITIONS as i32, count - BEHIND);
        std::thread::sleep(Duration::from_millis(30));
    })
}

/// A lag may be absent. One that is there must be true of some moment since its snapshot began.
/// Returns how many lags it judged.
fn judge(lagline: &Lagline, written: &Written) -> usize {
    let (asked_at, scrape) = (Instant::now(), lagline.scrape());
    let began = asked_at - Duration::from_secs_f64(scrape.one("lagline_snapshot_age_seconds").unwrap());
    let written = written.lock().unwrap().clone();
    let (least, most) =
        (written.iter().rfind(|(at, _)| *at < began).map_or(0, |it| it.1), written.last().unwrap().1 + STEP);
    let lags = scrape.all("kafka_consumergroup_lag", &[("topic", TOPIC)]);
    for &(labels, lag) in &lags {
        let (lag, commit) = (lag as i64, scrape.series["kafka_consumergroup_current_offset"][labels] as i64);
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

fn is_whole(scrape: &Scrape) -> bool {
    ["storm-busy", "storm-idle"].iter().all(|group| scrape.of_group("lagline_group_lag_offsets", group).is_some())
        && scrape.one("lagline_group_listing_complete") == Some(1.0)
}

struct Storm {
    kafka: Kafka,
    case: Case,
    lagline: Arc<Lagline>,
    collector: Collector,
    alertmanager: (String, Option<Alertmanager>),
    receiver: Receiver,
    random: Rng,
}

impl Storm {
    /// Kafka has recovered when another client finds it whole. The cycle that is then under way does not count.
    fn expect_recovery(&mut self, fault: Fault) {
        self.case.admin = self.kafka.admin();
        wait_until("Kafka to recover", || self.kafka.admin().is_whole(3, TOPIC));
        let cycles = |scrape: &Scrape| scrape.one("lagline_cycles_total").unwrap();
        let recovered_at = cycles(&self.lagline.scrape());
        let mut last_partial = recovered_at;
        self.lagline.scrape_until("a whole snapshot", |scrape| {
            last_partial = if is_whole(scrape) { last_partial } else { cycles(scrape) };
            is_whole(scrape) && cycles(scrape) > recovered_at + 1.0
        });
        let partial = (last_partial - recovered_at - 1.0).max(0.0);
        println!("{fault:?}: whole in cycle {} after recovery", partial + 1.0);
        assert!(partial < 2.0, "{fault:?}");
    }

    fn until_left_out(&self, broker: i32) {
        wait_until("a broker to be fenced", || !self.kafka.admin().brokers().contains_key(&broker));
        self.lagline.after_cycles(2);
    }

    fn inflict(&mut self, fault: Fault) {
        // The first is also the controller, without which none is fenced.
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
                self.until_left_out(victim);
                self.kafka.restart_broker(victim);
            }
            Fault::Freeze => {
                self.kafka.broker(victim).signal("STOP");
                self.until_left_out(victim);
                self.kafka.broker(victim).signal("CONT");
            }
            Fault::MoveLeaders => self.case.admin.shuffle_leaders(TOPIC, &mut self.random),
            Fault::MoveCoordinators => self.case.admin.shuffle_leaders("__consumer_offsets", &mut self.random),
            Fault::CutAnswers => {
                let mut random = self.random.fork();
                self.case.line.rule(move |_| if random.u8(..4) == 0 { Act::CutShort } else { Act::Pass });
                self.lagline.after_cycles(10);
                self.case.line.restore();
            }
            Fault::Churn => {
                for name in (0..3).map(|_| format!("storm-{}", self.random.u32(..))) {
                    self.case.admin.create_topics(&[&name], 3);
                    self.case.admin.commit(&name, &name, &[0; 3]);
                    self.lagline.scrape_until("a new group", |it| it.lags(&name) == [Some(0.0); 3]);
                    self.case.admin.delete_group(&name);
                    self.case.admin.delete_topic(&name);
                    self.lagline.scrape_until("it to go", |it| !it.text.contains(&name));
                }
            }
            Fault::CollectorDown => {
                let count = |scrape: &Scrape, what| scrape.one(&format!("lagline_otlp_{what}_total")).unwrap();
                let failures = count(&self.lagline.scrape(), "failures");
                self.collector.process.signal("STOP");
                let down = self.lagline.scrape_until("a failed push", |it| count(it, "failures") > failures);
                self.collector.process.signal("CONT");
                let delivered = |scrape: &Scrape| count(scrape, "pushes") - count(scrape, "failures");
                self.lagline.scrape_until("a push", |it| delivered(it) > delivered(&down));
            }
            Fault::AlertmanagerDown => {
                self.alertmanager.1 = None;
                self.lagline.after_cycles(5);
                let back = self.alertmanager.1.insert(Alertmanager::start(&self.alertmanager.0, &self.receiver.url));
                wait_until("the alert to be sent again", || {
                    back.alerts().iter().any(|it| it["labels"]["consumergroup"] == "storm-idle")
                });
            }
        }
        self.expect_recovery(fault);
    }
}

#[test]
fn with_the_native_client() {
    no_fault_gives_a_wrong_lag_a_failed_scrape_or_a_broker_error(CLIENTS[0]);
}

#[test]
fn with_librdkafka() {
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

    let (collector, receiver, webhook, address) =
        (Collector::start(Value::Null), Receiver::start(), Receiver::start(), free_address());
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
                .flat_map(|it| it["alerts"].as_array().cloned().unwrap())
                .filter(|it| it["labels"]["consumergroup"] == "storm-idle"),
        )
    };
    wait_until("an alert", || !about_idle().is_empty());

    let written = Written::new(Mutex::new(vec![(Instant::now(), 30)]));
    let _traffic = start_traffic(&[1, 2, 3].map(|id| kafka.address(id)).join(","), written.clone());
    let lags_judged = Arc::new(AtomicUsize::new(0));
    let _judge = Repeating::start({
        let (lagline, lags_judged) = (lagline.clone(), lags_judged.clone());
        move || {
            lags_judged.fetch_add(judge(&lagline, &written), Ordering::Relaxed);
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    let alertmanager = (address.clone(), Some(Alertmanager::start(&address, &receiver.url)));
    let mut storm = Storm {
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
        storm.random.shuffle(&mut faults);
        faults.into_iter().for_each(|fault| storm.inflict(fault));
    }
    assert!(about_idle().iter().all(|alert| alert["state"] == "firing"), "{:?}", about_idle());
    drop((_judge, _traffic));
    // An absent lag passes, so without this a lagline that served none would pass too.
    let lags_judged = lags_judged.load(Ordering::Relaxed);
    println!("{lags_judged} lags were judged");
    assert!(lags_judged >= MIN_LAGS_JUDGED, "only {lags_judged} lags were judged");
    assert_eq!(storm.kafka.log().errors_caused_by(TOPIC), [""; 0]);
}

#[test]
fn cut_off_oversized_and_garbled_answers_cost_only_their_part() {
    let shape = Shape { brokers: 3, topics: 4, partitions: 3, groups: 6 };
    let (cluster, mut random) = (Scripted::start(shape), Rng::with_seed(number_from("FAULT_SEED", 1)));
    let server = format!("--kafka.server={}", cluster.address());
    let lagline = Lagline::start(
        &[&server, "--collect.interval=5ms", "--kafka.timeout=3s", "--kafka.max-response-size=1MiB"],
        &[],
    );
    let is_whole = |scrape: &Scrape| scrape.all("kafka_consumergroup_lag", &[]).len() == shape.positions();
    let is_true = |scrape: &Scrape| {
        let mut lags = scrape.all("kafka_consumergroup_lag", &[]).into_iter();
        lags.all(|(labels, lag)| {
            let log = Log::of(&labels["topic"], labels["partition"].parse().unwrap());
            (0..=log.records_in(6_000)).contains(&(lag as i64 - log.lag_of(&labels["consumergroup"])))
        })
    };
    // A flipped bit can be a sound answer, so there it is only asked to stay up.
    type Mischief = fn(&mut Rng, &mut Vec<u8>);
    let mischiefs: [(Mischief, bool); 4] = [
        (|random, answer| answer.truncate(random.usize(..answer.len())), true),
        (|random, answer| answer[..4].copy_from_slice(&random.u32(1 << 21..).to_be_bytes()), true),
        (|random, answer| answer[..4].copy_from_slice(&random.u32(..8).to_be_bytes()), true),
        (
            |random, answer| {
                (0..3).for_each(|_| *random.choice(answer[4..].iter_mut()).unwrap() ^= 1 << random.u8(..8))
            },
            false,
        ),
    ];
    for (mischief, stays_true) in mischiefs {
        let mut random = random.fork();
        lagline.scrape_until("a whole snapshot", is_whole);
        cluster.make_mischief(Some(Box::new(move |answer| match random.u8(..8) {
            // No bit is flipped beside the brokers' addresses, which would send lagline elsewhere.
            0 if stays_true || !answer.windows(9).any(|it| it == b"127.0.0.1") => mischief(&mut random, answer),
            _ => {}
        })));
        for _ in 0..15 * number_from("FAULT_ROUNDS", 1) {
            let scrape = lagline.after_cycles(1);
            assert!(!stays_true || is_true(&scrape), "{}", scrape.text);
        }
        cluster.make_mischief(None);
        let scrape = lagline.after_cycles(3);
        assert!(is_whole(&scrape) && is_true(&scrape), "{}", scrape.text);
    }
    assert!(lagline.process.log().contains("raise --kafka.max-response-size"));
}
