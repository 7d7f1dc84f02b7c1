//! Times, sizes and counts as people write them.

const PREFIXES: [&str; 5] = ["", "K", "M", "G", "T"];

/// To three digits, such as "1.25 ms".
pub fn seconds(seconds: f64) -> String {
    scaled(seconds, &[(1.0, " s"), (1e-3, " ms"), (1e-6, " µs"), (1e-9, " ns")])
}

pub fn nanoseconds(nanoseconds: u64) -> String {
    seconds(nanoseconds as f64 / 1e9)
}

/// Such as "3.02 TB/s".
pub fn rate(per_second: f64, unit: &str) -> String {
    scaled(per_second, &[(1e12, " T"), (1e9, " G"), (1e6, " M"), (1e3, " k")]) + unit + "/s"
}

/// Whole below 100,000, and otherwise such as "4.19M".
pub fn count(count: f64) -> String {
    match count < 99_999.5 {
        true => format!("{count:.0}"),
        false => scaled(count, &[(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")]),
    }
}

/// A global or local size, such as "640 x 480".
pub fn dimensions(sizes: &[usize]) -> String {
    Vec::from_iter(sizes.iter().map(usize::to_string)).join(" x ")
}

/// In the first of the `units` that is not too large.
fn scaled(amount: f64, units: &[(f64, &str)]) -> String {
    let fitting = units.iter().find(|unit| amount >= unit.0 * 0.9995);
    let &(unit, name) = fitting.or(units.last()).unwrap_or(&(1.0, ""));
    let value = amount / unit;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}{name}")
}

pub fn bytes(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(PREFIXES.len() - 1) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / 1024f64.powi(power as i32), PREFIXES[power]),
    }
}

/// Reads `4096`, `500K`, `1.5 GiB` or `200mb`. All count in powers of 1024.
pub fn parse_bytes(text: &str) -> Result<u64, String> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let number = number.trim().parse::<f64>().ok().filter(|&number| number >= 0.0);
    match number.zip(PREFIXES.iter().position(|&it| it == prefix)) {
        Some((number, power)) => Ok((number * 1024f64.powi(power as i32)) as u64),
        None => Err("a size is a number, perhaps with K, M, G or T after it".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_three_digits() {
        let shown = [12.345, 0.99996, 1.234e-3, 99.99e-6, 0.0].map(seconds);
        assert_eq!(shown, ["12.3 s", "1.00 s", "1.23 ms", "100 µs", "0.00 ns"]);
    }
}
