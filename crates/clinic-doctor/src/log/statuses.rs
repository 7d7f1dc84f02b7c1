//! What the status of an OpenCL call means, for a log that holds nothing else.

use std::ops::Range;

use clinic_calls::statuses::{Named, STATUSES, Status};
use clinic_report::Report;
use clinic_syntax::Source;

use super::at;
use super::complaints::Line;
use crate::codes::ERROR_STATUS;

const RUN: &str =
    "a status has several causes; `clinic run -- PROGRAM` names the call and the one that applies";

/// A number is a status only on a line that has one of these.
const OF_FAILURE: [&str; 6] = ["err", "fail", "status", "code", "return", "exception"];
/// Beside these, a negative number is the signal that ended a process.
const OF_PROCESSES: [&str; 4] = ["exit", "signal", "returncode", "subprocess"];

/// The words of `line`, each with the minus sign that may begin it.
fn words(line: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let is_in_word = |character: char| character.is_alphanumeric() || "_-.".contains(character);
    line.split(move |character| !is_in_word(character)).filter_map(|word| {
        let (start, word) =
            (word.as_ptr().addr() - line.as_ptr().addr(), word.trim_end_matches('.'));
        (!word.is_empty()).then(|| (start..start + word.len(), word))
    })
}

fn is_function(word: &str) -> bool {
    word.strip_prefix("cl").is_some_and(|rest| rest.starts_with(char::is_uppercase))
}

fn by_name(line: &str) -> Option<(Range<usize>, &'static Status)> {
    words(line).find_map(|(range, word)| {
        // Some bindings leave the prefix out, or put one of their own before it.
        let word = word.rsplit('.').next()?;
        let is_named = |name: &str| word == name || name.strip_prefix("CL_") == Some(word);
        let status = STATUSES.iter().find(|status| status.name.is_some_and(is_named))?;
        Some((range.end - word.len()..range.end, status))
    })
}

fn by_number(line: &str) -> Option<(Range<usize>, &'static Status)> {
    let has_any = |text: &str, parts: &[&str]| {
        let text = text.to_lowercase();
        parts.iter().any(|part| text.contains(part))
    };
    let words = Vec::from_iter(words(line));
    let names_a_function = words.iter().any(|(_, word)| is_function(word));
    if !names_a_function && (!has_any(line, &OF_FAILURE) || has_any(line, &OF_PROCESSES)) {
        return None;
    }
    let names_opencl = names_a_function || has_any(line, &["opencl", "cl_", "platform", "device"]);
    (1..words.len()).find_map(|index| {
        let ((_, before), (range, word)) = (&words[index - 1], &words[index]);
        let status = Status::of(word.parse().ok()?)?;
        let is_introduced = is_function(before) || has_any(before, &OF_FAILURE);
        let stands_apart = index + 1 == words.len() || line[..range.start].ends_with(['(', '[']);
        // Every library has an error -1, and most have a -2.
        let is_telling = names_opencl || status.value < -3;
        ((is_introduced || stands_apart) && is_telling).then(|| (range.clone(), status))
    })
}

/// Where `line` has a status, and which.
fn find(line: &str) -> Option<(Range<usize>, &'static Status)> {
    by_name(line).or_else(|| by_number(line))
}

/// True for an application's own `error: -11`, which is no message of a compiler's.
pub(super) fn is_only_a_status(line: &str) -> bool {
    find(line).is_some() && !line.contains(".cl:") && !line.contains(">:")
}

pub(super) fn explain(log: &Source, line: Line) -> Option<Report> {
    let (range, status) = find(line.text)?;
    let message = format!("{}: {}", Named(status.value), status.meaning);
    let range = line.start + range.start..line.start + range.end;
    let report = at(log, range, ERROR_STATUS, message).help(status.advice);
    Some(if status.advice.contains("`clinic run -- ") { report } else { report.note(RUN) })
}
