//! Jobs declared in every form that the macros allow, run on small inputs.

mod attributes;
mod chaining;
mod context;
mod functions;
mod hygiene;
mod impls;
mod inline;
mod modules;
mod named;

/// Pairs with `String` keys, as a job returns them.
fn to_owned_pairs<V: Clone>(pairs: &[(&str, V)]) -> Vec<(String, V)> {
    let owned = |(key, value): &(&str, V)| ((*key).to_owned(), value.clone());
    pairs.iter().map(owned).collect()
}

/// A job's results as JSON, since opaque types support only `Serialize`.
fn to_json(results: mapreduce_core::Result<impl serde::Serialize>) -> String {
    serde_json::to_string(&results.unwrap()).unwrap()
}

/// A temporary file whose name ends with `suffix`.
fn write_temp_file(suffix: &str, text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::with_suffix(suffix).unwrap();
    std::fs::write(&file, text).unwrap();
    file
}
