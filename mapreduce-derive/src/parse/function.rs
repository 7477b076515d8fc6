//! The value of an option such as `mapper`: a closure or a path.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, Pat, Token, Type, token};

use super::option_table::take_until_next_option;
use crate::body::Body;
use crate::errors::fail;
use crate::model::{Closure, Function, Param, Signature};

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        // An `expr` fragment of a `macro_rules!` arrives wrapped in an invisible group.
        if let Some((inside, _, after)) = input.cursor().group(Delimiter::None)
            && (after.eof() || after.punct().is_some_and(|(p, _)| p.as_char() == ','))
        {
            input.parse::<TokenTree>()?;
            return syn::parse2(inside.token_stream());
        }
        if input.peek(Token![|]) || input.peek(Token![move]) || input.peek(Token![async]) {
            return input.parse().map(Self::Closure);
        }
        const EXPECTED: &str = "write a closure, as in `|line: &str| ..`, or a function's name";
        if input.peek(Token![fn]) {
            return Err(input.error(EXPECTED));
        }
        // A half-typed path still expands, so that an editor can complete it.
        if take_until_next_option(&input.fork())
            .to_string()
            .ends_with("::")
        {
            return Ok(Self::Path(Expr::Verbatim(take_until_next_option(input))));
        }
        match input.parse()? {
            path @ (Expr::Path(_) | Expr::Tuple(_)) => Ok(Self::Path(path)),
            Expr::Call(call) => fail(call, "name the function without calling it"),
            other => fail(other, EXPECTED),
        }
    }
}

impl Parse for Closure {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let asyncness: Option<Token![async]> = input.parse()?;
        input.parse::<Option<Token![move]>>()?;

        let mut list = input.parse::<Token![|]>()?.into_token_stream();
        let mut params = Vec::new();
        while !input.peek(Token![|]) {
            let attrs = input.call(Attribute::parse_outer)?;
            let pat = input.call(Pat::parse_single)?;
            let colon: Option<Token![:]> = input.parse()?;
            let ty: Option<Type> = colon.map(|_| input.parse()).transpose()?;
            let comma: Option<Token![,]> = input.parse()?;
            list.extend(quote!(#(#attrs)* #pat #colon #ty #comma));
            let ty = ty.filter(|ty| !matches!(ty, Type::Infer(_)));
            params.push(Param { attrs, pat, ty });
            if comma.is_none() {
                break;
            }
        }
        input.parse::<Token![|]>()?.to_tokens(&mut list);

        let arrow: Option<Token![->]> = input.parse()?;
        let output: Option<Type> = arrow.map(|_| input.parse()).transpose()?;
        let asyncness = asyncness.or(input.fork().parse()?);
        let body = parse_body(input, arrow.is_some())?;
        Ok(Self {
            body: Body::new(body),
            signature: Signature {
                takes_self: false,
                asyncness,
                list,
                params,
                output,
            },
        })
    }
}

fn parse_body(input: ParseStream<'_>, must_be_block: bool) -> syn::Result<TokenStream> {
    let after = input.fork();
    let is_block = input.peek(token::Brace);
    if must_be_block && !is_block {
        return Err(input.error("a closure with a return type has its body in `{ .. }`"));
    }
    if is_block && after.parse::<TokenTree>().is_ok() && (after.is_empty() || after.peek(Token![,]))
    {
        return Ok(input.parse::<TokenTree>()?.into());
    }
    if input.fork().parse::<Expr>().is_ok() {
        return Ok(input.parse::<Expr>()?.into_token_stream());
    }
    // A half-typed body still expands, so that an editor can complete it. rustc reports the error.
    Ok(take_until_next_option(input))
}
