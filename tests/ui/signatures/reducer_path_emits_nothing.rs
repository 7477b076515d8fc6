// errors: 2
use mapreduce_core::prelude::*;

fn map_line(line: &str, out: &mut Emit<String, u64>) {
    out.emit(line, 1);
}

fn print_count(line: &str, counts: Values<'_, u64>) {
    println!("{line} {}", counts.count());
}

fn try_print_count(line: &str, counts: Values<'_, u64>) -> JobResult {
    print_count(line, counts);
    Ok(())
}

defmapreduce!(infallible, mapper: map_line, reducer: print_count);
defmapreduce!(fallible, mapper: map_line, reducer: try_print_count);

fn main() {
    get_infallible_job().main();
    get_fallible_job().main();
}
