//! The data that operators hold: the `self` of an impl block, and a `Context` of side data and state.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Argument;
use super::Expansion;
use super::call::{Call, Scope};
use super::span::quote_at;
use crate::model::Function;
use crate::types;

/// A field of an operator's struct: its name, its type, and the expression that initializes it.
pub(super) type Field = [TokenStream; 3];

impl Expansion<'_> {
    fn has_context(&self) -> bool {
        self.job.options.has_side_data() || self.job.options.state.is_some()
    }

    /// Binds the `context` variable that `job` refers to. Returns the statement that must precede
    /// the job expression, and that expression.
    pub(super) fn with_context(&self, job: TokenStream) -> (Option<TokenStream>, TokenStream) {
        let options = self.job.options;
        let context = self.has_context().then(|| self.expand_context_binding());
        if !options.has_side_data() {
            return (context, job);
        }
        let params = options.params.as_ref();
        let params = params.map_or(quote!(()), |params| params.value.to_token_stream());
        let with_params = self.expand_with_params_function(&params);
        let capture = self.job.receiver.map(|_| quote!(move));
        let job = quote_at! {self.location=>
            #with_params(#capture |params| {
                #context
                ::core::result::Result::Ok(#job)
            })
        };
        (None, job)
    }

    /// The function that builds a job from parameters of type `params`, or reports that they are
    /// not a `clap::Args`.
    pub(super) fn expand_with_params_function(&self, params: &impl ToTokens) -> TokenStream {
        let core = self.location.crate_path();
        quote_at!(self.location=> #core::__private::with_params::<#params, _, _, _>)
    }

    fn expand_context_binding(&self) -> TokenStream {
        let options = self.job.options;
        let location = match &options.state {
            Some(state) => self.location.located_at(&state.value),
            None => self.location.clone(),
        };
        let (setup, side) = match (&options.setup, &options.params) {
            (Some(setup), _) => (
                Some(self.bind_side_data(&setup.value)),
                quote_at!(location=> ::std::sync::Arc::new(side)),
            ),
            (None, Some(_)) => (None, quote_at!(location=> params)),
            (None, None) => (None, quote_at!(location=> ::std::sync::Arc::new(()))),
        };
        let (core, state) = (location.crate_path(), self.state_type());
        quote_at! {location=>
            #setup
            let context = #core::__private::Context::new(#side, <#state as ::core::default::Default>::default);
        }
    }

    /// Calls `setup`, and binds its result to `side`.
    fn bind_side_data(&self, setup: &Function) -> TokenStream {
        let location = self.location.located_at(setup);
        let params = self.job.options.params.as_ref().map(|params| &params.value);
        let params_location = match setup.signature() {
            Some(signature) => signature
                .params
                .first()
                .map(|param| self.location.located_at(param)),
            None => params.map(|_| location.clone()),
        };
        let argument = params_location.map(|location| Argument {
            value: quote_at!(location=> &*params),
            default_type: params.map(|params| quote!(&#params)),
        });
        let Call {
            statements,
            expression,
        } = self.call(setup, "setup", argument.as_slice(), false, Scope::Local);
        let core = location.crate_path();
        let side = match setup
            .signature()
            .and_then(|signature| signature.output.as_ref())
        {
            Some(output) if types::is_named(output, types::RESULTS) => {
                quote_at!(location=> #expression?)
            }
            Some(_) => expression,
            None => quote_at! {location=> {
                use #core::__private::Plain as _;
                #core::__private::Returned(#expression).or_fail()?.0
            }},
        };
        // The block keeps a closure's variables from shadowing the user's names in later closures.
        if statements.is_empty() {
            quote_at!(location=> let side = #side;)
        } else {
            quote_at!(location=> let side = { #statements #side };)
        }
    }

    pub(super) fn state_type(&self) -> TokenStream {
        let state = self.job.options.state.as_ref();
        state.map_or(quote!(()), |state| state.value.to_token_stream())
    }

    /// The fields of an operator's struct; `None` if the side data's type cannot be named.
    pub(super) fn list_operator_fields(&self) -> Option<Vec<Field>> {
        let location = &self.location;
        let mut fields = Vec::new();
        if let Some(receiver) = self.job.receiver {
            let ty = &receiver.ty;
            fields.push([
                quote_at!(location=> data),
                quote_at!(location=> ::std::sync::Arc<#ty>),
                quote_at!(location=> ::std::sync::Arc::clone(&data)),
            ]);
        }
        if self.has_context() {
            let (core, side, state) = (
                location.crate_path(),
                self.job.side.as_ref()?,
                self.state_type(),
            );
            fields.push([
                quote_at!(location=> context),
                quote_at!(location=> #core::__private::Context<#side, #state>),
                self.clone_context(),
            ]);
        }
        Some(fields)
    }

    /// An expression for an operator's own clone of the context.
    pub(super) fn clone_context(&self) -> TokenStream {
        if self.has_context() {
            quote_at!(self.location=> ::core::clone::Clone::clone(&context))
        } else {
            quote!(())
        }
    }

    /// An expression on which to call the context's methods.
    pub(super) fn context_expression(&self, scope: Scope) -> TokenStream {
        match scope {
            Scope::TraitImpl => quote_at!(self.location=> self.context),
            Scope::Local => quote_at!(self.location=> context),
        }
    }

    /// A mutable reference to the context, or to `()` if the job has none.
    pub(super) fn borrow_context(&self, scope: Scope) -> TokenStream {
        match scope {
            Scope::TraitImpl if self.has_context() => quote_at!(self.location=> &mut self.context),
            Scope::TraitImpl => quote_at!(self.location=> &mut ()),
            Scope::Local => quote_at!(self.location=> context),
        }
    }

    /// The argument for a method's `&self`.
    pub(super) fn borrow_receiver(&self, scope: Scope) -> TokenStream {
        match scope {
            Scope::TraitImpl => quote_at!(self.location=> &self.data),
            Scope::Local => quote_at!(self.location=> &data),
        }
    }

    /// Gives `closure` its own reference to the job's data, if `function` takes `&self`.
    pub(super) fn capture_receiver(
        &self,
        function: &Function,
        closure: TokenStream,
    ) -> TokenStream {
        if !function.takes_self() {
            return closure;
        }
        quote_at!(self.location=> { let data = ::std::sync::Arc::clone(&data); move #closure })
    }
}
