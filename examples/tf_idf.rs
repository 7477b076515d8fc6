//! `cargo run --release --example tf_idf -- examples/data/text`

use std::sync::Arc;

use mapreduce_core::prelude::*;

type File = Arc<str>;

fn main() -> std::process::ExitCode {
    let words: Flow<(File, String), ()> = Flow::lines("text", |line, out| {
        let file = out.origin().path;
        line.split_ascii_whitespace()
            .for_each(|word| out.emit((&file, word), ()));
    });
    let counts = words.group().count();
    let by_file = counts
        .map(|(file, word), count| (file.clone(), (word.clone(), count)))
        .share();

    let lengths = by_file
        .flow()
        .map_values(|(_, count)| count)
        .group()
        .combine(combine::sum)
        .share();
    let tf: Flow<String, (File, f64)> =
        by_file
            .flow()
            .join(lengths.flow(), |file, (word, count), &length, out| {
                out.emit(word, (file.clone(), *count as f64 / length as f64));
            });
    let tf = tf.share();

    let files = lengths.flow().size();
    let idf = tf
        .flow()
        .group()
        .count()
        .map_values_with(&files, |with_word, &files| {
            (files as f64 / with_word as f64).ln()
        });

    let weights: Flow<(String, File), f64> = tf.flow().join(idf, |word, (file, tf), idf, out| {
        out.emit((word, file), tf * idf)
    });
    let job = weights.into_job();
    job.about("Weighs each word of each file by its frequency there and its rarity elsewhere.")
        .main()
}
