//! `#[mapreduce(option = value, ..)]` on a function, a module or an impl block.

use heck::ToSnakeCase;
use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use strsim::osa_distance;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{
    Attribute, FnArg, GenericParam, ImplItem, Item, ItemFn, ItemImpl, ItemMod, ReturnType, Safety,
    Type, Visibility, parse_quote_spanned,
};

use super::options;
use crate::errors::{ErrorCollector, fail};
use crate::model::{
    Declaration, Function, JobHeader, OptionEntry, Options, Param, Receiver, Signature, Syntax,
};
use crate::types;

/// The function names that a module or impl block may define, each with its equivalent option.
pub(crate) const FUNCTIONS: [(&str, &str); 5] = [
    ("map", "mapper"),
    ("combine", "combiner"),
    ("reduce", "reducer"),
    ("partition", "partitioner"),
    ("setup", "setup"),
];

/// A function of the annotated item, with its visibility.
type Member<'a> = (&'a Visibility, &'a syn::Signature);

/// Fails only if `item` cannot be a job; any other error goes to `errors`.
pub(crate) fn parse(
    args: &TokenStream,
    item: &Item,
    errors: &mut ErrorCollector,
) -> syn::Result<Declaration> {
    match item {
        Item::Fn(function) => Ok(parse_function(args, function, errors)),
        Item::Mod(module) if module.content.is_some() => Ok(parse_module(args, module, errors)),
        Item::Impl(block) if block.trait_.is_none() => parse_impl(args, block, errors),
        _ => Err(syn::Error::new(
            Span::call_site(),
            "`#[mapreduce]` goes on a mapper function, or on a module or inherent impl block \
             that has a `fn map` inside its braces",
        )),
    }
}

fn parse_function(args: &TokenStream, item: &ItemFn, errors: &mut ErrorCollector) -> Declaration {
    let mut options = parse_options(args.clone(), errors);
    let result = set_function(&mut options.mapper, &item.sig, None);
    options.has_parse_error |= errors.record_error(result).is_none();
    Declaration {
        syntax: Syntax::Function,
        header: create_header(&item.attrs, &item.vis, item.sig.ident.clone()),
        receiver: None,
        options,
    }
}

