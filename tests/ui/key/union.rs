#[derive(mapreduce_core::Key)]
union Bits {
    float: f32,
    int: u32,
}

fn main() {}
