//! Sizes and times as people write them.

const PREFIXES: [&str; 5] = ["", "K", "M", "G", "T"];

/// Reads `4096`, `500K`, `1.5 GiB` or `200mb`. All count in powers of 1024.
pub(super) fn parse_bytes(text: &str) -> Result<u64, String> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(unit);
    let number = number.trim().parse::<f64>().ok().filter(|&number| number >= 0.0);
    match number.zip(PREFIXES.iter().position(|&it| it == prefix)) {
        Some((number, power)) => Ok((number * 1024f64.powi(power as i32)) as u64),
        None => Err("a size is a number, perhaps with K, M, G or T after it".to_owned()),
    }
}

pub(super) fn bytes(bytes: u64) -> String {
    match (bytes.max(1).ilog(1024) as usize).min(PREFIXES.len() - 1) {
        0 => format!("{bytes} B"),
        power => format!("{:.1} {}iB", bytes as f64 / 1024f64.powi(power as i32), PREFIXES[power]),
    }
}

pub(super) fn time(nanoseconds: u64) -> String {
    clinic_tune::show_seconds(nanoseconds as f64 / 1e9)
}
