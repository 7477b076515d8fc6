//! Every kind of job and input produces the same files and report as a local run.

use std::io::Write;

use crate::data::{generate_numbers, generate_text, generate_weather};
use crate::harness::{assert_contains_all, generate_number_lines, run};
use crate::sandbox::{HadoopSandbox, get_required_variable};

#[test]
fn keys_are_sorted_and_values_keep_input_order() {
    let sandbox = HadoopSandbox::new();
    let line = |number| format!("{number}{}", ["\n", "\r\n", "\r"][number as usize % 3]);
    let lines = String::from_iter(generate_numbers(3000).map(line));
    sandbox.write("in.txt", format!("\u{FEFF}{lines}7"));
    sandbox.write("more.txt", "5\n6\n");
    sandbox.assert_matches_local("fixture:typed_keys more.txt in.txt more.txt --split-size 7000 --parts 3 --output-format jsonl");
}

#[test]
fn combiner_handles_compressed_input_with_small_memory() {
    let sandbox = HadoopSandbox::new();
    let text = generate_text(30_000);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bzip2 = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    bzip2.write_all(b"the end").unwrap();
    sandbox.write("in/a.gz", gzip.finish().unwrap().repeat(2));
    sandbox.write("in/b.bz2", bzip2.finish().unwrap());
    sandbox.write(
        "in/deep/c.zst",
        zstd::encode_all(text.as_bytes(), 1).unwrap(),
    );
    let mut xz =
        lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    xz.write_all(b"the xz file").unwrap();
    sandbox.write("in/d.xz", xz.finish().unwrap());
    sandbox.write("in/empty", "");
    sandbox.write("in/_skipped", "never");
    sandbox.assert_matches_local("word_count in --parts 2 --memory 1MiB --compress gzip");
}

#[test]
fn function_form_writes_named_columns() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", "a a\n");
    sandbox.assert_matches_local("fixture:named_columns in.txt --parts 2 --output-format csv");
    for part in ["submitted/part-r-00000.csv", "submitted/part-r-00001.csv"] {
        assert!(sandbox.read(part).starts_with("word,total\n"));
    }
}

#[test]
fn impl_form_takes_options_and_writes_keyless_rows() {
    for (min_count, rows) in [(2, "2,a\n"), (3, "")] {
        let sandbox = HadoopSandbox::new();
        sandbox.write("in.txt", "a b\na\n");
        sandbox.assert_matches_local(&format!(
            "fixture:frequent in.txt --min-count {min_count} --parts 1 --output-format csv"
        ));
        assert_eq!(
            sandbox.read("submitted/part-r-00000.csv"),
            format!("count,word\n{rows}")
        );
    }
}

fn generate_notes_csv(rows: u64, text: impl Fn(u64) -> &'static str) -> String {
    let row = |row| format!("{};{row};{}\n", text(row), row % 50);
    "Exported today\n\nText;Row;Id\n".to_owned() + &String::from_iter((0..rows).map(row))
}

#[test]
fn csv_splits_share_the_header() {
    let sandbox = HadoopSandbox::new();
    let rows = generate_notes_csv(400, |row| {
        ["5\" disk", "\"a;\"\"b\"\"\"", "é"][row as usize % 3]
    });
    sandbox.write("in.csv", format!("\u{FEFF}{rows}"));
    let line = "fixture:notes in.csv --split-size 2000 --parts 3 --output-format csv --bom";
    sandbox.assert_matches_local(line);
    let commands = run(sandbox.cluster_command(line).arg("--explain"))
        .assert_success()
        .stdout;
    assert_contains_all(&commands, &["/in.csv -output"]);
}

#[test]
fn skipped_rows_and_files_are_counted_once() {
    let sandbox = HadoopSandbox::new();
    let section = "Text,Id\n".to_owned() + &"plain,1\n".repeat(100) + "\n,\n";
    sandbox.write("in/split.csv", format!("Title\n{}", section.repeat(3)));
    sandbox.write("in/whole.csv", "Title\nText,Id\nplain,2\n");
    sandbox.write("in/_hidden.csv", "Text,Id\nhidden,3\n");
    let report = sandbox.assert_matches_local("fixture:notes in --split-size 1000 --parts 1");
    // Two titles, two repeated headers, three blank rows and three all-null rows.
    assert_contains_all(
        &report,
        &["301 records in", "skipped 10 rows", "skipped 1 name"],
    );
}

#[test]
fn quoted_line_break_at_split_boundary_is_preserved() {
    let sandbox = HadoopSandbox::new();
    let get_text = |row| match row {
        70 => "\"looks like rows:\r\nx;1;2\ry;3;4\nz;5;6\"",
        _ => "plain",
    };
    let rows = generate_notes_csv(100, get_text);
    let split_offset = rows.find("x;1;2").unwrap();
    sandbox.write("in.csv", rows);
    sandbox.assert_matches_local(&format!(
        "fixture:notes in.csv --split-size {split_offset} --output-format jsonl --parts 1"
    ));
}

