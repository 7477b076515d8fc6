use mapreduce_core::prelude::*;

fn joined(visits: Flow<u64, u64>, users: Flow<String, String>) -> Flow<String, u64> {
    visits.join(users, |_, &cents, segment: &String, out| out.emit(segment, cents))
}

fn main() {}
