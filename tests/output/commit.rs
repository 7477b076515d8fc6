//! The atomic commit and the overwrite policy of a local output.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Barrier};

use mapreduce_core::prelude::*;
use mapreduce_core::{Cancel, ErrorKind, Report, Result};
use tempfile::tempdir;

use crate::harness::{
    FileTree, create_generator_job, create_number_input, create_record_job, map_numbers, read_tree,
};

fn create_word_job(word: &str) -> Job<String, ()> {
    create_record_job([(word.to_owned(), ())])
}

fn build_expected_tree(word: &str) -> FileTree {
    [
        ("_SUCCESS".into(), vec![]),
        ("part-m-00000".into(), format!("{word}\n").into()),
    ]
    .into()
}

fn list_names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap();
    let mut names =
        Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().display().to_string()));
    names.sort();
    names
}

#[track_caller]
fn assert_refused(result: Result<Report>, expected: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Output, "{error}");
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn missing_parents_appear_only_with_the_result() {
    let directory = tempdir().unwrap();
    let out = directory.path().join("a/b/out");
    assert_refused(
        create_word_job("line\nbreak").output(&out).run(),
        "line break",
    );
    assert!(list_names(directory.path()).is_empty());
    create_word_job("new").output(&out).run().unwrap();
    assert_eq!(read_tree(&out), build_expected_tree("new"));
    assert_eq!(list_names(directory.path()), ["a"]);
}

#[test]
fn output_is_absent_before_commit_and_after_cancellation() {
    let directory = tempdir().unwrap();
    let out = directory.path().join("out");
    let cancel = Cancel::new();
    let output_path = out.clone();
    let trigger = cancel.clone();
    let job = create_generator_job(50_000, move |number, out: &mut Emit<u64, ()>| {
        if number == 49_999 {
            assert!(!output_path.exists());
            trigger.cancel();
        }
        out.emit(number, ());
    });
    let error = job.cancel_with(&cancel).output(out).run().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled, "{error}");
    assert!(list_names(directory.path()).is_empty());
}

#[test]
fn existing_output_is_refused_and_preserved() {
    let directory = tempdir().unwrap();
    let out = directory.path().join("out");
    let file = directory.path().join("file");
    create_word_job("old").output(&out).run().unwrap();
    assert_refused(create_word_job("new").output(&out).run(), "--overwrite");
    assert_eq!(read_tree(&out), build_expected_tree("old"));

    fs::write(&file, "mine").unwrap();
    assert_refused(
        create_word_job("new").output(&file).overwrite(true).run(),
        "file",
    );
    assert_eq!(fs::read(file).unwrap(), b"mine");
}

#[test]
fn overwrite_waits_for_success_and_leaves_nothing_stale() {
    let directory = tempdir().unwrap();
    let out = directory.path().join("out");
    let old = map_numbers(|number, out: &mut Emit<u64, ()>| out.emit(number, ())).shuffle();
    old.input(create_number_input(9))
        .parts(3)
        .output(&out)
        .run()
        .unwrap();
    fs::create_dir(out.join("route")).unwrap();
    for name in [
        ".DS_Store",
        "_rejected",
        ".part-00000.crc",
        "route/part-r-00000.csv.gz",
    ] {
        fs::write(out.join(name), "x").unwrap();
    }
    let before = read_tree(&out);
    assert_refused(
        create_word_job("line\nbreak")
            .output(&out)
            .overwrite(true)
            .run(),
        "line break",
    );
    assert_eq!(read_tree(&out), before);

    create_word_job("new")
        .output(&out)
        .overwrite(true)
        .run()
        .unwrap();
    assert_eq!(read_tree(&out), build_expected_tree("new"));
    assert_eq!(list_names(directory.path()), ["out"]);
}

#[test]
fn overwrite_refuses_foreign_files() {
    for foreign_file in [
        "notes.txt",
        "part-r-00000.bak",
        "part-1.csv",
        "route/notes.txt",
        ".git/HEAD",
    ] {
        let directory = tempdir().unwrap();
        create_word_job("old")
            .output(directory.path())
            .run()
            .unwrap();
        fs::create_dir_all(directory.path().join(foreign_file).parent().unwrap()).unwrap();
        fs::write(directory.path().join(foreign_file), "mine").unwrap();
        let before = read_tree(directory.path());
        assert_refused(
            create_word_job("new")
                .output(directory.path())
                .overwrite(true)
                .run(),
            foreign_file,
        );
        assert_eq!(read_tree(directory.path()), before);
    }
}

#[test]
fn overwrite_refuses_file_created_during_job() {
    let directory = tempdir().unwrap();
    create_word_job("old")
        .output(directory.path())
        .run()
        .unwrap();
    let notes = directory.path().join("notes.txt");
    let job = create_generator_job::<u8, u8>(1, move |_, _| fs::write(&notes, "mine").unwrap());
    assert_refused(
        job.output(directory.path()).overwrite(true).run(),
        "notes.txt",
    );
    assert_eq!(
        list_names(directory.path()),
        ["_SUCCESS", "notes.txt", "part-m-00000"]
    );
}

