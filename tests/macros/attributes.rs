//! Visibility, `cfg` and lint attributes carry through.

#![deny(warnings, unfulfilled_lint_expectations)]

use mapreduce_core::prelude::*;

use crate::to_owned_pairs;

mod outer {
    pub(super) mod inner {
        use mapreduce_core::prelude::*;

        defmapreduce!(pub(in crate::attributes) inline, mapper: |line: &str| -> (&str, u8) { (line, 1) });

        #[mapreduce]
        pub(in super::super) mod two_up {
            fn map(line: &str) -> (&str, u8) {
                (line, 2)
            }
        }

        #[mapreduce]
        pub(super) mod one_up {
            fn map(line: &str) -> (&str, u8) {
                (line, 3)
            }
        }
    }

    pub(super) fn one_up() -> mapreduce_core::Job<String, u8> {
        inner::get_one_up_job()
    }
}

#[test]
fn constructor_has_job_visibility() {
    let jobs = [
        outer::inner::get_inline_job(),
        outer::inner::get_two_up_job(),
        outer::one_up(),
    ];
    let results = jobs.map(|job| job.run_on(["a"]).unwrap()[0].1);
    assert_eq!(results, [1, 2, 3]);
}

defmapreduce!(#[cfg(not(test))] chosen, mapper: no_such_function);
defmapreduce!(#[cfg(test)] chosen, mapper: |line: &str| -> (&str, u8) { (line, 1) });

#[mapreduce]
#[cfg(not(test))]
mod conditional {
    fn map(line: NoSuchType) {}
}

#[mapreduce]
#[cfg(test)]
mod conditional {
    #[cfg(not(test))]
    fn map(line: NoSuchType) {}

    #[cfg(test)]
    fn map(line: &str) -> (&str, u8) {
        (line, 2)
    }

    #[cfg(not(test))]
    fn reduce(key: NoSuchType) {}

    #[cfg(test)]
    fn combine(total: &mut u8, value: u8) {
        *total += value;
    }
}

#[test]
fn cfg_applies_to_a_job_and_to_each_function_of_a_module() {
    assert_eq!(
        get_chosen_job().run_on(["a"]).unwrap(),
        to_owned_pairs(&[("a", 1)])
    );
    assert_eq!(
        get_conditional_job().run_on(["a", "a"]).unwrap(),
        to_owned_pairs(&[("a", 4)])
    );
}

#[test]
fn lint_attributes_apply_to_functions() {
    defmapreduce!(#[expect(unused_variables)] inline, mapper: |line: &str| -> (u8, u8) { (1, 1) });
    defmapreduce!(param, mapper: |#[expect(unused_variables)] line: &str| -> (u8, u8) { (2, 2) });
    #[mapreduce]
    #[expect(unused_variables)]
    mod module {
        fn map(line: &str) -> (u8, u8) {
            (3, 3)
        }
    }
    let jobs = [get_inline_job(), get_param_job(), get_module_job()];
    assert_eq!(
        jobs.map(|job| job.run_on(["a"]).unwrap()[0]),
        [(1, 1), (2, 2), (3, 3)]
    );
}

// Never run, so `deny(warnings)` fails unless the `allow` reaches the generated constructor.
#[mapreduce]
#[allow(dead_code)]
mod unused_module {
    fn map(line: &str) -> (&str, ()) {
        (line, ())
    }
}
