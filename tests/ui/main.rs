//! Each `tests/ui/<topic>/<case>.rs` is a program that must not compile, and its `.stderr` is the
//! expected compiler output.
//!
//! After changing a message, run `TRYBUILD=overwrite cargo test --test ui` and read the diff.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The compiler that produced the `.stderr` files.
const PINNED_RUSTC: &str = "rustc 1.95.";

/// The variable that names the directory of cases, in the process that [`record_output`] starts.
const CASES_VARIABLE: &str = "MAPREDUCE_UI_CASES";

#[test]
fn invalid_programs_give_expected_errors() {
    match env::var_os(CASES_VARIABLE) {
        Some(directory) => compile_cases(Path::new(&directory)),
        None if is_pinned_toolchain() => compile_cases(Path::new("tests/ui")),
        None => compare_error_summaries(),
    }
}

#[test]
fn each_mistake_gives_one_error() {
    let cases = list_cases();
    assert!(!cases.is_empty());
    for case in cases {
        // A case with several mistakes starts with a line such as `// errors: 2`.
        let source = fs::read_to_string(&case).unwrap();
        let first_line = source.lines().next().unwrap();
        let declared_count = first_line.strip_prefix("// errors: ");
        let expected_count = declared_count.map_or(1, |count| count.parse().unwrap());
        let error_count = summarize_errors(&read_stderr(&case)).len();
        assert_eq!(error_count, expected_count, "{}", case.display());
    }
}

#[test]
fn summary_keeps_macro_messages_error_codes_and_lines() {
    let stderr = "error: unknown option\n --> a/b.rs:3:5\n  |\n\n\
                  error[E0277]: wording of rustc\n  --> a/b.rs:12:1\nnote: bound\n --> c.rs:9:1\n";
    let expected = ["error: unknown option at line 3", "error[E0277] at line 12"];
    assert_eq!(summarize_errors(stderr), expected);
}

fn compile_cases(directory: &Path) {
    trybuild::TestCases::new().compile_fail(directory.join("*/*.rs"));
}

/// Messages vary with the compiler version, and quote the standard library if rust-src is installed.
fn is_pinned_toolchain() -> bool {
    let run_rustc = |args: &[&str]| {
        let rustc = env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
        String::from_utf8(Command::new(rustc).args(args).output().unwrap().stdout).unwrap()
    };
    let rust_src = Path::new(run_rustc(&["--print", "sysroot"]).trim()).join("lib/rustlib/src");
    run_rustc(&["--version"]).starts_with(PINNED_RUSTC) && !rust_src.exists()
}

/// Compares the parts of each error that do not depend on the toolchain.
fn compare_error_summaries() {
    // Unlike `eprintln!`, this is not captured by the test harness.
    let warning = format!(
        "WARNING: comparing only error codes, lines and the macros' own messages; \
         the full text needs {PINNED_RUSTC}x without rust-src\n"
    );
    io::stderr().write_all(warning.as_bytes()).unwrap();
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
    let to_copy_path = |case: &Path| directory.join(case.strip_prefix("tests/ui").unwrap());
    if directory.exists() {
        fs::remove_dir_all(&directory).unwrap();
    }
    for case in list_cases() {
        let copy = to_copy_path(&case);
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        fs::copy(case, copy).unwrap();
    }
    record_output(&directory);
    for case in list_cases() {
        let actual = summarize_errors(&read_stderr(&to_copy_path(&case)));
        let expected = summarize_errors(&read_stderr(&case));
        assert_eq!(actual, expected, "{}", case.display());
    }
}

/// Runs trybuild in a child process, to write a `.stderr` file for each case in `directory`.
fn record_output(directory: &Path) {
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", "invalid_programs_give_expected_errors"])
        .env(CASES_VARIABLE, directory)
        .env("TRYBUILD", "overwrite")
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{stderr}");
}

/// Returns each error's line number with its code or, for a macro's error, its message.
fn summarize_errors(stderr: &str) -> Vec<String> {
    let lines = Vec::from_iter(stderr.lines());
    let errors = (0..lines.len()).filter(|&index| lines[index].starts_with("error"));
    errors
        .map(|index| {
            let heading = match lines[index].split_once(':') {
                Some((code, _)) if code.starts_with("error[") => code,
                _ => lines[index],
            };
            let location = lines[index..].iter().find(|line| line.contains("--> "));
            let line_number = location.unwrap().rsplit(':').nth(1).unwrap();
            format!("{heading} at line {line_number}")
        })
        .collect()
}

fn read_stderr(case: &Path) -> String {
    let path = case.with_extension("stderr");
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn list_cases() -> Vec<PathBuf> {
    let list_directory = |directory: &Path| {
        fs::read_dir(directory)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    list_directory(Path::new("tests/ui"))
        .filter(|path| path.is_dir())
        .flat_map(|topic| list_directory(&topic))
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .collect()
}
