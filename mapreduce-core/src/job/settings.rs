//! The table of a job's settings.
//!
//! Each row declares one setting: its builder method, its field of [`Settings`], its flag of
//! [`Job::main`], and what a run must have for the setting to take effect. A setting whose
//! requirements are not met is refused, and so is any setting of a nested job.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{Arg, ArgAction, ArgMatches, value_parser};

use super::Job;
use super::requirement::Requirement::{self, *};
use crate::cancel::Cancel;
use crate::error::{Error, ErrorKind, Result};
use crate::format::kind::{InputFormat, OutputFormat};
use crate::format::settings::InputSettings;
use crate::input::Input;
use crate::plan::Plan;
use crate::runner::config::Settings;
use crate::runner::options::Runner;
use crate::storage::compression::Compression;
use crate::util::units::parse_size;

/// A row of the table, without the type of its value.
pub(crate) struct Setting {
    /// The name of the builder method.
    method: &'static str,
    pub(crate) requirements: &'static [Requirement],
    /// Whether the field differs from its default.
    is_set: fn(&Settings) -> bool,
    /// Restores the field's default.
    pub(crate) reset: fn(&mut Settings),
    /// Adds the help text and the value parser to an `Arg` that has only its name.
    pub(crate) configure_flag: fn(Arg) -> Arg,
    /// Assigns the values of the argument with the given id to the field.
    pub(crate) apply_flag: fn(&mut Settings, &ArgMatches, &str),
}

impl Setting {
    /// The long flag, without its leading dashes.
    pub(crate) fn flag_name(&self) -> String {
        self.method.replace('_', "-")
    }
}

/// Fails if a setting is out of range, or would have no effect on a run of `plan`.
pub(super) fn validate_settings(plan: &Plan, settings: &Settings) -> Result<()> {
    settings.validate()?;
    for setting in SETTINGS.iter().filter(|setting| (setting.is_set)(settings)) {
        let mut requirements = setting.requirements.iter();
        if let Some(reason) = requirements.find_map(|required| required.violation(plan, settings)) {
            let (flag, method) = (setting.flag_name(), setting.method);
            let message = format!("--{flag} (`{method}`) cannot be applied: {reason}");
            return Err(Error::new(ErrorKind::Usage, message));
        }
    }
    Ok(())
}

/// Replaces a field of type `T` or `Option<T>`.
fn assign<T>(field: &mut impl From<T>, value: T) {
    *field = value.into();
}

fn append<T>(field: &mut Vec<T>, value: T) {
    field.push(value);
}

