//! The metrics about the process that every Prometheus client library exports, and lagline's version.

use std::fs::{read_dir, read_to_string};
use std::sync::LazyLock;

use rustix::param::{clock_ticks_per_second, page_size};
use rustix::process::{Resource, getrlimit};

use super::scheme::Scheme;
use super::selection::Selection;
use super::self_metric::Definition;
use super::self_metric_values::{Reading, Sample, single};

pub(super) struct ProcessMetric {
    pub definition: Definition,
    samples: fn(&ProcFiles) -> Vec<Sample<'static>>,
}

/// What `/proc/self` says. A file that cannot be read is empty, and gives no samples.
struct ProcFiles {
    stat: String,
    netstat: String,
}

/// The fields of `/proc/self/stat`, by their numbers in proc_pid_stat(5).
enum Stat {
    UserTicks = 14,
    SystemTicks = 15,
    StartTicks = 22,
    VirtualBytes = 23,
    ResidentPages = 24,
}

pub(crate) fn read_process_metrics(selection: &Selection) -> Vec<Reading<'static>> {
    let files = ProcFiles::read();
    let selected = PROCESS_METRICS.iter().filter(|metric| selection.includes(&metric.definition));
    selected.map(|metric| Reading { definition: &metric.definition, samples: (metric.samples)(&files) }).collect()
}

pub(super) static PROCESS_METRICS: &[ProcessMetric] = &[
    ProcessMetric {
        definition: Definition::counter(
            "process_cpu_seconds_total",
            "User and system CPU time that the process has used.",
        ),
        samples: |files| single(files.cpu_seconds()),
    },
    ProcessMetric {
        definition: Definition::gauge("process_resident_memory_bytes", "Resident memory of the process."),
        samples: |files| single(files.stat(Stat::ResidentPages).map(|pages| pages * page_size() as f64)),
    },
    ProcessMetric {
        definition: Definition::gauge(
            "process_virtual_memory_bytes",
            "Address space of the process. Most of that space is only reserved for plugins, and uses no memory.",
        ),
        samples: |files| single(files.stat(Stat::VirtualBytes)),
    },
    ProcessMetric {
        definition: Definition::gauge("process_virtual_memory_max_bytes", "Limit on the process's address space."),
        samples: |_| soft_limit(Resource::As),
    },
    ProcessMetric {
        definition: Definition::gauge("process_open_fds", "File descriptors that the process has open."),
        samples: |_| single(read_dir("/proc/self/fd").ok().map(|descriptors| descriptors.count() as f64)),
    },
    ProcessMetric {
        definition: Definition::gauge("process_max_fds", "Limit on the process's open file descriptors."),
        samples: |_| soft_limit(Resource::Nofile),
    },
    ProcessMetric {
        definition: Definition::gauge(
            "process_start_time_seconds",
            "Time at which the process started, in Unix seconds.",
        ),
        samples: |files| single(files.start_unix_seconds()),
    },
    ProcessMetric {
        definition: Definition::counter(
            "process_network_receive_bytes_total",
            "Bytes received in the process's network namespace.",
        ),
        samples: |files| single(files.ip_counter("InOctets")),
    },
    ProcessMetric {
        definition: Definition::counter(
            "process_network_transmit_bytes_total",
            "Bytes sent in the process's network namespace.",
        ),
        samples: |files| single(files.ip_counter("OutOctets")),
    },
    ProcessMetric {
        definition: Definition::gauge("lagline_build_info", "Always 1, labelled with lagline's version.")
            .labels(&["version"]),
        samples: build_info,
    },
    ProcessMetric {
        definition: Definition::gauge(
            "kafka_exporter_build_info",
            "Always 1, labelled with lagline's version, for queries that look for kafka_exporter.",
        )
        .labels(&["version"])
        .only_in(Scheme::KafkaExporter),
        samples: build_info,
    },
];

impl ProcFiles {
    fn read() -> Self {
        let read = |path| read_to_string(path).unwrap_or_default();
        Self { stat: read("/proc/self/stat"), netstat: read("/proc/self/net/netstat") }
    }

    fn stat(&self, field: Stat) -> Option<f64> {
        // The second field is the program's name in parentheses, and may hold any character.
        let (_, from_third_field) = self.stat.rsplit_once(')')?;
        from_third_field.split_whitespace().nth(field as usize - 3)?.parse().ok()
    }

    fn cpu_seconds(&self) -> Option<f64> {
        Some(ticks_to_seconds(self.stat(Stat::UserTicks)? + self.stat(Stat::SystemTicks)?))
    }

    fn start_unix_seconds(&self) -> Option<f64> {
        static BOOT_UNIX_SECONDS: LazyLock<Option<f64>> = LazyLock::new(|| {
            read_to_string("/proc/stat").ok()?.lines().find_map(|line| line.strip_prefix("btime "))?.parse().ok()
        });
        Some((*BOOT_UNIX_SECONDS)? + ticks_to_seconds(self.stat(Stat::StartTicks)?))
    }

    /// The `netstat` file has a line of names above each line of values.
    fn ip_counter(&self, counter: &str) -> Option<f64> {
        let mut lines = self.netstat.lines().filter(|line| line.starts_with("IpExt:"));
        let names = lines.next()?.split_whitespace();
        let values = lines.next()?.split_whitespace();
        let (_, value) = names.zip(values).find(|&(name, _)| name == counter)?;
        value.parse().ok()
    }
}

fn build_info(_files: &ProcFiles) -> Vec<Sample<'static>> {
    vec![Sample::new(1.0, &[env!("CARGO_PKG_VERSION")])]
}

fn ticks_to_seconds(ticks: f64) -> f64 {
    ticks / clock_ticks_per_second() as f64
}

fn soft_limit(resource: Resource) -> Vec<Sample<'static>> {
    single(Some(getrlimit(resource).current.unwrap_or(u64::MAX) as f64))
}

#[test]
fn the_fields_of_stat_are_found_after_a_name_with_spaces_and_parentheses() {
    let stat = "7 (lag) line) S 1 7 7 0 -1 4194304 90 0 0 0 150 50 0 0 20 0 9 0 4200 81920 12 18446744073709551615";
    let files = ProcFiles { stat: stat.to_owned(), netstat: String::new() };
    let fields = [Stat::UserTicks, Stat::SystemTicks, Stat::StartTicks, Stat::VirtualBytes, Stat::ResidentPages];
    assert_eq!(fields.map(|field| files.stat(field)), [150.0, 50.0, 4200.0, 81920.0, 12.0].map(Some));
    assert!(ProcFiles::read().start_unix_seconds().is_some_and(|seconds| seconds > 1.7e9));
}
