//! `cargo run --release --example max_temperature -- examples/data/weather.txt`

use mapreduce_core::prelude::*;

const MISSING: i32 = 9999;

fn read_temperature(line: &str, out: &mut Emit<u16, i32>) -> JobResult {
    if line.trim_ascii().is_empty() {
        return Ok(());
    }
    let field = |range| line.get(range).ok_or("not an NCDC record");
    let temperature = field(87..92)?.parse()?;
    if temperature != MISSING && matches!(field(92..93)?, "0" | "1" | "4" | "5" | "9") {
        out.emit(field(15..19)?.parse::<u16>()?, temperature);
    }
    Ok(())
}

fn find_max(_year: &u16, temperatures: Values<'_, i32>) -> Option<i32> {
    temperatures.max()
}

defmapreduce! {
    /// Finds each year's highest temperature, in tenths of a degree, in NCDC weather records.
    max_temperature,
    mapper: read_temperature,
    combiner: combine::max,
    reducer: find_max,
    types: (u16, i32),
}

fn main() -> std::process::ExitCode {
    get_max_temperature_job().main()
}
