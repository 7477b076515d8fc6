//! The type that implements `Mapper`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Type;

use super::Argument;
use super::call::{Call, Scope};
use super::span::quote_at;
use super::{Expansion, OperatorCode};
use crate::check::roles::{Role, find_borrowed_row};
use crate::model::Function;
use crate::returns::ReturnShape;
use crate::types;
use crate::types::PairType;

impl Expansion<'_> {
    pub(super) fn expand_mapper(&self) -> OperatorCode {
        self.expand_mapper_impl()
            .unwrap_or_else(|| self.expand_mapper_closure())
    }

    fn expand_mapper_impl(&self) -> Option<OperatorCode> {
        let (key, value) = self.job.mapped.both()?;
        let core = self.location.crate_path();
        let (reads, body) = (self.expand_reads(), self.expand_map_body(Scope::TraitImpl));
        let members = quote_at! {self.location=>
            type Key = #key;
            type Value = #value;

            fn reads(&self) -> #core::Reads {
                #reads
            }

            #[inline]
            fn map(
                &mut self,
                record: #core::Record<'_>,
                out: &mut #core::Emit<#key, #value>,
            ) -> #core::JobResult {
                #body
            }
        };
        let (items, instance) = self.expand_operator_struct("Mapper", &members)?;
        let call = quote_at!(self.location=> #core::Job::map(#instance));
        Some(OperatorCode { items, call })
    }

    fn expand_mapper_closure(&self) -> OperatorCode {
        let function = self.job.mapper.function;
        let location = self.location.located_at(function);
        let (core, context) = (location.crate_path(), self.clone_context());
        let out = self.expand_out_param(&self.job.mapped);
        let (reads, body) = (self.expand_reads(), self.expand_map_body(Scope::Local));
        let closure = quote_at!(location=> |record, #out, context| { #body });
        let closure = self.capture_receiver(function, closure);
        OperatorCode {
            items: TokenStream::new(),
            call: quote_at!(location=> #core::Job::map_closure(#reads, #context, #closure)),
        }
    }

    fn expand_reads(&self) -> TokenStream {
        let mapper = &self.job.mapper;
        let core = self.location.crate_path();
        match (mapper.function, mapper.type_of(Role::Record)) {
            (Function::Path(path), _) => {
                let location = self.location.located_at(path);
                let core = location.crate_path();
                quote_at!(location=> #core::__private::MapFn::reads(&#path))
            }
            (_, Some(ty)) if is_row(ty) => {
                self.call_map_input(find_borrowed_row(ty).unwrap_or(ty), quote!(reads()))
            }
            (_, Some(ty)) => {
                let ty = types::with_lifetimes(ty, "_");
                quote_at!(self.location=> #core::Reads::of::<#ty>())
            }
            (_, None) if let Some(call) = self.call_pair_input(quote!(reads())) => call,
            (_, None) => {
                let types = self.pair_types().into_iter().flatten();
                let types = types::with_lifetimes(quote!(#(#types),*), "_");
                quote_at!(self.location=> #core::Reads::pairs_of::<#types>())
            }
        }
    }

    /// Generates a `MapInput` call on `ty`. Both such calls have the same span, so rustc reports an
    /// invalid record type once.
    fn call_map_input(&self, ty: &Type, call: TokenStream) -> TokenStream {
        let location = self.location.located_at(ty);
        let (core, call) = (location.crate_path(), location.relocate(call));
        let ty = types::with_lifetimes(ty, "_");
        quote_at!(location=> <#ty as #core::__private::MapInput>::#call)
    }

    /// Like [`Self::call_map_input`], for a key and a value; `None` if neither is a user's type.
    fn call_pair_input(&self, call: TokenStream) -> Option<TokenStream> {
        let [key, value] = self.pair_types()?;
        let location = self
            .location
            .located_at([key, value].iter().find(|ty| is_row(ty))?);
        let (core, call) = (location.crate_path(), location.relocate(call));
        let pair = types::with_lifetimes(quote_at!(location=> (#key, #value)), "_");
        Some(quote_at!(location=> <#pair as #core::__private::PairInput>::#call))
    }

    fn expand_map_body(&self, scope: Scope) -> TokenStream {
        let mapper = &self.job.mapper;
        if let Function::Path(path) = mapper.function {
            let location = self.location.located_at(path);
            let core = location.crate_path();
            let context = location.relocate(self.borrow_context(scope));
            return quote_at!(location=> #core::__private::MapFn::call(record, out, #context, &#path));
        }
        let location = &self.location;
        let parse_pair = self.pair_types().map(|[key, value]| {
            let types = types::with_lifetimes(quote!(#key, #value), "_");
            let parse = self.call_pair_input(quote_at!(location=> parse(record)));
            let parse = parse.unwrap_or(quote_at!(location=> record.parse_pair::<#types>()));
            quote_at!(location=> let (key, value) = #parse?;)
        });
        let borrowed_row = mapper.type_of(Role::Record).and_then(find_borrowed_row);
        let parse_row = borrowed_row.map(|ty| {
            let parse = self.call_map_input(ty, quote_at!(location=> parse(record)));
            quote_at!(location=> let row = #parse?;)
        });
        let call = self.call_operator(mapper, "mapper", scope, |role, param| {
            let value = match role {
                Role::Out => return self.create_out_argument(param, &self.job.mapped),
                Role::InputKey => quote_at!(location=> key),
                Role::InputValue => quote_at!(location=> value),
                _ => match &param.ty {
                    Some(_) if borrowed_row.is_some() => quote_at!(location=> &row),
                    Some(ty) if is_row(ty) => {
                        let parse = self.call_map_input(ty, quote_at!(location=> parse(record)));
                        quote_at!(location=> #parse?)
                    }
                    _ => quote_at!(location=> record.parse()?),
                },
            };
            let default_type = None;
            Argument {
                value,
                default_type,
            }
        });
        let Call {
            statements,
            expression,
        } = call;
        let result = match mapper.param(Role::Out) {
            Some(_) => self.return_outcome(mapper, &expression),
            None => self.emit_mapped(expression),
        };
        quote!(#parse_pair #parse_row #statements #result)
    }

    /// Emits what the `call` of a mapper with no `out` returns.
    fn emit_mapped(&self, call: TokenStream) -> TokenStream {
        let location = self.get_output_location(&self.job.mapper);
        let core = location.crate_path();
        let is_key_known = self.job.mapped.key.is_some();
        let shape = self.job.mapper.output().map(ReturnShape::of_mapper);
        let (shape, pattern, key) = match shape {
            Some(shape) if self.job.options.is_keyless_mapper() => {
                (shape, quote_at!(self.location=> value), quote!(()))
            }
            Some(shape) if is_key_known && types::as_pair(shape.item).is_some() => (
                shape,
                quote_at!(self.location=> (key, value)),
                quote_at!(location=> key),
            ),
            // The return type is inferred or an alias, so a trait must find the pairs in it.
            _ if is_key_known => {
                return quote_at!(location=> #core::__private::emit_pairs(#call, out));
            }
            _ => return quote_at!(location=> #core::__private::emit_inferred_pairs(#call, out)),
        };
        let emit = quote_at!(location=> out.emit(#key, value););
        let statements = self.emit_items(&shape.wrappers, call, &pattern, &emit);
        quote_at!(self.location=> #statements ::core::result::Result::Ok(()))
    }

    /// The key and value that the mapper takes, as written.
    fn pair_types(&self) -> Option<[&Type; 2]> {
        let type_of = |role| self.job.mapper.type_of(role);
        Some([type_of(Role::InputKey)?, type_of(Role::InputValue)?])
    }

    /// Generates a compile-time check that the `input` option matches the mapper's parameters.
    pub(super) fn expand_input_check(&self) -> Option<TokenStream> {
        let option = self.job.options.input.as_ref()?;
        let PairType { key, value } = self.job.input.as_ref()?;
        let mapper = &self.job.mapper;
        let location = self.location.located_at(&option.name);
        let core = location.crate_path();
        let actual_input = match mapper.function {
            Function::Path(path) => quote_at!(location=> #core::__private::MapFn::input(&#path)),
            _ => {
                let [key, value] = self.pair_types()?.map(types::to_owned_type);
                quote_at!(location=> ::core::marker::PhantomData::<(#key, #value)>)
            }
        };
        Some(quote_at!(location=> #core::__private::check_input::<#key, #value>(#actual_input);))
    }
}

/// Whether `ty` is a user's type, which may not implement `Deserialize`.
fn is_row(ty: &Type) -> bool {
    !types::is_standard(&types::to_owned_type(ty))
}
