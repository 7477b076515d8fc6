//! The command-line arguments of a Streaming job.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::file_input::escape_input_url;
use crate::error::Result;
use crate::runner::cluster::error::usage_error;
use crate::runner::cluster::manifest::{JobManifest, LAUNCHER_FILE};
use crate::runner::config::Settings;

/// A container's memory in addition to `--memory`, for the task's JVM and that of `hadoop fs`.
const JVM_MEGABYTES: usize = 1024;
const HEAP_MEGABYTES: usize = 400;
const PARTITIONER: &str = "org.apache.hadoop.mapred.lib.BinaryPartitioner";
const COMMITTER: &str = "org.apache.hadoop.mapred.FileOutputCommitter";

/// Properties on which the tasks depend.
const REQUIRED_PROPERTIES: [(&str, &str); 8] = [
    ("stream.map.input", "rawbytes"),
    ("stream.map.output", "rawbytes"),
    ("stream.reduce.input", "rawbytes"),
    ("stream.reduce.output", "rawbytes"),
    ("stream.non.zero.exit.is.failure", "true"),
    // A long list of inputs would not fit in the tasks' environment.
    ("stream.jobconf.truncate.limit", "20000"),
    ("mapreduce.partition.binarypartitioner.right.offset", "3"),
    ("mapred.output.committer.class", COMMITTER),
];

/// Properties that would change the result or have no effect: the suffixes of their current and
/// deprecated names, and the remedy.
const REFUSED_PROPERTIES: [(&str, &str); 6] = [
    (".job.reduces mapred.reduce.tasks", "use `--parts`"),
    (
        ".job.maps mapred.map.tasks .split.minsize .split.maxsize .split.size fs.local.block.size",
        "use `--split-size`",
    ),
    (
        "fileoutputformat.compress fileoutputformat.compress.codec mapred.output.compress \
         mapred.output.compression.codec",
        "use `--compress`",
    ),
    (
        "textoutputformat.separator .output.field.separator mapreduce.output.basename",
        "the job writes its own part files; use `--output-format`",
    ),
    (
        ".record.delimiter .key.value.separator .line.maxlength linerecordreader.maxlength",
        "the job parses its own records; use the input flags, such as `--delimiter`",
    ),
    (
        ".comparator.class .groupfn.class .combiner.class .combine.class .partitioner.class \
         comparator.options partitioner.options .key.fields partitioner.left.offset \
         .partitioner.right.offset",
        "it overrides the shuffle's comparator, combiner or partitioner; use the job option \
         `sort_values`, `combiner` or `partitioner`",
    ),
];

pub(crate) fn check_property(key: &str) -> Result<()> {
    let matches_key = |suffixes: &str| suffixes.split(' ').any(|suffix| key.ends_with(suffix));
    let remedy = match REFUSED_PROPERTIES.iter().find(|row| matches_key(row.0)) {
        Some((_, remedy)) => remedy,
        None if REQUIRED_PROPERTIES.iter().any(|row| row.0 == key) => "tasks depend on its value",
        None => return Ok(()),
    };
    Err(usage_error(format!("`-D {key}` cannot be set: {remedy}")))
}

pub(crate) fn build_arguments(
    job_name: &str,
    job_number: usize,
    shipped_files: &[String],
    manifest: &JobManifest,
    settings: &Settings,
) -> Vec<String> {
    let mut arguments = vec!["-files".into(), shipped_files.join(",")];
    let mut define =
        |key: &str, value: &dyn Display| arguments.extend(["-D".into(), format!("{key}={value}")]);

    // The user's properties follow these defaults, and so override them.
    define("mapreduce.job.name", &job_name);
    // With version 2, an attempt that fails during its commit leaves some of its files.
    define("mapreduce.fileoutputcommitter.algorithm.version", &1);
    let container_megabytes = JVM_MEGABYTES + (settings.memory.unwrap_or(0) >> 20);
    if settings.memory.is_some() {
        define("mapreduce.map.memory.mb", &container_megabytes);
        define("mapreduce.reduce.memory.mb", &container_megabytes);
    }
    let heap_ratio = format!("{:.3}", HEAP_MEGABYTES as f64 / container_megabytes as f64);
    define("mapreduce.job.heap.memory-mb.ratio", &heap_ratio);
    // A secure cluster issues delegation tokens only for the file systems that a job declares.
    let files = manifest.map_tasks.iter().flat_map(|task| &task.files);
    let name_nodes: BTreeSet<_> = (files.map(|file| file.url.origin()))
        .filter(|origin| origin.starts_with("hdfs:") && !origin.ends_with('/'))
        .collect();
    if !name_nodes.is_empty() {
        let name_nodes = Vec::from_iter(name_nodes).join(",");
        define("mapreduce.job.hdfs-servers", &name_nodes);
    }
    for (key, value) in &settings.cluster.properties {
        define(key, value);
    }
    for (key, value) in &REQUIRED_PROPERTIES {
        define(key, value);
    }

    let tasks = &manifest.map_tasks;
    let first_splits = tasks.iter().filter(|task| task.is_first_split());
    let split_urls = first_splits.map(|task| &task.files[0].url);
    let first_split = tasks.iter().find_map(|task| task.split.as_ref());
    let split_size = first_split.map_or(1, |split| split.end);
    define("mapreduce.input.fileinputformat.split.minsize", &split_size);
    // If asked for more splits than is possible, Hadoop gives each the minimum size. Its local runner
    // always asks for one, and then gives each split the block size.
    define("mapreduce.job.maps", &(2 * tasks.len()));
    if split_urls.clone().any(|url| url.to_file_path().is_some()) {
        define("fs.local.block.size", &split_size);
    }

    let mut add_option = |name: &str, value: &str| arguments.extend([name.into(), value.into()]);
    if tasks.iter().any(|task| task.split.is_none()) {
        add_option("-input", &escape_input_url(&manifest.markers_url));
    }
    for url in split_urls {
        add_option("-input", &escape_input_url(url));
    }
    add_option("-output", manifest.output_url.as_str());
    let task_command = format!("/bin/sh {LAUNCHER_FILE} {job_number}");
    add_option("-mapper", &task_command);
    if manifest.reduce_phase.is_some() {
        add_option("-reducer", &task_command);
        add_option("-partitioner", PARTITIONER);
    }
    let reducer_count = manifest.reduce_tasks().len();
    add_option("-numReduceTasks", &reducer_count.to_string());
    arguments
}
