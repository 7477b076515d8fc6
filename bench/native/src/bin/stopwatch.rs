//! `stopwatch REPORT COMMAND...` runs a command and writes its seconds and peak KiB to REPORT.
//!
//! Linux starts a child's peak memory at its parent's, so the parent has to be a small program.

use std::error::Error;
use std::process::{Command, ExitCode};
use std::time::Instant;
use std::{env, fs};

use nix::sys::resource::{UsageWho, getrusage};

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let [report, program, args @ ..] = args.as_slice() else {
        return Err("usage: stopwatch REPORT COMMAND...".into());
    };
    let start = Instant::now();
    let status = Command::new(program).args(args).status()?;
    let seconds = start.elapsed().as_secs_f64();
    if !status.success() {
        eprintln!("{}: {status}", program.display());
        return Ok(ExitCode::FAILURE);
    }
    let peak = getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss();
    fs::write(report, format!("{seconds} {peak}"))?;
    Ok(ExitCode::SUCCESS)
}
