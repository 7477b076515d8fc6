//! Calling a user's function whose signature the macro can see, and emitting what it returns.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Type;

use super::span::{CodeLocation, quote_at};
use super::{Argument, Expansion};
use crate::body::TailExpression;
use crate::check::roles::{OperatorFunction, Role};
use crate::model::{Closure, Function, Param};
use crate::returns::Wrapper;
use crate::types;

/// How generated code reaches an operator's data.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// Through the fields of `self`, in a trait impl.
    TraitImpl,
    /// Through local variables, in a closure or in the constructor.
    Local,
}

/// A call, with the statements that must precede it.
pub(super) struct Call {
    pub(super) statements: TokenStream,
    pub(super) expression: TokenStream,
}

impl Expansion<'_> {
    /// Generates the call of `function`. A closure is first bound to a variable called `name`.
    /// `returns_unit` is true if the function has nothing to return but an error.
    pub(super) fn call(
        &self,
        function: &Function,
        name: &str,
        arguments: &[Argument],
        returns_unit: bool,
        scope: Scope,
    ) -> Call {
        let location = self.location.located_at(function);
        let values = arguments.iter().map(|argument| &argument.value);
        let Function::Closure(closure) = function else {
            let receiver = function.takes_self().then(|| self.borrow_receiver(scope));
            let values = receiver.iter().chain(values);
            return Call {
                statements: TokenStream::new(),
                expression: quote_at!(location=> #function(#(#values),*)),
            };
        };
        let name = Ident::new(name, location.span());
        let body = self.expand_closure_body(closure, returns_unit);
        let params = closure.signature.params.iter().zip(arguments);
        let declare = |(param, argument): (&Param, &Argument)| {
            let Param { attrs, pat, ty } = param;
            let ty = ty.as_ref().map(Type::to_token_stream);
            let ty = ty.or_else(|| argument.default_type.clone())?;
            Some(quote_at!(location=> #(#attrs)* #pat: #ty))
        };
        let may_borrow = name == "mapper" && !returns_unit && closure.may_return_borrow();
        if !may_borrow && let Some(params) = params.clone().map(declare).collect::<Option<Vec<_>>>()
        {
            return Call {
                statements: quote_at!(location=> let #name = |#(#params),*| #body;),
                expression: quote_at!(location=> #name(#(#values),*)),
            };
        }
        // A closure cannot return a borrow of its parameters, nor infer their types from a later
        // call, so they become variables that it captures.
        let bindings = params.map(|(Param { attrs, pat, ty }, Argument { value, .. })| {
            let ty = ty.iter();
            quote_at!(location=> #(#attrs)* let #pat #(: #ty)* = #value;)
        });
        // Only an `FnOnce` may return a borrow of a captured `&mut`.
        let is_mutable = |param: &Param| param.ty.as_ref().is_none_or(types::is_mut_reference);
        let core = location.crate_path();
        Call {
            statements: quote!(#(#bindings)*),
            expression: if may_borrow && closure.signature.params.iter().any(is_mutable) {
                quote_at!(location=> #core::__private::call_once(|| #body))
            } else {
                quote_at!(location=> (|| #body)())
            },
        }
    }

    /// Generates the call of a mapper or reducer. `create_argument` supplies the arguments that
    /// are specific to either.
    pub(super) fn call_operator(
        &self,
        operator: &OperatorFunction<'_>,
        name: &str,
        scope: Scope,
        create_argument: impl Fn(Role, &Param) -> Argument,
    ) -> Call {
        let location = &self.location;
        let to_argument = |&(role, param): &(Role, &Param)| {
            let location = location.located_at(param);
            match role {
                Role::Side => Argument {
                    value: quote_at!(location=> side),
                    default_type: self.job.side.as_ref().map(|side| quote!(&#side)),
                },
                Role::State => {
                    let state = self.state_type();
                    Argument {
                        value: quote_at!(location=> state),
                        default_type: Some(quote!(&mut #state)),
                    }
                }
                _ => create_argument(role, param),
            }
        };
        let arguments = Vec::from_iter(operator.params.iter().map(to_argument));
        let has_out = operator.param(Role::Out).is_some();
        let mut call = self.call(operator.function, name, &arguments, has_out, scope);
        let bind = |role, name: TokenStream| operator.param(role).map(|_| name);
        let side = bind(Role::Side, quote_at!(location=> side));
        let state = bind(Role::State, quote_at!(location=> state));
        if side.is_some() || state.is_some() {
            let [side, state] = [side, state].map(|name| name.unwrap_or(quote!(_)));
            let (context, statements) = (self.context_expression(scope), call.statements);
            call.statements = quote_at! {location=>
                let (#side, #state) = #context.split();
                #statements
            };
        }
        call
    }

    /// A closure's return type and body, with the types and the `Ok(..)` that it leaves implicit.
    pub(super) fn expand_closure_body(&self, closure: &Closure, returns_unit: bool) -> TokenStream {
        let location = &self.location;
        let (core, body) = (location.crate_path(), &closure.body);
        let ok = quote_at!(location=> ::core::result::Result::Ok);
        let (output, tokens) = match (&closure.signature.output, body.tail) {
            (Some(output), _) => (types::infer_impl_traits(output), body.tokens.clone()),
            (None, TailExpression::Result) if !returns_unit => (
                quote_at!(location=> #core::JobResult<_>),
                body.tokens.clone(),
            ),
            (None, TailExpression::Result) => (
                quote_at!(location=> #core::JobResult<_>),
                body.with_ok_returns(),
            ),
            (None, tail) if body.is_fallible && returns_unit => {
                let tokens = body.with_ok_returns();
                let tokens = match (tail, get_block_contents(&tokens)) {
                    (TailExpression::Statement, Some(statements)) => quote!(#statements #ok(())),
                    _ => quote_at! {location=>
                        #[allow(unused_braces)]
                        #core::Outcome::into_result(#tokens)
                    },
                };
                (quote_at!(location=> #core::JobResult), tokens)
            }
            (None, TailExpression::Tuple | TailExpression::Value) if body.is_fallible => {
                let tokens = &body.tokens;
                let tokens = quote_at!(location=> let value = #tokens; #ok(value));
                (quote_at!(location=> #core::JobResult<_>), tokens)
            }
            (None, _) => return body.tokens.clone(),
        };
        match get_block_contents(&tokens) {
            Some(_) => quote!(-> #output #tokens),
            None => quote!(-> #output { #tokens }),
        }
    }

    /// Converts the result of a `call` that has an `out` into the operator's `JobResult`.
    pub(super) fn return_outcome(
        &self,
        operator: &OperatorFunction<'_>,
        call: &TokenStream,
    ) -> TokenStream {
        let location = self.get_output_location(operator);
        let core = location.crate_path();
        match operator.output() {
            Some(output) if types::is_unit(output) => {
                quote_at!(location=> #call; ::core::result::Result::Ok(()))
            }
            _ => quote_at!(location=> #core::Outcome::into_result(#call)),
        }
    }

    /// Unwraps each of `wrappers` from `value`, binds each item to `pattern`, and runs `emit`.
    pub(super) fn emit_items(
        &self,
        wrappers: &[Wrapper],
        value: TokenStream,
        pattern: &TokenStream,
        emit: &TokenStream,
    ) -> TokenStream {
        let location = &self.location;
        let (wrapper, inner_wrappers) = match wrappers.split_first() {
            None => return quote_at!(location=> let #pattern = #value; #emit),
            Some((Wrapper::Result, rest)) => {
                return self.emit_items(rest, quote_at!(location=> #value?), pattern, emit);
            }
            Some(split) => split,
        };
        let item = quote_at!(location=> item);
        let (pattern, body) = match inner_wrappers {
            [] => (pattern, emit.clone()),
            _ => (
                &item,
                self.emit_items(inner_wrappers, item.clone(), pattern, emit),
            ),
        };
        match wrapper {
            Wrapper::Option => {
                quote_at!(location=> if let ::core::option::Option::Some(#pattern) = #value { #body })
            }
            _ => quote_at!(location=> for #pattern in #value { #body }),
        }
    }

    /// The location for errors about an operator's return value. It is never one of the body's
    /// identifiers, on which an editor would then show the documentation of generated names.
    pub(super) fn get_output_location(&self, operator: &OperatorFunction<'_>) -> CodeLocation {
        match (operator.output(), operator.function) {
            (Some(output), _) => self.location.located_at(output),
            (None, Function::Closure(Closure { body, .. }))
                if get_block_contents(&body.tokens).is_some() =>
            {
                self.location.located_at(&body.tokens)
            }
            (None, function) => self.location.located_at(function),
        }
    }
}

/// Returns the statements of `tokens`, if they are one block.
fn get_block_contents(tokens: &TokenStream) -> Option<TokenStream> {
    match &Vec::from_iter(tokens.clone())[..] {
        [TokenTree::Group(group)] if group.delimiter() == Delimiter::Brace => Some(group.stream()),
        _ => None,
    }
}