fn parse_module(args: &TokenStream, module: &ItemMod, errors: &mut ErrorCollector) -> Declaration {
    let items = module.content.iter().flat_map(|(_, items)| items);
    let members = Vec::from_iter(items.filter_map(|item| match item {
        Item::Fn(function) => Some((&function.vis, &function.sig)),
        _ => None,
    }));
    let mut options = parse_options(args.clone(), errors);
    set_functions(&mut options, &members, &quote!(#args #module), None, errors);
    Declaration {
        syntax: Syntax::Module,
        header: create_header(&module.attrs, &module.vis, module.ident.clone()),
        receiver: None,
        options,
    }
}

fn parse_impl(
    args: &TokenStream,
    block: &ItemImpl,
    errors: &mut ErrorCollector,
) -> syn::Result<Declaration> {
    let Type::Path(path) = types::strip_parens(&block.self_ty) else {
        return fail(
            &block.self_ty,
            "a job is named after its type: use a struct or enum",
        );
    };
    let type_name = &path.path.segments[path.path.segments.len() - 1].ident;
    let name = type_name.unraw().to_string().to_snake_case();
    let mut ty = (*block.self_ty).clone();
    if block.generics.lifetimes().next().is_none() {
        ty = syn::parse2(types::with_lifetimes(ty, "static"))?;
    }
    let members = Vec::from_iter(block.items.iter().filter_map(|item| match item {
        ImplItem::Fn(function) => Some((&function.vis, &function.sig)),
        _ => None,
    }));
    let mut options = parse_options(replace_self(args.clone(), &ty), errors);
    set_functions(
        &mut options,
        &members,
        &quote!(#args #block),
        Some(&ty),
        errors,
    );
    // An impl block has no visibility, so the constructor takes that of `map`.
    let mapper = members
        .iter()
        .find(|(_, signature)| signature.ident == "map");
    let visibility = mapper.map_or(&Visibility::Inherited, |member| member.0);
    Ok(Declaration {
        syntax: Syntax::Impl,
        header: create_header(
            &block.attrs,
            visibility,
            Ident::new(&name, type_name.span()),
        ),
        receiver: Some(Receiver {
            ty,
            generics: block.generics.clone(),
        }),
        options,
    })
}

/// Gives the constructor the documentation, lint levels and deprecation of the annotated item.
fn create_header(item_attrs: &[Attribute], vis: &Visibility, name: Ident) -> JobHeader {
    let mut attrs: Vec<Attribute> = Vec::new();
    for Attribute { meta, .. } in item_attrs {
        let has_name = |name| meta.path().is_ident(name);
        match meta.require_list() {
            Ok(list) if has_name("allow") || has_name("expect") => {
                let lints = &list.tokens;
                attrs.push(syn::parse_quote!(#[allow(#lints)]));
            }
            _ if has_name("doc") => attrs.push(syn::parse_quote!(#[#meta])),
            _ if has_name("deprecated") => {
                attrs.push(syn::parse_quote!(#[#meta]));
                attrs.push(syn::parse_quote!(#[allow(deprecated)]));
            }
            _ => {}
        }
    }
    JobHeader::new(attrs, vis.clone(), name)
}

fn parse_options(args: TokenStream, errors: &mut ErrorCollector) -> Options {
    let parser = |input: ParseStream<'_>| Ok(options::parse(input, Syntax::Module, errors));
    // The only failure left is stray tokens within an option, which has been reported.
    parser.parse2(args).unwrap_or_default()
}

/// Assigns each of `members` that has a name in [`FUNCTIONS`] to its option.
fn set_functions(
    options: &mut Options,
    members: &[Member<'_>],
    source: &TokenStream,
    self_type: Option<&Type>,
    errors: &mut ErrorCollector,
) {
    let slots = [
        &mut options.mapper,
        &mut options.combiner,
        &mut options.reducer,
        &mut options.partitioner,
        &mut options.setup,
    ];
    for (slot, (name, option)) in slots.into_iter().zip(FUNCTIONS) {
        let mut signatures = members.iter().map(|member| member.1);
        let result = match signatures.find(|signature| signature.ident == name) {
            Some(signature) if name == "partition" && is_helper(signature, slot, source) => Ok(()),
            Some(signature) => set_function(slot, signature, self_type),
            None if slot.is_none() => reject_misspelled_function(members, source, name, option),
            None => Ok(()),
        };
        options.has_parse_error |= errors.record_error(result).is_none();
    }
}

/// Whether a `fn partition` is an ordinary function: other code refers to it, and either the
/// `partitioner` option is set or the function does not return a partition index.
fn is_helper(
    signature: &syn::Signature,
    partitioner: &Option<OptionEntry<Function>>,
    source: &TokenStream,
) -> bool {
    let returns_index =
        matches!(&signature.output, ReturnType::Type(_, ty) if types::is_named(ty, &["usize"]));
    types::count_ident(source.clone(), "partition") > 1 && (partitioner.is_some() || !returns_index)
}

fn set_function(
    slot: &mut Option<OptionEntry<Function>>,
    signature: &syn::Signature,
    self_type: Option<&Type>,
) -> syn::Result<()> {
    let name = signature.ident.clone();
    if let Some(OptionEntry { name: option, .. }) = slot {
        let message = format!("the job has a `fn {name}` already: remove it or `{option}`");
        return fail(option, message);
    }
    let path = match self_type {
        Some(ty) => replace_self(quote!(Self::#name), ty),
        None => name.to_token_stream(),
    };
    let value = Function::Item(path, parse_signature(signature, self_type)?);
    *slot = Some(OptionEntry { name, value });
    Ok(())
}

/// Rejects an unused function with a similar name: the job would run without it and give a wrong
/// result.
fn reject_misspelled_function(
    members: &[Member<'_>],
    source: &TokenStream,
    name: &str,
    option: &str,
) -> syn::Result<()> {
    let is_misspelled = |(visibility, signature): &&Member<'_>| {
        let actual = signature.ident.to_string();
        let is_similar = osa_distance(&actual, name).min(osa_distance(&actual, option)) <= 1;
        // A public function may have callers that this macro cannot see.
        let is_private = matches!(visibility, Visibility::Inherited);
        (actual == option || is_similar && is_private)
            && types::count_ident(source.clone(), &actual) == 1
    };
    match members.iter().find(is_misspelled) {
        Some((_, syn::Signature { ident, .. })) => fail(
            ident,
            format!("nothing calls `{ident}`: to make it the job's {option}, name it `{name}`"),
        ),
        None => Ok(()),
    }
}

fn parse_signature(sig: &syn::Signature, self_type: Option<&Type>) -> syn::Result<Signature> {
    if let Safety::Unsafe(token) = &sig.safety {
        return fail(
            token,
            "a job's function is called from safe code: remove `unsafe`",
        );
    }
    let mut generics = sig.generics.params.iter();
    if let Some(generic) = generics.find(|param| !matches!(param, GenericParam::Lifetime(_))) {
        return fail(
            generic,
            "a job's function cannot be generic: write the concrete type",
        );
    }
    let resolve_type = |ty: &Type| match self_type {
        Some(self_type) => syn::parse2(replace_self(ty.to_token_stream(), self_type)),
        None => Ok(ty.clone()),
    };
    let mut params = Vec::new();
    for input in &sig.inputs {
        match input {
            FnArg::Typed(typed) => params.push(Param {
                attrs: Vec::new(),
                pat: (*typed.pat).clone(),
                ty: Some(resolve_type(&typed.ty)?),
            }),
            FnArg::Receiver(receiver) if self_type.is_none() => {
                return fail(
                    receiver,
                    "put `#[mapreduce]` on the impl block, and name this `map`",
                );
            }
            FnArg::Receiver(receiver) => {
                let text = types::format_type(receiver);
                if !text.contains('&') || text.contains("mut ") {
                    let message = "all workers share `self`: take `&self`, and keep mutable data \
                                   in a `&mut T` parameter with the option `state = T`";
                    return fail(receiver, message);
                }
            }
        }
    }
    let mut list = Group::new(Delimiter::Parenthesis, sig.inputs.to_token_stream());
    list.set_span(sig.paren_token.span.join());
    Ok(Signature {
        asyncness: sig.asyncness,
        takes_self: params.len() < sig.inputs.len(),
        params,
        output: Some(match &sig.output {
            ReturnType::Default => parse_quote_spanned!(list.span()=> ()),
            ReturnType::Type(_, ty) => resolve_type(ty)?,
        }),
        list: list.into_token_stream(),
    })
}

/// Replaces `Self` with `self_type`, so that `tokens` are valid outside the impl block.
fn replace_self(tokens: TokenStream, self_type: &Type) -> TokenStream {
    let is_generic = types::format_type(self_type).contains('<');
    let mut tokens = tokens.into_iter().peekable();
    let mut output = TokenStream::new();
    while let Some(token) = tokens.next() {
        let starts_path = tokens.peek().is_some_and(|next| next.to_string() == ":");
        output.extend(match token {
            TokenTree::Ident(name) if name == "Self" && is_generic && starts_path => {
                quote!(<#self_type>)
            }
            TokenTree::Ident(name) if name == "Self" => quote!(#self_type),
            TokenTree::Group(old) => {
                let mut group = Group::new(old.delimiter(), replace_self(old.stream(), self_type));
                group.set_span(old.span());
                group.into_token_stream()
            }
            other => other.into(),
        });
    }
    output
}
