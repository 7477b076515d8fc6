use std::collections::HashSet;

#[derive(mapreduce_core::Key, serde::Serialize)]
struct Page {
    url: String,
    tags: HashSet<String>,
}

fn main() {}
