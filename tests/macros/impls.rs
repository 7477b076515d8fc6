//! `#[mapreduce]` on an impl block.

use std::collections::HashSet;
use std::fs;
use std::str::FromStr;

use mapreduce_core::prelude::*;

use crate::{to_json, to_owned_pairs, write_temp_file};

/// Not `Clone`, and not a `clap::Args`.
struct Grep {
    pattern: String,
}

#[mapreduce(map_only)]
impl Grep {
    fn map(&self, line: &str) -> Option<(String, ())> {
        line.contains(&self.pattern).then(|| (line.into(), ()))
    }
}

#[test]
fn constructor_takes_the_job_data() {
    let job = get_grep_job(Grep {
        pattern: "b".into(),
    });
    assert_eq!(
        job.run_on(["ab", "c", "b"]).unwrap(),
        to_owned_pairs(&[("ab", ()), ("b", ())])
    );
}

struct ModularSum {
    modulus: u32,
    skipped: &'static str,
}

#[mapreduce(state = u32)]
impl ModularSum {
    fn setup(&self) -> JobResult<HashSet<u32>> {
        Ok(HashSet::from([self.skipped.parse()?]))
    }

    fn map(&self, number: u32, out: &mut Emit<u32, u32>, skipped: &HashSet<u32>, _: &mut u32) {
        if !skipped.contains(&number) {
            out.emit(number % 2, number % self.modulus);
        }
    }

    fn combine(&self, total: &mut u32, value: u32) {
        *total = (*total + value) % self.modulus;
    }

    fn partition(&self, parity: &u32, part_count: usize) -> usize {
        (parity + self.modulus) as usize % part_count
    }

    fn reduce(&self, _: &u32, mut totals: Values<'_, u32>) -> Option<String> {
        Some(format!("{} mod {}", totals.next()?, self.modulus))
    }
}

#[test]
fn every_function_may_take_self() {
    let input = write_temp_file(".txt", "1\n2\n3\n4\n5\n6\n");
    let directory = tempfile::tempdir().unwrap();
    let output = directory.path().join("out");
    let job = get_modular_sum_job(ModularSum {
        modulus: 5,
        skipped: "6",
    });
    job.input(input.path())
        .parts(2)
        .output(&output)
        .run()
        .unwrap();
    let read_part = |name| fs::read_to_string(output.join(name)).unwrap();
    assert_eq!(read_part("part-r-00000"), "1\t4 mod 5\n");
    assert_eq!(read_part("part-r-00001"), "0\t1 mod 5\n");
}

struct CountBy<F> {
    extract_key: F,
}

#[mapreduce(combiner = Self::add)]
impl<K, F> CountBy<(F, std::marker::PhantomData<K>)>
where
    F: Fn(&str) -> K,
{
    fn map(&self, line: &str) -> (K, u64) {
        ((self.extract_key.0)(line), 1)
    }

    fn add(total: &mut u64, count: u64) {
        *total += count;
    }
}

struct AtLeast<T>(T);

#[mapreduce]
impl<T: Key + FromStr + PartialOrd> AtLeast<T> {
    fn map(&self, word: &str, count: u64) -> Option<(T, u64)> {
        let key = word.parse().ok()?;
        (key >= self.0).then_some((key, count))
    }
}

#[test]
fn impl_block_may_be_generic_and_chain() {
    let extract_key = (
        |line: &str| line.trim().to_owned(),
        std::marker::PhantomData,
    );
    let job = get_count_by_job(CountBy { extract_key }).then(get_at_least_job(AtLeast(2_u8)));
    assert_eq!(job.run_on(["1", " 3", "3 "]).unwrap(), [(3, 2)]);
}

type Pairs = Vec<(usize, ())>;

struct Scale(usize);

#[mapreduce]
impl Scale {
    #[cfg(not(test))]
    fn map(&self, line: NoSuchType) {}

    #[cfg(test)]
    fn map(&self, line: &str) -> Pairs {
        vec![(line.len() * self.0, ())]
    }

    fn reduce(_: usize, values: Values<'_, ()>) -> usize {
        values.count()
    }
}

#[test]
fn methods_may_use_aliases_and_cfg_and_omit_self() {
    assert_eq!(
        to_json(get_scale_job(Scale(10)).run_on(["a", "b"])),
        "[[10,2]]"
    );
}
