//! Keeps `docs/expansion.md` true, by expanding the examples that it walks through.

use std::fs;
use std::path::Path;

use quote::ToTokens;

use crate::job::{expand_attribute, expand_inline};

const EXAMPLES: [&str; 6] = [
    "word_count",
    "median_by_user",
    "grep",
    "hello_inline",
    "max_temperature",
    "hello",
];

fn read_file(path: &str) -> String {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    fs::read_to_string(repository.join(path))
        .unwrap()
        .replace("\r\n", "\n")
}

/// Returns the job's declaration in `source`, from its doc comment to its closing brace.
fn find_declaration(source: &str) -> &str {
    let offset = source
        .find("\n#[mapreduce")
        .or(source.find("defmapreduce!"))
        .unwrap();
    let start = source[..offset].rfind("\n\n").unwrap() + 2;
    let end = offset + source[offset..].find("\n}\n").unwrap() + 3;
    &source[start..end]
}

fn expand_declaration(declaration: &str) -> String {
    let tokens = match declaration.split_once("#[mapreduce") {
        None => expand_inline(
            syn::parse_str::<syn::ItemMacro>(declaration)
                .unwrap()
                .mac
                .tokens,
        ),
        Some((docs, rest)) => {
            let (args, item) = rest.split_once("]\n").unwrap();
            let item: syn::Item = syn::parse_str(&format!("{docs}{item}")).unwrap();
            let args = args.trim_matches(['(', ')']).parse().unwrap();
            expand_attribute(&args, &item.into_token_stream())
        }
    };
    prettyplease::unparse(&syn::parse2(tokens.unwrap()).unwrap())
}

#[test]
fn expansion_doc_matches_macro_output() {
    let page = read_file("docs/expansion.md");
    let mut missing = String::new();
    for example in EXAMPLES {
        let source = read_file(&format!("examples/{example}.rs"));
        let declaration = find_declaration(&source);
        for code in [declaration, &expand_declaration(declaration)] {
            let block = format!("```rust,ignore\n{code}```\n");
            if !page.contains(&block) {
                missing += &block;
            }
        }
    }
    assert!(
        missing.is_empty(),
        "docs/expansion.md should have:\n{missing}"
    );
}
