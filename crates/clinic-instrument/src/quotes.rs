//! Makes reports about a repaired program quote the line that the user wrote, with its comments. A
//! repair keeps each token's line number, but may change everything else on the line.

use std::ops::Range;

use clinic_report::{Place, Report};
use clinic_syntax::{Preprocessed, Source};

/// A unit before its repairs.
pub(crate) struct Written<'a> {
    source: &'a Preprocessed,
}

impl<'a> Written<'a> {
    pub(crate) fn new(source: &'a Preprocessed) -> Self {
        Self { source }
    }

    /// Places in the text that a repair has supplied stay as they are.
    pub(crate) fn quote(&self, report: &mut Report) {
        for place in report.place.iter_mut().chain(&mut report.related) {
            if let Some((file, line)) = self.line_of(place) {
                let Range { start, end } = find_again(place, &file.text()[line.clone()]);
                let quoted = Place::new(file, line.start + start..line.start + end, &*place.label);
                *place = Place { file: place.file.clone(), line: place.line, ..quoted };
            }
        }
    }

    fn line_of(&self, place: &Place) -> Option<(&'a Source, Range<usize>)> {
        self.source.map.inclusions().find_map(|(_, file)| {
            let line = file.line_presumed_at(&place.file, place.line)?;
            Some((&*file.source, file.source.line_range(line)?))
        })
    }
}

/// The bytes of `line` that are spelt like what `place` marks, but for white space. Where a macro or a
/// repair has made that text, they are the whole line.
fn find_again(place: &Place, line: &str) -> Range<usize> {
    let squeezed = |columns: Range<usize>| -> String {
        let shown = (place.text_column..).zip(place.text.chars());
        shown
            .filter(|(at, it)| columns.contains(at) && !it.is_whitespace())
            .map(|it| it.1)
            .collect()
    };
    let (before, marked) = (squeezed(0..place.column), squeezed(place.column..place.end_column));
    let offsets = Vec::from_iter(
        (line.char_indices().filter(|(_, it)| !it.is_whitespace()))
            .flat_map(|(offset, it)| offset..offset + it.len_utf8()),
    );
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else { return 0..0 };
    let whole: String = line.split_whitespace().collect();
    let earlier = before.matches(&marked).count();
    match whole.match_indices(&marked).take(earlier + 1).last().filter(|_| !marked.is_empty()) {
        Some((at, _)) => offsets[at]..offsets[at + marked.len() - 1] + 1,
        None => first..last + 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `repaired` has its mark between two `$`, and so has the result.
    fn marked(repaired: &str, written: &str) -> String {
        let (start, end) = (repaired.find('$').unwrap(), repaired.rfind('$').unwrap() - 1);
        let place = Place::new(&Source::new("k.cl", repaired.replace('$', "")), start..end, "");
        let Range { start, end } = find_again(&place, written);
        format!("{}${}${}", &written[..start], &written[start..end], &written[end..])
    }

    #[test]
    fn an_access_is_found_among_its_like() {
        let written = "  /* é */ a[i] = a[i] + a[ i ];";
        assert_eq!(
            marked("{ wait(); a [ i ] = $a [ i ]$", written),
            "  /* é */ a[i] = $a[i]$ + a[ i ];"
        );
        assert_eq!(marked("a[i] a[i] a[i] $a[i]$", written), "  /* é */ a[i] = a[i] + $a[ i ]$;");
    }

    #[test]
    fn what_a_macro_made_marks_the_line() {
        assert_eq!(marked("$a [ 2 * i ]$ = 0 ;", "  AT(i) = 0; "), "  $AT(i) = 0;$ ");
    }
}
