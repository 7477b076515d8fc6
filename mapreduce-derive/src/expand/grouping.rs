//! The builder calls between the mapper and the reducer: combiner, value order and partitioner.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};

use super::Expansion;
use super::call::Scope;
use super::span::quote_at;
use crate::model::Function;

impl Expansion<'_> {
    pub(super) fn expand_grouping_calls(&self) -> TokenStream {
        let options = self.job.options;
        let combine = options.combiner.as_ref().map(|combiner| {
            let function = &combiner.value;
            let location = self.location.located_at(function);
            let is_by_value = function.is_by_value_combiner();
            let expression = self.to_binary_function(function, !is_by_value);
            // A closure infers its parameter types only from an `Fn` bound, which `combine` lacks.
            match (
                matches!(function, Function::Closure(_)) || function.takes_self(),
                is_by_value,
            ) {
                (true, true) => quote_at!(location=> .combine_by_value_closure(#expression)),
                (true, false) => quote_at!(location=> .combine_closure(#expression)),
                (false, _) => quote_at!(location=> .combine(#expression)),
            }
        });
        let sort = options.sort_values.as_ref();
        let sort =
            sort.map(|flag| quote_at!(self.location.located_at(&flag.name)=> .sort_values()));
        let partition = options.partitioner.as_ref().map(|partitioner| {
            let expression = self.to_binary_function(&partitioner.value, false);
            quote_at!(self.location.located_at(&partitioner.value)=> .partition(#expression))
        });
        quote!(#combine #sort #partition)
    }

    /// A function of two parameters, as a value.
    fn to_binary_function(&self, function: &Function, returns_unit: bool) -> TokenStream {
        match function {
            Function::Closure(closure) => {
                let params = &closure.signature.list;
                let body = self.expand_closure_body(closure, returns_unit);
                quote!(#params #body)
            }
            _ if function.takes_self() => {
                let receiver = self.borrow_receiver(Scope::Local);
                let location = self.location.located_at(function);
                let closure =
                    quote_at!(location=> |first, second| #function(#receiver, first, second));
                self.capture_receiver(function, closure)
            }
            _ => function.to_token_stream(),
        }
    }
}
