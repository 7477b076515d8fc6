//! Checks the imports of `mapreduce-core` against the layers in CONTRIBUTING.md.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{TokenStream, TokenTree};

/// The top-level modules. Each may import only those after it.
const LAYERS: &str = "testing cli flow job check runner plan shuffle operator input output format \
                      batch storage combine key value report metrics cancel util error";

/// The segments of a path below the crate root, such as `["format", "csv"]`.
type ModulePath = Vec<String>;

/// For each source file, the files that it imports from.
type ImportGraph = BTreeMap<ModulePath, BTreeSet<ModulePath>>;

#[test]
fn modules_import_only_lower_layers() {
    let find_layer = |module: &ModulePath| {
        let name = module.first()?;
        let index = LAYERS.split_whitespace().position(|layer| layer == name);
        Some(index.unwrap_or_else(|| panic!("module `{name}` is missing from LAYERS")))
    };
    let mut violations = String::new();
    for (importer, imports) in build_import_graph() {
        // The crate root has no layer, so an import through `lib.rs` is a violation too.
        for imported in imports {
            if find_layer(&imported) < find_layer(&importer) {
                violations += &format!("{} -> {}\n", importer.join("::"), imported.join("::"));
            }
        }
    }
    assert!(violations.is_empty(), "upward imports:\n{violations}");
}

#[test]
fn files_have_no_import_cycle() {
    let graph = build_import_graph();
    let mut cycles = BTreeSet::new();
    for start in graph.keys() {
        if let Some(mut cycle) = find_shortest_cycle(&graph, start) {
            let first = (0..cycle.len()).min_by_key(|&index| &cycle[index]);
            cycle.rotate_left(first.unwrap());
            cycles.insert(cycle.join(" -> ") + "\n");
        }
    }
    let cycles = String::from_iter(cycles);
    assert!(cycles.is_empty(), "import cycles:\n{cycles}");
}

#[test]
fn parquet_feature_is_tested_in_at_most_three_files() {
    let mut sources = read_sources();
    sources.retain(|_, source| source.contains(r#"feature = "parquet""#));
    assert!((1..=3).contains(&sources.len()), "{:?}", sources.keys());
}

#[test]
fn import_scanner_resolves_relative_nested_and_inline_paths() {
    let source = "use super::{b::{self, B}, c::C}; // crate::comment\n\
                  fn f() { crate::d::g(\"crate::text\"); child::h(); std::child::i(); }";
    let to_path = |text: &str| text.split("::").map(String::from).collect::<ModulePath>();
    let is_file = |path: &[String]| path == to_path("top::a::child");
    let mut paths = Vec::new();
    collect_paths(
        source.parse().unwrap(),
        &to_path("top::a"),
        &is_file,
        &mut paths,
    );
    let expected = [
        "top::b",
        "top::b::B",
        "top::c::C",
        "d::g",
        "top::a::child::h",
    ];
    assert_eq!(paths, expected.map(to_path));
}

/// Returns the library's source text by module, without unit tests.
fn read_sources() -> BTreeMap<ModulePath, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("mapreduce-core/src");
    let mut sources = BTreeMap::new();
    let mut pending = vec![(root, ModulePath::new())];
    while let Some((directory, parent)) = pending.pop() {
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            let module = match path.file_stem().unwrap().to_str().unwrap() {
                "tests" => continue,
                "lib" | "mod" => parent.clone(),
                name => [&parent[..], &[name.to_owned()]].concat(),
            };
            if path.is_dir() {
                pending.push((path, module));
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let mut source = fs::read_to_string(path).unwrap();
                if let Some(offset) = source.find("#[cfg(test)]\nmod tests {") {
                    source.truncate(offset);
                }
                sources.insert(module, source);
            }
        }
    }
    sources
}

fn build_import_graph() -> ImportGraph {
    let sources = read_sources();
    let is_file = |path: &[String]| sources.contains_key(path);
    let mut graph = ImportGraph::new();
    for (module, source) in &sources {
        let mut paths = Vec::new();
        collect_paths(source.parse().unwrap(), module, &is_file, &mut paths);
        for path in &mut paths {
            while !is_file(path) {
                path.pop();
            }
        }
        paths.retain(|path| path != module);
        graph.insert(module.clone(), paths.into_iter().collect());
    }
    graph
}

/// Appends every path in `tokens` that starts with `crate`, `super`, `self` or a child of `module`.
fn collect_paths(
    tokens: TokenStream,
    module: &ModulePath,
    is_file: &dyn Fn(&[String]) -> bool,
    paths: &mut Vec<ModulePath>,
) {
    let tokens = Vec::from_iter(tokens);
    let mut remaining = &tokens[..];
    while let [first, rest @ ..] = remaining {
        remaining = match first {
            TokenTree::Group(group) => {
                collect_paths(group.stream(), module, is_file, paths);
                rest
            }
            TokenTree::Ident(name) if strip_separator(rest).is_some() => {
                let is_internal = ["crate", "super", "self"].iter().any(|start| name == start)
                    || is_file(&[&module[..], &[name.to_string()]].concat());
                let mut found = Vec::new();
                let rest = parse_use_tree(remaining, module.clone(), &mut found);
                paths.extend(found.into_iter().filter(|_| is_internal));
                rest
            }
            _ => rest,
        };
    }
}

/// Appends the paths of the `use` tree or plain path that starts `tokens`, and returns the rest.
fn parse_use_tree<'a>(
    tokens: &'a [TokenTree],
    mut path: ModulePath,
    paths: &mut Vec<ModulePath>,
) -> &'a [TokenTree] {
    let [first, rest @ ..] = tokens else {
        return tokens;
    };
    if let TokenTree::Group(group) = first {
        let branches = Vec::from_iter(group.stream());
        for branch in branches.split(|token| token.to_string() == ",") {
            parse_use_tree(branch, path.clone(), paths);
        }
        return rest;
    }
    match first.to_string().as_str() {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    }
    match strip_separator(rest) {
        Some(rest) => parse_use_tree(rest, path, paths),
        None => {
            paths.push(path);
            rest
        }
    }
}

/// Returns the tokens after a leading `::`.
fn strip_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let is_colon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ':');
    let (separator, rest) = tokens.split_at_checked(2)?;
    separator.iter().all(is_colon).then_some(rest)
}

/// Searches breadth-first for a chain of imports from `start` back to itself.
fn find_shortest_cycle(graph: &ImportGraph, start: &ModulePath) -> Option<Vec<String>> {
    let mut visited = BTreeSet::new();
    let mut queue = std::collections::VecDeque::from([vec![start]]);
    while let Some(chain) = queue.pop_front() {
        for imported in &graph[chain[chain.len() - 1]] {
            if imported == start {
                return Some(chain.iter().map(|module| module.join("::")).collect());
            }
            if visited.insert(imported) {
                queue.push_back([&chain[..], &[imported]].concat());
            }
        }
    }
    None
}
