//! The type that implements `Reducer`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Type;

use super::Argument;
use super::call::{Call, Scope};
use super::span::quote_at;
use super::{Expansion, OperatorCode};
use crate::body::TailExpression;
use crate::check::roles::{OperatorFunction, Role};
use crate::model::{Function, Param};
use crate::returns::ReturnShape;
use crate::types::{self, format_type};

impl Expansion<'_> {
    /// The job's last builder call: the reducer, or else `shuffle` or `map_only`.
    pub(super) fn expand_reducer(&self) -> OperatorCode {
        let location = self.location.located_at(self.job.mapper.function);
        let call = match &self.job.reducer {
            Some(reducer) => match self.expand_reducer_impl(reducer) {
                Some(code) => return code,
                None => self.expand_reducer_closure(reducer),
            },
            None if self.job.options.map_only.is_some() => quote_at!(location=> .map_only()),
            None => quote_at!(location=> .shuffle()),
        };
        let items = TokenStream::new();
        OperatorCode { items, call }
    }

    fn expand_reducer_impl(&self, reducer: &OperatorFunction<'_>) -> Option<OperatorCode> {
        let (key, value) = self.job.mapped.both()?;
        let (out_key, out_value) = self.job.reduced.both()?;
        let core = self.location.crate_path();
        let body = self.expand_reduce_body(reducer, Scope::TraitImpl);
        let members = quote_at! {self.location=>
            type Key = #key;
            type Value = #value;
            type OutKey = #out_key;
            type OutValue = #out_value;

            #[inline]
            fn reduce(
                &mut self,
                key: &#key,
                values: #core::Values<'_, #value>,
                out: &mut #core::Emit<#out_key, #out_value>,
            ) -> #core::JobResult {
                #body
            }
        };
        let (items, instance) = self.expand_operator_struct("Reducer", &members)?;
        let call = quote_at!(self.location=> .reduce(#instance));
        Some(OperatorCode { items, call })
    }

    fn expand_reducer_closure(&self, reducer: &OperatorFunction<'_>) -> TokenStream {
        let location = self.location.located_at(reducer.function);
        let (core, context) = (location.crate_path(), self.clone_context());
        let out = self.expand_out_param(&self.job.reduced);
        let emits_input_types = match reducer.param(Role::Out) {
            Some(out) => out.ty.is_none(),
            None => reducer.function.tail() == TailExpression::Sum,
        };
        let key = self.expand_result_key();
        let type_inference_hint = (emits_input_types && self.job.reduced.both().is_none())
            .then(|| quote_at!(location=> #core::__private::keep_types(#key, &values, out);));
        let body = self.expand_reduce_body(reducer, Scope::Local);
        let closure =
            quote_at!(location=> |key, values, #out, context| { #type_inference_hint #body });
        let closure = self.capture_receiver(reducer.function, closure);
        quote_at!(location=> .reduce_closure(#context, #closure))
    }

    /// A reference to the key with which a returned value is emitted.
    fn expand_result_key(&self) -> TokenStream {
        match self.job.options.keyless {
            Some(_) => quote!(&()),
            None => quote_at!(self.location=> key),
        }
    }

    fn expand_reduce_body(&self, reducer: &OperatorFunction<'_>, scope: Scope) -> TokenStream {
        let location = self.get_output_location(reducer);
        let core = location.crate_path();
        let key = location.relocate(self.expand_result_key());
        // If the macro cannot see the return type, method resolution detects `Result` and `Option`.
        let emit_inferred = |returned: TokenStream| {
            quote_at! {location=>
                use #core::__private::Plain as _;
                let result = #returned.or_fail()?.or_skip().require_value();
                #core::__private::ReducerOutput::emit(#key, out, result)
            }
        };
        if let Function::Path(path) = reducer.function {
            let context = location.relocate(self.borrow_context(scope));
            let call = quote_at!(location=> #core::__private::ReduceFn::call);
            return emit_inferred(quote_at!(location=> #call(key, values, out, #context, &#path)));
        }
        let call = self.call_operator(reducer, "reducer", scope, |role, param| match role {
            Role::Out => self.create_out_argument(param, &self.job.reduced),
            Role::Key => self.create_key_argument(param),
            _ => self.create_values_argument(param),
        });
        let Call {
            statements,
            expression,
        } = call;
        let value = quote_at!(location=> value);
        let emit = quote_at!(location=> out.emit(#key, value););
        let emit_items = |wrappers: &[_]| {
            let statements = self.emit_items(wrappers, expression.clone(), &value, &emit);
            quote_at!(self.location=> #statements ::core::result::Result::Ok(()))
        };
        // The `types` option may declare another key type, or a value type whose alias hides a
        // `Result` or an `Option`. Only the inferred path handles those.
        let has_declared_result =
            (self.job.options.types.as_ref()).is_some_and(|types| types.value.reduced.is_some());
        let result = match reducer.output().map(ReturnShape::of_reducer) {
            _ if reducer.param(Role::Out).is_some() => self.return_outcome(reducer, &expression),
            Some(shape)
                if !has_declared_result
                    && self.job.reduced.key.is_some()
                    && !matches!(shape.item, Type::Infer(_))
                    || self
                        .job
                        .reduced
                        .value
                        .as_ref()
                        .is_some_and(|value| is_same_type(value, shape.item))
                        && self.preserves_key_type() =>
            {
                emit_items(&shape.wrappers)
            }
            None if reducer.function.tail() == TailExpression::Sum => {
                quote_at!(location=> #core::__private::emit_pairs((#key, #expression), out))
            }
            _ => emit_inferred(quote_at!(location=> #core::__private::Returned(#expression))),
        };
        quote!(#statements #result)
    }

    /// Whether the result's key type is syntactically that of [`Self::expand_result_key`].
    fn preserves_key_type(&self) -> bool {
        let keys = self
            .job
            .mapped
            .key
            .as_ref()
            .zip(self.job.reduced.key.as_ref());
        self.job.options.keyless.is_some()
            || keys.is_some_and(|(mapped, reduced)| is_same_type(mapped, reduced))
    }

    /// Passes the key as it is if `param` syntactically borrows it, and otherwise through `KeyParam`,
    /// which converts it or reports the mismatch.
    fn create_key_argument(&self, param: &Param) -> Argument {
        let location = self.location.located_at(param);
        let (core, key) = (location.crate_path(), self.job.mapped.key.as_ref());
        let borrows_key = |ty: &Type| {
            types::as_reference(ty)
                .zip(key)
                .is_some_and(|(reference, key)| {
                    is_same_type(&reference.elem, key)
                        || types::is_named(&reference.elem, &["str"])
                            && types::is_named(key, &["String"])
                })
        };
        Argument {
            value: match &param.ty {
                Some(ty) if !borrows_key(ty) => {
                    quote_at!(location=> #core::__private::KeyParam::of(key))
                }
                _ => quote_at!(self.location=> key),
            },
            default_type: key.map(|key| quote!(&#key)),
        }
    }

    /// Passes the values as they are, unless `param` names another type: `ValueParam` checks that.
    fn create_values_argument(&self, param: &Param) -> Argument {
        let location = self.location.located_at(param);
        let (core, value) = (location.crate_path(), self.job.mapped.value.as_ref());
        let item = param
            .ty
            .as_ref()
            .and_then(|ty| types::type_arguments(ty, &["Values"]));
        let unlocated_core = self.location.crate_path();
        Argument {
            value: match (item.as_deref(), value) {
                (Some([item]), Some(value)) if is_same_type(item, value) => {
                    quote_at!(self.location=> values)
                }
                (Some(_), _) => quote_at!(location=> #core::__private::ValueParam::of(values)),
                (None, _) => quote_at!(location=> values),
            },
            default_type: value.map(|value| quote!(#unlocated_core::Values<'_, #value>)),
        }
    }
}

fn is_same_type(left: &Type, right: &Type) -> bool {
    format_type(left) == format_type(right)
}
