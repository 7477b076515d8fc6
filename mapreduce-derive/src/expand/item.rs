//! The item under `#[mapreduce]`, with the constructor added.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::{
    Attribute, ImplItem, Item, Path, Signature, Visibility, parse_quote, parse_quote_spanned,
};

use super::span::quote_at;
use super::{Expansion, to_type_name};
use crate::check::Job;
use crate::parse::attribute::FUNCTIONS;
use crate::types;

pub(crate) fn expand(expansion: &Expansion<'_>, mut item: Item) -> TokenStream {
    add_bounds_to_functions(expansion, &mut item);
    let constructor = match &mut item {
        Item::Mod(module) => {
            let (_, items) = module.content.as_mut().expect("the parser requires a body");
            add_constructor_to_module(expansion, items)
        }
        _ => expansion.expand_constructor_and_main(),
    };
    quote!(#item #constructor)
}

/// Defines the constructor inside the module, where the functions' types resolve. Returns the
/// constructor that is next to the module and calls it. A `use` would be shorter, but an import
/// through a macro-generated module is ambiguous wherever a glob imports the same name.
fn add_constructor_to_module(expansion: &Expansion<'_>, items: &mut Vec<Item>) -> TokenStream {
    let header = expansion.job.header;
    let (location, name, vis) = (&expansion.location, &header.name, &header.vis);
    let mut generated = expansion.expand_constructor(quote!(pub(super)));
    let job_type = expansion.expand_job_type_with(|ty, role| {
        if types::is_standard(ty) {
            return ty.to_token_stream();
        }
        let alias = expansion.create_unique_ident(to_type_name(name) + role, "Inner");
        generated.extend(quote_at!(location=> pub(super) type #alias = #ty;));
        quote!(#name::#alias)
    });
    publish_result_types(expansion.job, items);
    items.push(Item::Verbatim(generated));

    let (attrs, constructor) = (expansion.expand_constructor_attrs(), header.constructor());
    let main = expansion.expand_main();
    quote_at! {location=>
        #attrs
        #vis fn #constructor() -> #job_type {
            #name::#constructor()
        }

        #main
    }
}

/// Adds `use super::*` to a module.
pub(crate) fn import_parent_names(item: &mut Item) {
    let is_glob = |item: &Item| matches!(item, Item::Use(import) if import.attrs.is_empty() && types::format_type(&import.tree) == "super::*");
    if let Item::Mod(module) = item
        && let Some((_, items)) = &mut module.content
        && !items.iter().any(is_glob)
    {
        let glob =
            parse_quote_spanned!(Span::mixed_site()=> #[allow(unused_imports)] use super::*;);
        items.insert(0, glob);
    }
}

/// The attributes and signature of each direct child of a module or impl block; `None` for a child
/// that is not one of the job's functions.
fn list_members(item: &mut Item) -> Vec<Option<(&mut Vec<Attribute>, &mut Signature)>> {
    let members: Vec<_> = match item {
        Item::Mod(module) => (module.content.iter_mut().flat_map(|(_, items)| items))
            .map(|item| match item {
                Item::Fn(function) => Some((&mut function.attrs, &mut function.sig)),
                _ => None,
            })
            .collect(),
        Item::Impl(block) => (block.items.iter_mut())
            .map(|item| match item {
                ImplItem::Fn(function) => Some((&mut function.attrs, &mut function.sig)),
                _ => None,
            })
            .collect(),
        _ => Vec::new(),
    };
    let has_role = |signature: &Signature| FUNCTIONS.iter().any(|role| signature.ident == role.0);
    (members.into_iter())
        .map(|member| member.filter(|(_, signature)| has_role(signature)))
        .collect()
}

/// Adds the generated items' `where` predicates to the job's functions that name those types.
fn add_bounds_to_functions(expansion: &Expansion<'_>, item: &mut Item) {
    let mut signatures = match item {
        Item::Fn(function) => vec![&mut function.sig],
        _ => Vec::from_iter((list_members(item).into_iter().flatten()).filter_map(
            |(_, signature)| {
                (signature.ident == "map" || signature.ident == "reduce").then_some(signature)
            },
        )),
    };
    for (ty, predicate) in expansion.collect_bounds() {
        for signature in &mut signatures {
            if types::format_type(&signature).contains(&types::format_type(ty)) {
                let clause = signature.generics.make_where_clause();
                clause.predicates.push(parse_quote!(#predicate));
            }
        }
    }
}

/// Makes private types in the constructor's return type `pub(super)`, since it could not be called
/// otherwise.
fn publish_result_types(job: &Job<'_>, items: &mut [Item]) {
    let (key, value) = (&job.reduced.key, &job.reduced.value);
    let input = job.input.iter().flat_map(|pair| [&pair.key, &pair.value]);
    let named = quote!(#key #value #(#input)*);
    for item in items {
        let (vis, name) = match item {
            Item::Struct(item) => (&mut item.vis, &item.ident),
            Item::Enum(item) => (&mut item.vis, &item.ident),
            _ => continue,
        };
        if matches!(vis, Visibility::Inherited)
            && types::contains_ident(named.clone(), &name.to_string())
        {
            *vis = parse_quote!(pub(super));
        }
    }
}

/// A macro cannot evaluate `cfg`. So if one of the job's functions has one, this returns the item
/// twice, with the function and without, and rustc expands the copy that applies.
pub(crate) fn split_on_cfg(item: &Item, args: &TokenStream, krate: &Path) -> Option<TokenStream> {
    let (mut with, mut without) = (item.clone(), item.clone());
    let mut members = list_members(&mut with).into_iter().enumerate();
    let (index, cfg) = members.find_map(|(index, member)| {
        let (attrs, _) = member?;
        let cfg_index = attrs.iter().position(|attr| attr.path().is_ident("cfg"))?;
        Some((index, attrs.remove(cfg_index)))
    })?;
    match &mut without {
        Item::Mod(module) => drop(module.content.as_mut()?.1.remove(index)),
        Item::Impl(block) => drop(block.items.remove(index)),
        _ => return None,
    }
    let condition = &cfg.meta.require_list().ok()?.tokens;
    Some(quote_spanned! {Span::call_site()=>
        #[cfg(#condition)] #[#krate::mapreduce(#args)] #with
        #[cfg(not(#condition))] #[#krate::mapreduce(#args)] #without
    })
}
