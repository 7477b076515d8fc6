//! The comma-separated options of either syntax. After an error, parsing resumes at the next
//! option.

use proc_macro2::{Ident, TokenStream};
use strsim::osa_distance;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{LitStr, Token, Type};

use super::option_table::{OPTIONS, take_until_next_option};
use crate::errors::{ErrorCollector, fail};
use crate::model::{DeclaredTypes, OptionEntry, Options, Syntax};
use crate::types;
use crate::types::PairType;

/// Reads all of `input`.
pub(super) fn parse(
    input: ParseStream<'_>,
    syntax: Syntax,
    errors: &mut ErrorCollector,
) -> Options {
    let mut options = Options::default();
    while !input.is_empty() {
        let attempt = input.fork();
        if errors
            .record_error(parse_option(&attempt, syntax, &mut options))
            .is_some()
        {
            let mut tokens = Vec::new();
            while input.cursor() < attempt.cursor() {
                tokens.extend(input.parse::<proc_macro2::TokenTree>());
            }
            tokens.pop_if(|last| last.to_string() == ",");
            options.source.push(TokenStream::from_iter(tokens));
        } else {
            options.has_parse_error = true;
            options.source.push(take_until_next_option(input));
            let _ = input.parse::<Option<Token![,]>>();
        }
    }
    options
}

fn parse_option(input: ParseStream<'_>, syntax: Syntax, options: &mut Options) -> syn::Result<()> {
    let name = input.call(Ident::parse_any).map_err(|error| {
        syn::Error::new(error.span(), format!("expected {}", format_option_list()))
    })?;
    let Some(&(option_name, example)) = OPTIONS.iter().find(|(option_name, _)| name == option_name)
    else {
        return fail(&name, unknown_option_message(&name.to_string()));
    };
    let has_separator = match (example, syntax) {
        (None, _) if input.peek(Token![:]) || input.peek(Token![=]) => {
            input.parse::<proc_macro2::TokenTree>()?;
            if !input.parse::<syn::LitBool>().is_ok_and(|flag| flag.value) {
                return fail(
                    &name,
                    format!("`{name}` is a flag: write it with no value, or leave it out"),
                );
            }
            true
        }
        (None, _) => true,
        (_, Syntax::Inline) => input.parse::<Token![:]>().is_ok(),
        (_, _) => input.parse::<Token![=]>().is_ok(),
    };
    if let Some(example) = example
        && (!has_separator || input.is_empty() || input.peek(Token![,]))
    {
        return fail(&name, format!("write {}", syntax.option(&name, example)));
    }

    match option_name {
        "mapper" => set_once(&mut options.mapper, &name, input.parse()?),
        "combiner" => set_once(&mut options.combiner, &name, input.parse()?),
        "reducer" => set_once(&mut options.reducer, &name, input.parse()?),
        "sort_values" => set_once(&mut options.sort_values, &name, ()),
        "map_only" => set_once(&mut options.map_only, &name, ()),
        "main" => set_once(&mut options.main, &name, ()),
        "columns" => set_once(&mut options.columns, &name, parse_columns(input)?),
        "keyless" => set_once(&mut options.keyless, &name, ()),
        "types" => set_once(&mut options.types, &name, input.parse()?),
        "input" => set_once(&mut options.input, &name, input.parse()?),
        "partitioner" => set_once(&mut options.partitioner, &name, input.parse()?),
        "params" => set_once(&mut options.params, &name, input.parse()?),
        "setup" => set_once(&mut options.setup, &name, input.parse()?),
        "state" => set_once(&mut options.state, &name, input.parse()?),
        _ => set_once(&mut options.krate, &name, input.parse()?),
    }?;
    if !input.is_empty() && input.parse::<Token![,]>().is_err() {
        return Err(input.error(format!("write a `,` after the option `{name}`")));
    }
    Ok(())
}

/// Parses `(name, "another name", ..)`.
fn parse_columns(input: ParseStream<'_>) -> syn::Result<Vec<String>> {
    const EXPECTED: &str = r#"write the column names in parentheses, as in `(url, "total cents")`"#;
    if !input.peek(syn::token::Paren) {
        return Err(input.error(EXPECTED));
    }
    let list;
    syn::parenthesized!(list in input);
    let parse_name = |input: ParseStream<'_>| match input.call(Ident::parse_any) {
        Ok(name) => Ok(name.unraw().to_string()),
        Err(_) if input.peek(LitStr) => Ok(input.parse::<LitStr>()?.value()),
        Err(_) => Err(input.error(EXPECTED)),
    };
    Ok(Vec::from_iter(
        list.parse_terminated(parse_name, Token![,])?,
    ))
}

fn set_once<T>(slot: &mut Option<OptionEntry<T>>, name: &Ident, value: T) -> syn::Result<()> {
    if slot.is_some() {
        return fail(name, format!("`{name}` is given twice: remove one"));
    }
    let name = name.clone();
    *slot = Some(OptionEntry { name, value });
    Ok(())
}

fn unknown_option_message(name: &str) -> String {
    let closest = OPTIONS
        .iter()
        .map(|&(option_name, _)| {
            let is_prefix = option_name.starts_with(name) && name.len() > 2;
            (
                if is_prefix {
                    0
                } else {
                    osa_distance(name, option_name)
                },
                option_name,
            )
        })
        .min_by_key(|&(distance, _)| distance);
    match closest {
        Some((0..=2, option_name)) => {
            format!("unknown option `{name}`: did you mean `{option_name}`?")
        }
        _ => format!("unknown option `{name}`: expected {}", format_option_list()),
    }
}

fn format_option_list() -> String {
    let names = OPTIONS.map(|(name, _)| format!("`{name}`"));
    format!("one of {}", names.join(", "))
}

impl Parse for PairType {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let ty: Type = input.parse()?;
        match types::as_pair(&ty) {
            Some(pair) => Ok(pair),
            None => fail(
                ty,
                "write a key type and a value type, as in `(String, u64)`",
            ),
        }
    }
}

impl Parse for DeclaredTypes {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mapped = input.parse()?;
        let arrow: Option<Token![->]> = input.parse()?;
        let reduced = arrow.map(|_| input.parse()).transpose()?;
        Ok(Self { mapped, reduced })
    }
}
