//! A failure names its location, is the same in every run, and leaves no output.

use std::time::Duration;

use mapreduce_core::prelude::*;
use mapreduce_core::{Cancel, Error, ErrorKind, Input};

use crate::harness::*;

fn run_to_failure<V: serde::Serialize + Send + 'static>(
    job: Job<String, V>,
    input: Input,
) -> Error {
    let directory = tempfile::tempdir().unwrap();
    let error = job
        .input(input)
        .output(directory.path().join("out"))
        .run()
        .unwrap_err();
    assert_eq!(
        read_files(directory.path()).len(),
        0,
        "the failed job left files behind"
    );
    error
}

/// 5000 lines, of which every seventh from the 2000th is bad.
fn create_input_with_bad_lines() -> Input {
    create_input((1..=5000).map(|line| {
        if line >= 2000 && line % 7 == 0 {
            format!("k\tbad{line}")
        } else {
            "k\t1".into()
        }
    }))
}

#[test]
fn first_bad_record_is_reported_for_any_thread_count() {
    for threads in 1..=4 {
        for job in [map_pairs().shuffle(), map_pairs().map_only()] {
            let error = run_to_failure(
                job.threads(threads).split_size(100).memory(4 * KIB),
                create_input_with_bad_lines(),
            );
            assert_eq!(error.kind(), ErrorKind::BadRecord);
            assert_eq!(
                error.to_string(),
                "data.txt:2002: invalid digit found in string\n  | k\\tbad2002"
            );
        }
    }
}

#[test]
fn panic_message_names_record_or_key() {
    let mapper = map_lines(
        |line, _: &mut Emit<String, ()>| if line == "b" { panic!("no b") } else { Ok(()) },
    );
    let error = run_to_failure(
        mapper.shuffle().max_bad_records(9),
        create_input(["a", "b"]),
    );
    assert_eq!(
        (error.kind(), &*error.to_string()),
        (
            ErrorKind::Function,
            "data.txt:2: the mapper panicked: no b\n  | b"
        )
    );

    let combiner = map_pairs().combine(|_: &mut i64, _| -> () { panic!("twice") });
    let error = run_to_failure(combiner.shuffle(), create_input(["a\t1", "b\t1", "b\t1"]));
    assert_eq!(
        error.to_string(),
        "combining key \"b\": the combiner panicked: twice"
    );

    let reducer = map_pairs().reduce(reduce_values(|values| Ok(1 / values.sum::<i64>())));
    let error = run_to_failure(reducer, create_input(["a\t1", "b\t0"]));
    assert_eq!(
        error.to_string(),
        "reducing key \"b\": the function panicked: attempt to divide by zero"
    );
}

#[test]
fn reducer_error_names_key_after_many_values() {
    let job = map_pairs().reduce(reduce_values(|values| {
        if values.count() > 1 {
            Err("too many".into())
        } else {
            Ok(())
        }
    }));
    let input = create_input(std::iter::repeat_n("b\t1", 5000).chain(["a\t1", "c\t1"]));
    assert_eq!(
        run_to_failure(job, input).to_string(),
        "reducing key \"b\": too many"
    );
}

#[test]
fn sum_overflow_is_an_error() {
    let input = || create_input([format!("k\t{}", i64::MAX), "k\t1".into()]);
    let error = run_to_failure(
        map_pairs().reduce(reduce_values(|values| Ok(values.sum::<i64>()))),
        input(),
    );
    assert_eq!(
        error.to_string(),
        "reducing key \"k\": the sum overflows `i64`"
    );
    let error = run_to_failure(map_pairs().combine(combine::sum).shuffle(), input()).to_string();
    assert!(
        error.contains("key \"k\"") && error.contains("overflow"),
        "{error}"
    );
}

#[test]
fn bad_records_are_logged_in_order_and_their_pairs_rolled_back() {
    let create_mapper = || {
        map_lines(|line, out: &mut Emit<String, u64>| {
            (0..if line.ends_with("2002") { 2000 } else { 1 }).for_each(|_| out.emit("lines", 1));
            line[2..].parse::<i64>()?;
            Ok(())
        })
    };
    let directory = tempfile::tempdir().unwrap();
    let job = create_mapper()
        .combine(combine::sum)
        .shuffle()
        .threads(3)
        .split_size(300)
        .max_bad_records(429);
    let report = job
        .input(create_input_with_bad_lines())
        .output(directory.path().join("out"))
        .run()
        .unwrap();
    let files = read_files(&directory.path().join("out"));
    assert_eq!(
        (report.bad_records, report.first_bad_records.len()),
        (429, 100)
    );
    assert_eq!(files["part-r-00000"], "lines\t4571\n");
    let rejected: Vec<serde_json::Value> = files["_rejected"]
        .lines()
        .map(|line| line.parse().unwrap())
        .collect();
    assert!(
        rejected
            .iter()
            .map(|record| record["line"].as_u64().unwrap())
            .eq((2002..=5000).step_by(7))
    );
    let first = serde_json::json!({
        "path": "data.txt", "line": 2002, "offset": 8004, "reason": "invalid digit found in string", "record": "k\tbad2002",
    });
    assert_eq!(rejected[0], first);

    let error = run_to_failure(
        create_mapper().shuffle().max_bad_records(428),
        create_input_with_bad_lines(),
    );
    assert!(
        error
            .to_string()
            .starts_with("bad record count exceeds --max-bad-records=428: "),
        "{error}"
    );
}

