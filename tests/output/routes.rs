//! Named outputs, and a directory for each key.

use std::collections::HashSet;

use mapreduce_core::ErrorKind;
use mapreduce_core::prelude::*;

use crate::harness::{FileTree, create_generator_job, run_to_files};

fn write_routes(routes: Vec<String>) -> FileTree {
    let count = routes.len() as u64;
    let map = move |index, out: &mut Emit<u64, ()>| out.emit_to(&routes[index as usize], index, ());
    let mut files = run_to_files(create_generator_job(count, map)).unwrap();
    assert_eq!(files.remove("part-m-00000"), Some(Vec::new()));
    files
}

#[test]
fn route_names_are_minimally_escaped() {
    let cases = [
        ("errors", "errors"),
        ("day=2024-01-02", "day=2024-01-02"),
        ("São Paulo", "São Paulo"),
        ("../x", "%2E.%2Fx"),
        ("a/b", "a%2Fb"),
        ("a%2Fb", "a%252Fb"),
        ("_x", "%5Fx"),
        ("", "%"),
        ("part-m-00000", "part%2Dm-00000"),
        ("US", "US"),
        ("us", "us~2"),
        ("us~2", "us%7E2"),
    ];
    let files = write_routes(cases.iter().map(|case| case.0.into()).collect());
    let expected = cases.iter().enumerate().map(|(index, (_, name))| {
        (
            format!("{name}/part-m-00000"),
            format!("{index}\n").into_bytes(),
        )
    });
    assert_eq!(files, expected.collect());
}

#[test]
fn route_directories_are_distinct_unhidden_and_inside_output() {
    let special_routes = [
        ".", "..", "/", "/tmp/x", "\\", "\0", "a\n", " ", "a.", "_SUCCESS", "*", "É", "é",
    ];
    let long_routes = ["a", "b"].map(|end| ["x", "é", "/"].map(|filler| filler.repeat(1000) + end));
    let routes = Vec::from_iter(
        special_routes
            .map(String::from)
            .into_iter()
            .chain(long_routes.concat()),
    );
    let files = write_routes(routes.clone());
    let names = files
        .keys()
        .map(|path| path.strip_suffix("/part-m-00000").unwrap());
    let names: HashSet<_> = names.map(str::to_lowercase).collect();
    assert_eq!(names.len(), routes.len());
    assert!(
        names
            .iter()
            .all(|name| !name.starts_with(['.', '_']) && !name.contains('/'))
    );
}

#[test]
#[cfg(unix)]
fn thousands_of_routes_need_few_open_files() {
    const RERUN_VARIABLE: &str = "OPEN_FILES_ARE_LIMITED";
    if std::env::var_os(RERUN_VARIABLE).is_none() {
        let rerun = std::process::Command::new("sh")
            .args(["-c", "ulimit -n 64 && exec \"$0\" thousands_of_routes"])
            .arg(std::env::current_exe().unwrap())
            .env(RERUN_VARIABLE, "1")
            .output()
            .unwrap();
        let stdout = String::from_utf8_lossy(&rerun.stdout);
        return assert!(stdout.contains("1 passed"), "{stdout}");
    }
    // The output exceeds the block buffer limit, so each file is reopened.
    let padding = || "x".repeat(500);
    let map =
        move |number, out: &mut Emit<u64, String>| out.emit_to(number % 2000, number, padding());
    let files = run_to_files(
        create_generator_job(12_000, map)
            .threads(3)
            .split_size(1000),
    )
    .unwrap();
    assert_eq!(files.len(), 2001);
    for route in 0..2000 {
        let rows = (route..12_000)
            .step_by(2000)
            .map(|number| format!("{number}\t{}\n", padding()));
        assert!(files[&format!("{route}/part-m-00000")] == String::from_iter(rows).as_bytes());
    }
}

#[test]
fn routed_and_unrouted_records_coexist() {
    let files = run_to_files(create_generator_job(
        6,
        |number, out: &mut Emit<u64, ()>| match number % 3 {
            0 => out.emit(number, ()),
            _ => out.emit_to("rest", number, ()),
        },
    ));
    let expected = [
        ("part-m-00000", "0\n3\n"),
        ("rest/part-m-00000", "1\n2\n4\n5\n"),
    ];
    assert_eq!(
        files.unwrap(),
        expected
            .map(|(name, text)| (name.into(), text.into()))
            .into()
    );
}

#[test]
fn routes_require_output_directory() {
    let job = create_generator_job(1, |number, out: &mut Emit<u64, ()>| {
        out.emit_to("a", number, ())
    });
    let error = job.run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Usage);
    assert!(error.to_string().contains("-o DIR"), "{error}");
}
