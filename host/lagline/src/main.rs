//! The binary: reads the settings, runs the command, and exits with its status.

mod allocator;
mod commands;
mod terminal;

use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Context;
use lagline_config::{Command, Config};
use lagline_runtime::{advice, logging, shutdown};

/// These threads only move bytes. Cycles, background requests, sinks and rendering have threads of their own.
const IO_THREADS: usize = 2;

const STATUS_AFTER_ERROR: i32 = 1;
const STATUS_OVER_LAG_LIMIT: i32 = 3;
/// The status with which any Rust program exits after a panic.
const STATUS_AFTER_PANIC: i32 = 101;

fn main() {
    allocator::configure();
    logging::log_panics();
    let mut config = lagline_config::read();
    allocator::release_free_memory();
    // This sets environment variables, so it must come before any thread starts.
    let ticket_folder = config.enter_kerberos().unwrap_or_else(|error| {
        config.diagnostics.errors.push(format!("{error:#}"));
        None
    });
    let status = catch_unwind(AssertUnwindSafe(|| run(config))).unwrap_or(STATUS_AFTER_PANIC);
    drop(ticket_folder);
    shutdown::exit(status)
}

/// Returns the exit status.
fn run(config: Config) -> i32 {
    if let Some(general) = config.general() {
        logging::start(general);
    }
    // `lagline check` prints the errors in the settings as part of its report.
    if !config.diagnostics.errors.is_empty() && !matches!(config.command, Some(Command::Check(_))) {
        for error in &config.diagnostics.errors {
            logging::report_error(error);
        }
        return STATUS_AFTER_ERROR;
    }
    let Err(error) = run_command(config) else { return 0 };
    logging::report_error(&advice::describe_chain(&*error));
    if error.is::<commands::OverLimit>() { STATUS_OVER_LAG_LIMIT } else { STATUS_AFTER_ERROR }
}

fn run_command(config: Config) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(IO_THREADS).enable_all().build();
    // Dropping the runtime would wait for its threads, and one of them may be waiting for a hung broker.
    let runtime = ManuallyDrop::new(runtime.context("cannot start threads")?);
    runtime.block_on(commands::run(config))
}
