//! The examples' jobs through other interfaces, and with other types. `INTERFACE` names one.

use std::error::Error;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use mapreduce_core::prelude::*;
use mapreduce_core::{Mapper, Reads, Record};
use serde::{Deserialize, Serialize};

fn emit_words(line: &str, out: &mut Emit<String, u64>) {
    line.split_ascii_whitespace()
        .for_each(|word| out.emit(word, 1));
}

defmapreduce!(inferred, mapper: emit_words, combiner: combine::sum);
defmapreduce!(typed, mapper: emit_words, combiner: combine::sum, types: (String, u64));

#[mapreduce(combiner = combine::sum)]
mod module {
    fn map(line: &str, out: &mut Emit<String, u64>) {
        emit_words(line, out);
    }
}

defmapreduce! {
    closure,
    mapper: |line: &str, out: &mut Emit<String, u64>| {
        line.split_ascii_whitespace().for_each(|word| out.emit(word, 1))
    },
    combiner: combine::sum,
}

#[mapreduce(combiner = combine::sum)]
fn function(line: &str) -> impl Iterator<Item = (&str, u64)> {
    line.split_ascii_whitespace().map(|word| (word, 1))
}

defmapreduce!(named_iterator, mapper: function, combiner: combine::sum);

struct Weighted(u64);

#[mapreduce(combiner = combine::sum)]
impl Weighted {
    fn map(&self, line: &str, out: &mut Emit<String, u64>) {
        line.split_ascii_whitespace()
            .for_each(|word| out.emit(word, self.0));
    }
}

#[derive(Combine, Serialize, Deserialize)]
struct Count {
    #[combine(sum)]
    count: u64,
}

#[mapreduce(combiner = Count::combine)]
fn derived_combiner(line: &str) -> impl Iterator<Item = (&str, Count)> {
    line.split_ascii_whitespace()
        .map(|word| (word, Count { count: 1 }))
}

defmapreduce!(by_value_combiner, mapper: emit_words, combiner: u64::saturating_add);

#[derive(Clone)]
struct Words;

impl Mapper for Words {
    type Key = String;
    type Value = u64;

    fn reads(&self) -> Reads {
        Reads::lines()
    }

    fn map(&mut self, record: Record<'_>, out: &mut Emit<String, u64>) -> JobResult {
        emit_words(record.line()?, out);
        Ok(())
    }
}

#[derive(Key, Serialize, Deserialize)]
struct Bigram {
    first: String,
    second: String,
}

#[mapreduce(combiner = combine::sum)]
mod struct_keys {
    fn map(line: &str, out: &mut Emit<Bigram, u64>) {
        let mut previous = None;
        for second in line.split_ascii_whitespace() {
            if let Some(first) = previous.replace(second) {
                let (first, second) = (first.into(), second.into());
                out.emit(Bigram { first, second }, 1);
            }
        }
    }
}

#[derive(Deserialize)]
struct Visit {
    user_id: u64,
    revenue_cents: u64,
}

#[derive(Deserialize)]
struct User {
    user_id: u64,
    segment: String,
}

#[mapreduce]
mod vec_values {
    fn map(visit: Visit) -> (u64, Vec<u64>) {
        (visit.user_id, vec![visit.revenue_cents])
    }

    fn combine(all: &mut Vec<u64>, more: Vec<u64>) {
        all.extend(more);
    }

    fn reduce(_: &u64, mut all: Values<'_, Vec<u64>>) -> Option<u64> {
        let mut revenues = all.next()?;
        revenues.sort_unstable();
        Some(revenues[(revenues.len() - 1) / 2])
    }
}

/// Its shuffle has `String` values.
fn shuffled_join() -> Job<String, u64> {
    let visits: Flow<u64, u64> = Flow::rows("visits", |visit: Visit, out| {
        out.emit(visit.user_id, visit.revenue_cents);
    });
    let users: Flow<u64, String> = Flow::rows("users", |user: User, out| {
        out.emit(user.user_id, user.segment);
    });
    let revenue: Flow<String, u64> =
        visits.join(users, |_, &cents, segment, out| out.emit(segment, cents));
    revenue.group().combine(combine::sum).into_job()
}

/// Takes the arguments that `main()` would: `INPUT -o DIR --threads N`.
fn write_from_memory(
    run: impl FnOnce(Job<String, u64>, &str) -> Result<Vec<(String, u64)>, Box<dyn Error>>,
) -> Result<ExitCode, Box<dyn Error>> {
    let args = Vec::from_iter(std::env::args());
    let counts = run(get_typed_job().threads(args[5].parse()?), &args[1])?;
    fs::create_dir(&args[3])?;
    let mut part = BufWriter::new(File::create(Path::new(&args[3]).join("part-r-00000"))?);
    for (word, count) in counts {
        writeln!(part, "{word}\t{count}")?;
    }
    part.into_inner()?.sync_all()?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    Ok(match &*std::env::var("INTERFACE")? {
        "named_functions" => get_inferred_job().main(),
        "named_types" => get_typed_job().main(),
        "named_iterator" => get_named_iterator_job().main(),
        "closure" => get_closure_job().main(),
        "function" => get_function_job().main(),
        "impl_block" => get_weighted_job(Weighted(1)).main(),
        "derived_combiner" => get_derived_combiner_job().main(),
        "by_value_combiner" => get_by_value_combiner_job().main(),
        "module" => get_module_job().main(),
        "hand_written" => Job::map(Words).combine(combine::sum).shuffle().main(),
        "flow" => {
            let counts = Flow::lines("text", emit_words)
                .group()
                .combine(combine::sum);
            counts.into_job().main()
        }
        "collect" => write_from_memory(|job, path| Ok(job.input(path).collect()?))?,
        "run_on" => {
            write_from_memory(|job, path| Ok(job.run_on(fs::read_to_string(path)?.lines())?))?
        }
        "struct_keys" => get_struct_keys_job().main(),
        "vec_values" => get_vec_values_job().main(),
        "shuffled_join" => shuffled_join().main(),
        other => return Err(format!("unknown INTERFACE `{other}`").into()),
    })
}
