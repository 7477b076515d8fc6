//! Compressed inputs.

use std::io::Write;

use mapreduce_core::{ErrorKind, Input};

use crate::{collect_lines, create_line_job};

const EXTENSIONS: [&str; 4] = ["gz", "zst", "bz2", "xz"];

fn compress(extension: &str, text: &str) -> Vec<u8> {
    let mut compressed = Vec::new();
    let text = text.as_bytes();
    match extension {
        "gz" => flate2::write::GzEncoder::new(&mut compressed, flate2::Compression::fast())
            .write_all(text),
        "bz2" => bzip2::write::BzEncoder::new(&mut compressed, bzip2::Compression::fast())
            .write_all(text),
        "zst" => {
            let mut encoder = zstd::Encoder::new(&mut compressed, 1).unwrap();
            encoder.include_checksum(true).unwrap();
            encoder.auto_finish().write_all(text)
        }
        _ => {
            let encoder =
                lzma_rust2::XzWriter::new(&mut compressed, lzma_rust2::XzOptions::with_preset(0));
            encoder.unwrap().auto_finish().write_all(text)
        }
    }
    .unwrap();
    compressed
}

fn generate_numbers(count: u32) -> String {
    (0..count)
        .map(|index| format!("{}\n", index.wrapping_mul(2_654_435_761)))
        .collect()
}

#[test]
fn every_member_of_every_file_is_read_in_order() {
    let text = generate_numbers(3000);
    // The member boundaries are within a line, and one member is empty.
    let members = [&text[..10_001], "", &text[10_001..]];
    for extension in EXTENSIONS {
        let compressed = members.map(|member| compress(extension, member)).concat();
        let input = Input::from_bytes(format!("a.txt.{extension}"), compressed);
        for split_bytes in [700, 1 << 20] {
            let actual = collect_lines(
                create_line_job()
                    .inputs(vec![input.clone(); 3])
                    .split_size(split_bytes),
            );
            assert!(
                actual.iter().eq(text.repeat(3).lines()),
                "{extension} in splits of {split_bytes}"
            );
        }
    }
}

#[test]
fn truncated_or_corrupt_file_is_named_in_error() {
    for extension in EXTENSIONS {
        let name = format!("a.{extension}");
        let member = compress(extension, &generate_numbers(12));
        let intact = member.repeat(2);
        let truncated_lengths = (0..intact.len()).filter(|&length| length != member.len());
        let mut flipped = intact.clone();
        flipped[member.len() * 3 / 2] ^= 0x10;
        let damaged = [
            flipped,
            b"plain text\n".to_vec(),
            [&intact[..], b"appended\n"].concat(),
        ];
        for bytes in truncated_lengths
            .map(|length| intact[..length].to_vec())
            .chain(damaged)
        {
            let length = bytes.len();
            let result = create_line_job()
                .threads(1)
                .input(Input::from_bytes(&name, bytes))
                .collect();
            let error = result.expect_err(&format!("{length} of {} bytes of {name}", intact.len()));
            assert_eq!(error.kind(), ErrorKind::Input);
            assert!(
                error
                    .to_string()
                    .starts_with(&format!("cannot read {name}: its ")),
                "{error}"
            );
        }
    }
}

#[test]
fn window_above_memory_limit_is_refused_with_remedy() {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).unwrap();
    encoder.write_all(b"line\n").unwrap();
    let input = Input::from_bytes("a.zst", encoder.finish().unwrap());
    let error = create_line_job()
        .input(input)
        .memory(64 << 20)
        .collect()
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("zstd window needs a higher `--memory`"),
        "{error}"
    );
}

#[test]
fn bad_record_reports_line_of_uncompressed_text() {
    let mut compressed = compress("gz", &generate_numbers(3000));
    flate2::write::GzEncoder::new(&mut compressed, flate2::Compression::fast())
        .write_all(b"\xFF")
        .unwrap();
    let error = create_line_job()
        .input(Input::from_bytes("a.gz", compressed))
        .split_size(500)
        .collect()
        .unwrap_err();
    assert!(
        error.to_string().contains("a.gz:3001: invalid UTF-8"),
        "{error}"
    );
}
