//! A custom source: the output of a program, counted by its first word.
//!
//! ```text
//! cargo run --release --example custom_source -- git log --format=%s
//! ```

use std::io::{self, Read};
use std::process::{Child, ChildStdout, Command, Stdio};

use mapreduce_core::prelude::*;
use mapreduce_core::{Contents, Input, Source};

struct Program {
    name: String,
    arguments: Vec<String>,
}

impl Source for Program {
    fn name(&self) -> &str {
        &self.name
    }

    fn open(&self) -> io::Result<Contents> {
        let mut command = Command::new(&self.name);
        let mut child = command
            .args(&self.arguments)
            .stdout(Stdio::piped())
            .spawn()?;
        let stdout = child.stdout.take().expect("child.stdout is Stdio::piped");
        Ok(Contents::stream(ProgramOutput { child, stdout }))
    }
}

/// Unlike a shell's pipe, it fails the job if the program fails.
struct ProgramOutput {
    child: Child,
    stdout: ChildStdout,
}

impl Read for ProgramOutput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.stdout.read(buffer)? {
            0 => match self.child.wait()? {
                status if status.success() => Ok(0),
                status => Err(io::Error::other(status.to_string())),
            },
            count => Ok(count),
        }
    }
}

defmapreduce! {
    first_words,
    mapper: |line: &str, out: &mut Emit<String, u64>| {
        if let Some(word) = line.split_whitespace().next() {
            out.emit(word, 1);
        }
    },
    combiner: combine::sum,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().ok_or("name a program to run")?;
    let program = Program {
        name,
        arguments: arguments.collect(),
    };
    get_first_words_job()
        .input(Input::from_source(program))
        .run()?;
    Ok(())
}

#[cfg(unix)]
#[test]
fn counts_what_a_program_prints_unless_it_fails() {
    let run = |script: &str| {
        let program = Program {
            name: "sh".into(),
            arguments: vec!["-c".into(), script.into()],
        };
        get_first_words_job()
            .input(Input::from_source(program))
            .collect()
    };
    assert_eq!(
        run("echo add one; echo add two").unwrap(),
        [("add".into(), 2)]
    );
    assert_eq!(
        run("echo add; exit 3").unwrap_err().to_string(),
        "cannot read sh: exit status: 3"
    );
}
