//! Reports in the manner of rustc.

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};

use crate::{Place, Report, Severity};

impl Report {
    /// The text for a terminal, without a final line end.
    pub fn text(&self, is_coloured: bool) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let primary = self.place.iter().map(|place| (place, AnnotationKind::Primary));
        let places: Vec<_> = primary
            .chain(self.related.iter().map(|place| (place, AnnotationKind::Context)))
            .collect();
        let snippets =
            places.chunk_by(|(this, _), (that, _)| this.shares_text_with(that)).map(|on_line| {
                let (first, _) = on_line[0];
                let annotations = on_line.iter().map(|&(place, kind)| place.annotation(kind));
                Snippet::source(&first.text)
                    .path(&first.file)
                    .line_start(first.line as usize)
                    .annotations(annotations)
            });
        let scopes = Vec::from_iter(self.scopes());
        let notes =
            self.notes.iter().chain(&scopes).map(|note| Level::NOTE.message(printable(note)));
        let help = self.help.iter().map(|help| Level::HELP.message(printable(help)));
        let group = level
            .primary_title(&self.message)
            .id(&self.code)
            .elements(snippets)
            .elements(notes.chain(help));
        if is_coloured { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

/// `text`, which may quote the user's, without the characters that would control a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

impl Place {
    fn shares_text_with(&self, other: &Self) -> bool {
        (&self.file, self.line, self.text_column) == (&other.file, other.line, other.text_column)
    }

    fn annotation(&self, kind: AnnotationKind) -> Annotation<'_> {
        let offset = |column: usize| {
            self.text
                .char_indices()
                .nth(column.saturating_sub(self.text_column))
                .map_or(self.text.len(), |(offset, _)| offset)
        };
        kind.span(offset(self.column)..offset(self.end_column))
            .label(Some(self.label.as_str()).filter(|label| !label.is_empty()))
    }
}
