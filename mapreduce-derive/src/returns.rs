//! The structure of a return type: the wrappers around each emitted item.

use syn::{GenericArgument, PathArguments, Type, TypeParamBound};

use crate::types;

/// A wrapper that the generated code unwraps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Wrapper {
    /// `JobResult<T>` or `Result<T, E>`, whose error is propagated.
    Result,
    /// `Option<T>`, which filters.
    Option,
    /// An iterator or a collection, each of whose items is emitted.
    Iterator,
}

/// A return type, split into its wrappers, outermost first, and the type inside them.
pub(crate) struct ReturnShape<'a> {
    pub(crate) wrappers: Vec<Wrapper>,
    pub(crate) item: &'a Type,
}

impl<'a> ReturnShape<'a> {
    /// Splits a mapper's return type, in which wrappers nest freely.
    pub(crate) fn of_mapper(ty: &'a Type) -> Self {
        let mut shape = Self::new(ty);
        while shape.unwrap_result()
            || shape.unwrap(Wrapper::Option, |ty| first_argument(ty, &["Option"]))
            || shape.unwrap(Wrapper::Iterator, iterator_item)
            || shape.unwrap(Wrapper::Iterator, collection_item)
        {}
        shape
    }

    /// Splits a reducer's return type. A collection, or a second `Option`, is the value itself.
    pub(crate) fn of_reducer(ty: &'a Type) -> Self {
        let mut shape = Self::new(ty);
        shape.unwrap_result();
        shape.unwrap(Wrapper::Option, |ty| first_argument(ty, &["Option"]));
        shape.unwrap(Wrapper::Iterator, iterator_item);
        shape
    }

    fn new(item: &'a Type) -> Self {
        let wrappers = Vec::new();
        Self { wrappers, item }
    }

    fn unwrap_result(&mut self) -> bool {
        self.unwrap(Wrapper::Result, |ty| first_argument(ty, types::RESULTS))
    }

    /// Records `wrapper` if `find_inner` recognizes the current item, and returns whether it did.
    fn unwrap(&mut self, wrapper: Wrapper, find_inner: fn(&Type) -> Option<&Type>) -> bool {
        let Some(inner) = find_inner(self.item) else {
            return false;
        };
        self.wrappers.push(wrapper);
        self.item = inner;
        true
    }
}

fn first_argument<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Type> {
    types::type_arguments(ty, names)?.first().copied()
}

/// Returns `T` for `Vec<T>` and `[T; N]`.
fn collection_item(ty: &Type) -> Option<&Type> {
    match types::strip_parens(ty) {
        Type::Array(array) => Some(&array.elem),
        _ => first_argument(ty, &["Vec"]),
    }
}

/// Returns `T` for `impl Iterator<Item = T>` and `Box<dyn Iterator<Item = T>>`.
fn iterator_item(ty: &Type) -> Option<&Type> {
    let names = ["Iterator", "DoubleEndedIterator", "ExactSizeIterator"];
    find_item_binding(first_argument(ty, &["Box"]).unwrap_or(ty), &names)
}

/// Returns `T` for `impl Trait<Item = T>` or `dyn Trait<Item = T>`, if `Trait` is in `trait_names`.
pub(crate) fn find_item_binding<'a>(ty: &'a Type, trait_names: &[&str]) -> Option<&'a Type> {
    let bounds = match types::strip_parens(ty) {
        Type::ImplTrait(opaque) => &opaque.bounds,
        Type::TraitObject(object) => &object.bounds,
        _ => return None,
    };
    bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else {
            return None;
        };
        let segment = bound.path.segments.last()?;
        let PathArguments::AngleBracketed(list) = &segment.arguments else {
            return None;
        };
        match list.args.first()? {
            GenericArgument::AssocType(binding)
                if trait_names.iter().any(|name| segment.ident == name) =>
            {
                Some(&binding.ty)
            }
            _ => None,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe(split: fn(&Type) -> ReturnShape<'_>, text: &str) -> String {
        let ty = syn::parse_str(text).unwrap();
        let shape = split(&ty);
        format!("{:?} {}", shape.wrappers, types::format_type(shape.item))
    }

    #[test]
    fn mapper_wrappers_nest_freely() {
        let describe = |text| describe(|ty| ReturnShape::of_mapper(ty), text);
        assert_eq!(describe("(K, Vec<V>)"), "[] (K, Vec<V>)");
        assert_eq!(describe("JobResult<Vec<Pair>>"), "[Result, Iterator] Pair");
        assert_eq!(
            describe("Option<impl Iterator<Item = io::Result<Pair>> + '_>"),
            "[Option, Iterator, Result] Pair"
        );
    }

    #[test]
    fn reducer_unwraps_one_result_and_one_option() {
        let describe = |text| describe(|ty| ReturnShape::of_reducer(ty), text);
        assert_eq!(describe("io::Result<Option<u64>>"), "[Result, Option] u64");
        assert_eq!(describe("Option<Option<u64>>"), "[Option] Option<u64>");
        assert_eq!(describe("Option<()>"), "[Option] ()");
        assert_eq!(describe("Vec<u64>"), "[] Vec<u64>");
    }
}
