#[derive(mapreduce_core::Key, serde::Serialize)]
struct Page {
    url: String,
    #[key(skip)]
    hits: u64,
}

fn main() {}
