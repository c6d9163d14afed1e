//! The `sessionproof` command.

mod agent;
mod backends;
mod bench;
mod host;
mod init;
mod join;
mod options;
mod output;
mod presets;
mod progress;
mod reports;
mod rules;
mod run;
mod selftest;
mod servers;
mod subjects;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use sessionproof::cli::{clean_up_before_exit, printable};

const COULD_NOT_RUN: u8 = 2;

/// Checks whether a store keeps AI agents' sessions, through restarts, crashes and full disks.
#[derive(Parser)]
#[command(name = "sessionproof", version)]
#[command(
    after_help = "Exit status: 0 no rule failed, 1 does not conform, 2 could not run or could not trace the store."
)]
enum Cli {
    /// Run the contract on built-in backends, or on a store behind an adapter
    Run(run::Arguments),
    /// Run the runtime contract on the reference host, or on a host behind an adapter
    Host(host::Arguments),
    /// Check a whole agent program, by playing its model and resuming its sessions
    Agent(agent::Arguments),
    /// Join the JSON reports of a run's shards, or set several stores side by side
    Report(join::Arguments),
    /// Offer a built-in backend as an adapter, on stdin and stdout
    Serve {
        /// memory, jsonl, sqlite, postgres or write-behind
        backend: String,
        /// Offer the reference host over that backend instead
        #[arg(long)]
        host: bool,
        #[command(flatten)]
        server: backends::Server,
    },
    /// Write a small working store and its test, an adapter for a framework's store, or an agent program's preset
    Init(init::Arguments),
    /// Check the rules themselves, on stores, runtimes and programs with one known defect each
    Selftest(selftest::Arguments),
    /// Be the small server of the self-test
    #[command(hide = true)]
    ListServer { dir: PathBuf, port: u16, keeps: String },
    /// Be the small agent program of the self-test
    #[command(hide = true)]
    SmallAgent { arguments: Vec<String> },
    /// Time a store's operations at two sizes, and point out cost that outgrows the data
    Bench(bench::Arguments),
    /// List the rules
    Rules {
        /// Print them as JSON
        #[arg(long)]
        json: bool,
        /// List those for the adapter that this command starts, with its scenarios
        #[arg(last = true)]
        command: Vec<OsString>,
    },
    /// Show a rule's text
    Explain {
        /// The rule's id, such as tail.torn
        rule: String,
    },
}

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() {
            reports::discard_named_in(std::env::args_os());
            // It may quote an argument.
            let (message, shown) = (error.to_string(), printable(&error.to_string()));
            if shown != message {
                eprint!("{shown}");
                std::process::exit(error.exit_code());
            }
        }
        error.exit()
    });
    let status = execute(cli).unwrap_or_else(|error| {
        eprintln!("error: {}", printable(&format!("{error:#}")));
        COULD_NOT_RUN
    });
    clean_up_before_exit();
    ExitCode::from(status)
}

fn execute(cli: Cli) -> Result<u8> {
    match cli {
        Cli::Run(arguments) => return run::run(&arguments),
        Cli::Host(arguments) => return host::run(&arguments),
        Cli::Agent(arguments) => return agent::run(&arguments),
        Cli::Report(arguments) => return join::run(&arguments),
        Cli::Bench(arguments) => return bench::run(&arguments),
        Cli::Selftest(arguments) => return selftest::run(&arguments),
        Cli::Serve { backend, host: true, server } => host::serve(&backend, &server)?,
        Cli::Serve { backend, host: false, server } => {
            sessionproof::serve(&*backends::named(&backend, &server)?)?
        }
        Cli::ListServer { dir, port, keeps } => {
            let listener = std::net::TcpListener::bind(("127.0.0.1", port))?;
            sessionproof_broken::list_server(&dir, listener, &keeps)?
        }
        Cli::SmallAgent { arguments } => sessionproof_broken::small_agent(&arguments)?,
        Cli::Init(arguments) => init::run(&arguments)?,
        Cli::Rules { json, command } => rules::list(json, &command)?,
        Cli::Explain { rule } => rules::explain(&rule)?,
    }
    Ok(0)
}
