//! How the split queue divides files into tasks, and its limits and cancellation.

use std::io::{self, Cursor, Write};
use std::sync::{Arc, Mutex};

use super::*;
use crate::error::ErrorKind;
use crate::format::input_batch::InputBatch;
use crate::format::input_file::InputFile;
use crate::format::layout::Layout;
use crate::input::stream::Stream;
use crate::storage::source::{Contents, Source};

/// A source that can be read once, in order.
struct PipeSource(String, Mutex<Option<Contents>>);

impl Source for PipeSource {
    fn name(&self) -> &str {
        &self.0
    }

    fn open(&self) -> io::Result<Contents> {
        Ok(self
            .1
            .lock()
            .unwrap()
            .take()
            .expect("a `PipeSource` is opened once"))
    }
}

fn create_pipe_input(name: &str, reader: impl io::Read + Send + 'static) -> Input {
    Input::from_source(PipeSource(
        name.into(),
        Some(Contents::stream(reader)).into(),
    ))
}

pub(crate) fn in_memory(name: &str, text: &str, is_piped: bool) -> Input {
    if is_piped {
        create_pipe_input(name, Cursor::new(text.to_owned()))
    } else {
        create_input(name, text)
    }
}

fn create_queue(
    inputs: &[Input],
    options: &ReadOptions,
    memory: usize,
    cancel: &Cancel,
) -> SplitQueue {
    let listing = list(inputs, options).unwrap();
    SplitQueue::new(&listing, &Reads::lines(), options, 2, memory, cancel).unwrap()
}

/// Returns each task's batch count, and the sum of the batches' `input_bytes`.
fn count_task_batches(inputs: &[Input], options: &ReadOptions, memory: usize) -> (Vec<usize>, u64) {
    let queue = create_queue(inputs, options, memory, &Cancel::new());
    let mut reader = queue.reader();
    let mut tasks = Vec::new();
    let mut bytes = 0;
    while reader.next_task().is_some() {
        let batches = std::iter::from_fn(|| reader.next_batch().unwrap());
        tasks.push(batches.map(|batch| bytes += batch.input_bytes).count());
    }
    (tasks, bytes)
}

fn generate_lines() -> String {
    (0..2000_u32)
        .map(|number| format!("{:09}\n", number.wrapping_mul(2_654_435_761) >> 3))
        .collect()
}

#[test]
fn small_files_share_task_and_large_file_is_split() {
    let (small, bytes) = count_task_batches(
        &vec![create_input("a", "one\n"); 640],
        &ReadOptions::default(),
        1 << 30,
    );
    assert_eq!((small, bytes), (vec![64; 10], 640 * 4));
    let (large, bytes) = count_task_batches(
        &[create_input("a", generate_lines())],
        &create_options(1000),
        1 << 30,
    );
    assert_eq!((large, bytes), (vec![1; 20], 20_000));
}

#[test]
fn compressed_files_decode_in_parallel_and_last_is_split() {
    let compressed = zstd::encode_all(generate_lines().as_bytes(), 1).unwrap();
    let inputs = vec![create_input("a.zst", &compressed); 3];
    let count_unsplit_files = |options, memory| {
        let (tasks, bytes) = count_task_batches(&inputs, &options, memory);
        assert_eq!(bytes, 3 * compressed.len() as u64);
        assert!(tasks.len() >= 20);
        tasks.iter().filter(|&&batches| batches > 1).count()
    };
    assert_eq!(count_unsplit_files(create_options(1000), 1 << 30), 2);
    assert_eq!(count_unsplit_files(create_options(1000), 16 << 20), 0);
    assert_eq!(
        count_unsplit_files(
            ReadOptions {
                has_ordered_sink: true,
                ..create_options(1000)
            },
            1 << 30
        ),
        0
    );
}

#[test]
fn decoder_window_counts_as_reserved_memory() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(26).unwrap();
    encoder.write_all(b"one\n").unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.zst");
    std::fs::write(&path, encoder.finish().unwrap()).unwrap();
    let inputs = [Input::from(path)];
    let options = ReadOptions::default();

    let large_budget_queue = create_queue(&inputs, &options, 70 << 20, &Cancel::new());
    assert!((64 << 20..80 << 20).contains(&large_budget_queue.reserved_bytes()));
    assert_eq!(count_task_batches(&inputs, &options, 70 << 20).0, [1]);

    let small_budget_queue = create_queue(&inputs, &options, 32 << 20, &Cancel::new());
    let mut reader = small_budget_queue.reader();
    reader.next_task();
    assert!(
        reader
            .next_batch()
            .err()
            .unwrap()
            .to_string()
            .contains("`--memory`")
    );
}

