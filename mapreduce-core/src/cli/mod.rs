//! The command line of [`Job::main`]: parses the flags into settings, plans the job, runs it, and
//! turns the outcome into an exit status.

mod debug_build;
mod flags;
mod params;
mod progress_bar;
#[cfg(unix)]
mod signals;

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgMatches, Command};
use serde::Serialize;

use crate::error::{Error, ErrorKind, Result};
use crate::job::run::BuildPlan;
use crate::job::{Job, JobConfig};
use crate::key::Key;
use crate::plan::Plan;
use crate::runner::local::budget::{MemoryBudget, prefetch_physical_memory};
use crate::runner::options::Runner;
use crate::util::panic::record_panic_location;
use crate::{check, runner};

impl<K: Key, V: Serialize + Send + 'static, In> Job<K, V, In> {
    /// Runs the job as a whole program, with inputs and settings from its command line.
    ///
    /// Flags override what the code has set, and `--help` lists them. Progress, the closing report
    /// and any error go to standard error. The status is 0 when done, 1 on failure and 2 on bad
    /// usage. This installs a panic hook, and handlers that stop the job cleanly on Ctrl-C.
    #[must_use = "return it from `main`, so that a failure shows in the exit status"]
    pub fn main(self) -> ExitCode {
        let (config, build) = self.into_untyped();
        let is_unoptimized = debug_build::is_unoptimized::<Self>();
        run_command_line(config, build, is_unoptimized)
            .map_or_else(report_error, |()| ExitCode::SUCCESS)
    }
}

fn report_error(error: Error) -> ExitCode {
    #[cfg(unix)]
    signals::exit_if_received();
    let status = match error.kind() {
        ErrorKind::ClosedPipe => return ExitCode::SUCCESS,
        ErrorKind::Usage => 2,
        _ => 1,
    };
    print_stderr(format_args!("error: {error}"));
    ExitCode::from(status)
}

/// `is_unoptimized` describes the crate that calls [`Job::main`].
fn run_command_line(mut config: JobConfig, build: BuildPlan, is_unoptimized: bool) -> Result<()> {
    prefetch_physical_memory();
    let Some(matches) = parse_arguments(&config)? else {
        return Ok(());
    };
    flags::apply_flags(&matches, &mut config.settings)?;
    config.params.matches = Some(matches.clone());
    config.settings.prints_bad_records = true;

    install_panic_hook();
    let check_state = flags::is_given(&matches, "check").then(Arc::default);
    let plan = config.create_plan(build, check_state.as_ref())?;
    flags::apply_inputs(&matches, &plan, &mut config.settings);
    let settings = &config.settings;
    match flags::get_value::<String>(&matches, "explain").as_deref() {
        Some("dot") => return print_stdout(&plan.explain_dot()),
        Some(_) => return print_stdout(&runner::explain(&plan, settings)?),
        None => {}
    }

    let cancel = &config.context.cancel;
    // Elsewhere Ctrl-C kills the process, and the next job removes the files that it leaves.
    #[cfg(unix)]
    signals::install_handlers(cancel, settings.cluster.runner)?;
    let is_quiet = flags::is_given(&matches, "quiet");
    let messages = match &check_state {
        Some(state) => {
            let checked = check::run(&plan, settings, cancel, state)?;
            Vec::from_iter((!is_quiet).then(|| checked.to_string()))
        }
        None => run_job(&config, &plan, is_quiet, is_unoptimized)?,
    };
    let name = config.name.unwrap_or_else(get_program_name);
    for message in messages {
        print_stderr(format_args!("{name}: {message}"));
    }
    Ok(())
}

/// Returns the closing report or, if `is_quiet`, only its lines about skipped input.
fn run_job(
    config: &JobConfig,
    plan: &Plan,
    is_quiet: bool,
    is_unoptimized: bool,
) -> Result<Vec<String>> {
    let settings = &config.settings;
    if settings.cluster.runner == Runner::Local {
        MemoryBudget::new(settings).configure_allocator();
    }
    let run = || runner::run(plan, settings, &config.context);
    if is_quiet {
        return Ok(run()?.describe_skipped());
    }
    let mut paths = settings.inputs.iter().map(|(_, input)| input.path());
    let report = if io::stdin().is_terminal() && paths.any(|path| path == Some(Path::new("-"))) {
        print_stderr("reading the terminal: end the input with Ctrl-D, or see --help");
        run()?
    } else {
        progress_bar::with_progress_bar(&config.context.progress, run)?
    };
    if is_unoptimized || debug_build::is_unoptimized::<JobConfig>() {
        return Ok(vec![format!("{report}\n  {}", debug_build::NOTICE)]);
    }
    Ok(vec![report.to_string()])
}

/// Returns `None` if the arguments asked for help, which has been printed.
fn parse_arguments(config: &JobConfig) -> Result<Option<ArgMatches>> {
    let command = Command::new(get_program_name()).disable_help_flag(true);
    let param_types = config.params.command_line_types();
    // The help texts are set last, because a derived `Args` sets them from its type's doc comment.
    let command = params::merge_arguments(command, &param_types, flags::create_built_in_flags())?
        .about(config.about.clone())
        .long_about(None)
        .after_help(flags::HELP_FOOTER);
    match command.try_get_matches() {
        Ok(matches) => Ok(Some(matches)),
        Err(error) if error.use_stderr() => {
            let message = error.to_string();
            let message = message.trim_start_matches("error: ").trim_end();
            Err(Error::new(ErrorKind::Usage, message))
        }
        Err(help) => {
            let _ = help.print();
            Ok(None)
        }
    }
}

fn get_program_name() -> String {
    let path = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&path).file_name().unwrap_or("job".as_ref());
    name.to_string_lossy().into_owned()
}

/// Silences the default hook for a panic that becomes the job's error, unless `RUST_BACKTRACE` is set.
fn install_panic_hook() {
    let previous_hook = std::panic::take_hook();
    let prints_backtrace = std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0");
    std::panic::set_hook(Box::new(move |panic| {
        if !record_panic_location(panic.location()) || prints_backtrace {
            previous_hook(panic);
        }
    }));
}

fn print_stdout(text: &str) -> Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let context = "cannot write to standard output";
            Err(Error::with_source(ErrorKind::Output, context, error))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error. Unlike `eprintln!`, it does not panic if that is closed.
fn print_stderr(line: impl Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
