//! Resuming after a failure, and refusing to.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mapreduce_core::prelude::*;
use mapreduce_core::{ErrorKind, InputSettings, Report};

use crate::harness::*;

#[derive(Debug, clap::Args)]
struct Options {
    #[arg(long)]
    scale: i64,
    #[arg(long)]
    offset: SideFile,
}

/// A directory with a job's files, and the number of pairs that each of the job's three phases has processed.
struct Fixture {
    dir: tempfile::TempDir,
    pair_counts: Arc<[AtomicU64; 3]>,
}

/// The number of good lines in the input, and so of pairs in each phase.
const PAIR_COUNT: u64 = 3000;

impl Fixture {
    fn new() -> Self {
        let fixture = Self {
            dir: tempfile::tempdir().unwrap(),
            pair_counts: Arc::default(),
        };
        let lines: String = (0..PAIR_COUNT)
            .map(|index| format!("{}{index} {index}\n", "w".repeat(index as usize % 300)))
            .collect();
        fs::write(fixture.path("in.txt"), format!("bad\n{lines}invalid\n")).unwrap();
        fs::write(fixture.path("offset"), "1").unwrap();
        fixture
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Three phases with a checkpoint between each two. A branch bypasses the second checkpoint.
    fn create_job(&self, failing_phase: Option<usize>) -> Job<String, i64> {
        let pair_counts = self.pair_counts.clone();
        let phase = move |flow: Flow<String, i64>, phase: usize| -> Flow<String, i64> {
            let pair_counts = pair_counts.clone();
            flow.flat_map(move |word, number, out| -> JobResult {
                pair_counts[phase].fetch_add(1, Relaxed);
                out.count(&format!("phase {phase}"), 1);
                out.emit(word, number);
                if failing_phase == Some(phase) {
                    Err("injected failure".into())
                } else {
                    Ok(())
                }
            })
        };
        let job = Job::with_params(move |options: Arc<Options>| {
            let offset: i64 = options.offset.read_to_string()?.parse()?;
            let scaled = number_source().map_values(move |number| number * options.scale + offset);
            let first = phase(scaled, 0).sort().checkpoint("first").share();
            let second = phase(
                first
                    .flow()
                    .iterate(2, |last| last.flow().map_values(|number| number + 1)),
                1,
            );
            Ok(phase(second.checkpoint("second"), 2)
                .merge(first.flow().top(1))
                .into_job())
        });
        let job = job
            .params(self.options(2))
            .max_bad_records(2)
            .memory(200 * KIB);
        job.input(self.path("in.txt")).output(self.path("out"))
    }

    fn options(&self, scale: i64) -> Options {
        Options {
            scale,
            offset: self.path("offset").into(),
        }
    }

    fn fail_in_phase(&self, phase: usize) {
        assert_fails(
            self.create_job(Some(phase)).run(),
            ErrorKind::Function,
            &["injected failure"],
        );
    }

    /// The report, and which phases ran.
    fn run_to_end(&self, job: Job<String, i64>) -> (Report, [bool; 3]) {
        self.pair_counts
            .iter()
            .for_each(|count| count.store(0, Relaxed));
        (
            job.run().unwrap(),
            self.pair_counts
                .each_ref()
                .map(|count| count.load(Relaxed) > 0),
        )
    }

    fn list_checkpoints(&self) -> Vec<PathBuf> {
        read_files(&self.path(".out.checkpoints"))
            .into_keys()
            .collect()
    }
}

fn read_files(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

fn report_totals(report: Report) -> impl PartialEq + std::fmt::Debug {
    let read = (report.input_records, report.input_bytes, report.bad_records);
    (
        read,
        report.first_bad_records,
        report.counters,
        report.output_records,
        report.stages.len(),
    )
}

#[test]
fn resumed_run_matches_uninterrupted_run() {
    let cases: [(&[usize], _); 4] = [
        (&[0], [true; 3]),
        (&[1], [false, true, true]),
        (&[2], [false, false, true]),
        (&[1, 2, 2], [false, false, true]),
    ];
    let fixture = Fixture::new();
    let (uninterrupted, _) = fixture.run_to_end(fixture.create_job(None));
    assert_eq!(
        (uninterrupted.bad_records, uninterrupted.counter("phase 0")),
        (2, PAIR_COUNT)
    );
    let expected = read_files(&fixture.path("out"));
    for (failures, expected_phases) in cases {
        fs::remove_dir_all(fixture.path("out")).unwrap();
        failures
            .iter()
            .for_each(|&phase| fixture.fail_in_phase(phase));
        let (report, phases) = fixture.run_to_end(fixture.create_job(None).threads(3));
        assert_eq!(phases, expected_phases);
        assert_eq!(
            report.resumed_from,
            ["first", "second"][..*failures.last().unwrap()]
        );
        assert_eq!(report_totals(report), report_totals(uninterrupted.clone()));
        assert!(read_files(&fixture.path("out")) == expected);
        assert!(!fixture.path(".out.checkpoints").exists());
    }
}

#[test]
fn changed_input_or_parameter_invalidates_checkpoint() {
    type Change = fn(&Fixture, Job<String, i64>) -> Job<String, i64>;
    let changes: [Change; 5] = [
        |fixture, job| job.params(fixture.options(3)),
        |fixture, job| {
            fs::write(fixture.path("offset"), "2")
                .map(|()| job)
                .unwrap()
        },
        |fixture, job| {
            // As `cp -p` would: neither its length nor its time of modification differs.
            let path = fixture.path("in.txt");
            let modified = path.metadata().unwrap().modified().unwrap();
            let text = fs::read_to_string(&path).unwrap();
            fs::write(&path, text.replace(" 1\n", " 2\n")).unwrap();
            let file = fs::File::options().write(true).open(path).unwrap();
            if cfg!(unix) {
                file.set_modified(modified).unwrap();
            }
            job
        },
        |fixture, job| {
            fs::write(fixture.path("more.txt"), "")
                .map(|()| job.input(fixture.path("more.txt")))
                .unwrap()
        },
        |_, job| job.input_settings(InputSettings::new().encoding("latin1")),
    ];
    for change in changes {
        let fixture = Fixture::new();
        fixture.fail_in_phase(2);
        assert_eq!(
            fixture
                .run_to_end(change(&fixture, fixture.create_job(None)))
                .1,
            [true; 3]
        );
        assert!(!fixture.path(".out.checkpoints").exists());
    }
}

#[test]
fn in_memory_input_disables_checkpoints() {
    let fixture = Fixture::new();
    assert!(
        fixture
            .create_job(Some(2))
            .input(text_input("a 1"))
            .run()
            .is_err()
    );
    assert_eq!(
        fixture
            .run_to_end(fixture.create_job(None).input(text_input("a 2")))
            .1,
        [true; 3]
    );
}

#[test]
fn corrupt_or_other_version_checkpoint_is_recomputed() {
    const HEADER_PREFIX: &[u8] = b"mapreduce checkpoint 1 ";
    let corruptions: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes[HEADER_PREFIX.len() - 2] = b'2',
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes[HEADER_PREFIX.len() + 17 + 7] ^= 1, // the first frame's length
        |bytes| bytes[100_000] ^= 1,
        Vec::clear,
    ];
    for corrupt in corruptions {
        let fixture = Fixture::new();
        fixture.fail_in_phase(1);
        let [path] = &fixture.list_checkpoints()[..] else {
            panic!("one checkpoint was finished")
        };
        let mut bytes = fs::read(path).unwrap();
        assert!(bytes.starts_with(HEADER_PREFIX));
        corrupt(&mut bytes);
        fs::write(path, bytes).unwrap();
        assert_eq!(fixture.run_to_end(fixture.create_job(None)).1, [true; 3]);
    }
}

#[test]
fn lower_bad_record_limit_applies_after_resume() {
    let fixture = Fixture::new();
    fixture.fail_in_phase(2);
    assert_fails(
        fixture.create_job(None).max_bad_records(1).run(),
        ErrorKind::BadRecord,
        &["in.txt"],
    );
}

#[test]
fn explicit_checkpoint_directory_keeps_other_files() {
    let fixture = Fixture::new();
    let job = |failing| {
        fixture
            .create_job(failing)
            .checkpoint_dir(fixture.dir.path())
    };
    assert!(job(Some(2)).run().is_err());
    assert_eq!(fixture.run_to_end(job(None)).1, [false, false, true]);
    assert_eq!(
        fs::read_dir(fixture.dir.path()).unwrap().count(),
        3,
        "the input, the side file, the output"
    );
}

/// The binary is identified by its contents, so a copy with one more byte is a different one.
#[cfg(target_os = "linux")]
#[test]
fn another_binary_or_other_arguments_do_not_resume() {
    use std::io::Write;
    use std::process::Command;

    if let Some(dir) = std::env::var_os("CHECKPOINTS").map(PathBuf::from) {
        let saved = number_source()
            .filter(|_, _| writeln!(std::io::stderr(), "computed").is_ok())
            .checkpoint("saved");
        let job = saved
            .map_values(|number| 1 / number)
            .into_job()
            .input(dir.join("in.txt"));
        return assert!(job.checkpoint_dir(dir).collect().is_err());
    }
    let dir = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::write(dir.path().join("in.txt"), "a 0").unwrap();
    // A shell writes the copy, as a file that this process has open for writing cannot be run.
    let recomputes = |script: &str| {
        let script = format!("{script} && ./job checkpoints::another_binary $more");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .arg(std::env::current_exe().unwrap());
        let run = shell
            .env("CHECKPOINTS", dir.path())
            .current_dir(&dir)
            .output()
            .unwrap();
        assert!(run.status.success(), "{run:?}");
        String::from_utf8_lossy(&run.stderr).contains("computed")
    };
    assert_eq!(
        [r#"cp "$0" job"#, "true", "echo >> job", "true", "more=-q"].map(recomputes),
        [true, false, true, false, true]
    );
}

#[derive(Debug, clap::Args)]
struct PathOption {
    #[arg(long)]
    path: PathBuf,
}

/// Adds the number in `tables/nested/.offset` to each value, and saves a checkpoint of the sums.
fn create_offset_job(root: &Path, parameter: &str, fails: bool) -> Job<String, i64> {
    let offset_path = root.join("tables/nested/.offset");
    let job = Job::with_params(move |_: Arc<PathOption>| {
        let offset: i64 = fs::read_to_string(offset_path)?.parse()?;
        let sums = number_source().map_values(move |number| number + offset);
        let saved = sums.checkpoint("sums");
        let flow = saved.filter(move |_, _| !fails || panic!("injected failure"));
        Ok(flow.into_job())
    });
    let path = root.join(parameter);
    let job = job.params(PathOption { path });
    job.input(root.join("in.txt")).output(root.join("out"))
}

#[test]
fn change_under_path_parameter_invalidates_checkpoint() {
    // The empty path is the root, which also holds the output and the checkpoint.
    for parameter in ["tables/nested/.offset", "tables", "tables/*/.off*", ""] {
        for is_changed in [false, true] {
            let directory = tempfile::tempdir().unwrap();
            let root = directory.path();
            let offset_path = root.join("tables/nested/.offset");
            fs::create_dir_all(offset_path.parent().unwrap()).unwrap();
            fs::write(&offset_path, "1").unwrap();
            fs::write(root.join("in.txt"), "a 10\n").unwrap();
            assert!(create_offset_job(root, parameter, true).run().is_err());

            if is_changed {
                let modified = offset_path.metadata().unwrap().modified().unwrap();
                fs::write(&offset_path, "2").unwrap();
                let file = fs::File::options().write(true).open(offset_path).unwrap();
                if cfg!(unix) {
                    file.set_modified(modified).unwrap();
                }
            }
            let report = create_offset_job(root, parameter, false).run().unwrap();
            let result = fs::read_to_string(root.join("out/part-m-00000")).unwrap();
            let expected = if is_changed { "a\t12\n" } else { "a\t11\n" };
            assert_eq!(result, expected, "{parameter}");
            assert_eq!(report.resumed_from.is_empty(), is_changed, "{parameter}");
        }
    }
}

#[test]
fn checkpoint_directory_is_refused_for_unversioned_input() {
    let directory = tempfile::tempdir().unwrap();
    let job = number_source().checkpoint("saved").into_job();
    assert_fails(
        job.checkpoint_dir(directory.path()).run_on(["a 1"]),
        ErrorKind::Usage,
        &["`checkpoint_dir`", "(memory)"],
    );
}
