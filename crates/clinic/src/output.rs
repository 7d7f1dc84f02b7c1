//! Writing to the terminal. A closed pipe is no error: the reader has seen enough.

use std::io::{self, Write};

use anstream::AutoStream;
use anstream::stream::{AsLockedWrite, RawStream};
use clinic_report::Report;

pub(crate) use clinic_syntax::counted;

use crate::arguments::{FindingsFormat, Format};

/// Erases the terminal's current line, so that it can be written again.
pub(crate) const CLEAR_LINE: &str = "\r\x1b[K";

/// Standard output or standard error.
pub(crate) trait Stream: RawStream + AsLockedWrite {}

impl<S: RawStream + AsLockedWrite> Stream for S {}

pub(crate) fn reports(stream: impl Stream, format: Format, reports: &[Report]) -> io::Result<()> {
    let is_coloured = AutoStream::choice(&stream) != anstream::ColorChoice::Never;
    let render = |report: &Report| match format {
        Format::Json => report.json() + "\n",
        Format::Text if report.place.is_none() && report.notes.is_empty() && !report.is_error() => {
            report.text(is_coloured) + "\n"
        }
        Format::Text => report.text(is_coloured) + "\n\n",
    };
    let text = String::from_iter(reports.iter().map(render));
    // A console of Windows must be told to obey escape sequences.
    if is_coloured { write(AutoStream::always(stream), &text) } else { write(stream, &text) }
}

pub(crate) fn findings(
    stream: impl Stream,
    format: FindingsFormat,
    found: &[Report],
    troubles: &[anyhow::Error],
) -> io::Result<()> {
    match format {
        FindingsFormat::Text => reports(stream, Format::Text, found),
        FindingsFormat::Json => reports(stream, Format::Json, found),
        FindingsFormat::Sarif => write(stream, &crate::sarif::log(found, troubles)),
    }
}

pub(crate) fn write(stream: impl Write, text: &str) -> io::Result<()> {
    write_bytes(stream, text.as_bytes())
}

pub(crate) fn write_bytes(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    match stream.write_all(bytes).and_then(|()| stream.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// A line on standard error, which is not part of the command's result.
pub(crate) fn remark(text: &str) {
    _ = write(io::stderr(), &format!("{text}\n"));
}

/// A line of JSON for a result that is not a finding. It has a report's `code`, `severity` and `message`,
/// and then `fields`.
pub(crate) fn note(code: &'static str, message: &str, fields: serde_json::Value) -> String {
    #[derive(serde::Serialize)]
    struct Note<'a> {
        code: &'a str,
        severity: &'a str,
        message: &'a str,
        #[serde(flatten)]
        fields: serde_json::Value,
    }
    serde_json::to_string(&Note { code, severity: "note", message, fields }).unwrap_or_default()
}

pub(crate) fn trouble(error: &anyhow::Error) {
    remark(&format!("clinic: {error:#}"));
}