#[test]
fn pipe_read_unblocks_on_cancel_or_reader_drop() {
    for is_cancelled in [true, false] {
        let (idle_pipe, _writer) = io::pipe().unwrap();
        let inputs = [
            create_input("a", "one\n"),
            create_pipe_input("b", idle_pipe),
        ];
        let cancel = Cancel::new();
        let queue = create_queue(&inputs, &ReadOptions::default(), 1 << 30, &cancel);
        let mut first = queue.reader();
        assert_eq!(first.next_task(), Some(0));
        std::thread::scope(|scope| {
            let second = scope.spawn(|| {
                let mut reader = queue.reader();
                reader.next_task();
                reader.next_batch().err().unwrap().kind()
            });
            if is_cancelled {
                cancel.cancel();
            } else {
                drop(first);
            }
            assert_eq!(second.join().unwrap(), ErrorKind::Cancelled);
        });
    }
}

#[test]
fn record_size_limit_is_inclusive() {
    for (name, split, is_piped) in [
        ("a", 3, false),
        ("a", 9999, false),
        ("a", 3, true),
        ("a.csv", 50, false),
    ] {
        let options = ReadOptions {
            max_record_bytes: Some(5000),
            ..create_options(split)
        };
        let count_records = |length| {
            let text = format!("a\r\n{}\r\nb\r\n", "x".repeat(length));
            let input = with_settings(in_memory(name, &text, is_piped), "no-header");
            let reads = if name == "a" {
                Reads::lines()
            } else {
                Reads::pairs()
            };
            read_records(&[input], &reads, &options, 2, |_| Ok(())).map(|records| records.len())
        };
        assert_eq!(count_records(5000).unwrap(), 3);
        for length in [5001, 30_000] {
            let message = count_records(length).unwrap_err().to_string();
            assert!(message.starts_with(&format!("{name}:2: ")), "{message}");
            assert!(message.contains("at byte 3") && message.contains("--max-record-size"));
        }
    }
}

#[test]
fn unterminated_line_exceeds_record_limit() {
    let options = ReadOptions {
        max_record_bytes: Some(1 << 20),
        ..ReadOptions::default()
    };
    let error = read_records(
        &[create_pipe_input("a", io::repeat(b'x'))],
        &Reads::lines(),
        &options,
        2,
        |_| Ok(()),
    );
    assert!(
        error
            .unwrap_err()
            .to_string()
            .contains("longer than the limit of 1048576 bytes")
    );
}

#[test]
fn file_is_read_to_its_listed_length() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("log");
    for options in [create_options(1000), ReadOptions::default()] {
        let count_lines_after_rewrite = |new_contents: &str| -> Result<usize> {
            std::fs::write(&path, generate_lines()).unwrap();
            let queue = create_queue(&[Input::from(&path)], &options, 1 << 30, &Cancel::new());
            std::fs::write(&path, new_contents).unwrap();
            let mut reader = queue.reader();
            let mut lines = 0;
            while reader.next_task().is_some() {
                while let Some(batch) = reader.next_batch()? {
                    lines += batch.len();
                }
            }
            Ok(lines)
        };
        assert_eq!(
            count_lines_after_rewrite(&generate_lines().repeat(2)).unwrap(),
            2000
        );
        let message = count_lines_after_rewrite(&generate_lines()[..19_990])
            .unwrap_err()
            .to_string();
        assert!(
            message.ends_with("log: the file shrank after the job listed it"),
            "{message}"
        );
    }
}

#[test]
fn stream_resumes_with_given_layout() {
    let file = InputFile::named("hdfs:///a.csv", &Arc::default());
    let head = b"name;count\nx;1\n";
    let (layout, start) = Layout::resolve(&file, Reads::of::<(&str, u8)>().shape(), head, false)
        .unwrap()
        .unwrap();
    assert_eq!(start.offset, 11);
    let text = Box::new(Cursor::new("y;2\n\"z\nz\";3\n"));
    let mut stream = Stream::resume(text, &file, layout, 700, &ReadOptions::default());
    let mut batch = InputBatch::new(None);
    stream.read(&mut batch).unwrap();
    assert!(stream.is_finished());
    assert_eq!(batch.record(1).parse::<(&str, u8)>().unwrap(), ("z\nz", 3));
    let message = batch.bad_record(1, "no".into()).to_string();
    assert!(
        message.starts_with("hdfs:///a.csv, at byte 704: no"),
        "{message}"
    );
}
