//! Generated code neither sees the user's names nor hides them, and passes the strictest lints.

use mapreduce_core::prelude::*;

use crate::{to_json, to_owned_pairs};

/// Has none of the prelude, and gives its names other meanings.
#[no_implicit_prelude]
#[deny(
    warnings,
    clippy::pedantic,
    clippy::nursery,
    missing_docs,
    missing_debug_implementations,
    rust_2018_idioms,
    unused_qualifications,
    unused_results
)]
pub mod shadowed_prelude {
    use ::mapreduce_core as renamed;

    #[expect(dead_code, reason = "they only shadow standard names")]
    mod shadows {
        pub struct Result;
        pub struct Option;
        pub struct Vec;
        pub struct String;
        pub struct Clone;
        pub struct Send;
        pub struct Job;
        pub struct Mapper;
        pub struct Ok;
        pub struct Some;
        pub mod core {}
        pub mod std {}
        pub mod mapreduce_core {}
    }
    #[expect(unused_imports, reason = "as above")]
    use shadows::*;

    const fn length(line: &str) -> (usize, u64) {
        (line.len(), 1)
    }

    fn total(_: usize, ones: renamed::Values<'_, u64>) -> u64 {
        ones.sum()
    }

    renamed::defmapreduce!(pub inferred, mapper: length, reducer: total, state: u8, setup: || 1_u8);
    renamed::defmapreduce!(pub typed, mapper: length, reducer: total, types: (usize, u64), crate: renamed);
    renamed::defmapreduce! {
        /// Documented.
        #[doc = ::core::concat!("At ", "length.")]
        pub inline,
        mapper: |key: &str, _: &[u8]| -> (&str, u64) { (key, 1) },
        combiner: |total, one| *total += one,
        reducer: |_, totals| totals.sum(),
    }

    /// Documented.
    #[renamed::mapreduce(params = (), state = ::std::vec::Vec<::std::time::Duration>)]
    pub mod unusual_types {
        use ::std::cmp::Reverse;
        use ::std::time::Duration;

        fn map(line: &str, out: &mut renamed::Emit<Reverse<usize>, Duration>) {
            out.emit(Reverse(line.len()), Duration::ZERO);
        }

        fn reduce(_: Reverse<usize>, all: renamed::Values<'_, Duration>) -> Duration {
            all.sum()
        }
    }

    /// Documented.
    #[renamed::mapreduce(crate = renamed)]
    pub mod module {
        const fn map(line: &str) -> (&str, u64) {
            (line, 1)
        }
    }
}

#[test]
fn prelude_may_be_absent_or_shadowed() {
    let unusual = shadowed_prelude::get_unusual_types_job()
        .run_on(["a"])
        .unwrap();
    assert_eq!(unusual, [(std::cmp::Reverse(1), std::time::Duration::ZERO)]);
    assert_eq!(
        to_json(shadowed_prelude::get_inferred_job().run_on(["a", "b"])),
        "[[1,2]]"
    );
    assert_eq!(
        shadowed_prelude::get_typed_job()
            .run_on(["a", "b"])
            .unwrap(),
        [(1, 2)]
    );
    assert_eq!(
        shadowed_prelude::get_inline_job()
            .run_on(["a\tx", "a\ty"])
            .unwrap(),
        to_owned_pairs(&[("a", 2)])
    );
    assert_eq!(
        shadowed_prelude::get_module_job().run_on(["a"]).unwrap(),
        to_owned_pairs(&[("a", 1)])
    );
}

#[test]
fn functions_may_have_the_names_of_generated_variables() {
    fn record(line: &str) -> (&str, u64) {
        (line, 1)
    }
    fn mapper(total: &mut u64, one: u64) {
        *total += one;
    }
    fn values(_: &str, totals: Values<'_, u64>) -> u64 {
        totals.sum()
    }
    fn out() -> u64 {
        7
    }
    fn context() -> u64 {
        out()
    }
    defmapreduce!(named, mapper: record, combiner: mapper, reducer: values);
    defmapreduce! {
        swapped,
        mapper: |value: &str, key: &str| -> (String, u64) { (format!("{value}{key}"), out()) },
        reducer: |values, key| key.sum::<u64>() + context() + values.len() as u64,
    }
    assert_eq!(to_json(get_named_job().run_on(["a", "a"])), r#"[["a",2]]"#);
    assert_eq!(
        to_json(get_swapped_job().run_on(["a\tb"])),
        r#"[["ab",16]]"#
    );
}

#[test]
fn user_types_may_match_generated_type_names() {
    #[derive(serde::Serialize, Debug, PartialEq)]
    struct ClashMapper(u8);
    defmapreduce!(clash, mapper: |_: &str| -> ((), ClashMapper) { ((), ClashMapper(1)) }, map_only);
    assert_eq!(
        get_clash_job().run_on(["a"]).unwrap(),
        [((), ClashMapper(1))]
    );
}

#[test]
fn user_function_may_match_generated_function_name() {
    fn build(line: &str) -> (Box<str>, ()) {
        (line.into(), ())
    }
    defmapreduce!(built, mapper: build, types: (Box<str>, ()));
    assert_eq!(get_built_job().run_on(["a"]).unwrap(), [("a".into(), ())]);
}

#[test]
fn job_may_be_named_by_a_keyword_or_an_option() {
    defmapreduce!(r#match, mapper: |line: &str| -> (&str, ()) { (line, ()) });
    defmapreduce!(mapper, mapper: |line: &str| -> (&str, ()) { (line, ()) });
    assert_eq!(
        get_match_job().run_on(["a"]).unwrap(),
        get_mapper_job().run_on(["a"]).unwrap()
    );
}

macro_rules! count_by {
    ($vis:vis $name:ident, $key:ty, |$line:ident| $body:expr) => {
        defmapreduce! {
            $vis $name,
            mapper: |$line: &str, out: &mut Emit<$key, u64>| out.emit($body, 1),
            combiner: combine::sum,
        }
    };
}

macro_rules! forward {
    ($(#[$doc:meta])* $name:ident, $mapper:expr, $reducer:path, $types:ty) => {
        defmapreduce!($(#[$doc])* $name, mapper: $mapper, reducer: $reducer, types: $types);
    };
}

fn count(_: &str, seen: Values<'_, usize>) -> usize {
    seen.count()
}

count_by!(lengths, usize, |line| line.len());
count_by!(pub(crate) emit_lowercase, String, |out| out.to_lowercase());
forward!(
    /// Forwarded.
    forwarded, |line: &str, out| out.emit(line, 0), count, (String, usize)
);

#[test]
fn macro_rules_can_declare_jobs() {
    assert_eq!(get_lengths_job().run_on(["a", "b"]).unwrap(), [(1, 2)]);
    assert_eq!(
        get_emit_lowercase_job().run_on(["a", "A"]).unwrap(),
        to_owned_pairs(&[("a", 2)])
    );
    assert_eq!(
        get_forwarded_job().run_on(["a", "a"]).unwrap(),
        to_owned_pairs(&[("a", 2)])
    );
}

mod glob_source {
    pub mod shadowing {}
    pub const ONE: u8 = 1;
}
use glob_source::*;

#[mapreduce]
mod shadowing {
    fn map(line: &str) -> (&str, u8) {
        (line, ONE)
    }
}

#[test]
fn module_may_shadow_a_glob_import() {
    assert_eq!(
        get_shadowing_job().run_on(["a"]).unwrap(),
        to_owned_pairs(&[("a", 1)])
    );
}
