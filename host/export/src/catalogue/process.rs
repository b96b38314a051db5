//! The figures about this process that every Prometheus client library gives.

use procfs::process::{Limit, LimitValue, Process, Stat};

fn stat() -> Option<Stat> {
    Process::myself().ok()?.stat().ok()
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

pub fn cpu_seconds() -> Option<f64> {
    stat().map(|it| seconds(it.utime + it.stime))
}

pub fn start_unix_seconds() -> Option<f64> {
    Some(procfs::boot_time_secs().ok()? as f64 + seconds(stat()?.starttime))
}

pub fn resident_bytes() -> Option<f64> {
    stat().map(|it| (it.rss * procfs::page_size()) as f64)
}

pub fn virtual_bytes() -> Option<f64> {
    stat().map(|it| it.vsize as f64)
}

pub fn max_virtual_bytes() -> Option<f64> {
    Some(soft(Process::myself().ok()?.limits().ok()?.max_address_space))
}

pub fn open_files() -> Option<f64> {
    Some(Process::myself().ok()?.fd_count().ok()? as f64)
}

pub fn max_open_files() -> Option<f64> {
    Some(soft(Process::myself().ok()?.limits().ok()?.max_open_files))
}

/// One of the network namespace's IP counters. The file has a line of names above each line of values.
pub fn network(counter: &str) -> Option<f64> {
    let text = std::fs::read_to_string("/proc/self/net/netstat").ok()?;
    let mut lines = text.lines().filter(|line| line.starts_with("IpExt:")).map(str::split_whitespace);
    lines.next()?.zip(lines.next()?).find(|&(name, _)| name == counter)?.1.parse().ok()
}
