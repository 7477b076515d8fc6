//! Declared jobs, one after another.

use std::sync::Arc;

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;
use proptest::prelude::*;

use crate::harness::*;

defmapreduce! {
    totals,
    mapper: |word: &str, number: i64, out: &mut Emit<String, i64>| out.emit(word, number),
    combiner: combine::sum,
}

#[mapreduce]
mod words_by_total {
    fn map(word: &str, total: i64) -> (i64, String) {
        (total, word.to_owned())
    }

    fn reduce(_: &i64, words: Values<'_, String>) -> Vec<String> {
        words.collect()
    }
}

#[mapreduce(map_only)]
mod first_words {
    fn map(total: i64, words: Vec<String>) -> (String, i64) {
        (words[0].clone(), total)
    }
}

proptest! {
    #![proptest_config(seeded_config(24))]

    #[test]
    fn chain_matches_sequential_jobs(pairs in vec_strategy((word_strategy(2000), -5..5_i64)), conditions in conditions_strategy()) {
        let totals: Vec<_> = group_by_key(&pairs).into_iter().map(|(word, numbers)| (numbers.iter().sum::<i64>(), word)).collect();
        let expected: Vec<_> = group_by_key(&totals).into_iter().collect();
        let input = text_input(pairs.iter().map(|(word, number)| format!("{word}\t{number}\n")).collect::<String>());

        let (result, report) = conditions.run(get_totals_job().then(get_words_by_total_job()).input(input.clone()));
        prop_assert_eq!(&result, &expected);
        prop_assert_eq!(report.stages.len(), 3, "a reducer and the next mapper are one stage");

        let flow = Flow::source("pairs", get_totals_job()).then(get_words_by_total_job().then(get_first_words_job()));
        let first_words: Vec<_> = expected.into_iter().map(|(total, words)| (words[0].clone(), total)).collect();
        prop_assert_eq!(conditions.run(flow.into_job().input(input)).0, first_words);
    }
}

#[derive(Debug, clap::Args)]
struct Scale {
    #[arg(long, default_value_t = 2)]
    by: i64,
}

fn create_scaled_job() -> Job<String, i64, (String, i64)> {
    defmapreduce! {
        scaled,
        params: Scale,
        mapper: |word: &str, number: i64, out: &mut Emit<String, i64>, scale: &Scale| out.emit(word, number * scale.by),
        map_only,
    }
    get_scaled_job()
}

#[test]
fn nested_job_params_override_outer_params() {
    let run = |job: Job<String, i64, _>| job.run_on(["a\t1"]).unwrap()[0].1;
    assert_eq!(run(get_totals_job().then(create_scaled_job())), 2);
    assert_eq!(
        run(get_totals_job()
            .then(create_scaled_job())
            .params(Scale { by: 7 })),
        7
    );
    let scaled_by = |by| create_scaled_job().params(Scale { by });
    assert_eq!(
        run(get_totals_job()
            .then(scaled_by(3))
            .then(scaled_by(5))
            .then(create_scaled_job())),
        30
    );
    assert_eq!(
        run(Job::with_params(move |_: Arc<()>| Ok(scaled_by(11)))),
        11
    );
}

#[test]
fn chain_refuses_nested_setting_and_nested_flow() {
    let chain = get_totals_job().then(get_words_by_total_job().parts(3));
    assert_fails(
        chain.run_on(["a\t1"]),
        ErrorKind::Usage,
        &["`words_by_total`", "`parts`"],
    );
    let chain = get_totals_job().then(number_source().into_job().after());
    assert_fails(
        chain.run_on(["a\t1"]),
        ErrorKind::Usage,
        &["sources of its own"],
    );
}

#[test]
fn chained_mapper_error_names_key() {
    defmapreduce!(failing, mapper: |_: &str, _: i64, _: &mut Emit<(), ()>| -> JobResult { Err("too small".into()) });
    assert_fails(
        get_totals_job().then(get_failing_job()).run_on(["a\t1"]),
        ErrorKind::Function,
        &["key \"a\"", "too small"],
    );
}
