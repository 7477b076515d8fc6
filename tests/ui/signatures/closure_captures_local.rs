use mapreduce_core::prelude::*;

fn main() {
    let pattern = String::from("error");
    defmapreduce!(grep, mapper: |line: &str| -> (bool, ()) { (line.contains(&pattern), ()) });
    println!("{pattern}");
    get_grep_job().main();
}
