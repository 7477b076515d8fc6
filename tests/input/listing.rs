//! Files, directories and globs as inputs.

use mapreduce_core::{ErrorKind, Input, Job, SideFile};

use crate::{collect_lines, create_line_job, create_tree, write_file};

const NAMES: [&str; 9] = [
    ".git/config",
    "_SUCCESS",
    "a.log",
    "b/2024/c.log",
    "b/_tmp/d.log",
    "b/e.txt",
    "f.log/g.log",
    "h[1]/i.log",
    "j*",
];

#[test]
fn directory_is_read_in_name_order_without_hidden_names() {
    let root = create_tree(&NAMES);
    let (records, report) = create_line_job()
        .input(root.path())
        .collect_with_report()
        .unwrap();
    let actual: Vec<_> = records.into_iter().map(|(line, ())| line).collect();
    assert_eq!(
        actual,
        [
            "a.log",
            "b/2024/c.log",
            "b/e.txt",
            "f.log/g.log",
            "h[1]/i.log",
            "j*"
        ]
    );
    // `.git` and `_tmp`. A marker such as `_SUCCESS` is not data, and is not counted.
    assert_eq!(report.skipped_names, 2);
}

#[test]
fn glob_finds_each_file_once() {
    let root = create_tree(&NAMES);
    let cases: [(&str, &[&str]); 10] = [
        ("{a,f}.log", &["a.log", "f.log/g.log"]),
        ("*.log", &["a.log", "f.log/g.log"]),
        (
            "**/*.log",
            &["a.log", "b/2024/c.log", "f.log/g.log", "h[1]/i.log"],
        ),
        ("b/**", &["b/2024/c.log", "b/e.txt"]),
        ("b/**/**/*", &["b/2024/c.log", "b/e.txt"]),
        ("?/202[0-4]/c.log", &["b/2024/c.log"]),
        ("*/_tmp", &["b/_tmp/d.log"]),
        ("_SUCCESS", &["_SUCCESS"]),
        ("h[1]/*", &["h[1]/i.log"]),
        ("j*", &["j*"]),
    ];
    for (glob, expected) in cases {
        assert_eq!(
            collect_lines(create_line_job().input(root.path().join(glob))),
            expected,
            "{glob}"
        );
    }
}

#[test]
fn missing_input_is_named_in_error() {
    let root = create_tree(&NAMES);
    for name in ["missing", "*.csv", "missing/*", "a["] {
        let error = create_line_job()
            .input(root.path().join(name))
            .collect()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(
            error.to_string().contains(name.trim_end_matches("/*")),
            "{error}"
        );
    }
}

/// Cargo runs tests in the package's directory.
#[test]
fn relative_glob_starts_in_working_directory() {
    let expected = std::fs::read_to_string("Cargo.toml").unwrap();
    assert_eq!(
        collect_lines(create_line_job().input("Car*.toml")),
        Vec::from_iter(expected.lines())
    );
}

#[test]
fn wildcards_match_characters_not_bytes() {
    let root = create_tree(&["the", "thé", "thü", "日本"]);
    let cases: [(&str, &[&str]); 4] = [
        ("th?", &["the", "thé", "thü"]),
        ("th[à-ê]", &["thé"]),
        ("th[!é]", &["the", "thü"]),
        ("日?", &["日本"]),
    ];
    for (glob, expected) in cases {
        assert_eq!(
            collect_lines(create_line_job().input(root.path().join(glob))),
            expected,
            "{glob}"
        );
    }
}

#[test]
fn existing_name_with_braces_is_not_a_glob() {
    let root = create_tree(&["{a,b}/c", "a/c"]);
    for input in ["{a,b}", "{a,b}/c", "{a,b}/*"] {
        assert_eq!(
            collect_lines(create_line_job().input(root.path().join(input))),
            ["{a,b}/c"]
        );
    }
}

