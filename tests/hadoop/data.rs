//! Generators of test input.

/// Deterministic pseudo-random numbers.
pub fn generate_numbers(count: u64) -> impl Iterator<Item = u64> {
    (1..=count).map(|index| index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40)
}

/// Lines of words, some of them frequent.
pub fn generate_text(lines: u64) -> String {
    let line = |number| format!("w{} é{}\t{number}  the\n", number % 7, number % 500);
    generate_numbers(lines).map(line).collect()
}

/// NCDC records, some of them with a missing temperature or a suspect quality code.
pub fn generate_weather(records: u64) -> String {
    let record = |number: u64| {
        let temperature = if number.is_multiple_of(11) {
            9999
        } else {
            (number % 900) as i64 - 600
        };
        format!(
            "{:015}{}{:068}{temperature:+05}{}\n",
            0,
            1950 + number % 41,
            0,
            number % 7
        )
    };
    generate_numbers(records).map(record).collect()
}

pub fn generate_visits(rows: u64) -> String {
    let row = |number| {
        let user = number % 97;
        let time = number % 100_000;
        format!(
            "{user},{time},\"/tea?q=a,{}\",{}\r\n",
            number % 5,
            number % 1000
        )
    };
    let header = "user_id,timestamp,url,revenue_cents\r\n".to_owned();
    header + &String::from_iter(generate_numbers(rows).map(row))
}
