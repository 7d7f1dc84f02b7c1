//! Recognizes files that users mistake for raw data: numbers in text, archives and pictures.

use std::fs::File;
use std::io::Read;
use std::path::Path;

const PICTURES: [&str; 8] = ["png", "jpg", "jpeg", "bmp", "pgm", "ppm", "tif", "tiff"];

/// What the file is, and a NumPy expression for its numbers.
pub(crate) fn recognize(path: &Path) -> Option<(&'static str, &'static str)> {
    match &*path.extension()?.to_str()?.to_ascii_lowercase() {
        "csv" => Some(("a table in text", "numpy.loadtxt(FILE, dtype, delimiter=',')")),
        "txt" | "tsv" if starts_with_numerals(path) => {
            Some(("numbers in text", "numpy.loadtxt(FILE, dtype)"))
        }
        "npz" => Some(("an archive of arrays", "numpy.load(FILE)[NAME]")),
        ending if PICTURES.contains(&ending) => {
            Some(("an encoded picture", "numpy.asarray(PIL.Image.open(FILE))"))
        }
        _ => None,
    }
}

/// Other text may well be a kernel's input, as for a hash.
fn starts_with_numerals(path: &Path) -> bool {
    let mut start = Vec::new();
    let is_numeral = |byte: &u8| b"0123456789+-.,;eE \t\r\n".contains(byte);
    File::open(path).and_then(|file| file.take(256).read_to_end(&mut start)).is_ok()
        && start.iter().all(is_numeral)
        && start.iter().any(u8::is_ascii_whitespace)
}