#[test]
fn concurrent_jobs_never_mix_files() {
    for overwrite in [false, true] {
        let directory = tempdir().unwrap();
        let out = directory.path().join("out");
        let started = Arc::new(Barrier::new(4));
        let spawn_job = |job_index: u64| {
            let started = Arc::clone(&started);
            let job = create_generator_job(1, move |_, out: &mut Emit<u64, ()>| {
                started.wait();
                out.emit(job_index, ());
                out.emit_to(job_index, job_index, ());
            });
            let job = job.output(&out).overwrite(overwrite);
            std::thread::spawn(move || job.run().is_ok())
        };
        let succeeded = [0, 1, 2, 3]
            .map(spawn_job)
            .map(|thread| thread.join().unwrap());
        assert_eq!(
            succeeded.iter().filter(|&&is_ok| is_ok).count(),
            if overwrite { 4 } else { 1 }
        );

        let winner = list_names(&out).remove(0);
        assert!(succeeded[winner.parse::<usize>().unwrap()]);
        let mut expected = build_expected_tree(&winner);
        expected.insert(
            format!("{winner}/part-m-00000"),
            expected["part-m-00000"].clone(),
        );
        assert_eq!(read_tree(&out), expected);
        assert_eq!(list_names(directory.path()), ["out"]);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    use std::process::{Command, Output};

    use super::*;

    #[test]
    fn commit_preserves_directory_mode_and_symbolic_link() {
        let directory = tempdir().unwrap();
        let out = directory.path().join("out");
        let link = directory.path().join("link");
        fs::create_dir(&out).unwrap();
        fs::set_permissions(&out, fs::Permissions::from_mode(0o750)).unwrap();
        symlink(&out, &link).unwrap();
        create_word_job("new").output(&link).run().unwrap();
        assert_eq!(read_tree(&out), build_expected_tree("new"));
        assert_eq!(out.metadata().unwrap().mode() & 0o777, 0o750);
        assert!(link.is_symlink());
    }

    #[test]
    fn overlap_with_an_input_is_refused_through_links_too() {
        let directory = tempdir().unwrap();
        let resolve = |path: &str| directory.path().join(path);
        create_word_job("1").output(resolve("data")).run().unwrap();
        symlink(resolve("data"), resolve("alias")).unwrap();
        fs::create_dir(resolve("links")).unwrap();
        symlink(resolve("data"), resolve("links/inner")).unwrap();
        symlink(resolve("data/part-m-00000"), resolve("file")).unwrap();
        let cases = [
            ("data", "data/", " is the input"),
            ("alias", "data", " is the input"),
            ("data", "alias/new/../sub", "is inside"),
            ("links", "data/sub", "is inside"),
            ("data/part-m-00000", "alias", "contains"),
            ("data/part-*", "data", "contains"),
            ("file", "data", "contains"),
        ];
        for (input, output, relation) in cases {
            let job = map_numbers::<u8, u8>(|_, _| panic!("the job started")).map_only();
            assert_refused(
                job.input(resolve(input))
                    .output(resolve(output))
                    .overwrite(true)
                    .run(),
                relation,
            );
        }
        assert_eq!(read_tree(&resolve("data")), build_expected_tree("1"));
        let sibling_reader = map_numbers::<u8, u8>(|_, _| {})
            .map_only()
            .input(resolve("data/part-m-00000"));
        sibling_reader.output(resolve("data/sub")).run().unwrap();
    }

    const ARGUMENT_VARIABLE: &str = "COMMIT_TEST_ARGUMENT";

    /// Runs `test` again, in a subprocess whose working directory is `directory`, and passes `argument`.
    fn run_in_subprocess(test: &str, directory: &Path, argument: &str) -> Output {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .arg(test)
            .current_dir(directory)
            .env(ARGUMENT_VARIABLE, argument)
            .output()
            .unwrap()
    }

    #[test]
    fn rerun_removes_staging_directory_of_killed_job() {
        if let Ok(out) = std::env::var(ARGUMENT_VARIABLE) {
            let job =
                create_generator_job(50_000, |number, out: &mut Emit<u64, ()>| match number {
                    49_999 => std::process::exit(9),
                    _ => out.emit(number, ()),
                });
            job.threads(1).output(out).run().unwrap();
        }
        let directory = tempdir().unwrap();
        assert_eq!(
            run_in_subprocess("rerun_removes", directory.path(), "out")
                .status
                .code(),
            Some(9)
        );
        assert!(
            read_tree(directory.path())
                .values()
                .any(|bytes| !bytes.is_empty())
        );
        assert!(!directory.path().join("out").exists());
        create_word_job("new")
            .output(directory.path().join("out"))
            .run()
            .unwrap();
        assert_eq!(list_names(directory.path()), ["out"]);
    }

    /// Like a mount point, the working directory is filled in place.
    #[test]
    fn working_directory_keeps_its_inode() {
        if let Ok(word) = std::env::var(ARGUMENT_VARIABLE) {
            return drop(
                create_word_job(&word)
                    .output(".")
                    .overwrite(true)
                    .run()
                    .unwrap(),
            );
        }
        let directory = tempdir().unwrap();
        let inode = directory.path().metadata().unwrap().ino();
        for word in ["first", "second"] {
            assert!(
                run_in_subprocess("working_directory_keeps", directory.path(), word)
                    .status
                    .success()
            );
            assert_eq!(read_tree(directory.path()), build_expected_tree(word));
            assert_eq!(directory.path().metadata().unwrap().ino(), inode);
        }
    }

    #[test]
    fn interrupted_in_place_commit_is_rolled_back() {
        let directory = tempdir().unwrap();
        let out = directory.path().join("out");
        let leftover_files = [
            ("part-r-00000", "moved in"),
            (
                ".out.staging-x/journal",
                "part-r-00000\npart-r-00001\n_SUCCESS\n",
            ),
            (".out.staging-x/new/part-r-00001", "not yet moved"),
            (".out.staging-x/new/_SUCCESS", ""),
            (".out.staging-x/old/part-m-00000", "old\n"),
            (".out.staging-x/old/_SUCCESS", ""),
        ];
        for (path, text) in leftover_files {
            fs::create_dir_all(out.join(path).parent().unwrap()).unwrap();
            fs::write(out.join(path), text).unwrap();
        }
        assert_refused(create_word_job("new").output(&out).run(), "--overwrite");
        assert_eq!(read_tree(&out), build_expected_tree("old"));
    }
}
