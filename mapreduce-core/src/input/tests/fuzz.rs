//! The scanners and number parsers against simpler ones.

use proptest::prelude::*;

use super::*;

/// Each line, with its offset.
fn split_lines_naively(text: &[u8]) -> Vec<(u64, &[u8])> {
    let mut lines = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let length = text[start..]
            .iter()
            .take_while(|byte| !b"\r\n".contains(byte))
            .count();
        lines.push((start as u64, &text[start..start + length]));
        start += length + 1 + usize::from(text[start + length..].starts_with(b"\r\n"));
    }
    lines
}

/// For each row, whether it has text after a closing quote, or `None` if it has only empty cells.
/// Returns `None` if a quote is left open.
fn classify_rows_naively(text: &str) -> Option<Vec<Option<bool>>> {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Start,
        Bare,
        Quotes,
        Closed,
        Spaces,
    }
    let mut rows = Vec::new();
    let mut state = State::Start;
    let mut misquoted = false;
    for line in text.split_inclusive(['\r', '\n']) {
        let is_blank = state != State::Quotes && matches!(line, "\r" | "\n");
        let has_only_empty_cells =
            state != State::Quotes && line.chars().all(|char| ", \r\n".contains(char));
        for char in line.chars() {
            state = match (state, char) {
                (State::Quotes, '"') => State::Closed,
                (State::Quotes, _) | (State::Start | State::Closed, '"') => State::Quotes,
                (_, ',' | '\r' | '\n') => State::Start,
                (State::Closed | State::Spaces, ' ') => State::Spaces,
                _ => {
                    misquoted |= matches!(state, State::Closed | State::Spaces);
                    State::Bare
                }
            };
        }
        if state != State::Quotes && !is_blank {
            rows.push(Some(std::mem::take(&mut misquoted)).filter(|_| !has_only_empty_cells));
        }
    }
    (state != State::Quotes).then_some(rows)
}

fn generate_csv() -> impl Strategy<Value = String> {
    let cell = prop_oneof![
        4 => "[a-c]{0,9}",
        1 => "[aé][a\" ]{0,70}",
        3 => "[a,\"\r\né]{0,30}".prop_map(|text| format!("\"{}\"", text.replace('"', "\"\""))),
    ];
    let row = (prop::collection::vec(cell, 1..5), "\n|\r\n|\r");
    let rows = prop::collection::vec(row.prop_map(|(cells, end)| cells.join(",") + &end), 0..8);
    let irregular = prop_oneof![rows.prop_map(|rows| rows.concat()), "[ab,,\"\"\r\n]{0,150}"];
    // The scanner has fast paths for what comes before any quote, and for rows of one width.
    let plain = "|[abc,,\n]{0,200}|([ab]{0,30},[ab]{0,9}\n){0,9}";
    (plain, irregular).prop_map(|(plain, irregular)| plain + &irregular)
}

proptest! {
    #![proptest_config(seeded_config(400))]

    #[test]
    fn line_text_offset_and_number_match_naive_split(
        text in "([aé\r\n]{0,20}|[a€]{50,140}){0,5}",
        split in prop_oneof![1..4_usize, 1..200_usize],
        threads in 1..4_usize,
        piped: bool,
    ) {
        let input = queue::in_memory("a.txt", &text, piped);
        let refuse = |record: Record<'_>| -> JobResult { Err(record.line()?.into()) };
        let actual = read_records(&[input], &Reads::lines(), &create_options(split), threads, refuse).unwrap();
        let actual: Vec<_> = actual.into_iter().map(Result::unwrap_err).collect();
        let lines: Vec<_> = actual.iter().map(|bad| (bad.offset, bad.reason.as_bytes())).collect();
        prop_assert_eq!(lines, split_lines_naively(text.as_bytes()));
        prop_assert!(actual.iter().zip(1..).all(|(bad, line)| bad.line == Some(line)));
    }

    #[test]
    fn rows_match_csv_crate(
        text in generate_csv(),
        split in prop_oneof![1..4_usize, 1..200_usize, Just(9999)],
        threads in 1..4_usize,
        piped: bool,
    ) {
        let text = format!("a,b\n{text}");
        let input = with_settings(queue::in_memory("a.csv", &text, piped), "no-header,delimiter=,");
        let parse = |record: Record<'_>| record.parse::<Vec<String>>();
        let actual = read_records(&[input], &Reads::of::<Vec<String>>(), &create_options(split), threads, parse);
        let Some(misquoted) = classify_rows_naively(&text) else {
            prop_assert!(actual.unwrap_err().to_string().contains("never closes"));
            return Ok(());
        };
        let mut reader = csv::ReaderBuilder::new();
        let reader = reader.has_headers(false).flexible(true).from_reader(text.as_bytes());
        let expected: Vec<Vec<String>> = reader.into_deserialize().map(Result::unwrap).collect();
        let expected = expected.into_iter().zip(misquoted);
        let expected: Vec<_> = expected.filter_map(|(row, misquoted)| Some((row, misquoted?))).collect();
        let actual = actual.unwrap();
        prop_assert_eq!(actual.len(), expected.len());
        for (actual, (expected, misquoted)) in actual.into_iter().zip(expected) {
            match actual {
                Ok(row) => prop_assert_eq!((row, misquoted), (expected, false)),
                Err(bad) => {
                    let line = split_lines_naively(&text.as_bytes()[..bad.offset as usize]).len() as u64 + 1;
                    prop_assert_eq!((misquoted, bad.line), (true, Some(line)));
                }
            }
        }
    }

    #[test]
    fn integers_match_str_parse(
        lines in prop::collection::vec("[-+]?[0-9]{1,20}|-?[0-9]{0,9}[/:é-][0-9]{0,9}|-?[0-9]{1,3}", 1..20),
    ) {
        let parse = |line: Record<'_>| {
            Ok((line.parse::<i64>().ok(), line.parse::<u32>().ok(), line.parse::<i8>().ok()))
        };
        let actual = read_records(&[create_input("a", lines.join("\n"))], &Reads::lines(), &create_options(999), 1, parse);
        let expected = lines.iter().map(|line| (line.parse().ok(), line.parse().ok(), line.parse().ok()));
        prop_assert!(actual.unwrap().into_iter().map(Result::unwrap).eq(expected));
    }

    #[test]
    fn arbitrary_bytes_parse_equally_at_any_split_size(
        text in "(id|n|[,,;\t\"\" \n\n\r{\\[.é1-]){0,40}",
        invalid_byte in prop::option::of(any::<u8>()),
        name in "a\\.csv|a\\.tsv|a|a\\.jsonl|part-00000",
    ) {
        #[derive(Debug, PartialEq, serde::Deserialize)]
        struct Row {
            id: Option<String>,
            #[serde(default)]
            n: (u8, String),
        }
        let input = create_input(&name, [text.as_bytes(), invalid_byte.as_slice()].concat());
        let parse = |record: Record<'_>| {
            let pair = record.parse_pair::<(String, Option<f32>), serde_json::Value>().ok();
            Ok((record.parse::<Row>().ok(), record.parse::<serde_json::Value>().ok(), pair))
        };
        for reads in [Reads::of::<Row>(), Reads::of::<serde_json::Value>(), Reads::pairs()] {
            let attempt = |split| {
                let records = read_records(std::slice::from_ref(&input), &reads, &create_options(split), 1, parse);
                records.map(|all| Vec::from_iter(all.into_iter().flatten())).map_err(|error| error.kind())
            };
            prop_assert_eq!(attempt(3), attempt(999));
        }
    }
}