#[test]
fn counters_include_bad_records() {
    let mapper = map_lines(|line, out: &mut Emit<String, u64>| {
        out.count("lines", 1);
        out.count(line, 1);
        out.count("lines", 10);
        out.emit(line, line.parse()?);
        Ok(())
    });
    let input = create_input(["bad", "1", "bad", "bad", "2", "1", "bad"]);
    let job = mapper.map_only().threads(1).max_bad_records(4);
    let (_, report) = job.input(input).collect_with_report().unwrap();
    let expected =
        [("1", 2), ("2", 1), ("bad", 4), ("lines", 77)].map(|(name, total)| (name.into(), total));
    assert_eq!(report.counters, expected.into());
}

/// A `Source` is not probed for its window size, and there are more files than decoders.
#[test]
fn unprobed_compression_window_gives_same_outcome_for_any_thread_count() {
    for (window_log, expected_count) in [(24, Some(40)), (27, None)] {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.window_log(window_log).unwrap();
        std::io::Write::write_all(&mut encoder, b"a\t1\n").unwrap();
        let bytes = encoder.finish().unwrap();
        for thread_count in [1, 32] {
            let mut job = map_pairs().shuffle().memory(1 << 30).threads(thread_count);
            for index in 0..40 {
                let name = format!("{index}.txt.zst");
                job = job.input(mapreduce_core::Input::from_bytes(name, bytes.clone()));
            }
            let pair_count = job.collect().ok().map(|pairs| pairs.len());
            assert_eq!(pair_count, expected_count, "{thread_count} threads");
        }
    }
}

/// Each worker is charged for its batches, which must not shrink the memory for a decoder.
#[test]
fn large_compression_window_is_accepted_for_any_thread_count() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(26).unwrap();
    std::io::Write::write_all(&mut encoder, b"a\t1\n").unwrap();
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("data.txt.zst");
    std::fs::write(&path, encoder.finish().unwrap()).unwrap();
    for thread_count in [1, 16] {
        let job = map_pairs()
            .shuffle()
            .memory(128 << 20)
            .threads(thread_count);
        assert_eq!(
            job.input(path.clone()).collect().unwrap(),
            [("a".into(), 1)]
        );
    }
}

#[test]
fn cancellation_stops_job() {
    let cancel = Cancel::new();
    let cancel_handle = cancel.clone();
    let cancelling_mapper = map_lines(move |line, out: &mut Emit<String, ()>| {
        assert_ne!(line, "last", "the job continued after cancellation");
        cancel_handle.cancel();
        std::thread::sleep(Duration::from_millis(1));
        out.emit(line, ());
        Ok(())
    });
    let error = run_to_failure(
        cancelling_mapper.shuffle().cancel_with(&cancel),
        create_input(["first", "last"]),
    );
    assert_eq!(error.kind(), ErrorKind::Cancelled);
}

#[test]
fn invalid_settings_are_rejected_before_any_work() {
    let message =
        |job: Job<String, i64>| run_to_failure(job, create_input(["not a pair"])).to_string();
    assert_eq!(
        message(map_pairs().shuffle().threads(0)),
        "--threads must be at least 1"
    );
    assert_eq!(
        message(map_pairs().shuffle().parts(0)),
        "--parts must be from 1 to 65536"
    );
    assert!(
        message(map_pairs().shuffle().temp_dir("no/such/dir"))
            .starts_with("cannot create a temporary file in no/such/dir")
    );
    assert_eq!(
        map_pairs().shuffle().collect().unwrap_err().to_string(),
        "the job has no input"
    );
}

/// A number whose deserialization fails for 13 and panics for 14.
#[derive(serde::Serialize, serde::Deserialize)]
#[serde(try_from = "i64")]
struct FallibleNumber(i64);

impl TryFrom<i64> for FallibleNumber {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        assert!(number != 14, "fourteen panics");
        (number != 13)
            .then_some(Self(number))
            .ok_or("thirteen is invalid")
    }
}

#[test]
fn value_decode_error_names_its_key() {
    let job = |take: usize| {
        let mapper = map_lines(|line, out: &mut Emit<String, FallibleNumber>| {
            out.emit(&line[..1], FallibleNumber(line[1..].parse()?));
            Ok(())
        });
        mapper.reduce(reduce_values(move |values| Ok(values.take(take).count())))
    };
    for (bad, reason) in [("b13", "thirteen is invalid"), ("b14", "fourteen panics")] {
        let lines = ["a1", "b2", bad, "c3"];
        let message = run_to_failure(job(2), create_input(lines)).to_string();
        assert!(message.starts_with("reducing key \"b\": "), "{message}");
        assert!(message.contains(reason), "{message}");
        assert_eq!(
            job(1).run_on(lines).unwrap().len(),
            3,
            "the invalid value is never decoded"
        );
    }
}
