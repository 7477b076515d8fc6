//! Parquet input and output, checked against DuckDB and pyarrow. Run with `tests/parquet/run`.

mod compatibility;
#[path = "../output/harness.rs"]
mod harness;
mod reading;
mod round_trip;
mod writing;

use std::path::Path;
use std::process::Command;

/// Runs `sql` in `directory`, and returns the first column of the result, one line per row.
fn run_duckdb(directory: &Path, sql: &str) -> String {
    const PROGRAM: &str = "import sys, duckdb
db = duckdb.connect(config={'autoinstall_known_extensions': False})
for row in db.execute(sys.argv[1]).fetchall(): print(row[0])";
    run_python(directory, PROGRAM, sql)
}

/// Runs `program` with one argument in `directory`, and returns its standard output.
fn run_python(directory: &Path, program: &str, argument: &str) -> String {
    let python = std::env::var_os("DUCKDB_PYTHON")
        .expect("DUCKDB_PYTHON is set; `tests/parquet/run` sets it");
    let mut command = Command::new(python);
    let output = command
        .args(["-c", program, argument])
        .current_dir(directory)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
