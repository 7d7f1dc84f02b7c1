//! Files and offsets as the protocol names them: by URIs, lines from 0, and UTF-16 units.

use std::path::{Path, PathBuf};

use clinic_report::Place;
use clinic_syntax::Source;
use lsp_types::{Position, Range, Uri};
use url::Url;

/// A document that is no file, such as a new one, stands in the working folder.
pub(super) fn path(Uri(uri): &Uri) -> PathBuf {
    let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
    file.and_then(|url| url.to_file_path().ok()).unwrap_or_else(|| uri.replace('/', "-").into())
}

pub(super) fn uri(path: &Path) -> Uri {
    let url = std::path::absolute(path).ok().and_then(|path| Url::from_file_path(path).ok());
    Uri(url.map(String::from).unwrap_or_default())
}

/// A position past the end of its line, or of the text, is clamped to that end.
pub(super) fn offset(source: &Source, position: Position) -> usize {
    let Some(line) = source.line_range(position.line.saturating_add(1)) else {
        return source.text().len();
    };
    let mut passed = lead(source, position.line.saturating_add(1));
    let found = source.text()[line.clone()].char_indices().find(|(_, character)| {
        passed += character.len_utf16() as u32;
        passed > position.character
    });
    found.map_or(line.end, |(offset, _)| line.start + offset)
}

pub(super) fn range(source: &Source, bytes: &std::ops::Range<usize>) -> Range {
    if let Some((file, bytes)) = source.origin(bytes.clone()) {
        return range(&file, &bytes);
    }
    let position = |offset| {
        let line = source.line_at(offset);
        let start = source.line_range(line).unwrap_or_default().start;
        Position::new(line - 1, lead(source, line) + units(&source.text()[start..offset]))
    };
    Range::new(position(bytes.start), position(bytes.end))
}

/// `place` is in `source`.
pub(super) fn range_of_place(source: &Source, place: &Place) -> Range {
    let number = place.physical().1;
    let line = &source.text()[source.line_range(number).unwrap_or_default()];
    let position = |column: usize| {
        let before = line.chars().take(column - 1).map(char::len_utf16);
        Position::new(number - 1, lead(source, number) + before.sum::<usize>() as u32)
    };
    Range::new(position(place.column), position(place.end_column))
}

/// The UTF-16 units that the editor counts before the first character of `line`, such as a byte order mark.
fn lead(source: &Source, line: u32) -> u32 {
    if line == 1 { units(source.lead_in_buffer()) } else { 0 }
}

pub(super) fn units(text: &str) -> u32 {
    text.encode_utf16().count() as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_survives_its_uri() {
        let odd = Path::new("/my café/100% #1?.cl");
        assert_eq!(uri(odd).0, "file:///my%20caf%C3%A9/100%25%20%231%3F.cl");
        assert_eq!(path(&uri(odd)), odd);
        assert_eq!(path(&"file://localhost/a b.cl".into()), Path::new("/a b.cl"));
        assert_eq!(path(&"untitled:/new".into()), Path::new("untitled:-new"));
    }
}
