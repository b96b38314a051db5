//! Runs a real Apache Kafka cluster. Each broker has a direct listener, and a listener that is advertised behind the
//! tap.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use crate::admin::Admin;
use crate::broker_log::BrokerLog;
use crate::connection::Connection;
use crate::paths::cached;
use crate::ports::free_address;
use crate::process::Process;
use crate::tap::Tap;
use crate::wait::wait_until;

const LOG_DENIALS: &str = "-Dorg.slf4j.simpleLogger.log.kafka.authorizer.logger=info";
const CLUSTER_ID: &str = "bGFnbGluZS1yaWctMDAwMQ";
/// The version of Kafka Streams and MirrorMaker 2, which are clients and need not match the brokers.
const CLIENT_VERSION: &str = "4.2.0";

const TIERING: &str = "remote.log.storage.system.enable=true
    remote.log.storage.manager.class.name=org.apache.kafka.server.log.remote.storage.LocalTieredStorage
    remote.log.metadata.manager.listener.name=DIRECT
    remote.log.manager.task.interval.ms=2000
    rlmm.config.remote.log.metadata.topic.replication.factor=1
    rlmm.config.remote.log.metadata.topic.num.partitions=1
    log.retention.check.interval.ms=1000
    log.initial.task.delay.ms=1000";

#[derive(Clone, Copy)]
pub struct KafkaOptions {
    pub version: &'static str,
    pub brokers: i32,
    /// Lines for every broker's properties file. They override the rig's defaults.
    pub properties: &'static str,
    /// Gives the JVM a large heap and the optimising compiler, which suit a long run but slow the start.
    pub full_speed: bool,
    /// Adds a remote tier in a folder, for the topics that enable remote storage.
    pub tiered: bool,
}

impl Default for KafkaOptions {
    fn default() -> Self {
        Self { version: "4.4.0", brokers: 1, properties: "", full_speed: false, tiered: false }
    }
}

/// Additional secured listeners, for a cluster of one broker.
#[derive(Default)]
pub struct Security {
    /// Each listener's name and security protocol.
    pub listeners: Vec<(&'static str, &'static str)>,
    pub properties: String,
    /// SCRAM credentials, in the format of `kafka-storage --add-scram`.
    pub scram_users: Vec<String>,
    /// Options for every JVM, the broker's and the tools'.
    pub java_options: Vec<String>,
}

pub struct Kafka {
    pub tap: Tap,
    options: KafkaOptions,
    security: Security,
    secured: BTreeMap<&'static str, String>,
    direct: Vec<String>,
    brokers: Vec<Option<Process>>,
    /// The logs of the brokers that have exited.
    earlier_logs: String,
    zookeeper: Option<Process>,
    folder: TempDir,
}

impl Kafka {
    /// Broker ids start at 1. Broker 1 is also the controller.
    pub fn start(options: KafkaOptions) -> Self {
        Self::start_with(options, Security::default())
    }

    pub fn start_with(options: KafkaOptions, security: Security) -> Self {
        let secured = security.listeners.iter().map(|&(name, _)| (name, free_address())).collect();
        let addresses = || (0..options.brokers).map(|_| free_address()).collect::<Vec<_>>();
        let direct = addresses();
        let behind_tap = addresses();
        let quorum = free_address();
        let folder = tempfile::tempdir().unwrap();
        let mut kafka = Self {
            tap: Tap::start(&behind_tap),
            options,
            security,
            secured,
            direct,
            brokers: Vec::new(),
            earlier_logs: String::new(),
            zookeeper: None,
            folder,
        };
        let has_zookeeper = options.version.starts_with("2.");
        if has_zookeeper {
            kafka.start_zookeeper(&quorum);
        }
        for (id, behind_tap) in (1..).zip(&behind_tap) {
            let file = kafka.properties_file(id);
            std::fs::write(&file, kafka.properties(id, behind_tap, &quorum, has_zookeeper)).unwrap();
            if !has_zookeeper {
                let mut format = vec!["format", "-t", CLUSTER_ID, "-c", file.to_str().unwrap()];
                format.extend(kafka.security.scram_users.iter().flat_map(|user| ["--add-scram", user]));
                kafka.tool("kafka.tools.StorageTool", &format);
            }
            kafka.brokers.push(Some(kafka.launch(id)));
        }
        for id in 1..=options.brokers {
            kafka.await_broker(id);
        }
        kafka
    }

    fn properties(&self, id: i32, behind_tap: &str, quorum: &str, has_zookeeper: bool) -> String {
        let KafkaOptions { brokers, properties, .. } = self.options;
        let direct = self.address(id);
        let tap = self.tap.address(id);
        let folder = self.folder.path().display();
        let kraft = format!("node.id={id}\ncontroller.quorum.voters=1@{quorum}\ncontroller.listener.names=CONTROLLER");
        let (role, controller_listener) = match (has_zookeeper, id) {
            (true, _) => (format!("broker.id={id}\nzookeeper.connect={quorum}"), String::new()),
            (false, 1) => (kraft + "\nprocess.roles=broker,controller", format!(",CONTROLLER://{quorum}")),
            (false, _) => (kraft + "\nprocess.roles=broker", String::new()),
        };
        let secured: String = self.secured.iter().map(|(name, address)| format!(",{name}://{address}")).collect();
        let protocols: String =
            self.security.listeners.iter().map(|(name, protocol)| format!(",{name}:{protocol}")).collect();
        let security = &self.security.properties;
        let tiering =
            if self.options.tiered { format!("{TIERING}\nrsm.config.dir={folder}/remote") } else { String::new() };
        format!(
            "{role}
            listeners=DIRECT://{direct},TAPPED://{behind_tap}{secured}{controller_listener}
            advertised.listeners=DIRECT://{direct},TAPPED://{tap}{secured}
            listener.security.protocol.map=DIRECT:PLAINTEXT,TAPPED:PLAINTEXT,CONTROLLER:PLAINTEXT{protocols}
            inter.broker.listener.name=DIRECT
            log.dirs={folder}/data-{id}
            log.index.size.max.bytes=4096
            log.cleaner.dedupe.buffer.size=8388608
            offsets.topic.num.partitions=12
            offsets.topic.replication.factor={brokers}
            transaction.state.log.num.partitions=2
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            share.coordinator.state.topic.num.partitions=2
            share.coordinator.state.topic.replication.factor=1
            share.coordinator.state.topic.min.isr=1
            group.initial.rebalance.delay.ms=0
            broker.session.timeout.ms=60000
            {tiering}
            {security}
            {properties}"
        )
    }

