//! Checks of the options, and of the functions whose parameters have fixed meanings.

use quote::ToTokens;

use super::roles::{self, OperatorFunction, Role};
use crate::errors::ErrorCollector;
use crate::model::{Declaration, Function, OptionEntry, Signature, Syntax};
use crate::types::{self, PairType};

pub(super) fn check_options(declaration: &Declaration, errors: &mut ErrorCollector) {
    fn name<T>(entry: &Option<OptionEntry<T>>) -> Option<&syn::Ident> {
        entry.as_ref().map(|entry| &entry.name)
    }
    let options = &declaration.options;
    let job = &declaration.header.name;

    if let Some(map_only) = name(&options.map_only) {
        let shuffling = [
            name(&options.combiner),
            name(&options.reducer),
            name(&options.sort_values),
            name(&options.partitioner),
        ];
        if let Some(other) = shuffling.into_iter().flatten().next() {
            let message =
                format!("a `map_only` job groups nothing for `{other}`: remove one of them");
            errors.add_spanned(map_only, message);
        }
    } else if let (Some(flag), Some(other)) = (name(&options.sort_values), name(&options.combiner))
    {
        let message =
            format!("`{other}` leaves one value for `sort_values` to sort: remove one of them");
        errors.add_spanned(flag, message);
    }

    if let (Some(main), Some(receiver)) = (name(&options.main), &declaration.receiver) {
        if let Some(params) = name(&options.params) {
            let message = "with `main`, `Self` holds the job's parameters: move these into it, and remove `params`";
            errors.add_spanned(params, message);
        } else if !receiver.generics.params.is_empty() {
            let message = "`main` cannot choose the generic arguments: remove it, and call the constructor in your own `fn main`";
            errors.add_spanned(main, message);
        }
    }

    if options.has_parse_error {
        return;
    }
    if options.mapper.is_none() {
        let remedy = match declaration.syntax {
            Syntax::Inline => "add `mapper: |line: &str, out: &mut Emit<K, V>| ..`",
            Syntax::Impl => {
                "add `fn map(&self, line: &str, out: &mut Emit<K, V>)` to the impl block"
            }
            _ => "add `fn map(line: &str, out: &mut Emit<K, V>)` to the module",
        };
        errors.add_spanned(job, format!("`{job}` has no mapper: {remedy}"));
    }
    if let (Some(types), None) = (&options.types, &options.reducer)
        && let Some(PairType { key, value }) = &types.value.reduced
        && let mapped = &types.value.mapped
        && [key, value].map(types::format_type)
            != [&mapped.key, &mapped.value].map(types::format_type)
    {
        let message = "only a reducer changes the types: add one, or remove the `-> (..)`";
        errors.add_spanned(quote::quote!(#key #value), message);
    }
}

/// Checks the combiner, partitioner and setup function, whose parameters have fixed meanings.
pub(super) fn check_fixed_signatures(declaration: &Declaration, errors: &mut ErrorCollector) {
    let options = &declaration.options;
    let mut check = |entry: &Option<OptionEntry<Function>>,
                     is_valid: &dyn Fn(&Signature) -> bool,
                     message: &str| {
        if let Some(signature) = entry.as_ref().and_then(|entry| entry.value.signature())
            && errors
                .record_error(roles::reject_async(signature))
                .is_some()
            && !is_valid(signature)
        {
            errors.add_spanned(&signature.list, message);
        }
    };
    check(
        &options.combiner,
        &|signature| match &signature.params[..] {
            [into, value] => {
                into.ty.as_ref().is_none_or(|ty| {
                    let returns_value = signature
                        .output
                        .as_ref()
                        .is_none_or(|output| types::ok_type(output).is_some());
                    types::is_mut_reference(ty)
                        || types::as_reference(ty).is_none() && returns_value
                }) && !value
                    .ty
                    .as_ref()
                    .is_some_and(|ty| types::is_named(ty, &["Values"]))
            }
            _ => false,
        },
        "a combiner merges two values, and sees no key: write `(into: &mut V, value: V)` or `(left: V, right: V) -> V`",
    );
    check(
        &options.partitioner,
        &|signature| signature.params.len() == 2,
        "a partitioner chooses a key's partition: write `(key: &K, parts: usize) -> usize`",
    );
    let params = declaration.syntax.option("params", "Type");
    match &options.params {
        Some(_) => check(
            &options.setup,
            &|signature| signature.params.len() <= 1,
            "a setup function takes only the job's parameters: write `(params: &Params)`",
        ),
        None => check(
            &options.setup,
            &|signature| signature.params.is_empty() || options.has_parse_error,
            &format!("the job has no parameters to pass to `setup`: add {params}, or take nothing"),
        ),
    }
}

/// Checks that the function that `keyless` applies to returns its rows.
pub(super) fn check_keyless(
    declaration: &Declaration,
    last_operator: Option<&OperatorFunction<'_>>,
    errors: &mut ErrorCollector,
) {
    let options = &declaration.options;
    let Some(keyless) = &options.keyless else {
        return;
    };
    let message = match last_operator {
        None if options.reducer.is_some() || options.has_parse_error => return,
        None => {
            "`keyless` makes the reducer's result the whole row: add a reducer or `map_only`; or, for one grand total, remove it and emit the key `()`"
        }
        Some(operator) if operator.param(Role::Out).is_some() => {
            "`keyless` applies to a function that returns its rows: remove it, and emit to an `Emit<(), Row>`"
        }
        Some(mapper) if options.is_keyless_mapper() && mapper.output().is_none() => {
            "`keyless` needs the mapper's return type: write it on the closure, or put `#[mapreduce]` on the function"
        }
        Some(_) => return,
    };
    errors.add_spanned(&keyless.name, message);
}

/// Reports what is syntactically wrong with the value of an option that names a function.
pub(super) fn check_function_values(declaration: &Declaration, errors: &mut ErrorCollector) {
    let Declaration {
        options, syntax, ..
    } = declaration;
    let entries = [
        &options.mapper,
        &options.combiner,
        &options.reducer,
        &options.partitioner,
        &options.setup,
    ];
    for OptionEntry { name, value } in entries.into_iter().flatten() {
        let text = types::format_type(value.to_token_stream());
        match value {
            Function::Path(_)
                if name == "reducer" && text.rsplit("::").nth(1) == Some("combine") =>
            {
                let option = syntax.option("combiner", &text);
                let message =
                    format!("`{text}` is a combiner: write {option}, which needs no reducer");
                errors.add_spanned(value, message);
            }
            Function::Path(syn::Expr::Tuple(_)) if name != "combiner" => {
                errors.add_spanned(
                    value,
                    "only a combiner can be a tuple: write a closure or a function's name",
                );
            }
            Function::Closure(closure) => {
                errors.record_error(closure.body.check_emitted_keys());
                let params = closure.signature.params.iter().map(|param| &param.pat);
                if let Some(variable) = closure.body.find_capture(params) {
                    let message = format!(
                        "`{variable}` is not declared in this closure, and a job cannot capture \
                         variables: make it a field of a struct, and declare the job as \
                         `#[mapreduce] impl Struct {{ fn map(&self, ..) }}`"
                    );
                    errors.add_spanned(variable, message);
                }
            }
            _ => {}
        }
    }
}
