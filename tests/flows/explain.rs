//! `explain` and `explain_dot`.

use mapreduce_core::prelude::*;

use crate::harness::*;

#[test]
fn explain_lists_operators_and_types() {
    let lists = json_source::<String, Vec<Option<String>>>("lists");
    let flow = number_source().checkpoint("read").iterate(3, |last| {
        last.flow()
            .broadcast_join(lists, |key, &number, _, out: &mut Emit<String, i64>| {
                out.emit(key, number)
            })
    });
    let expected = r#"stage 1
  input "numbers" -> map
  => checkpoint "read" of (String, i64)
stage 2
  input "lists" -> map
  => side of (String, Vec<Option<String>>)
stage 3
  stage 1 -> read
  => store of (String, i64)
repeat 3 times, stage 4 replacing stage 3:
  stage 4
    stage 3 with side 2 -> read, broadcast_join
    => store of (String, i64)
stage 5
  stage 3 -> read, combine
  => shuffle of (String, u64)
stage 6
  stage 5 -> sort, write
  => output of (String, u64)
"#;
    assert_eq!(flow.group().count().into_job().explain().unwrap(), expected);
}

#[test]
fn explain_dot_escapes_names() {
    let flow = json_source::<u8, u8>("a\"]; x -> y\n\\N &lt;").sort();
    let expected = r#"digraph job {
  node [shape=box];
  s1 [label="stage 1\nmap\nshuffle of (u8, u8)"];
  s2 [label="stage 2\nsort, write\noutput of (u8, u8)"];
  i0 [shape=note, label="input \"a\\\"]; x -> y\\n\\\\N &amp;lt;\""];
  i0 -> s1;
  s1 -> s2;
}
"#;
    assert_eq!(flow.into_job().explain_dot().unwrap(), expected);
}
