//! The memory bound holds for values whose size no estimate can see.
//!
//! Each case runs in a child process, this test binary again, which reports its own peak RSS.

use std::process::Command;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use mapreduce_core::prelude::*;
use mapreduce_core::{Input, Sink};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde::{Deserialize, Serialize};

const MIB: usize = 1 << 20;
const MEMORY_BYTES: usize = 64 * MIB;
/// The bound allows 32 MiB more, including the executable's mapped pages. Those alone are over 32 MiB
/// in a debug build with all features, so the peak excludes them and gets half of the allowance.
const MAX_PEAK_BYTES: usize = MEMORY_BYTES + 16 * MIB;
/// What the values of one case would occupy together.
const TOTAL_VALUE_BYTES: usize = 160 * MIB;
const LINE_COUNT: usize = 8;
const CASE_VARIABLE: &str = "MEMORY_TEST_CASE";

/// How a value hides its memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum ValueKind {
    Boxed,
    OverAllocated,
    SkippedField,
    GrowsWhenCombined,
    SkippedFieldGrowsWhenCombined,
    SkippedFieldAllocatesWhenDecoded,
}

/// The part of the engine that would accumulate the values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Buffer {
    CombiningTable,
    EmitBatch,
    SinkQueue,
    HeldValues,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Case {
    buffer: Buffer,
    kind: ValueKind,
    value_bytes: usize,
    threads: usize,
}

type Matrix = [[u128; 32]; 16];

#[derive(Default, Serialize, Deserialize)]
struct Sample {
    count: u64,
    boxed: Option<Box<Matrix>>,
    text: Option<String>,
    #[serde(skip, default = "allocate_when_decoded")]
    skipped: Vec<u8>,
}

static DECODED_BYTES: AtomicUsize = AtomicUsize::new(0);

fn allocate_when_decoded() -> Vec<u8> {
    vec![1; DECODED_BYTES.load(Relaxed)]
}

impl Case {
    fn create_sample(self) -> Sample {
        let mut sample = Sample {
            count: 1,
            ..Sample::default()
        };
        match self.kind {
            ValueKind::Boxed => sample.boxed = Some(Box::new([[1; 32]; 16])),
            ValueKind::OverAllocated => sample
                .text
                .insert("x".repeat(self.value_bytes))
                .truncate(20),
            ValueKind::SkippedField => sample.skipped = vec![1; self.value_bytes],
            _ => {}
        }
        sample
    }

    fn combine_samples(self, total: &mut Sample, sample: Sample) {
        total.count += sample.count;
        match self.kind {
            ValueKind::GrowsWhenCombined => total.text = Some("x".repeat(self.value_bytes)),
            ValueKind::SkippedFieldGrowsWhenCombined => total.skipped = vec![1; self.value_bytes],
            _ => {}
        }
    }

    /// Runs the job, and asserts that every sample is counted once.
    fn run_job(self) {
        if let ValueKind::SkippedFieldAllocatesWhenDecoded = self.kind {
            DECODED_BYTES.store(self.value_bytes, Relaxed);
        }
        let keys_per_line = (TOTAL_VALUE_BYTES / self.value_bytes / LINE_COUNT) as u64;
        let pass_count = if let Buffer::CombiningTable = self.buffer {
            2
        } else {
            1
        };
        let samples = Flow::<(u8, u64), Sample>::lines("samples", move |line, out| {
            let line: u8 = line.parse().unwrap();
            for index in 0..pass_count * keys_per_line {
                let key = match self.buffer {
                    Buffer::HeldValues => (0, 0),
                    _ => (line, index % keys_per_line),
                };
                out.emit(key, self.create_sample());
            }
        });
        let counts = match self.buffer {
            Buffer::CombiningTable => {
                let combiner = move |total: &mut _, sample| self.combine_samples(total, sample);
                samples.group().combine(combiner)
            }
            Buffer::EmitBatch => samples.map_values(|Sample { count, .. }| Sample {
                count,
                ..Sample::default()
            }),
            Buffer::SinkQueue => samples,
            Buffer::HeldValues => {
                let nothing = Flow::<(u8, u64), ()>::lines("samples", |_, _| ());
                nothing.co_group(samples, |key, _, held, out| {
                    let count = held.iter().map(|sample| sample.count).sum();
                    out.emit(
                        key,
                        Sample {
                            count,
                            ..Sample::default()
                        },
                    );
                })
            }
        };
        let lines: String = (0..LINE_COUNT).map(|line| format!("{line}\n")).collect();
        let job = counts.into_job().send_to(CountingSink);
        let job = job.input(Input::from_bytes("samples.txt", lines.into_bytes()));
        job.memory(MEMORY_BYTES)
            .threads(self.threads)
            .split_size(2)
            .run()
            .unwrap();
        assert_eq!(
            SAMPLE_COUNT.load(Relaxed),
            pass_count * keys_per_line * LINE_COUNT as u64
        );
    }
}

static SAMPLE_COUNT: AtomicU64 = AtomicU64::new(0);

struct CountingSink;

impl Sink<(u8, u64), Sample> for CountingSink {
    fn write(&mut self, _: (u8, u64), sample: Sample) -> JobResult {
        SAMPLE_COUNT.fetch_add(sample.count, Relaxed);
        Ok(())
    }
}

fn generate_cases() -> Vec<Case> {
    use ValueKind::*;
    let emitted = [Boxed, OverAllocated, SkippedField];
    let combined = [GrowsWhenCombined, SkippedFieldGrowsWhenCombined];
    let mut runner = TestRunner::deterministic();
    let mut cases = Vec::new();
    for (buffer, kinds, log_bytes) in [
        (Buffer::CombiningTable, &emitted[..], 12..21),
        (Buffer::CombiningTable, &combined, 12..19),
        (Buffer::EmitBatch, &emitted[1..], 19..21),
        (Buffer::SinkQueue, &emitted[1..], 14..21),
        (
            Buffer::HeldValues,
            &[Boxed, SkippedFieldAllocatesWhenDecoded],
            12..19,
        ),
    ] {
        for &kind in kinds {
            let repetitions = if let Boxed = kind { 1 } else { 3 };
            for _ in 0..repetitions {
                let strategy = (log_bytes.clone(), 1..=8_usize);
                let (log_bytes, threads) = strategy.new_tree(&mut runner).unwrap().current();
                let value_bytes = if let Boxed = kind {
                    size_of::<Matrix>()
                } else {
                    1_usize << log_bytes
                };
                cases.push(Case {
                    buffer,
                    kind,
                    value_bytes,
                    threads,
                });
            }
        }
    }
    cases
}

#[test]
fn peak_memory_is_bounded_for_any_value_type() {
    if let Ok(case) = std::env::var(CASE_VARIABLE) {
        serde_json::from_str::<Case>(&case).unwrap().run_job();
        return eprint!("{}", std::fs::read_to_string("/proc/self/status").unwrap());
    }
    let mut violations = generate_cases();
    violations.retain(|case| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args(["peak_memory_is_bounded_for_any_value_type", "--nocapture"])
            .env(CASE_VARIABLE, serde_json::to_string(case).unwrap())
            .output()
            .unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{case:?}: {stderr}");
        let parse_kib = |field| -> usize {
            let (_, rest) = stderr.split_once(field).unwrap();
            rest.split_whitespace().next().unwrap().parse().unwrap()
        };
        let peak_kib = parse_kib("VmHWM:") - parse_kib("RssFile:");
        println!("{} MiB: {case:?}", peak_kib >> 10);
        peak_kib << 10 > MAX_PEAK_BYTES
    });
    assert!(violations.is_empty(), "{violations:#?}");
}
