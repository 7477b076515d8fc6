//! The jobs that the Hadoop tests run, selected by the environment variable `FIXTURE_JOB`.

use std::cmp::Reverse;
use std::process::ExitCode;
use std::time::Duration;

use mapreduce_core::prelude::*;
use mapreduce_core::{OutputFormat, Runner, SideFile};

/// Lists where each key occurs, in input order.
#[mapreduce]
mod typed_keys {
    type Key = (i64, String, Reverse<Option<u8>>);

    fn map(line: &str, out: &mut Emit<Key, u64>) -> JobResult {
        let number: i64 = line.parse()?;
        let text = ["", "\0", "a", "a\0", "a\tb", "a\n", "a\r\n", "é"][number as usize % 8];
        let key = (
            number % 13 - 6,
            text.to_owned(),
            Reverse(u8::try_from(number % 3 - 1).ok()),
        );
        out.emit(&key, out.origin().offset);
        Ok(())
    }

    fn reduce(_: &Key, offsets: Values<'_, u64>) -> Vec<u64> {
        offsets.collect()
    }
}

#[derive(serde::Deserialize)]
struct Note {
    id: u32,
    text: String,
}

/// Copies rows with their origins, partitioned by id.
#[mapreduce(partitioner = |&id: &u32, parts| id as usize % parts)]
mod notes {
    fn map(note: Note, out: &mut Emit<u32, (String, String, u64)>) {
        let origin = out.origin();
        out.emit(note.id, (note.text, origin.path.to_string(), origin.offset));
    }
}

/// Reads columns by position.
#[mapreduce(combiner = combine::sum)]
mod pair_sum {
    fn map(key: &str, value: u64, out: &mut Emit<String, u64>) {
        out.emit(key, value);
    }
}

/// Counts words, in the function form.
#[mapreduce(combiner = combine::sum, columns = (word, total))]
fn named_columns(line: &str) -> impl Iterator<Item = (&str, u64)> {
    line.split_ascii_whitespace().map(|word| (word, 1))
}

#[derive(clap::Args)]
struct Frequent {
    #[arg(long)]
    min_count: usize,
}

mod frequent {
    use super::*;

    /// Lists the words that occur at least `min_count` times, in the impl form.
    #[mapreduce(main, keyless, columns = (count, word))]
    impl Frequent {
        fn map(&self, line: &str, out: &mut Emit<String, ()>) {
            (line.split_ascii_whitespace()).for_each(|word| out.emit(word, ()));
        }

        fn reduce(&self, word: &str, values: Values<'_, ()>) -> Option<(usize, String)> {
            let count = values.count();
            (count >= self.min_count).then(|| (count, word.to_owned()))
        }
    }

    pub fn run_main() -> ExitCode {
        main()
    }
}

/// Copies each line to the route of its first letter.
#[mapreduce(map_only)]
mod routed {
    fn map(line: &str, out: &mut Emit<String, usize>) {
        match line.chars().next() {
            Some(letter) => out.emit_to(letter, line, line.len()),
            None => out.emit(line, 0),
        }
    }
}

#[derive(clap::Args)]
struct Labels {
    #[arg(long)]
    label: Vec<String>,
    #[arg(long)]
    suffix: SideFile,
}

#[mapreduce(params = Labels, map_only)]
mod labelled {
    fn setup(labels: &Labels) -> JobResult<String> {
        Ok(labels.label.join("|") + &labels.suffix.read_to_string()?)
    }

    fn map(line: &str, out: &mut Emit<String, String>, label: &String) {
        out.emit(line, format!("{label} {}", out.origin().path));
    }
}

/// Counts lines, prints them, and executes those that are commands, such as `map fail`.
#[mapreduce]
mod scripted {
    fn map(line: &str, out: &mut Emit<String, u64>) -> JobResult {
        print!("mapping {line}");
        out.count("bytes, in all", line.len() as u64);
        out.emit(line, 1);
        execute_command(line.strip_prefix("map "))
    }

