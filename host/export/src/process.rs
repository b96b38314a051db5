//! The figures about this process that every Prometheus client library gives.

use procfs::process::{Limit, LimitValue, Process};

#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessFigures {
    pub(crate) cpu_seconds: Option<f64>,
    pub(crate) start_unix_seconds: Option<f64>,
    pub(crate) resident_bytes: Option<f64>,
    pub(crate) virtual_bytes: Option<f64>,
    pub(crate) max_virtual_bytes: Option<f64>,
    pub(crate) open_files: Option<f64>,
    pub(crate) max_open_files: Option<f64>,
    /// These two are of the network namespace.
    pub(crate) received_bytes: Option<f64>,
    pub(crate) sent_bytes: Option<f64>,
}

impl ProcessFigures {
    pub(crate) fn read() -> Self {
        let Ok(process) = Process::myself() else { return Self::default() };
        let (stat, limits) = (process.stat().ok(), process.limits().ok());
        let (stat, network) = (stat.as_ref(), std::fs::read_to_string("/proc/self/net/netstat").unwrap_or_default());
        Self {
            cpu_seconds: stat.map(|it| seconds(it.utime + it.stime)),
            start_unix_seconds: stat
                .zip(procfs::boot_time_secs().ok())
                .map(|(it, boot)| boot as f64 + seconds(it.starttime)),
            resident_bytes: stat.map(|it| (it.rss * procfs::page_size()) as f64),
            virtual_bytes: stat.map(|it| it.vsize as f64),
            max_virtual_bytes: limits.as_ref().map(|it| soft(it.max_address_space)),
            open_files: process.fd_count().ok().map(|count| count as f64),
            max_open_files: limits.map(|it| soft(it.max_open_files)),
            received_bytes: ip_counter(&network, "InOctets"),
            sent_bytes: ip_counter(&network, "OutOctets"),
        }
    }
}

fn seconds(ticks: u64) -> f64 {
    ticks as f64 / procfs::ticks_per_second() as f64
}

fn soft(limit: Limit) -> f64 {
    match limit.soft_limit {
        LimitValue::Value(value) => value as f64,
        LimitValue::Unlimited => u64::MAX as f64,
    }
}

/// The file has a line of names above each line of values.
fn ip_counter(netstat: &str, counter: &str) -> Option<f64> {
    let mut lines = netstat.lines().filter(|line| line.starts_with("IpExt:")).map(str::split_whitespace);
    lines.next()?.zip(lines.next()?).find(|&(name, _)| name == counter)?.1.parse().ok()
}
