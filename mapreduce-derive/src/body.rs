//! What a closure's body shows about its return type and the variables that it captures.

use std::collections::HashSet;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{BinOp, Block, Expr, Item, Macro, Pat, PatIdent, Stmt, parse_quote};

use crate::errors::fail;
use crate::types;

pub(crate) struct Body {
    /// The body as written, which need not parse, so that an editor can complete inside it.
    pub(crate) tokens: TokenStream,
    pub(crate) tail: TailExpression,
    /// Whether it has a `?`, `return Ok(..)` or `return Err(..)` outside any nested closure.
    pub(crate) is_fallible: bool,
}

/// The kind of a body's final expression. Of several branches, the greatest decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TailExpression {
    /// There is none: the body ends with a statement or a `for` loop.
    Statement,
    Other,
    /// An expression that is never `()` or a `Result`, such as `a + b` or `a.max(b)`.
    Value,
    /// A tuple that has fields.
    Tuple,
    /// `values.sum()`, whose result type is ambiguous.
    Sum,
    /// `Ok(..)` or `Err(..)`, whose error type is ambiguous.
    Result,
}

impl Body {
    pub(crate) fn new(tokens: TokenStream) -> Self {
        let mut parsed = syn::parse2::<Expr>(complete_paths(tokens.clone())).ok();
        let mut exits = ExitVisitor::default();
        if let Some(expr) = &mut parsed {
            exits.visit_expr_mut(expr);
        }
        Self {
            tokens,
            tail: parsed.as_ref().map_or(TailExpression::Other, classify_tail),
            is_fallible: exits.is_fallible,
        }
    }

    /// Returns the body, with each `return;` replaced by `return Ok(());`.
    pub(crate) fn with_ok_returns(&self) -> TokenStream {
        let mut exits = ExitVisitor::default();
        let rewritten = syn::parse2(self.tokens.clone()).map(|mut expr: Expr| {
            exits.visit_expr_mut(&mut expr);
            expr.into_token_stream()
        });
        match rewritten {
            Ok(tokens) if exits.has_bare_return => tokens,
            _ => self.tokens.clone(),
        }
    }

    /// Applies [`check_emitted_key`] to every expression of the body.
    pub(crate) fn check_emitted_keys(&self) -> syn::Result<()> {
        struct Checker(syn::Result<()>);
        impl Visit<'_> for Checker {
            fn visit_expr(&mut self, expr: &Expr) {
                match check_emitted_key(expr) {
                    Ok(()) => visit::visit_expr(self, expr),
                    error => self.0 = error,
                }
            }
        }
        let mut checker = Checker(Ok(()));
        if let Ok(expr) = syn::parse2(self.tokens.clone()) {
            checker.visit_expr(&expr);
        }
        checker.0
    }

    /// Returns a variable that the body uses, and that neither it nor `params` declares.
    pub(crate) fn find_capture<'a>(&self, params: impl Iterator<Item = &'a Pat>) -> Option<Ident> {
        let mut variables = VariableVisitor::default();
        params.for_each(|param| variables.visit_pat(param));
        variables.visit_expr(&syn::parse2(self.tokens.clone()).ok()?);
        variables.used.into_iter().find(|name| {
            !variables.declared.contains(name)
                && !types::contains_ident(variables.opaque.clone(), &name.to_string())
        })
    }
}

/// Rejects `out.emit(text.parse()?, ..)`: `emit` takes several key types, so rustc cannot infer one.
pub(crate) fn check_emitted_key(expr: &Expr) -> syn::Result<()> {
    if let Expr::MethodCall(emit) = expr
        && emit.method == "emit"
        && types::format_type(&emit.receiver) == "out"
        && let Some(Expr::Try(key)) = emit.args.first()
        && let Expr::MethodCall(parse) = &*key.expr
        && parse.method == "parse"
        && parse.turbofish.is_none()
        && parse.args.is_empty()
    {
        let message = "`emit` also takes borrowed keys, so this type cannot be inferred: name the key type, as in `parse::<u64>()`";
        return fail(&parse.method, message);
    }
    Ok(())
}

/// Appends a name to each dangling `.` or `::`, so that a half-typed body parses as it will later.
fn complete_paths(tokens: TokenStream) -> TokenStream {
    let mut output = TokenStream::new();
    let mut punctuation = String::new();
    let complete = |output: &mut TokenStream, punctuation: &str| {
        if matches!(punctuation, "." | "?." | "::") {
            Ident::new("incomplete", Span::call_site()).to_tokens(output);
        }
    };
    for mut token in tokens {
        match &token {
            TokenTree::Punct(punct) if !matches!(punct.as_char(), ';' | ',') => {
                punctuation.push(punct.as_char());
            }
            TokenTree::Punct(_) => complete(&mut output, &std::mem::take(&mut punctuation)),
            _ => punctuation.clear(),
        }
        if let TokenTree::Group(group) = &token {
            token = Group::new(group.delimiter(), complete_paths(group.stream())).into();
        }
        token.to_tokens(&mut output);
    }
    complete(&mut output, &punctuation);
    output
}

