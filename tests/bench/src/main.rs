//! The command line of the benchmarks, which `tests/bench/run` starts.

mod accuracy;
mod alignment;
mod bare_protocol;
mod churn;
mod compare;
mod cost_per_position;
mod cycle;
mod drills;
mod irregular_logs;
mod live_cluster;
mod live_comparison;
mod measure;
mod million_positions;
mod offsets_topic;
mod other_exporters;
mod peers;
mod plugins;
mod reference_cluster;
mod saving_state;
mod scaling;
mod scrapes;
mod start_up;

use clap::{Parser, Subcommand};

/// Without a name: a cycle, scrapes, the peers and ten times the groups, all on one reference cluster.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Arguments {
    #[command(subcommand)]
    name: Option<Benchmark>,
    #[command(flatten)]
    peers: peers::Options,
}

#[derive(Subcommand)]
enum Benchmark {
    /// No benchmark: builds the reference cluster and keeps it until interrupted, for profiling
    Cluster {
        /// Make it the live cluster, in which every position moves every 5 s
        #[arg(long)]
        live: bool,
    },
    /// No benchmark: keeps the scripted cluster of `compare` until interrupted, for profiling
    ScriptedCluster,
    /// This build beside other builds of lagline: cycle time, CPU and memory
    Compare(compare::Options),
    /// lagline with its defaults beside the peers, and OTLP beside a scrape, while every group has members and consumes
    Live(peers::Options),
    /// Only the peers
    Peers(peers::Options),
    /// Only ten times the groups
    Growth,
    /// Only the scrapes
    Scrapes,
    /// The time from a start until every lag in seconds is known, with and without topics' configs
    Start,
    /// CPU and memory on 100 scripted brokers with a million positions, and OTLP to a real Collector
    Million(million_positions::Options),
    /// The CPU, memory and disk that saving state takes at a million positions
    State,
    /// Memory, threads and descriptors while topics, groups and members come and go
    Churn(churn::Options),
    /// The error of lag in seconds on a week of backlog, beside two baselines
    Accuracy,
    /// How often the first cause is right, for troubles that are staged with real consumers
    Drills(drills::Options),
    /// Compares the slo plugin's counts of late offsets with the consumers' own, in the same drills
    Lateness(drills::Options),
    /// The scaling routes beside the rule of KEDA's Kafka scaler in a closed loop, and the cost of polling them
    Scaling,
    /// The snapshot's age when a real Prometheus scrapes the reference cluster every 5 s
    Alignment,
    /// Replaying the offsets topic on one core, and the memory that it takes
    Offsets,
    /// The bundled plugins, and an example in each language, on 100,000 simulated positions
    Plugins,
}

fn main() {
    let Arguments { name, peers } = Arguments::parse();
    match name {
        None => {
            cost_per_position::on_the_demo_cluster();
            let kafka = reference_cluster::start();
            cycle::run(&kafka);
            scrapes::run(&kafka);
            other_exporters::run(&kafka, &peers);
            cost_per_position::run(&kafka);
        }
        Some(Benchmark::Cluster { live: false }) => reference_cluster::keep(),
        Some(Benchmark::Cluster { live: true }) => live_cluster::keep(),
        Some(Benchmark::ScriptedCluster) => compare::keep_scripted_cluster(),
        Some(Benchmark::Compare(options)) => compare::run(&options),
        Some(Benchmark::Live(peers)) => live_comparison::run(&peers),
        Some(Benchmark::Peers(peers)) => other_exporters::run(&reference_cluster::start(), &peers),
        Some(Benchmark::Growth) => cost_per_position::run(&reference_cluster::start()),
        Some(Benchmark::Scrapes) => scrapes::run(&reference_cluster::start()),
        Some(Benchmark::Start) => start_up::run(),
        Some(Benchmark::Million(options)) => million_positions::run(&options),
        Some(Benchmark::State) => saving_state::run(),
        Some(Benchmark::Churn(options)) => churn::run(&options),
        Some(Benchmark::Accuracy) => accuracy::run(),
        Some(Benchmark::Drills(options)) => drills::run(&options),
        Some(Benchmark::Lateness(options)) => drills::run_lateness(&options),
        Some(Benchmark::Scaling) => scaling::run(),
        Some(Benchmark::Alignment) => alignment::run(),
        Some(Benchmark::Offsets) => offsets_topic::run(),
        Some(Benchmark::Plugins) => plugins::run(),
    }
}
