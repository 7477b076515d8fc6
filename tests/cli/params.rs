//! A job's own options.

use crate::harness::{Sandbox, assert_contains_all};

fn create_sandbox() -> Sandbox {
    Sandbox::with_input("a\n")
}

#[test]
fn user_params_coexist_with_builtin_flags() {
    let sandbox = create_sandbox();
    let job = sandbox.run("search needle in.txt -t 3 -q why --log l --side s -o out --quiet");
    assert_eq!(job.assert_success().stderr, "");
    let fields = r#"top: 3, query: Some("why"), output: Some("l"), input: Some("s")"#;
    assert_eq!(
        sandbox.read_result("out"),
        format!("a\tSearch {{ pattern: \"needle\", {fields} }}\n")
    );
}

#[test]
fn user_params_appear_in_help() {
    let help = create_sandbox()
        .run("search --help")
        .assert_success()
        .stdout;
    assert!(help.starts_with("Looks for things.\n"), "{help}");
    assert_contains_all(
        &help,
        &[
            "<PATTERN> [INPUT]...",
            "-t, --top <TOP>",
            "How many to keep [default: 10]",
        ],
    );
}

#[test]
fn missing_or_invalid_param_is_usage_error() {
    create_sandbox()
        .run("search")
        .assert_failure(2, &["<PATTERN>"]);
    create_sandbox()
        .run("search needle --top many")
        .assert_failure(2, &["--top", "many"]);
}

#[test]
fn explicit_params_have_no_flags() {
    assert_eq!(
        create_sandbox().run("given in.txt").assert_success().stdout,
        "a\tOptions { top: 7 }\n"
    );
    create_sandbox()
        .run("given in.txt --top 1")
        .assert_failure(2, &["unexpected argument '--top'"]);
}

#[test]
fn chain_shares_params_of_same_type() {
    assert_eq!(
        create_sandbox()
            .run("chained in.txt --top 3 --bottom 4")
            .assert_success()
            .stdout,
        "a\tOptions { top: 3 }Options { bottom: 4 }Options { top: 3 }\n"
    );
}

#[test]
fn flag_conflict_is_refused_by_name() {
    create_sandbox()
        .run("long_conflict in.txt")
        .assert_failure(2, &["`threads`", "`--threads`"]);
    create_sandbox()
        .run("short_conflict in.txt")
        .assert_failure(2, &["`order`", "`-o`"]);
    create_sandbox()
        .run("chained_conflict x in.txt")
        .assert_failure(2, &["two of", "`--top`"]);
    create_sandbox()
        .run("optional_positional in.txt")
        .assert_failure(2, &["`pattern`", "inputs"]);
}
