//! The built-in values and a derived key, through a whole job.

use std::fs;

use mapreduce_core::combine::{Distinct, ExactSum, Mean, TopK};
use mapreduce_core::prelude::*;

#[derive(Key, serde::Serialize, serde::Deserialize)]
struct Initial {
    letter: char,
}

type Summary = (ExactSum, Mean, TopK<usize, 2>, Distinct<usize>);

defmapreduce! {
    lengths,
    mapper: |word: &str, out: &mut Emit<Initial, Summary>| {
        if let Some(letter) = word.chars().next() {
            let len = word.len();
            out.emit(Initial { letter }, (0.1.into(), len.into(), len.into(), len.into()));
        }
    },
    combiner: combine::merge,
}

#[test]
fn summaries_are_written_as_numbers_and_lists() {
    let dir = tempfile::tempdir().unwrap();
    let (input, output) = (dir.path().join("words"), dir.path().join("out"));
    fs::write(&input, "be\n".to_owned() + &"a\nants\n".repeat(5)).unwrap();

    get_lengths_job()
        .input(&input)
        .output(&output)
        .run()
        .unwrap();

    let written = fs::read_to_string(output.join("part-r-00000")).unwrap();
    assert_eq!(
        written,
        "a\t1.0\t2.5\t[4,4]\t[1,4]\nb\t0.1\t2.0\t[2]\t[2]\n"
    );
}
