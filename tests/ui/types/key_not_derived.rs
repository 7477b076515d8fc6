use mapreduce_core::prelude::*;

#[derive(serde::Serialize, serde::Deserialize)]
struct Length(usize);

#[mapreduce]
mod line_count {
    fn map(line: &str, out: &mut Emit<Length, u64>) {
        out.emit(Length(line.len()), 1);
    }

    fn reduce(_: &Length, ones: Values<'_, u64>) -> u64 {
        ones.sum()
    }
}

fn main() {
    let _ = get_line_count_job();
}
