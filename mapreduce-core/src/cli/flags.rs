//! The built-in flags. Those that stand for settings come from the table [`SETTINGS`].

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};
use clap_lex::OsStrExt;

use crate::error::{Error, ErrorKind, Result};
use crate::format::settings::InputSettings;
use crate::input::Input;
use crate::job::settings::SETTINGS;
use crate::plan::Plan;
use crate::runner::config::Settings;
use crate::runner::inputs::source_names;

pub(super) const HELP_FOOTER: &str = "\
An input can have settings of its own: export.csv::encoding=windows-1252,no-header
A SIZE is written as 128MiB, 1.5G or 500MB.
The exit status is 0 when done, 1 on failure and 2 on bad usage.";

/// Every built-in flag, in the order of `--help`.
pub(super) fn create_built_in_flags() -> Vec<Arg> {
    let input_flags = [
        Arg::new(format_flag_id("inputs"))
            .value_name("INPUT")
            .help("A file, directory, glob or s3:// URL, or - [default: standard input]")
            .action(ArgAction::Append)
            .value_parser(OsStringValueParser::new().try_map(Input::parse)),
        new_flag("input")
            .value_name("NAME=PATH")
            .help("An input for one of a flow's named sources")
            .action(ArgAction::Append)
            .value_parser(OsStringValueParser::new().try_map(parse_named_input)),
    ];
    let format_flags = InputSettings::FLAGS.iter().map(|flag| match flag.value {
        Some(value_name) => new_flag(flag.name).value_name(value_name).help(flag.help),
        None => new_switch(flag.name).help(flag.help),
    });
    let input_flags = input_flags.into_iter().chain(format_flags);

    let mut flags = Vec::from_iter(input_flags.map(|flag| flag.help_heading("Input")));
    for setting in SETTINGS {
        flags.push((setting.configure_flag)(new_flag(&setting.flag_name())));
    }
    flags.extend([
        new_switch("check")
            .help("Run a sample of the input several ways that must agree, and write nothing")
            .help_heading("Instead of running")
            .conflicts_with(format_flag_id("explain")),
        new_flag("explain")
            .help("Print the job's stages, as text or as Graphviz DOT, and run nothing")
            .help_heading("Instead of running")
            .value_name("FORM")
            .value_parser(["text", "dot"])
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("text"),
        new_switch("quiet")
            .short('q')
            .help("Show no progress and no closing report")
            .help_heading("General"),
        new_flag("help")
            .short('h')
            .action(ArgAction::Help)
            .help("Print this help")
            .help_heading("General"),
    ]);
    flags
}

/// Overrides `settings` with the flags that were given, except the inputs.
pub(super) fn apply_flags(matches: &ArgMatches, settings: &mut Settings) -> Result<()> {
    // Overriding the runner also overrides what the code set for another runner.
    if let Some(runner) = get_value(matches, "runner") {
        for setting in SETTINGS {
            let mut requirements = setting.requirements.iter();
            if !requirements.all(|requirement| requirement.allows_runner(runner)) {
                (setting.reset)(settings);
            }
        }
    }
    // In the order given, so that the later of `--header` and `--no-header` applies.
    for id in matches.ids().map(|id| id.as_str()) {
        let Some(name) = id.strip_prefix("--").filter(|name| is_given(matches, name)) else {
            continue;
        };
        if let Some(setting) = SETTINGS.iter().find(|setting| setting.flag_name() == name) {
            (setting.apply_flag)(settings, matches, id);
        } else if let Some(flag) = InputSettings::FLAGS.iter().find(|flag| flag.name == name) {
            let value = flag.value.and_then(|_| get_value::<String>(matches, name));
            settings.read.defaults.set(name, value.as_deref())?;
        }
    }
    Ok(())
}

/// Replaces the inputs of each source that the command line has inputs for. A job with one source
/// and no inputs reads standard input.
pub(super) fn apply_inputs(matches: &ArgMatches, plan: &Plan, settings: &mut Settings) {
    let unnamed = get_values(matches, "inputs").map(|input| (None, input));
    let named = get_values(matches, "input").map(|(name, input)| (Some(name), input));
    let new_inputs: Vec<(Option<String>, Input)> = unnamed.chain(named).collect();

    let has_one_source = BTreeSet::from_iter(source_names(plan)).len() == 1;
    let inputs = &mut settings.inputs;
    for (new_name, _) in &new_inputs {
        inputs.retain(|(name, _)| !has_one_source && name != new_name);
    }
    inputs.extend(new_inputs);
    if inputs.is_empty() && has_one_source {
        inputs.push((None, "-".into()));
    }
}

fn parse_named_input(argument: OsString) -> Result<(String, Input)> {
    let parts = OsStr::split_once(&argument, "=");
    match parts.and_then(|(name, path)| Some((name.to_str()?, path))) {
        Some((name, path)) if !name.is_empty() && !path.is_empty() => {
            Ok((name.to_owned(), Input::parse(path)?))
        }
        _ => {
            let message = "expected NAME=PATH, or the path alone without `--input`";
            Err(Error::new(ErrorKind::Usage, message))
        }
    }
}

fn new_flag(name: &str) -> Arg {
    Arg::new(format_flag_id(name)).long(name.to_owned())
}

/// A flag that takes no value.
fn new_switch(name: &str) -> Arg {
    new_flag(name).action(ArgAction::SetTrue)
}

/// Whether the built-in flag `name` is on the command line.
pub(super) fn is_given(matches: &ArgMatches, name: &str) -> bool {
    matches.value_source(&format_flag_id(name)) == Some(ValueSource::CommandLine)
}

pub(super) fn get_value<T>(matches: &ArgMatches, name: &str) -> Option<T>
where
    T: Clone + Send + Sync + 'static,
{
    get_values(matches, name).next()
}

fn get_values<T>(matches: &ArgMatches, name: &str) -> impl Iterator<Item = T>
where
    T: Clone + Send + Sync + 'static,
{
    let values = matches.get_many(&format_flag_id(name));
    values.into_iter().flatten().cloned()
}

/// The clap id of a built-in flag. It cannot collide with a field of a job's parameters.
fn format_flag_id(name: &str) -> String {
    format!("--{name}")
}
