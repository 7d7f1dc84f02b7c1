//! Tables and their records in words: which order was ignored, and where in a record two versions differ.

use std::ops::Range;

use clinic_profile::Store;
use clinic_report::{Place, Report, Severity};
use clinic_tune::compare::{TableNote, Writers};
use clinic_tune::{ByRecord, Discrepancy, POISON, Table};

use super::NAMES;
use super::findings::codes::RESULTS_DIFFER;
use super::findings::detailed;
use crate::output::counted;

const WORD: usize = 4;

pub(super) fn table(note: &TableNote) -> String {
    let TableNote { buffer, table: Table { record, block }, element, overflows, .. } = note;
    let mut sentences = Vec::new();
    if note.is_inferred {
        let flags = format!(
            "--ignore-order={buffer} --record {} --within {}",
            record / element,
            block / element
        );
        sentences.push(format!(
            "A's runs differ only in the order of the records of `{buffer}`, which have {record} bytes and lie in blocks of {} records. That order is ignored, as with `{flags}`.",
            block / record
        ));
    }
    if note.has_stale_bytes {
        sentences.push(format!("Only the bytes that a version writes to `{buffer}` are compared, and not the stale ones."));
    }
    if *overflows > 0 {
        let blocks = counted(*overflows, "full block");
        sentences.push(format!("`{buffer}` had {blocks} with other records, which are left out: a full block drops whichever come last."));
    }
    sentences.join("\n")
}

pub(super) fn difference(discrepancy: &Discrepancy, writers: &Writers) -> Report {
    let mut report = Report::new(Severity::Error, RESULTS_DIFFER, "B differs from A");
    let Discrepancy { buffer, is_order_ignored, by_record, .. } = discrepancy;
    let has_records = by_record
        .as_deref()
        .filter(|it| it.size > WORD && (*is_order_ignored || !it.swaps.is_empty()));
    match by_record.as_deref() {
        // A table that is declared as `char` usually holds words, so its differences are shown as
        // words.
        Some(it) if it.is_of_bytes && (has_records.is_some() || writers.has_wide_stores) => {
            let order = if *is_order_ignored { ", with its order ignored" } else { "" };
            let noun = if it.size > WORD { "records" } else { "words" };
            report.message +=
                &format!(" in {} of the {} {noun} of `{buffer}`{order}", it.count, it.total);
            report.notes.push(first_word(it));
        }
        _ => {
            report = detailed(report, discrepancy);
            report.notes.extend(has_records.map(|it| {
                format!("{} of the {} records differ; {}", it.count, it.total, first_word(it))
            }));
        }
    }
    report.notes.extend(by_record.as_deref().and_then(swaps));
    let poison = u32::from_ne_bytes([POISON; WORD]);
    let idle = by_record.as_deref().and_then(|it| it.words.iter().position(|&word| word == poison));
    report.notes.extend(idle.map(|side| {
        format!(
            "{} does not write there: {poison:#x} is what Clinic filled the buffer with",
            NAMES[1 - side]
        )
    }));

    let mut places = [1, 0].into_iter().flat_map(|version| {
        writers.lines[version].iter().map(move |it| place(it, version, writers))
    });
    report.place = places.next();
    report.related = places.collect();
    Report { help: discrepancy.advice().map(String::from), ..report }
}

fn first_word(&ByRecord { size, offset, words: [found, expected], .. }: &ByRecord) -> String {
    let place = match size > WORD {
        true => format!("word {} of record {}", offset % size / WORD, offset / size),
        false => format!("word {}", offset / WORD),
    };
    format!("first: {place} is {found:#010x}, not {expected:#010x}")
}

fn swaps(ByRecord { size, swaps, .. }: &ByRecord) -> Option<String> {
    let swap = |[a, b]: &[Range<usize>; 2]| match (a.len(), a.start % WORD + b.start % WORD) {
        (WORD, 0) => format!("words {} and {}", a.start / WORD, b.start / WORD),
        (WORD, _) => format!("the words at bytes {} and {}", a.start, b.start),
        (1, _) => format!("bytes {} and {}", a.start, b.start),
        (length, _) => format!("the {length} bytes at {} and those at {}", a.start, b.start),
    };
    let swaps = Vec::from_iter(swaps.iter().map(swap));
    (!swaps.is_empty()).then(|| {
        format!(
            "in each record of {size} bytes that differs, B has swapped {}",
            swaps.join(", and ")
        )
    })
}

fn place(Store { line, text, .. }: &Store, version: usize, writers: &Writers) -> Place {
    let verb = if writers.lines[version].len() == 1 {
        "writes it here"
    } else {
        "writes it, or a part of it, here"
    };
    let indent = text.chars().take_while(|it| it.is_whitespace()).count();
    Place {
        file: line.file.clone(),
        line: line.number,
        column: indent + 1,
        end_column: text.chars().count() + 1,
        label: format!("{} {verb}", NAMES[version]),
        text: text.clone(),
        text_column: 1,
        written_at: Default::default(),
    }
}
