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

/// Bindings also spell a name out, as `Invalid work group size`. That counts only at the end of a line
/// about OpenCL, since a compiler's message may have the same words.
fn by_words(line: &str) -> Option<(Range<usize>, &'static Status)> {
    let is_letter = |it: &char| it.is_alphanumeric();
    let letters = |text: &str| String::from_iter(text.chars().filter(is_letter)).to_lowercase();
    let (start, end) = line.rsplit_once(':')?;
    let names_opencl =
        letters(start).contains("opencl") || words(start).any(|(_, word)| is_function(word));
    let spelt = letters(end);
    let is_spelt = |name: &str| letters(name).strip_prefix("cl") == Some(&spelt);
    let status =
        STATUSES.iter().find(|status| names_opencl && status.name.is_some_and(is_spelt))?;
    Some((line.len() - end.trim_start().len()..line.trim_end().len(), status))
}

/// A program may print a status with `%u` or `%x`.
fn parse(word: &str) -> Option<i32> {
    let unsigned = match word.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => word.parse(),
    };
    unsigned.map(u32::cast_signed).or_else(|_| word.parse()).ok()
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
        let status = Status::of(parse(word)?)?;
        let is_introduced = is_function(before) || has_any(before, &OF_FAILURE);
        let stands_apart = index + 1 == words.len() || line[..range.start].ends_with(['(', '[']);
        // Every library has an error -1, and most have a -2.
        let is_telling = names_opencl || status.value < -3;
        ((is_introduced || stands_apart) && is_telling).then(|| (range.clone(), status))
    })
}

/// Where `line` has a status, and which.
fn find(line: &str) -> Option<(Range<usize>, &'static Status)> {
    by_name(line).or_else(|| by_number(line)).or_else(|| by_words(line))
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
