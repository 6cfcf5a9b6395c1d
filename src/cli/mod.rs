//! The command line: one module for each command.

mod allocator;
mod check;
mod completions;
mod crd;
mod import;
pub mod manifest;
mod operator;
mod original;
mod replay;
mod run;
mod samples;
mod service;
mod simulate;
mod tune;
mod yaml;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::telemetry::logs;

const EXAMPLES: &str = "\
Examples:
  gaardrail check -f orders.yaml                      Try the queue, the target and the metric
  gaardrail run -f orders.yaml                        Drain without Kubernetes
  gaardrail import config.yaml | kubectl apply -f -   Move over from the original
  gaardrail help run                                  Options and examples of one command";

/// Drains a queue into a database as fast as a metric's setpoint allows.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The format of logs on standard error. RUST_LOG sets the level.
    #[arg(long, global = true, value_enum, default_value = "text", env = "GAARDRAIL_LOG_FORMAT")]
    log_format: logs::Format,
}

#[derive(Subcommand)]
enum Command {
    /// Watches the cluster's Gaardrails and runs them.
    #[command(after_help = "Example:\n  gaardrail operator --namespaces shop,billing --listen 127.0.0.1:9090")]
    Operator(operator::Args),
    /// Runs one resource without Kubernetes, and serves an HTTP API for it.
    #[command(after_help = run::EXAMPLES)]
    Run(run::Args),
    /// Validates a resource, then tries its queue, target and metric without consuming or writing.
    #[command(after_help = check::EXAMPLES)]
    Check(check::Args),
    /// Prints the original gaardrail's config.yaml as a Gaardrail and its Secret.
    #[command(after_help = import::EXAMPLES)]
    Import(import::Args),
    /// Feeds samples through a resource's controller, offline.
    ///
    /// Reads JSON Lines from standard input and answers each with one flushed line, so that any
    /// program can close the loop. It opens no connection and needs no Secret.
    #[command(after_help = replay::EXAMPLES)]
    Replay(replay::Args),
    /// Runs a resource's controller against a model database, and draws the result.
    #[command(after_help = simulate::EXAMPLES)]
    Simulate(Box<simulate::Args>),
    /// Fits gain, time constant and dead time to a recording, and prints a controller block.
    #[command(after_help = tune::EXAMPLES)]
    Tune(tune::Args),
    /// Prints the CustomResourceDefinition.
    #[command(after_help = "Example:\n  gaardrail crd | kubectl apply --server-side -f -")]
    Crd,
    /// Prints a shell's completion script.
    #[command(after_help = completions::EXAMPLES)]
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    crate::connect::sql::shed_environment();
    allocator::share_one_arena();
    let cli = Cli::parse();
    logs::init(cli.log_format);
    let result = match cli.command {
        Command::Operator(args) => operator::run(args),
        Command::Run(args) => run::run(&args),
        Command::Import(args) => import::run(&args),
        Command::Check(args) => check::run(&args),
        Command::Replay(args) => replay::run(&args),
        Command::Simulate(args) => simulate::run(&args),
        Command::Tune(args) => tune::run(&args),
        Command::Crd => crd::run(),
        Command::Completions { shell } => completions::run(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// Runs a command that is async.
fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(command);
    // A Kafka client whose brokers are down takes most of a minute to close.
    runtime.shutdown_background();
    result
}

/// Whoever read the output, such as `head`, has had enough.
fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe)
}
