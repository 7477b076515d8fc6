//! The macros of `mapreduce-core`, which re-exports them. Depend on that crate, not on this one.
//!
//! Both job macros have the same stages: `parse` (a file for each syntax) produces one `model`,
//! `check` validates it and infers its types, and `expand` generates the code. After an error,
//! `fallback` generates a stub.

mod body;
mod check;
mod combine;
mod errors;
mod expand;
#[cfg(test)]
mod expansion_doc_test;
mod fallback;
mod job;
mod key;
mod model;
mod parse;
mod returns;
mod types;

use proc_macro::TokenStream;

/// Declares a job, and with it `fn get_<name>_job() -> Job<K, V>`.
///
/// It takes attributes, a visibility and a name, then the options of [`macro@mapreduce`] in any order,
/// written `option: value`. The doc comment becomes the job's `--help`.
#[proc_macro]
pub fn defmapreduce(input: TokenStream) -> TokenStream {
    let expansion = job::expand_inline(input.into());
    expansion
        .unwrap_or_else(syn::Error::into_compile_error)
        .into()
}

/// Declares a job, and with it `fn get_<name>_job() -> Job<K, V>`.
///
/// | On | The job |
/// |---|---|
/// | a function | has it as its mapper |
/// | a module | has its functions `map`, `combine`, `reduce`, `partition` and `setup`; only `map` is required |
/// | an impl block | has its methods of those names, which may take `&self`; the constructor takes `Self` |
///
/// The doc comment becomes the job's `--help`. An option's function is a closure or a path.
///
/// | Option | Meaning |
/// |---|---|
/// | `mapper = f` | `fn(input, out: &mut Emit<K, V>)`, or one that returns `(K, V)` or an iterator of them. The input is `&str`, `String`, `&[u8]`, a `Deserialize` row, or a key and a value. |
/// | `combiner = f` | `fn(&mut V, V)` or `fn(V, V) -> V`, associative and commutative; or a tuple of them |
/// | `reducer = f` | `fn(key, Values<V>, out: &mut Emit<K2, V2>)`, or `fn(key, Values<V>) -> V2` |
/// | `sort_values` | A key's values arrive ascending. |
/// | `map_only` | There is no shuffle. |
/// | `main` | Generates `fn main`. On an impl block, `Self` is a `clap::Args` and joins the command line. |
/// | `columns = (a, b)` | Names the output's unnamed columns, the key's first. |
/// | `keyless` | What the reducer returns is the whole row; with `map_only`, what the mapper returns. |
/// | `types = (K, V)` | Names the types of functions given by path; `(K, V) -> (K2, V2)` if the reducer changes them. |
/// | `input = (A, B)` | Names the key and value that a mapper given by path takes, so that the job can follow another. |
/// | `partitioner = f` | `fn(&K, parts: usize) -> usize` chooses a key's partition. |
/// | `params = P` | A `clap::Args` type, whose options join the command line. |
/// | `setup = f` | `fn(&P) -> S` or `fn() -> S`, run once before the job. |
/// | `state = T` | A `Default` type, of which each worker has its own. |
/// | `crate = path` | The path of `mapreduce_core`, if the dependency is renamed. |
///
/// A function may wrap what it returns in `JobResult`; with no `out`, an `Option` filters. A mapper
/// or reducer may end with `&S` (without `setup`, `&P`), then `&mut T`.
#[proc_macro_attribute]
pub fn mapreduce(args: TokenStream, item: TokenStream) -> TokenStream {
    let item = item.into();
    let keep_item = |error: syn::Error| {
        [error.into_compile_error(), Clone::clone(&item)]
            .into_iter()
            .collect()
    };
    job::expand_attribute(&args.into(), &item)
        .unwrap_or_else(keep_item)
        .into()
}

/// Makes a struct or enum a key, ordered as a derived `Ord` would order it.
///
/// Every field must be a key, and the type must be `Serialize`. If the dependency on
/// `mapreduce_core` is renamed, add `#[key(crate = path)]`.
#[proc_macro_derive(Key, attributes(key))]
pub fn derive_key(input: TokenStream) -> TokenStream {
    key::derive(input.into()).into()
}

/// Gives a struct the combiner `fn combine(&mut self, other: Self) -> JobResult`, field by field.
///
/// | Attribute of a field | Combined by |
/// |---|---|
/// | `#[combine(sum)]` | `combine::sum`; the field may be another struct with this derive |
/// | `#[combine(min)]`, `#[combine(max)]` | `combine::min`, `combine::max` |
/// | `#[combine(merge)]` | `combine::merge` |
/// | `#[combine(with = path)]` | any other combiner |
///
/// As a job's combiner, it fails exactly when the true total of a `sum` field does not fit. If the
/// dependency on `mapreduce_core` is renamed, add `#[combine(crate = path)]` to the struct.
#[proc_macro_derive(Combine, attributes(combine))]
pub fn derive_combine(input: TokenStream) -> TokenStream {
    combine::derive(&syn::parse_macro_input!(input)).into()
}
