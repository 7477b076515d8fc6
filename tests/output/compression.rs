//! Compressed parts decompress to the uncompressed output, and do not depend on the thread count.

use std::io::Read;

use mapreduce_core::prelude::*;
use mapreduce_core::{Compression, OutputFormat};

use crate::harness::{create_generator_job, run_to_files};

fn decompress(compression: Compression, bytes: &[u8]) -> Vec<u8> {
    if compression == Compression::Zstd {
        return zstd::decode_all(bytes).unwrap();
    }
    let mut uncompressed = Vec::new();
    let mut decoder = flate2::read::MultiGzDecoder::new(bytes);
    decoder.read_to_end(&mut uncompressed).unwrap();
    uncompressed
}

fn assert_compresses_deterministically(job: impl Fn() -> Job<u64, String>) {
    let uncompressed = run_to_files(job()).unwrap();
    for (compression, extension) in [(Compression::Gzip, "gz"), (Compression::Zstd, "zst")] {
        let compressed = run_to_files(job().compress(compression).threads(1)).unwrap();
        assert_eq!(compressed.len(), uncompressed.len());
        for (name, bytes) in &uncompressed {
            assert!(decompress(compression, &compressed[&format!("{name}.{extension}")]) == *bytes);
        }
        let parallel_job = job().threads(4).split_size(300).memory(64 << 10);
        assert!(run_to_files(parallel_job.compress(compression)).unwrap() == compressed);
    }
}

#[test]
fn compresses_part_with_several_blocks() {
    assert_compresses_deterministically(|| {
        create_generator_job(3000, |number, out| {
            out.emit(number, number.to_string().repeat(100))
        })
    });
}

#[test]
fn compresses_routes_that_exceed_block_buffer_limit() {
    let map = |number: u64, out: &mut Emit<u64, String>| {
        out.emit_to(number % 20, number, "x".repeat(2500));
    };
    assert_compresses_deterministically(|| {
        create_generator_job(2000, map).output_format(OutputFormat::Csv)
    });
}

#[test]
fn empty_part_is_valid_compressed_file() {
    assert_compresses_deterministically(|| create_generator_job(0, |_, _| {}));
    let files =
        run_to_files(create_generator_job::<u8, u8>(0, |_, _| {}).compress(Compression::Gzip))
            .unwrap();
    assert!(files["part-m-00000.gz"].starts_with(b"\x1f\x8b"));
}
