//! Support for the code that the macros generate. None of it is stable.
//!
//! It does two things that a macro cannot. It resolves the signature of a function given by path,
//! with one impl of [`MapFn`] or [`ReduceFn`] for each signature. And it checks each parameter
//! against the job's types through a dedicated trait, so that a mismatch gets a message with a
//! remedy. The parameter's type is always that trait's `Self`: rustc then defers the check until
//! the type is known, instead of inferring it from the only impl and reporting a plain mismatch
//! later. For the same reason a function is the last argument of its `call`.

mod closures;
pub(crate) mod context;
pub mod option_names;
pub(crate) mod params;
pub(crate) mod returns;
pub(crate) mod shapes;

pub use self::closures::{call_once, combine_field, keep_types};
pub use self::context::Context;
pub use self::params::{
    KeyParam, MapInput, PairInput, UnnamedTypeAddTypesOption, ValueParam, check_input, with_params,
};
pub use self::returns::{Plain, ReducerOutput, Returned, emit_inferred_pairs, emit_pairs};
pub use self::shapes::{MapFn, ReduceFn};
pub use crate::combine::sum::{Carries, sum_as};
pub use serde::Serialize;
