//! The metrics about the process that every Prometheus client library exports, and lagline's version.

use procfs::process::{Limit, LimitValue, Limits, Process, Stat};

use super::scheme::Scheme;
use super::selection::Selection;
use super::self_metric::Definition;
use super::self_metric_values::{Reading, Sample, single};

pub(super) struct ProcessMetric {
    pub definition: Definition,
    samples: fn(&ProcFiles) -> Vec<Sample<'static>>,
}

/// What `/proc/self` says. A part that cannot be read gives no samples.
#[derive(Default)]
struct ProcFiles {
    stat: Option<Stat>,
    limits: Option<Limits>,
    open_files: Option<usize>,
    netstat: String,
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
        samples: |files| single(files.stat.as_ref().map(|stat| ticks_to_seconds(stat.utime + stat.stime))),
    },
    ProcessMetric {
        definition: Definition::gauge("process_resident_memory_bytes", "Resident memory of the process."),
        samples: |files| single(files.stat.as_ref().map(|stat| (stat.rss * procfs::page_size()) as f64)),
    },
    ProcessMetric {
        definition: Definition::gauge(
            "process_virtual_memory_bytes",
            "Address space of the process. Most of that space is only reserved for plugins, and uses no memory.",
        ),
        samples: |files| single(files.stat.as_ref().map(|stat| stat.vsize as f64)),
    },
    ProcessMetric {
        definition: Definition::gauge("process_virtual_memory_max_bytes", "Limit on the process's address space."),
        samples: |files| single(files.limits.as_ref().map(|limits| soft_limit(limits.max_address_space))),
    },
    ProcessMetric {
        definition: Definition::gauge("process_open_fds", "File descriptors that the process has open."),
        samples: |files| single(files.open_files.map(|count| count as f64)),
    },
    ProcessMetric {
        definition: Definition::gauge("process_max_fds", "Limit on the process's open file descriptors."),
        samples: |files| single(files.limits.as_ref().map(|limits| soft_limit(limits.max_open_files))),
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
        let Ok(process) = Process::myself() else { return Self::default() };
        Self {
            stat: process.stat().ok(),
            limits: process.limits().ok(),
            netstat: std::fs::read_to_string("/proc/self/net/netstat").unwrap_or_default(),
            open_files: process.fd_count().ok(),
        }
    }

    fn start_unix_seconds(&self) -> Option<f64> {
        let since_boot = ticks_to_seconds(self.stat.as_ref()?.starttime);
        Some(procfs::boot_time_secs().ok()? as f64 + since_boot)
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

fn ticks_to_seconds(ticks: u64) -> f64 {
    ticks as f64 / procfs::ticks_per_second() as f64
}

fn soft_limit(limit: Limit) -> f64 {
    match limit.soft_limit {
        LimitValue::Value(value) => value as f64,
        LimitValue::Unlimited => u64::MAX as f64,
    }
}
