//! Documents, per-input settings, record origins and custom sources.

use std::collections::BTreeMap;
use std::io::{self, Read};

use mapreduce_core::{Contents, Document, Input, InputFormat, InputSettings, Job, Reads, Source};

use crate::{RecordMapper, create_line_job};

fn create_input(name: &str, bytes: &[u8]) -> Input {
    Input::from_bytes(name, bytes.to_vec())
}

#[test]
fn document_is_whole_file() {
    let create_text_job = || {
        Job::map(RecordMapper(Reads::of::<Document<'_>>(), |record, _| {
            let document: Document<'_> = record.parse()?;
            Ok((document.path.to_owned(), document.content.to_owned()))
        }))
    };
    let inputs = [
        create_input("a.csv", b"\xEF\xBB\xBFone\r\n\"two\n"),
        create_input("b", b""),
        create_input("c", b"\xFF\xFEh\0i\0"),
    ];
    let actual = create_text_job()
        .map_only()
        .inputs(inputs.clone())
        .split_size(2)
        .collect()
        .unwrap();
    let expected = [("a.csv", "one\r\n\"two\n"), ("b", ""), ("c", "hi")];
    assert_eq!(
        actual,
        expected.map(|(path, text)| (path.to_owned(), text.to_owned()))
    );

    let error = create_text_job()
        .map_only()
        .inputs(inputs.clone())
        .max_record_size(5)
        .collect()
        .unwrap_err();
    assert!(error.to_string().contains("a.csv:1: the file"), "{error}");

    let lengths = RecordMapper(Reads::of::<Document<'_, [u8]>>(), |record, _| {
        Ok((record.parse::<Document<'_, [u8]>>()?.content.len(), ()))
    });
    assert_eq!(
        Job::map(lengths)
            .map_only()
            .inputs(inputs)
            .collect()
            .unwrap(),
        [(13, ()), (0, ()), (6, ())]
    );
}

#[test]
fn input_settings_override_job_settings() {
    let prices = RecordMapper(Reads::of::<BTreeMap<String, String>>(), |record, _| {
        Ok((
            record.parse::<BTreeMap<String, String>>()?["item"].clone(),
            (),
        ))
    });
    let actual = Job::map(prices)
        .map_only()
        .encoding("windows-1252")
        .input(create_input("excel.csv", b"price;item\r\n1;th\xE9\r\n"))
        .input(
            create_input("clean.csv", "item,price\ncafé,2\n".as_bytes())
                .with(InputSettings::new().encoding("utf-8")),
        )
        .input(create_input("log", b"{\"item\":\"\x80\"}"));
    assert_eq!(crate::collect_lines(actual), ["thé", "café", "€"]);
}

#[test]
fn origin_is_path_and_byte_offset() {
    let origins = RecordMapper(Reads::lines(), |_, out| Ok((out.origin().to_string(), ())));
    let job = Job::map(origins)
        .map_only()
        .input(create_input("a", b"\xEF\xBB\xBFone\r\ntwo\n"));
    assert_eq!(crate::collect_lines(job.split_size(2)), ["a:3", "a:8"]);
}

#[test]
fn binary_format_is_not_read_as_text() {
    let input = create_input("table", b"PAR1\x15\x04\n");
    let error = create_line_job()
        .input(input.clone())
        .collect()
        .unwrap_err();
    let expected = "table is a parquet file, not text; pass `--input-format parquet`";
    assert_eq!(error.to_string(), expected);
    let job = create_line_job()
        .input(input)
        .input_format(InputFormat::Text);
    assert_eq!(crate::collect_lines(job), ["PAR1\x15\x04"]);
    assert_eq!(
        crate::collect_lines(create_line_job().input(create_input("genes", b"PAR1\n"))),
        ["PAR1"]
    );
}

#[test]
fn source_error_or_panic_fails_job() {
    struct FailingSource {
        panics: bool,
    }

    impl Read for FailingSource {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            assert!(!self.panics, "intentional panic");
            Err(io::Error::other("connection reset"))
        }
    }

    impl Source for FailingSource {
        fn name(&self) -> &str {
            "feed"
        }

        fn open(&self) -> io::Result<Contents> {
            Ok(Contents::stream(b"one\ntw".chain(Self { ..*self })))
        }
    }

    for (panics, cause) in [(false, "connection reset"), (true, "its reader panicked")] {
        let error = create_line_job()
            .input(Input::from_source(FailingSource { panics }))
            .collect()
            .unwrap_err();
        assert_eq!(error.to_string(), format!("cannot read feed: {cause}"));
    }
}
