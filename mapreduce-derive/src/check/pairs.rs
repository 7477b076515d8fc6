//! Infers the key and value types of a job's input, its mapper's output and its reducer's output.

use syn::Type;

use super::roles::{OperatorFunction, Role};
use crate::body::TailExpression;
use crate::errors::ErrorCollector;
use crate::model::Options;
use crate::returns::ReturnShape;
use crate::types::PairType;
use crate::types::{self, format_type};

/// A key type and a value type, each `None` where only the compiler can tell.
#[derive(Clone, Default)]
pub(crate) struct InferredTypes {
    pub(crate) key: Option<Type>,
    pub(crate) value: Option<Type>,
}

impl InferredTypes {
    pub(crate) fn both(&self) -> Option<(&Type, &Type)> {
        self.key.as_ref().zip(self.value.as_ref())
    }
}

/// Standard types that cannot be keys, each with the replacement to suggest.
const UNORDERED_TYPES: [(&str, &str); 2] = [
    ("HashMap", "a sorted `Vec` of its pairs"),
    ("HashSet", "a sorted `Vec` of its items"),
];

pub(super) fn infer_input(
    mapper: &OperatorFunction<'_>,
    options: &Options,
    errors: &mut ErrorCollector,
) -> Option<PairType> {
    if let Some(input) = &options.input {
        if mapper.param(Role::Record).is_some() {
            let message = "the mapper takes one record, not a key and a value: remove `input`";
            errors.add_spanned(&input.name, message);
        }
        return Some(to_owned_pair(&input.value));
    }
    let type_of_role = |role| types::to_nameable(mapper.type_of(role)?);
    Some(to_owned_pair(&PairType {
        key: type_of_role(Role::InputKey)?,
        value: type_of_role(Role::InputValue)?,
    }))
}

fn to_owned_pair(pair: &PairType) -> PairType {
    PairType {
        key: types::to_owned_type(&pair.key),
        value: types::to_owned_type(&pair.value),
    }
}

pub(super) fn infer_mapped(
    mapper: &OperatorFunction<'_>,
    options: &Options,
    errors: &mut ErrorCollector,
) -> InferredTypes {
    let annotated = match (&options.types, mapper.param(Role::Out)) {
        (Some(types), _) => Some(types.value.mapped.clone()),
        (None, Some(out)) => out.ty.as_ref().and_then(types::emit_arguments),
        (None, None) => mapper
            .output()
            .map(|output| ReturnShape::of_mapper(output).item)
            .and_then(|item| {
                if options.is_keyless_mapper() {
                    return Some(PairType {
                        key: syn::parse_quote!(()),
                        value: item.clone(),
                    });
                }
                types::as_pair(item)
            })
            .map(|pair| PairType {
                // A returned key may borrow, as an emitted one may.
                key: if key_borrows(&pair.key) {
                    types::to_owned_type(&pair.key)
                } else {
                    pair.key
                },
                value: pair.value,
            }),
    };
    annotated.map_or_else(InferredTypes::default, |pair| check_pair(&pair, errors))
}

pub(super) fn infer_reduced(
    reducer: Option<&OperatorFunction<'_>>,
    mapped: &InferredTypes,
    options: &Options,
    errors: &mut ErrorCollector,
) -> InferredTypes {
    let Some(reducer) = reducer else {
        return mapped.clone();
    };
    let declared = options.types.as_ref().map(|types| &types.value);
    let annotated = declared.and_then(|types| types.reduced.clone());
    if let Some(pair) =
        annotated.or_else(|| reducer.type_of(Role::Out).and_then(types::emit_arguments))
    {
        return check_pair(&pair, errors);
    }
    let out = reducer.param(Role::Out);
    let returns_value = out.is_none() && reducer.function.signature().is_some();
    let mapped = &InferredTypes {
        key: match options.keyless {
            Some(_) => Some(syn::parse_quote!(())),
            None => mapped.key.clone(),
        },
        value: mapped.value.clone(),
    };
    match reducer
        .output()
        .map(|output| ReturnShape::of_reducer(output).item)
    {
        Some(value) if returns_value => InferredTypes {
            key: mapped.key.clone(),
            value: check_value_type(value, errors),
        },
        _ if declared.is_some() || out.is_some_and(|out| out.ty.is_none()) => mapped.clone(),
        _ if returns_value && reducer.function.tail() == TailExpression::Sum => mapped.clone(),
        _ => InferredTypes {
            key: mapped
                .key
                .clone()
                .filter(|_| returns_value || options.keyless.is_some()),
            value: None,
        },
    }
}

fn check_pair(pair: &PairType, errors: &mut ErrorCollector) -> InferredTypes {
    let PairType { key, value } = pair;
    if key_borrows(key) {
        let owned = format_type(types::to_owned_type(key));
        let message = format!(
            "a key type owns its data: write `{owned}`; `emit` still takes a `{}`, with no copy",
            format_type(key)
        );
        errors.add_spanned(key, message);
    } else if let Some((name, remedy)) = UNORDERED_TYPES
        .iter()
        .find(|(name, _)| types::is_named(key, &[name]))
    {
        errors.add_spanned(
            key,
            format!("a `{name}` has no order, so it cannot be a key: use {remedy}"),
        );
    }
    InferredTypes {
        key: types::to_nameable(key),
        value: check_value_type(value, errors),
    }
}

fn check_value_type(value: &Type, errors: &mut ErrorCollector) -> Option<Type> {
    if borrows(value) {
        let owned = format_type(types::to_owned_type(value));
        errors.add_spanned(
            value,
            format!("a value outlives its record, so it owns its data: write `{owned}`"),
        );
    }
    types::to_nameable(value)
}

/// A key is decoded, so not even a `'static` reference can be one.
fn key_borrows(key: &Type) -> bool {
    borrows(key) || format_type(key).contains('&')
}

/// Whether the type syntactically holds a reference, other than a `'static` one.
fn borrows(ty: &Type) -> bool {
    let has_lifetime = format_type(types::with_lifetimes(ty, "static")) != format_type(ty);
    match types::strip_parens(ty) {
        _ if has_lifetime => true,
        Type::Reference(reference) => reference.lifetime.is_none(),
        Type::Tuple(tuple) => tuple.elems.iter().any(borrows),
        _ => types::type_arguments(ty, &["Option", "Vec", "Reverse"])
            .is_some_and(|list| list.into_iter().any(borrows)),
    }
}
