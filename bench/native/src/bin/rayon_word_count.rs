//! `rayon_word_count INPUT OUTPUT`: word count as an expert would write it with rayon.
//!
//! Each thread fills one foldhash map, whose keys are inline up to 24 bytes.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::str::{self, Utf8Error};
use std::{env, iter};

use compact_str::CompactString;
use memmap2::Mmap;
use rayon::prelude::*;

type Counts = foldhash::HashMap<CompactString, u64>;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let [input, output] = args.as_slice() else {
        return Err("usage: rayon_word_count INPUT OUTPUT".into());
    };
    // SAFETY: nothing writes to the benchmark's inputs while it runs.
    let text = unsafe { Mmap::map(&File::open(input)?)? };
    let counts = split_at_lines(&text, rayon::current_num_threads())
        .into_par_iter()
        .map(count)
        .try_reduce_with(|left, right| Ok(merge(left, right)))
        .transpose()?;
    let mut rows: Vec<_> = counts.into_iter().flatten().collect();
    rows.par_sort_unstable();

    let mut out = BufWriter::with_capacity(1 << 20, File::create(output)?);
    let mut digits = itoa::Buffer::new();
    for (word, count) in &rows {
        for field in [word, "\t", digits.format(*count), "\n"] {
            out.write_all(field.as_bytes())?;
        }
    }
    Ok(out.flush()?)
}

fn split_at_lines(mut text: &[u8], chunk_count: usize) -> Vec<&[u8]> {
    let chunk_bytes = text.len() / chunk_count;
    iter::from_fn(|| {
        let line_end = text
            .get(chunk_bytes..)
            .and_then(|rest| memchr::memchr(b'\n', rest));
        let length = line_end.map_or(text.len(), |end| chunk_bytes + end + 1);
        text.split_off(..length).filter(|chunk| !chunk.is_empty())
    })
    .collect()
}

fn count(text: &[u8]) -> Result<Counts, Utf8Error> {
    let mut counts = Counts::default();
    for word in str::from_utf8(text)?.split_ascii_whitespace() {
        match counts.get_mut(word) {
            Some(count) => *count += 1,
            None => _ = counts.insert(word.into(), 1),
        }
    }
    Ok(counts)
}

fn merge(mut into: Counts, from: Counts) -> Counts {
    for (word, count) in from {
        *into.entry(word).or_default() += count;
    }
    into
}
