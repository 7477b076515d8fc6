#[derive(mapreduce_core::Key, serde::Serialize)]
#[key(krate = mapreduce_core)]
struct Year(u16);

fn main() {}