fn classify_tail(expr: &Expr) -> TailExpression {
    let classify_block = |block: &Block| match block.stmts.last() {
        Some(Stmt::Expr(last, None) | Stmt::Expr(last @ Expr::Return(_), _)) => classify_tail(last),
        Some(Stmt::Macro(last)) if last.semi_token.is_none() => TailExpression::Other,
        _ => TailExpression::Statement,
    };
    match expr {
        Expr::Block(block) => classify_block(&block.block),
        Expr::Group(group) => classify_tail(&group.expr),
        Expr::Return(exit) => (exit.expr.as_deref()).map_or(TailExpression::Other, classify_tail),
        Expr::ForLoop(_) | Expr::While(_) => TailExpression::Statement,
        Expr::If(branches) => match &branches.else_branch {
            Some((_, other)) => classify_block(&branches.then_branch).max(classify_tail(other)),
            None => TailExpression::Statement,
        },
        Expr::Match(cases) => {
            let tails = cases.arms.iter().map(|arm| classify_tail(&arm.body));
            tails.max().unwrap_or(TailExpression::Other)
        }
        Expr::Call(call) => match &*call.func {
            Expr::Path(name) if name.path.is_ident("Ok") || name.path.is_ident("Err") => {
                TailExpression::Result
            }
            _ => TailExpression::Other,
        },
        Expr::MethodCall(call) if matches!(*call.receiver, Expr::Path(_)) => {
            match call.method.to_string().as_str() {
                "sum" if call.turbofish.is_none() => TailExpression::Sum,
                "max" | "min" | "saturating_add" | "wrapping_add" => TailExpression::Value,
                _ => TailExpression::Other,
            }
        }
        // A dereferenced operand shows that a combiner's parameter is a `&mut`.
        Expr::Binary(binary)
            if !is_assignment(binary.op) && !matches!(*binary.left, Expr::Unary(_)) =>
        {
            TailExpression::Value
        }
        Expr::Struct(_) => TailExpression::Value,
        Expr::Tuple(tuple) if !tuple.elems.is_empty() => TailExpression::Tuple,
        _ => TailExpression::Other,
    }
}

/// Whether `operator` is a compound assignment, such as `+=`.
fn is_assignment(operator: BinOp) -> bool {
    let text = operator.to_token_stream().to_string();
    text.ends_with('=') && !matches!(&*text, "==" | "!=" | "<=" | ">=")
}

/// Finds the early exits of a body, and gives `Ok(())` to each `return` that has no value.
#[derive(Default)]
struct ExitVisitor {
    is_fallible: bool,
    has_bare_return: bool,
}

impl VisitMut for ExitVisitor {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Closure(_) | Expr::Async(_) => return,
            Expr::Try(_) => self.is_fallible = true,
            Expr::Return(exit) => match &exit.expr {
                Some(value) => self.is_fallible |= classify_tail(value) == TailExpression::Result,
                None => {
                    self.has_bare_return = true;
                    exit.expr = Some(parse_quote!(::core::result::Result::Ok(())));
                }
            },
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let tokens = &call.tokens;
        if let Ok(mut arguments) = syn::parse2(quote::quote!([#tokens])) {
            self.visit_expr_mut(&mut arguments);
        }
    }

    fn visit_item_mut(&mut self, _: &mut Item) {}
}

/// Collects the variables that a body declares, and the names that it uses as variables.
///
/// A name that is only called or passed as an argument may be a function, so it is not collected.
#[derive(Default)]
struct VariableVisitor {
    declared: HashSet<Ident>,
    used: Vec<Ident>,
    /// The tokens of items and statement macros, which may declare any name in them.
    opaque: TokenStream,
}

impl Visit<'_> for VariableVisitor {
    fn visit_pat_ident(&mut self, pattern: &PatIdent) {
        self.declared.insert(pattern.ident.clone());
        visit::visit_pat_ident(self, pattern);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        let operands = match expr {
            Expr::MethodCall(call) => vec![&call.receiver],
            Expr::Field(field) => vec![&field.base],
            Expr::Index(index) => vec![&index.expr, &index.index],
            Expr::Binary(binary) => vec![&binary.left, &binary.right],
            Expr::Unary(unary) => vec![&unary.expr],
            Expr::Reference(reference) => vec![&reference.expr],
            _ => Vec::new(),
        };
        for operand in operands {
            if let Expr::Path(path) = &**operand
                && let Some(name) = path.path.get_ident()
                && name.to_string().starts_with(char::is_lowercase)
            {
                self.used.push(name.clone());
            }
        }
        visit::visit_expr(self, expr);
    }

    fn visit_stmt_macro(&mut self, statement: &syn::StmtMacro) {
        statement.to_tokens(&mut self.opaque);
    }

    fn visit_item(&mut self, item: &Item) {
        item.to_tokens(&mut self.opaque);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_body(text: &str) -> Body {
        Body::new(text.parse().unwrap())
    }

    #[test]
    fn only_exits_of_the_body_itself_make_it_fallible() {
        for (text, expected) in [
            ("{ f(x?); }", true),
            (r#"{ println!("{}", x?); }"#, true),
            ("{ if x { return Err(e); } }", true),
            ("{ f(x?); line. }", true),
            ("{ if x { return; } }", false),
            ("items.filter_map(|item| Some(item? + 1))", false),
        ] {
            assert_eq!(parse_body(text).is_fallible, expected, "{text}");
        }
    }

    #[test]
    fn find_capture_ignores_declared_names_functions_and_constants() {
        let param: Pat = parse_quote!(line);
        for (text, expected) in [
            ("line.len() > limit", Some("limit")),
            ("line.contains(&pattern)", Some("pattern")),
            ("line.split(is_space).map(|word| word.len() + LIMIT)", None),
            ("{ let (a, b) = split(line); a + b }", None),
            ("{ declare!(a); a.len() }", None),
        ] {
            let capture = parse_body(text).find_capture([&param].into_iter());
            assert_eq!(capture.map(|name| name.to_string()).as_deref(), expected);
        }
    }
}
