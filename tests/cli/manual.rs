//! The manual matches the programs.

use std::fs;

use crate::harness::{ROOT, assert_contains_all, example_command, run};

#[test]
fn manual_lists_every_flag() {
    let help = run(&mut example_command("word_count", "-h"))
        .assert_success()
        .stdout;
    let flags = Vec::from_iter(
        help.split([' ', '\n', ',', '['])
            .filter(|word| word.starts_with("--")),
    );
    assert!(flags.len() > 20, "{help}");
    assert_contains_all(include_str!("../../docs/command-line.md"), &flags);
}

/// Blocks marked `ignore` are left out: those of `expansion.md` are compared with the macros' output.
#[test]
fn every_page_with_rust_code_is_a_doctest() {
    let is_compiled = |line: &str| line.starts_with("```rust") && !line.ends_with("ignore");
    for page in fs::read_dir(format!("{ROOT}/docs")).unwrap() {
        let path = page.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "md")
            && fs::read_to_string(&path).unwrap().lines().any(is_compiled)
        {
            let name = path.file_name().unwrap().display();
            assert_contains_all(include_str!("../docs/lib.rs"), &[&format!("docs/{name}")]);
        }
    }
}