    fn start_zookeeper(&mut self, address: &str) {
        let (host, port) = address.split_once(':').unwrap();
        let file = self.folder.path().join("zookeeper.properties");
        let folder = self.folder.path().display();
        let properties =
            format!("clientPortAddress={host}\nclientPort={port}\ndataDir={folder}/zk\nadmin.enableServer=false");
        std::fs::write(&file, properties).unwrap();
        let main = "org.apache.zookeeper.server.ZooKeeperServerMain";
        let mut zookeeper = Process::start("java", |java| java.args(self.java_options()).arg(main).arg(file));
        zookeeper.wait_until_serving("ZooKeeper", || TcpStream::connect(address).is_ok());
        self.zookeeper = Some(zookeeper);
    }

    fn properties_file(&self, id: i32) -> PathBuf {
        self.folder.path().join(format!("{id}.properties"))
    }

    fn java_options(&self) -> Vec<OsString> {
        self.java_options_with(&["kafka"])
    }

    fn java_options_with(&self, parts: &[&str]) -> Vec<OsString> {
        let speed: &[&str] =
            if self.options.full_speed { &["-Xmx2g"] } else { &["-Xmx512m", "-XX:TieredStopAtLevel=1"] };
        let options = speed.iter().chain(&[
            "-XX:+UseSerialGC",
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            LOG_DENIALS,
            "-cp",
        ]);
        let version_of =
            |part| if ["streams", "mirrormaker"].contains(part) { CLIENT_VERSION } else { self.options.version };
        let folders = parts.iter().map(|part| cached(&format!("{part}-{}", version_of(part))).join("*"));
        (self.security.java_options.iter().map(OsString::from))
            .chain(options.map(OsString::from))
            .chain([std::env::join_paths(folders).unwrap()])
            .collect()
    }

    fn launch(&self, id: i32) -> Process {
        let options = self.java_options_with(if self.options.tiered { &["kafka", "tiering"] } else { &["kafka"] });
        // The tiering plugin's logging settings write into the working folder.
        Process::start("java", |java| {
            java.current_dir(&self.folder).args(options).arg("kafka.Kafka").arg(self.properties_file(id))
        })
    }

    fn await_broker(&mut self, id: i32) {
        let address = self.address(id).to_owned();
        self.brokers[id as usize - 1]
            .as_mut()
            .unwrap()
            .wait_until_serving("Kafka", || Connection::connect(&address).is_ok());
        let running = self.brokers.iter().flatten().count();
        wait_until("the brokers to meet", || Admin::new(&address).brokers().len() == running);
    }

    pub fn broker(&self, id: i32) -> &Process {
        self.brokers[id as usize - 1].as_ref().expect("the broker is stopped")
    }

    /// Stops a broker with a controlled shutdown.
    pub fn stop_broker(&mut self, id: i32) {
        self.end_broker(id, "TERM");
    }

    pub fn end_broker(&mut self, id: i32, signal: &str) {
        self.broker(id).signal(signal);
        let mut broker = self.brokers[id as usize - 1].take().unwrap();
        broker.wait();
        self.earlier_logs += &broker.log();
    }

    /// Returns the logs of every broker that has run.
    pub fn log(&self) -> BrokerLog {
        BrokerLog(
            self.brokers.iter().flatten().map(Process::log).fold(self.earlier_logs.clone(), |all, log| all + &log),
        )
    }

    pub fn restart_broker(&mut self, id: i32) {
        self.brokers[id as usize - 1] = Some(self.launch(id));
        self.await_broker(id);
    }

    /// Returns the address of a broker's direct listener.
    pub fn address(&self, id: i32) -> &str {
        &self.direct[id as usize - 1]
    }

    /// Returns the address of one of [`Security::listeners`].
    pub fn listener(&self, name: &str) -> &str {
        &self.secured[name]
    }

    pub fn admin(&self) -> Admin {
        Admin::new(self.address(1))
    }

    /// Starts one of Kafka's own clients. `part` is `kafka`, `streams` or `mirrormaker`, as `tests/setup` calls them.
    pub fn program(&self, part: &str, class: &str, arguments: &[&str]) -> Process {
        let scratch = format!("-Djava.io.tmpdir={}", self.folder.path().display());
        Process::start("java", |java| {
            java.arg(scratch).args(self.java_options_with(&[part])).arg(class).args(arguments)
        })
    }

    /// Returns the total CPU time of the running brokers.
    pub fn cpu_time(&self) -> Duration {
        self.brokers.iter().flatten().map(Process::cpu_time).sum()
    }

    /// Runs one of Kafka's own tools, and returns what it printed.
    pub fn tool(&self, class: &str, arguments: &[&str]) -> String {
        let output = Command::new("java").args(self.java_options()).arg(class).args(arguments).output().unwrap();
        assert!(output.status.success(), "{class}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}
