//! The examples, on their data in the repository.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::harness::{ROOT, RunningProcess, assert_contains_all, example_command, run};

const TEXTS: [&str; 2] = [
    "examples/data/text/harbour.txt",
    "examples/data/text/river.txt",
];

/// The arguments that an example's doc comment gives in its sample command.
fn documented_arguments(name: &str) -> String {
    let source = fs::read_to_string(format!("{ROOT}/examples/{name}.rs")).unwrap();
    let (_, command) = source
        .split_once(&format!("`cargo run --release --example {name} -- "))
        .expect(name);
    command.split_once('`').unwrap().0.into()
}

fn run_example(name: &str) -> String {
    let job = run(&mut example_command(name, &documented_arguments(name)));
    job.assert_success().stdout
}

/// Asserts that the rows have these keys, and numbers that differ from these only by rounding.
#[track_caller]
fn assert_near(result: &str, expected: BTreeMap<String, f64>) {
    assert_eq!(result.lines().count(), expected.len(), "{result}");
    for (row, (key, number)) in result.lines().zip(expected) {
        let actual = row.strip_prefix(&format!("{key}\t")).expect(row);
        let error = actual.parse::<f64>().unwrap() - number;
        assert!(error.abs() < 1e-12, "{row}, and not {number}");
    }
}

/// Each line of the texts, with its file.
fn read_text_lines() -> Vec<(&'static str, String)> {
    let read_file = |path| {
        let text = fs::read_to_string(format!("{ROOT}/{path}")).unwrap();
        Vec::from_iter(text.lines().map(|line| (path, line.to_owned())))
    };
    TEXTS.into_iter().flat_map(read_file).collect()
}

/// How often each run of `length` words occurs.
fn count_ngrams(length: usize) -> String {
    let mut counts = BTreeMap::new();
    for (_, line) in read_text_lines() {
        for ngram in Vec::from_iter(line.split_ascii_whitespace()).windows(length) {
            *counts.entry(ngram.join("\t")).or_insert(0) += 1;
        }
    }
    counts
        .iter()
        .map(|(ngram, count)| format!("{ngram}\t{count}\n"))
        .collect()
}

#[test]
fn word_count() {
    for name in ["word_count", "word_count_flow"] {
        assert_eq!(run_example(name), count_ngrams(1));
    }
}

#[test]
fn bigram_count() {
    assert_eq!(run_example("bigram_count"), count_ngrams(2));
}

#[test]
fn inverted_index() {
    let mut files = BTreeMap::<_, BTreeSet<_>>::new();
    for (path, line) in read_text_lines() {
        for word in line.split_ascii_whitespace() {
            files.entry(word.to_owned()).or_default().insert(path);
        }
    }
    let row = |(word, files)| format!("{word}\t{}\n", serde_json::json!(files));
    assert_eq!(
        run_example("inverted_index"),
        String::from_iter(files.iter().map(row))
    );
}

#[test]
fn sort() {
    let mut lines = Vec::from_iter(read_text_lines().into_iter().map(|(_, line)| line));
    lines.sort();
    assert_eq!(run_example("sort"), lines.join("\n") + "\n");
}

#[test]
fn hello() {
    for name in ["hello", "hello_inline"] {
        assert_eq!(run_example(name), "apple\t11\nfig\t7\npear\t-2\n");
    }
}

#[test]
fn max_temperature() {
    assert_eq!(
        run_example("max_temperature"),
        "1987\t264\n1988\t-56\n1989\t305\n"
    );
}

#[test]
fn revenue_by_url() {
    assert_eq!(
        run_example("revenue_by_url"),
        "/cart\t4300\n/home\t40\n/search?q=tea,green\t120\n/tea\t1348\n"
    );
}

#[test]
fn totals() {
    let expected = "/cart\t4300\t2500\t2150.0\n/home\t40\t40\t13.333333333333334\n\
                    /search?q=tea,green\t120\t120\t120.0\n/tea\t1348\t499\t449.3333333333333\n";
    assert_eq!(run_example("totals"), expected);
}

#[test]
fn median_by_user() {
    assert_eq!(run_example("median_by_user"), "2\t120\n7\t350\n10\t40\n");
}

#[test]
fn sessions() {
    assert_eq!(run_example("sessions"), "2\t1\n7\t2\n10\t3\n");
}

#[test]
fn join() {
    assert_eq!(run_example("join"), "loyal\t3349\nnew\t619\n");
}

#[test]
fn top_words() {
    assert_eq!(run_example("top_words"), "boats\t4\ncome\t2\nfollow\t2\n");
}

#[test]
fn tf_idf() {
    let mut texts = BTreeMap::<_, Vec<_>>::new();
    for (path, line) in read_text_lines() {
        let words = line.split_ascii_whitespace().map(String::from);
        texts.entry(path).or_default().extend(words);
    }
    let mut weights = BTreeMap::new();
    for (path, text) in &texts {
        for word in text {
            let with_word = texts.values().filter(|text| text.contains(word)).count();
            let idf = (texts.len() as f64 / with_word as f64).ln();
            *weights.entry(format!("{word}\t{path}")).or_default() += idf / text.len() as f64;
        }
    }
    assert_near(&run_example("tf_idf"), weights);
}

/// In the data, `download` is only linked to, so its rank dangles.
#[test]
fn page_rank() {
    let text = fs::read_to_string(format!("{ROOT}/examples/data/graph.txt")).unwrap();
    let vertices = BTreeSet::from_iter(text.split_ascii_whitespace());
    let links = |vertex| match text
        .lines()
        .find_map(|line| line.strip_prefix(&format!("{vertex} ")))
    {
        Some(links) => Vec::from_iter(links.split(' ')),
        None => Vec::from_iter(vertices.clone()),
    };
    let distribute_evenly = |total: f64| {
        let share = total / vertices.len() as f64;
        BTreeMap::from_iter(vertices.iter().map(|&vertex| (vertex.to_owned(), share)))
    };
    let mut ranks = distribute_evenly(1.0);
    for _ in 0..20 {
        for (vertex, rank) in std::mem::replace(&mut ranks, distribute_evenly(0.15)) {
            let links = links(vertex);
            for &link in &links {
                *ranks.get_mut(link).unwrap() += 0.85 * rank / links.len() as f64;
            }
        }
    }
    assert_near(&run_example("page_rank"), ranks);
}

#[test]
fn custom_sink() {
    let mut counts = BTreeMap::new();
    for (_, line) in read_text_lines() {
        for word in line.split_ascii_whitespace() {
            *counts.entry(word.len()).or_insert(0) += 1;
        }
    }
    let expected = counts
        .iter()
        .map(|(length, count)| format!("{length:3}  {count}\n"));
    assert_eq!(
        run_example("custom_sink").replace('#', ""),
        String::from_iter(expected)
    );
}

/// `custom_source` has a command line of its own, and so no `--check`.
#[test]
fn every_example_passes_check() {
    let files = fs::read_dir(format!("{ROOT}/examples")).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let checks = Vec::from_iter(files.filter_map(|file| {
        let name = file
            .strip_suffix(".rs")
            .filter(|&name| name != "custom_source")?;
        Some(RunningProcess::start(
            example_command(name, &documented_arguments(name)).arg("--check"),
        ))
    }));
    assert!(checks.len() >= 16);
    for check in checks {
        let check = check.finish().assert_success();
        assert_contains_all(&check.stderr, &["runs on a sample agree"]);
        assert_eq!(check.stdout, "");
    }
}
