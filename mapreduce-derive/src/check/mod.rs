//! Validates a declaration, and produces a [`Job`] that can be expanded.
//!
//! Only errors that are visible in the tokens are reported here. Whatever needs name resolution is
//! left to rustc, through the trait bounds in `mapreduce_core::job::macro_support`.

mod options;
pub(crate) mod pairs;
pub(crate) mod roles;

use syn::Type;

use self::pairs::InferredTypes;
use self::roles::OperatorFunction;
use crate::errors::ErrorCollector;
use crate::model::{Declaration, JobHeader, Options, Receiver};
use crate::types;
use crate::types::PairType;

/// A valid declaration, with the types inferred from its tokens.
pub(crate) struct Job<'a> {
    pub(crate) header: &'a JobHeader,
    pub(crate) options: &'a Options,
    pub(crate) receiver: Option<&'a Receiver>,
    pub(crate) mapper: OperatorFunction<'a>,
    pub(crate) reducer: Option<OperatorFunction<'a>>,
    /// The owned forms of the key and value that the mapper takes, if it takes two.
    pub(crate) input: Option<PairType>,
    pub(crate) mapped: InferredTypes,
    pub(crate) reduced: InferredTypes,
    /// What a `&S` parameter borrows, where the macro can tell.
    pub(crate) side: Option<Type>,
}

/// Adds to the `errors` of parsing, and fails if there are any at all.
pub(crate) fn check(declaration: &Declaration, mut errors: ErrorCollector) -> syn::Result<Job<'_>> {
    let Declaration {
        header, options, ..
    } = declaration;
    options::check_options(declaration, &mut errors);
    options::check_function_values(declaration, &mut errors);
    options::check_fixed_signatures(declaration, &mut errors);

    let mapper = options.mapper.as_ref();
    let mapper =
        mapper.and_then(|f| errors.record_error(roles::analyze_mapper(&f.value, declaration)));
    let reducer = options.reducer.as_ref();
    let reducer =
        reducer.and_then(|f| errors.record_error(roles::analyze_reducer(&f.value, declaration)));
    let last_operator = if options.map_only.is_some() {
        &mapper
    } else {
        &reducer
    };
    if mapper.is_some() {
        options::check_keyless(declaration, last_operator.as_ref(), &mut errors);
    }
    let job = mapper.map(|mapper| {
        let mapped = pairs::infer_mapped(&mapper, options, &mut errors);
        Job {
            header,
            options,
            receiver: declaration.receiver.as_ref(),
            input: pairs::infer_input(&mapper, options, &mut errors),
            reduced: pairs::infer_reduced(reducer.as_ref(), &mapped, options, &mut errors),
            side: infer_side_data(options),
            mapped,
            mapper,
            reducer,
        }
    });
    errors.finish()?;
    Ok(job.expect("check_options reports a missing mapper"))
}

fn infer_side_data(options: &Options) -> Option<Type> {
    match (&options.setup, &options.params) {
        (Some(setup), _) => {
            let output = setup.value.signature()?.output.as_ref()?;
            types::ok_type(output).and_then(types::to_nameable)
        }
        (None, Some(params)) => Some(params.value.clone()),
        (None, None) => Some(syn::parse_quote!(())),
    }
}
