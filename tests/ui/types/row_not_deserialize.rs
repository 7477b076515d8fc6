use mapreduce_core::prelude::*;

struct Sale {
    cents: u64,
}

defmapreduce! {
    line_count,
    mapper: |sale: Sale| -> (u64, ()) { (sale.cents, ()) },
}

fn main() -> std::process::ExitCode {
    get_line_count_job().main()
}