#[test]
fn input_without_readable_file_is_an_error() {
    let root = create_tree(&[
        "hidden/_a",
        "hidden/.b",
        "mixed/_SUCCESS",
        "mixed/_data.csv",
        "partial/_COMMITTING",
    ]);
    std::fs::create_dir_all(root.path().join("empty/nested")).unwrap();
    for (input, expected) in [
        ("hidden", "hidden has no file to read (skipped: 2)"),
        ("hidden/*", "hidden/* (skipped: 2)"),
        ("h*", "h* (skipped: 2)"),
        ("mixed", "mixed has no file to read (skipped: 1)"),
        ("empty", "empty has no file to read"),
        ("partial", "has not finished"),
    ] {
        let error = create_line_job()
            .input(root.path().join(input))
            .collect()
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn committed_output_without_parts_is_an_empty_input() {
    let root = create_tree(&["out/_SUCCESS", "out/._SUCCESS.crc", "out/_rejected"]);
    for input in ["out", "o*", ""] {
        let job = create_line_job().input(root.path().join(input));
        let (records, report) = job.collect_with_report().unwrap();
        assert_eq!((records.len(), report.skipped_names), (0, 0));
    }
}

#[test]
fn unsupported_scheme_is_named() {
    let root = create_tree(&["a"]);
    for scheme in ["gs", "hdfs", "https"] {
        let url = format!("{scheme}://bucket/x");
        let reading = create_line_job().input(&url);
        let writing = create_line_job().input(root.path()).output(&url);
        for error in [reading.collect().unwrap_err(), writing.run().unwrap_err()] {
            assert_eq!(error.kind(), ErrorKind::Usage);
            let expected = format!("cannot use {url}: unsupported scheme `{scheme}`");
            assert!(error.to_string().starts_with(&expected), "{error}");
        }
    }
}

#[test]
fn side_file_url_is_refused() {
    #[derive(Debug, clap::Args)]
    struct Options {
        #[arg(long)]
        words: SideFile,
    }
    let job = Job::with_params(|options: std::sync::Arc<Options>| {
        options.words.read()?;
        Ok(create_line_job())
    });
    let words = SideFile::new("gs://bucket/words");
    let input = Input::from_bytes("a", Vec::new());
    let error = job
        .params(Options { words })
        .input(input)
        .collect()
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "cannot use gs://bucket/words: unsupported scheme `gs`; a side file must be a local path"
    );
}

#[cfg(unix)]
#[test]
fn file_url_is_a_local_path() {
    let root = create_tree(&["in/a"]);
    let url = format!("file://{}", root.path().display());
    create_line_job()
        .input(format!("{url}/i*"))
        .output(format!("{url}/out"))
        .run()
        .unwrap();
    assert_eq!(
        collect_lines(create_line_job().input(root.path().join("out"))),
        ["in/a"]
    );
    let error = create_line_job()
        .input("file://host/tmp")
        .collect()
        .unwrap_err();
    assert!(error.to_string().contains("cannot have a host"), "{error}");
}

#[test]
fn thousands_of_small_files_keep_their_order() {
    let names: Vec<_> = (0..3000)
        .map(|index| format!("{}/{index:04}", index / 2500))
        .collect();
    let root = create_tree(&Vec::from_iter(names.iter().map(String::as_str)));
    write_file(&root.path().join("0/0007-empty"), "");
    assert_eq!(collect_lines(create_line_job().input(root.path())), names);
}

#[test]
fn existing_name_is_not_parsed_as_settings() {
    let root = create_tree(&[]);
    let path = root.path().join("a::encoding=latin1");
    write_file(&root.path().join("a"), b"th\xE9");
    assert_eq!(
        collect_lines(create_line_job().input(Input::parse(&path).unwrap())),
        ["thé"]
    );
    #[cfg(unix)]
    {
        write_file(&path, "itself");
        assert_eq!(
            collect_lines(create_line_job().input(Input::parse(&path).unwrap())),
            ["itself"]
        );
    }
}

#[cfg(unix)]
#[test]
fn symbolic_links_are_followed_except_cycles() {
    use std::os::unix::fs::symlink;

    let root = create_tree(&["in/a", "elsewhere/b"]);
    let input = root.path().join("in");
    symlink("../elsewhere", input.join("link")).unwrap();
    symlink(".", input.join("loop")).unwrap();
    assert_eq!(
        collect_lines(create_line_job().input(&input)),
        ["in/a", "elsewhere/b"]
    );
    assert_eq!(
        collect_lines(create_line_job().input(input.join("**/a"))),
        ["in/a"]
    );

    symlink("gone", input.join("broken")).unwrap();
    let error = create_line_job().input(&input).collect().unwrap_err();
    assert!(error.to_string().contains("broken"), "{error}");
}

#[cfg(unix)]
#[test]
fn fifo_is_read_when_named_and_skipped_in_directory() {
    let root = create_tree(&["a"]);
    let fifo = root.path().join("fifo");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(collect_lines(create_line_job().input(root.path())), ["a"]);

    let expected: Vec<_> = (0..100_000).map(|number| number.to_string()).collect();
    std::thread::scope(|scope| {
        scope.spawn(|| write_file(&fifo, expected.join("\n")));
        assert_eq!(collect_lines(create_line_job().input(&fifo)), expected);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn virtual_file_is_read_to_end() {
    let expected = std::fs::read_to_string("/proc/version").unwrap();
    assert_eq!(
        collect_lines(create_line_job().input("/proc/version")),
        [expected.trim_end_matches('\n')]
    );
}

#[cfg(target_os = "linux")]
#[test]
fn file_name_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;

    let root = create_tree(&[]);
    write_file(
        &root.path().join(std::ffi::OsStr::from_bytes(b"th\xE9")),
        "tea",
    );
    assert_eq!(collect_lines(create_line_job().input(root.path())), ["tea"]);
}
