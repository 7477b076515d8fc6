//! A job as it was declared. Every syntax is parsed into this.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident};
use syn::ext::IdentExt;
use syn::{Attribute, Expr, Generics, Meta, Pat, Path, Token, Type, Visibility};

use crate::body::{Body, TailExpression};
use crate::returns::{ReturnShape, Wrapper};
use crate::types::{self, PairType};

pub(crate) struct Declaration {
    pub(crate) syntax: Syntax,
    pub(crate) header: JobHeader,
    pub(crate) options: Options,
    pub(crate) receiver: Option<Receiver>,
}

/// The `Self` of an impl block, which the constructor takes and the job's methods borrow.
pub(crate) struct Receiver {
    pub(crate) ty: Type,
    pub(crate) generics: Generics,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Syntax {
    /// `defmapreduce!(name, option: value)`
    Inline,
    /// `#[mapreduce(option = value)] mod name { .. }`
    Module,
    /// `#[mapreduce(option = value)] fn name(..)`
    Function,
    /// `#[mapreduce(option = value)] impl Name { .. }`
    Impl,
}

impl Syntax {
    /// An option as this syntax writes it, for messages.
    pub(crate) fn option(self, name: impl std::fmt::Display, value: &str) -> String {
        match self {
            Self::Inline => format!("`{name}: {value}`"),
            _ => format!("`{name} = {value}`"),
        }
    }
}

/// The constructor's attributes, visibility and name.
pub(crate) struct JobHeader {
    pub(crate) attrs: Vec<Attribute>,
    /// The lines of the job's doc comment.
    pub(crate) docs: Vec<Expr>,
    pub(crate) vis: Visibility,
    pub(crate) name: Ident,
}

impl JobHeader {
    pub(crate) fn new(attrs: Vec<Attribute>, vis: Visibility, name: Ident) -> Self {
        let to_doc_line = |attr: &Attribute| match &attr.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(doc.value.clone()),
            _ => None,
        };
        let docs = attrs.iter().filter_map(to_doc_line).collect();
        Self {
            attrs,
            docs,
            vis,
            name,
        }
    }

    pub(crate) fn constructor(&self) -> Ident {
        format_ident!("get_{}_job", self.name.unraw(), span = self.name.span())
    }
}

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) mapper: Option<OptionEntry<Function>>,
    pub(crate) combiner: Option<OptionEntry<Function>>,
    pub(crate) reducer: Option<OptionEntry<Function>>,
    pub(crate) partitioner: Option<OptionEntry<Function>>,
    pub(crate) setup: Option<OptionEntry<Function>>,
    pub(crate) types: Option<OptionEntry<DeclaredTypes>>,
    pub(crate) input: Option<OptionEntry<PairType>>,
    pub(crate) params: Option<OptionEntry<Type>>,
    pub(crate) state: Option<OptionEntry<Type>>,
    pub(crate) krate: Option<OptionEntry<Path>>,
    pub(crate) sort_values: Option<OptionEntry<()>>,
    pub(crate) map_only: Option<OptionEntry<()>>,
    pub(crate) main: Option<OptionEntry<()>>,
    pub(crate) columns: Option<OptionEntry<Vec<String>>>,
    pub(crate) keyless: Option<OptionEntry<()>>,
    /// The tokens of each option as written, valid or not.
    pub(crate) source: Vec<TokenStream>,
    /// An option failed to parse, so errors about missing options are suppressed.
    pub(crate) has_parse_error: bool,
}

impl Options {
    /// Whether the mapper returns whole rows, and not pairs.
    pub(crate) fn is_keyless_mapper(&self) -> bool {
        self.keyless.is_some() && self.map_only.is_some()
    }

    /// Whether the job has something for a `&S` parameter to borrow.
    pub(crate) fn has_side_data(&self) -> bool {
        self.setup.is_some() || self.params.is_some()
    }

    pub(crate) fn krate(&self) -> Path {
        match &self.krate {
            Some(krate) => krate.value.clone(),
            None => syn::parse_quote!(::mapreduce_core),
        }
    }
}

/// A declared option, or the module's function that takes its role.
pub(crate) struct OptionEntry<T> {
    pub(crate) name: Ident,
    pub(crate) value: T,
}

/// `(K, V)` or `(K, V) -> (K2, V2)`
pub(crate) struct DeclaredTypes {
    pub(crate) mapped: PairType,
    pub(crate) reduced: Option<PairType>,
}

pub(crate) enum Function {
    /// A function declared elsewhere, whose signature a macro cannot see; or a tuple of combiners.
    Path(Expr),
    /// The path and signature of a function under `#[mapreduce]`.
    Item(TokenStream, Signature),
    Closure(Closure),
}

impl Function {
    /// The final expression of a closure that has no return type.
    pub(crate) fn tail(&self) -> TailExpression {
        match self {
            Self::Closure(closure) if closure.signature.output.is_none() => closure.body.tail,
            _ => TailExpression::Other,
        }
    }

    pub(crate) fn signature(&self) -> Option<&Signature> {
        match self {
            Self::Path(_) => None,
            Self::Item(_, signature) => Some(signature),
            Self::Closure(closure) => Some(&closure.signature),
        }
    }

    pub(crate) fn takes_self(&self) -> bool {
        self.signature()
            .is_some_and(|signature| signature.takes_self)
    }

    /// Whether, as a combiner, it is syntactically `fn(V, V) -> V` and not `fn(&mut V, V)`.
    pub(crate) fn is_by_value_combiner(&self) -> bool {
        let Some(signature) = self.signature() else {
            return false;
        };
        match (
            signature.params.first().map(|param| &param.ty),
            &signature.output,
        ) {
            (Some(Some(ty)), _) => !types::is_mut_reference(ty),
            (_, Some(output)) => types::ok_type(output).is_some(),
            _ => matches!(self.tail(), TailExpression::Value | TailExpression::Tuple),
        }
    }
}

/// The function's path, or a closure's parameter list: what an error points at.
impl ToTokens for Function {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Path(path) => path.to_tokens(tokens),
            Self::Item(path, _) => path.to_tokens(tokens),
            Self::Closure(closure) => closure.signature.list.to_tokens(tokens),
        }
    }
}

pub(crate) struct Closure {
    pub(crate) signature: Signature,
    pub(crate) body: Body,
}

impl Closure {
    /// False only if the return type syntactically owns its data.
    pub(crate) fn may_return_borrow(&self) -> bool {
        let Some(output) = &self.signature.output else {
            return true;
        };
        let shape = ReturnShape::of_mapper(output);
        shape.wrappers.contains(&Wrapper::Iterator) || !types::is_standard(shape.item)
    }
}

pub(crate) struct Signature {
    /// Whether the function is a method. `params` does not include its `&self`.
    pub(crate) takes_self: bool,
    pub(crate) asyncness: Option<Token![async]>,
    /// The parameter list with its delimiters, as the span of errors about the whole list.
    pub(crate) list: TokenStream,
    pub(crate) params: Vec<Param>,
    /// `None` where a closure leaves it to inference.
    pub(crate) output: Option<Type>,
}

pub(crate) struct Param {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) pat: Pat,
    /// `None` where a closure leaves it to inference.
    pub(crate) ty: Option<Type>,
}

/// The parameter's type or, failing that, its pattern: what an error points at.
impl ToTokens for Param {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match &self.ty {
            Some(ty) => ty.to_tokens(tokens),
            None => self.pat.to_tokens(tokens),
        }
    }
}