    fn reduce(line: &str, ones: Values<'_, u64>) -> JobResult<u64> {
        println!("reducing {line}");
        execute_command(line.strip_prefix("reduce ")).map(|()| ones.sum())
    }
}

fn execute_command(command: Option<&str>) -> JobResult {
    match command.map(|command| command.split_once(' ').unwrap_or((command, ""))) {
        Some(("fail", _)) => return Err("scripted failure".into()),
        Some(("panic", _)) => panic!("scripted panic"),
        Some(("abort", _)) => std::process::abort(),
        Some(("sleep", seconds)) => std::thread::sleep(Duration::from_secs(seconds.parse()?)),
        Some(("hang", pid_file)) => {
            std::fs::write(pid_file, std::process::id().to_string())?;
            std::thread::sleep(Duration::from_secs(600));
        }
        _ => {}
    }
    Ok(())
}

fn read_pairs(source: &str) -> Flow<String, String> {
    Flow::lines(source, |line, out| {
        let (key, value) = line.split_once(' ').unwrap_or((line, ""));
        out.emit(key, value.to_owned());
    })
}

/// A join in the reducers, whose result goes to one sink as it is and to another as counts.
fn create_two_sink_job() -> Job<(), ()> {
    let joined: Flow<String, (Option<String>, Option<String>)> = read_pairs("left")
        .outer_join(read_pairs("right"), |key, left, right, out| {
            out.emit(key, (left.cloned(), right.cloned()))
        });
    let joined = joined.share();
    let counts = joined.flow().group().count().write_to("counts");
    joined.flow().write_to("rows").and(counts).into_job()
}

/// Halves each line's length until all are below two.
fn create_halving_job() -> Job<String, usize> {
    let lengths = Flow::<String, usize>::lines("text", |line, out| out.emit(line, line.len()));
    let halved = lengths.iterate_until(9, |last| {
        let next = last.flow().map_values(|length| length / 2).share();
        (
            next.flow(),
            next.flow()
                .side(|all| all.iter().all(|(_, length)| *length < 2)),
        )
    });
    halved.into_job()
}

/// A program with no `Job::main`, whose second job reads what the first wrote, and whose last is
/// built from the outcomes of the others.
fn run_several_jobs() -> mapreduce_core::Result<()> {
    let mut bytes = 0;
    for (input, output) in [("in.txt", "first"), ("first", "second")] {
        let job = get_scripted_job()
            .runner(Runner::Hadoop)
            .hadoop_property("FIXTURE_JOB", "several_runs")
            .output_format(OutputFormat::Csv);
        let report = job.input(input).output(output).run()?;
        println!("{} {:?}", report.output_records, report.counters);
        bytes = report.counter("bytes, in all");
    }
    let has_failed = get_scripted_job()
        .runner(Runner::Hadoop)
        .hadoop_property("FIXTURE_JOB", "several_runs")
        .input("nowhere")
        .run()
        .is_err();
    let flow = Flow::<u64, bool>::lines("text", move |_, out| out.emit(bytes, has_failed));
    flow.into_job()
        .runner(Runner::Hadoop)
        .hadoop_property("FIXTURE_JOB", "several_runs")
        .input("in.txt")
        .output("third")
        .run()
        .map(drop)
}

fn main() -> ExitCode {
    match std::env::var("FIXTURE_JOB").unwrap_or_default().as_str() {
        "frequent" => frequent::run_main(),
        "halving" => create_halving_job().main(),
        "labelled" => get_labelled_job().main(),
        "named_columns" => get_named_columns_job().main(),
        "notes" => get_notes_job().main(),
        "pair_sum" => get_pair_sum_job().main(),
        "routed" => get_routed_job().main(),
        "scripted" => get_scripted_job().main(),
        "several_runs" => run_several_jobs().map(|()| ExitCode::SUCCESS).unwrap(),
        "two_sinks" => create_two_sink_job().main(),
        "typed_keys" => get_typed_keys_job().main(),
        other => panic!("FIXTURE_JOB names no job: `{other}`"),
    }
}
