#[derive(mapreduce_core::Key, serde::Serialize)]
enum Page<'a> {
    Home,
    Other(&'a str),
}

fn main() {}
