//! `cargo run --release --example page_rank -- --rounds 20 examples/data/graph.txt`

use mapreduce_core::combine::{ExactSum, Mean};
use mapreduce_core::prelude::*;

const DAMPING: f64 = 0.85;

#[derive(clap::Args)]
struct Options {
    /// How many times rank is passed along the links
    #[arg(long, value_name = "N", default_value_t = 10)]
    rounds: usize,
}

/// Each vertex with its out-neighbours, even one that is only linked to.
fn graph() -> Flow<String, Vec<String>> {
    let lists: Flow<String, Vec<String>> = Flow::lines("graph", |line, out| {
        let mut names = line.split_ascii_whitespace();
        if let Some(vertex) = names.next() {
            out.emit(vertex, names.clone().map(String::from).collect());
            names.for_each(|neighbour| out.emit(neighbour, Vec::new()));
        }
    });
    lists
        .group()
        .reduce(|vertex, lists, out| out.emit(vertex, lists.flatten().collect()))
}

fn page_rank(rounds: usize) -> Flow<String, f64> {
    let graph = graph().share();
    let vertices = graph.flow().size();
    let first = graph
        .flow()
        .map_values_with(&vertices, |_, &vertices| 1.0 / vertices as f64);

    first.iterate(rounds, |ranks| {
        // What a vertex does not pass along links is spread evenly: all its rank, if it has none.
        let undistributed: Flow<(), Mean> =
            ranks.flow().join(graph.flow(), |_, &rank, links, out| {
                let share = if links.is_empty() { 1.0 } else { 1.0 - DAMPING };
                out.emit((), Mean::from(share * rank));
            });
        let base_rank = undistributed.total(combine::sum);

        let contributions: Flow<String, ExactSum> =
            ranks
                .flow()
                .join(graph.flow(), |vertex, &rank, links, out| {
                    out.emit(vertex, ExactSum::default());
                    for link in links {
                        out.emit(link, ExactSum::from(DAMPING * rank / links.len() as f64));
                    }
                });
        let received = contributions.group().combine(combine::sum);
        received.map_values_with(&base_rank, |received, base_rank| {
            received.value() + base_rank.value()
        })
    })
}

fn main() -> std::process::ExitCode {
    Job::with_params(|options: std::sync::Arc<Options>| Ok(page_rank(options.rounds).into_job()))
        .about("Ranks the vertices of a graph, given lines of a vertex and its out-neighbours.")
        .main()
}