/// Generates the builder methods and [`SETTINGS`]. In `=> STORE FIELD: TYPE`, `STORE` is [`assign`]
/// or [`append`]. The method converts its arguments to `TYPE`, and the flag's parser returns one.
macro_rules! settings {
    ($($heading:literal {$(
        $(#[$doc:meta])*
        fn $method:ident($($argument:ident: $argument_type:ty),+) => $store:ident $($field:ident).+: $value:ty;
        requires $requirements:expr;
        flag $help:literal $(.$option:ident($option_value:expr))*;
    )*})*) => {
        impl<K, V, In> Job<K, V, In> {$($(
            $(#[$doc])*
            pub fn $method(mut self, $($argument: $argument_type),+) -> Self {
                let value: $value = ($($argument.into()),+);
                $store(&mut self.configure(stringify!($method)).settings.$($field).+, value);
                self
            }
        )*)*}

        /// Every setting that has a flag of the same name, in the order of `--help`.
        pub(crate) const SETTINGS: &[Setting] = &[$($(Setting {
            method: stringify!($method),
            requirements: &$requirements,
            is_set: |settings| settings.$($field).+ != Settings::default().$($field).+,
            reset: |settings| settings.$($field).+ = Settings::default().$($field).+,
            configure_flag: |flag| flag.help_heading($heading).help($help)$(.$option($option_value))*,
            apply_flag: |settings, matches, id| {
                for value in matches.get_many::<$value>(id).into_iter().flatten().cloned() {
                    $store(&mut settings.$($field).+, value);
                }
            },
        },)*)*];
    };
}

settings! {
    "Input" {
        /// Skips up to `count` bad records, instead of failing at the first.
        fn max_bad_records(count: u64) => assign max_bad_records: u64;
        requires [];
        flag "Skip up to N bad records [default: fail at the first]"
            .value_name("N").value_parser(value_parser!(u64));

        /// Refuses a record longer than `bytes`. The default is 64 MiB, and the maximum 1 GiB.
        fn max_record_size(bytes: usize) => assign read.max_record_bytes: usize;
        requires [];
        flag "Refuse a longer record [default: 64MiB]".value_name("SIZE").value_parser(parse_size);
    }

    "Output" {
        /// Writes the results to this directory or `s3://` URL, which must be new or empty.
        fn output(directory: impl Into<PathBuf>) => assign write.dir: PathBuf;
        requires [];
        flag "A new or empty directory [default: standard output]"
            .short('o').value_name("DIR").value_parser(value_parser!(PathBuf));

        /// Replaces an earlier result in the output directory, once the new one is complete.
        fn overwrite(overwrite: bool) => assign write.overwrite: bool;
        requires [OutputDirectory];
        flag "Replace an earlier result in DIR, once the new one is complete"
            .action(ArgAction::SetTrue);

        /// Writes the results in this format. The default is TSV.
        fn output_format(format: OutputFormat) => assign write.format: OutputFormat;
        requires [RowOutput];
        flag "tsv, csv, jsonl or parquet [default: tsv]"
            .value_name("FORMAT").value_parser(OutputFormat::from_str);

        /// Compresses the part files.
        fn compress(compression: Compression) => assign write.compression: Compression;
        requires [RowOutput];
        flag "gzip or zstd".value_name("CODEC").value_parser(Compression::from_str);

        /// Starts each CSV part with a byte order mark, by which Excel detects UTF-8.
        fn bom(bom: bool) => assign write.bom: bool;
        requires [RowOutput];
        flag "Start CSV with a byte order mark, for Excel".action(ArgAction::SetTrue);

        /// Partitions the results by key into `count` sorted part files. The default is 1.
        ///
        /// A map-only job, or a flow that ends in a `merge`, refuses a `count` above 1.
        fn parts(count: usize) => assign parts: usize;
        requires [RowOutput, FinalShuffle];
        flag "Partition the results by key into N sorted files [default: 1]"
            .value_name("N").value_parser(value_parser!(usize));

        /// Partitions by key range instead of by hash, so that the parts are globally sorted.
        fn total_order(total_order: bool) => assign total_order: bool;
        requires [RowOutput, FinalShuffle, DefaultPartitioner];
        flag "Partition by key range, so that the parts are globally sorted"
            .action(ArgAction::SetTrue);
    }

    "Resources" {
        /// Uses at most `count` worker threads in a local run. The default is one for each core.
        fn threads(count: usize) => assign threads: usize;
        requires [LocalRunner];
        flag "Use at most N workers [default: one for each core]"
            .value_name("N").value_parser(value_parser!(usize));

        /// Keeps the process within `bytes` plus 32 MiB, by spilling to disk. The default is half
        /// of the machine's memory, or of its control group's limit.
        fn memory(bytes: usize) => assign memory: usize;
        requires [];
        flag "Stay within SIZE plus 32MiB [default: half of the available memory]"
            .value_name("SIZE").value_parser(parse_memory);

        /// Spills to this directory. The default is the system's temporary one, if that is on disk.
        fn temp_dir(directory: impl Into<PathBuf>) => assign temp_dir: PathBuf;
        requires [];
        flag "Spill to DIR [default: a temporary directory on disk]"
            .value_name("DIR").value_parser(value_parser!(PathBuf));

        /// Keeps a flow's [checkpoints](crate::Flow::checkpoint) in this directory. The default is
        /// a hidden one beside the output directory; with neither, none is kept.
        fn checkpoint_dir(directory: impl Into<PathBuf>) => assign checkpoint_dir: PathBuf;
        requires [LocalRunner, Checkpoint];
        flag "Keep a flow's checkpoints in DIR [default: beside the output]"
            .value_name("DIR").value_parser(value_parser!(PathBuf));

        /// Divides files into splits of at most `bytes`. It never changes the result.
        fn split_size(bytes: usize) => assign read.split_bytes: usize;
        requires [];
        flag "Divide files into splits of at most SIZE".value_name("SIZE").value_parser(parse_size);
    }

    "Cluster" {
        /// Runs the job on Hadoop or on Amazon EMR, instead of in this process.
        ///
        /// Each task starts this program again with the same arguments, and takes over when it
        /// reaches this job. The code before that must be able to run on any node, many times.
        ///
        /// ```no_run
        /// use mapreduce_core::{Runner, prelude::*};
        ///
        /// defmapreduce!(lengths, mapper: |line: &str| (line.len(), 1_u64), combiner: combine::sum);
        ///
        /// let job = get_lengths_job().runner(Runner::Hadoop);
        /// let report = job.input("hdfs:///logs").output("hdfs:///lengths").run()?;
        /// # Ok::<(), mapreduce_core::Error>(())
        /// ```
        fn runner(runner: Runner) => assign cluster.runner: Runner;
        requires [];
        flag "local, hadoop or emr [default: local]"
            .value_name("NAME").value_parser(Runner::from_str);

        /// Sets a Hadoop property, as `-D key=value` does.
        fn hadoop_property(key: impl Into<String>, value: impl Into<String>)
            => append cluster.properties: (String, String);
        requires [ClusterRunner];
        flag "Set a Hadoop property"
            .short('D').value_name("KEY=VALUE").action(ArgAction::Append).value_parser(parse_property);

        /// Ships this build of the same program to the cluster's nodes, instead of the running one.
        fn task_binary(path: impl Into<PathBuf>) => assign cluster.task_binary: PathBuf;
        requires [ClusterRunner];
        flag "This job, built for the nodes [default: this program]"
            .value_name("FILE").value_parser(value_parser!(PathBuf));

        /// Names the EMR cluster, such as `j-2AXXXXXXGAPLF`.
        fn cluster_id(id: impl Into<String>) => assign cluster.cluster_id: String;
        requires [EmrRunner];
        flag "The EMR cluster".value_name("ID");
    }
}

/// The settings that have no flag of their own name. They apply to every run.
impl<K, V, In> Job<K, V, In> {
    /// Adds an input: a file, a directory, a glob, an `s3://` URL, or `-` for standard input.
    pub fn input(mut self, input: impl Into<Input>) -> Self {
        let settings = &mut self.configure("input").settings;
        settings.inputs.push((None, input.into()));
        self
    }

    /// Adds several inputs.
    pub fn inputs(self, inputs: impl IntoIterator<Item = impl Into<Input>>) -> Self {
        inputs.into_iter().fold(self, Self::input)
    }

    /// Adds an input to the flow's source called `name`.
    pub fn named_input(mut self, name: impl Into<String>, input: impl Into<Input>) -> Self {
        let settings = &mut self.configure("named_input").settings;
        settings.inputs.push((Some(name.into()), input.into()));
        self
    }

    /// Sets the defaults for the settings that an input does not have itself.
    pub fn input_settings(mut self, settings: InputSettings) -> Self {
        let defaults = &mut self.configure("input_settings").settings.read.defaults;
        *defaults = settings.or(defaults);
        self
    }

    /// Reads rows in this format, whatever the files' extensions.
    pub fn input_format(self, format: InputFormat) -> Self {
        self.input_settings(InputSettings::new().format(format))
    }

    /// Reads text in this encoding, such as `windows-1252`, instead of UTF-8.
    pub fn encoding(self, label: impl Into<String>) -> Self {
        self.input_settings(InputSettings::new().encoding(label))
    }

    /// Lets another thread stop the job, through a clone of `cancel`.
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.configure("cancel_with").context.cancel = cancel.clone();
        self
    }
}

/// Refuses a small number with no unit: `--memory 512` is never meant as bytes.
fn parse_memory(text: &str) -> Result<usize, String> {
    match text.parse::<usize>() {
        Ok(bytes) if bytes < 1 << 20 => Err(format!("give a unit, as in {text}MiB or {text}GiB")),
        _ => parse_size(text),
    }
}

fn parse_property(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.into(), value.into())),
        _ => Err("expected KEY=VALUE"),
    }
}