#[test]
fn utf_16_input_is_not_split() {
    let sandbox = HadoopSandbox::new();
    let text = format!("\u{FEFF}{}", generate_text(100));
    sandbox.write(
        "in.txt",
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    sandbox.assert_matches_local("word_count in.txt --split-size 2000 --parts 1");
}

#[test]
fn map_only_job_preserves_order_and_routes() {
    let sandbox = HadoopSandbox::new();
    let line = |number| format!("{}{number}\n\n", ["a", "/", "B"][number as usize % 3]);
    sandbox.write("in/1", String::from_iter(generate_numbers(200).map(line)));
    sandbox.write("in/2", "b, which differs only in case\n");
    sandbox.assert_matches_local("fixture:routed in --split-size 1000");
}

#[test]
fn special_characters_in_paths_and_parameters_are_preserved() {
    let sandbox = HadoopSandbox::new();
    let paths = ["a b,c/it's \"$HOME\" #1 é%20.txt", "${x} {a,b}[1]*:\\.txt"];
    paths
        .iter()
        .for_each(|path| sandbox.write(path, generate_number_lines(200)));
    sandbox.write("side, file", "${user.name}");
    let labels = ["--label", "a b,'c' \"d\" $HOME `id` \\ é", "--label", ""];
    let extra_arguments = [&paths[..], &labels, &["--suffix", "side, file"]].concat();
    sandbox.assert_matches_local_with("fixture:labelled --split-size 300", &extra_arguments);
}

#[test]
fn skipped_bad_records_have_line_numbers() {
    let sandbox = HadoopSandbox::new();
    let line = |number: u64| match number % 40 {
        0 => "bad\r\n".into(),
        _ => format!("{number}\n"),
    };
    sandbox.write("in.txt", String::from_iter(generate_numbers(400).map(line)));
    let report = sandbox.assert_matches_local("fixture:typed_keys in.txt --split-size 1000 --max-bad-records 99 --parts 2 --output-format jsonl");
    assert_contains_all(&report, &["bad records skipped"]);
}

#[test]
fn chained_job_reads_side_file() {
    HadoopSandbox::new().assert_matches_local(
        "top_words data/text --stop-words data/stop_words.txt --top 5 --parts 1",
    );
}

#[test]
fn join_writes_to_two_sinks() {
    let sandbox = HadoopSandbox::new();
    let lines = |keys| {
        String::from_iter(
            generate_numbers(60).map(|number| format!("k{} {number}\n", number % keys)),
        )
    };
    sandbox.write("left", lines(20));
    sandbox.write("right", lines(45));
    sandbox.assert_matches_local(
        "fixture:two_sinks --input left=left --input right=right --parts 2 --split-size 500",
    );
}

#[test]
fn loop_runs_fixed_round_count() {
    HadoopSandbox::new().assert_matches_local("page_rank data/graph.txt --rounds 2 --parts 1");
}

#[test]
fn loop_exits_on_condition() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", "four\nab\n");
    sandbox.assert_matches_local("fixture:halving in.txt");
}

#[test]
fn parts_applies_to_flow_without_final_shuffle() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", "a\nbb\nc\ndd\ne\n");
    sandbox.assert_matches_local("fixture:halving in.txt --parts 2");
    assert_eq!(
        sandbox.list_directory("submitted"),
        ["_SUCCESS", "part-r-00000", "part-r-00001"]
    );
}

#[test]
fn total_order_sorts_across_parts() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", generate_text(2000));
    sandbox.assert_matches_local("sort in.txt --total-order --parts 3 --split-size 30000");
}

#[test]
fn standard_output_gets_one_sorted_result() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", generate_text(2000));
    let line = "word_count in.txt --split-size 15000 --output-format csv";
    let [local, on_cluster] = [sandbox.local_command(line), sandbox.cluster_command(line)]
        .map(|mut command| run(&mut command).assert_success());
    assert_eq!(on_cluster.stdout, local.stdout);
    sandbox.assert_no_workspace();
}

#[test]
fn program_submits_several_jobs() {
    let sandbox = HadoopSandbox::new();
    sandbox.write("in.txt", "b\na\nb\n");
    let reports = run(&mut sandbox.local_command("fixture:several_runs"))
        .assert_success()
        .stdout;
    assert_eq!(
        reports,
        "2 {\"bytes, in all\": 3}\n3 {\"bytes, in all\": 15}\n"
    );
    let rows = "key,value\n\"a,1\",1\n\"b,2\",1\n\"key,value\",1\n";
    assert_eq!(sandbox.read_result("second"), rows);
    assert_eq!(sandbox.read_result("third"), "15\ttrue\n".repeat(3));
}

#[test]
fn java_jobs_write_the_same_bytes() {
    let sandbox = HadoopSandbox::new();
    sandbox.write(
        "text",
        generate_text(2000) + "\x0Cfeed\x0Btab no\u{A0}break \u{1F600} \u{FFFD}\r\nend",
    );
    sandbox.write("weather", generate_weather(2000));
    for (rust_job, java_job, input) in [
        ("word_count", "WordCount", "text"),
        ("max_temperature", "MaxTemperature", "weather"),
    ] {
        run(&mut sandbox.local_command(&format!("{rust_job} {input} -o {rust_job}")))
            .assert_success();
        sandbox.run_hadoop_command(&format!(
            "hadoop jar {} {java_job} {input} {java_job}",
            get_required_variable("HADOOP_JAVA_JOBS")
        ));
        let [rust_job, java_job] =
            [rust_job, java_job].map(|dir| sandbox.read(&format!("{dir}/part-r-00000")));
        assert!(rust_job.lines().count() > 40);
        assert_eq!(rust_job, java_job);
    }
}
