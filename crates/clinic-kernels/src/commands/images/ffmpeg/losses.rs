//! Names what the input has and the output lacks.

use std::collections::BTreeSet;

use super::probe::{Probe, Stream, Tags};
use super::programs;

/// A stream's properties that must stay, and their names.
const PROPERTIES: [(&str, &str); 6] = [
    ("color_range", "the colour range"),
    ("color_space", "the colour matrix"),
    ("color_transfer", "the transfer curve"),
    ("color_primaries", "the primaries"),
    ("chroma_location", "the place of chroma"),
    ("sample_aspect_ratio", "the shape of the pixels"),
];
/// Tags that say how a file was written.
const OF_THE_WRITER: [&str; 8] = [
    "encoder",
    "software",
    "duration",
    "major_brand",
    "minor_version",
    "compatible_brands",
    "vendor_id",
    "handler_name",
];
/// Parts of the names of side data that says how a stream was encoded.
const OF_THE_ENCODER: [&str; 6] =
    ["unregistered", "cpb", "panscan", "gop timecode", "qp table", "encoding param"];

/// The stream type with which a transport stream does not say what a stream is.
const PRIVATE_DATA: Option<&str> = Some("[6][0][0][0]");

pub(super) const ROTATION: &str = "the rotation";

/// mkvmerge's counts of a track's bytes, which are untrue once it is encoded again.
pub(super) fn is_statistic(key: &str) -> bool {
    let key = key.to_ascii_uppercase();
    let stem = key.split('-').next().unwrap_or_default();
    stem.starts_with("_STATISTICS_")
        || ["BPS", "DURATION", "NUMBER_OF_BYTES", "NUMBER_OF_FRAMES"].contains(&stem)
}

/// A stream of the input, and its counterpart in the output.
pub(super) type Pair<'a> = (&'a Stream, Option<&'a Stream>);

/// `streams` are those of the input that the output should have. A container may reorder streams,
/// but not those of one kind.
pub(super) fn pairs<'a>(
    streams: impl Iterator<Item = &'a Stream>,
    output: &'a Probe,
) -> Vec<Pair<'a>> {
    let mut unpaired = Vec::from_iter(&output.streams);
    let pair = |old: &'a Stream| {
        let is_alike =
            |new: &&Stream| (&new.codec_type, new.is_cover()) == (&old.codec_type, old.is_cover());
        (old, unpaired.iter().position(is_alike).map(|index| unpaired.remove(index)))
    };
    streams.map(pair).collect()
}

pub(super) fn between(input: &Probe, pairs: &[Pair], output: &Probe) -> Vec<String> {
    let mut lost = of_tags(&input.format.tags, &output.format.tags);
    let has_chapters = input.chapters.len() <= output.chapters.len()
        && input
            .chapters
            .iter()
            .zip(&output.chapters)
            .all(|(old, new)| of_tags(&old.tags, &new.tags).is_empty());
    lost.extend((!has_chapters).then(|| "the chapters".to_owned()));

    lost.extend(programs::losses(input, output));

    for &(old, new) in pairs {
        match new {
            Some(new) => lost.extend(
                of_stream(old, new).into_iter().map(|it| format!("{it} of stream {}", old.index)),
            ),
            None => lost.push(old.name()),
        }
    }

    let has_order = input.field_order().is_none() || input.field_order() == output.field_order();
    lost.extend((!has_order).then(|| "the order of the fields".to_owned()));
    let kinds = |probe: &Probe| {
        BTreeSet::from_iter(probe.side_data().map(|(kind, _)| side_data_name(kind)))
    };
    let is_content =
        |kind: &String| !OF_THE_ENCODER.iter().any(|it| kind.to_ascii_lowercase().contains(it));
    lost.extend((&kinds(input) - &kinds(output)).into_iter().filter(is_content));
    lost
}

/// Streams and frames have different names for some.
fn side_data_name(kind: &str) -> String {
    match &*kind.to_ascii_lowercase().replace(' ', "") {
        "displaymatrix" | "3x3displaymatrix" => ROTATION.to_owned(),
        "stereo3d" => "the layout of the two views".to_owned(),
        _ => format!("the side data `{kind}`"),
    }
}

fn of_stream(old: &Stream, new: &Stream) -> Vec<String> {
    // What is taken for granted where nothing is said.
    let is_implied = |value: &str| ["tv", "left", "1:1"].contains(&value);
    let is_lost = |key| {
        old.get(key).is_some_and(|it| new.get(key).map_or(!is_implied(it), |other| other != it))
    };
    let properties =
        PROPERTIES.iter().filter(|(key, _)| is_lost(key)).map(|(_, name)| (*name).to_owned());
    let flags = old.flags().filter(|&flag| flag != "default" && new.flags().all(|it| it != flag));
    let is_private = |stream: &Stream| stream.get("codec_tag_string") == PRIVATE_DATA;
    let loses_type = old.codec_type == "audio" && is_private(new) && !is_private(old);
    properties
        .chain(loses_type.then(|| "the stream type".to_owned()))
        .chain(flags.map(|flag| format!("the flag `{flag}`")))
        .chain(of_tags(&old.tags, &new.tags))
        .collect()
}

pub(super) fn of_tags(old: &Tags, new: &Tags) -> Vec<String> {
    let is_lost = |&(key, value): &(&String, &String)| {
        let is_kept =
            new.iter().any(|(name, other)| name.eq_ignore_ascii_case(key) && other == value);
        let says_nothing =
            value.is_empty() || key.eq_ignore_ascii_case("language") && value == "und";
        !(is_kept
            || says_nothing
            || is_statistic(key)
            || OF_THE_WRITER.contains(&&*key.to_ascii_lowercase()))
    };
    old.iter().filter(is_lost).map(|(key, _)| format!("the tag `{}`", key.escape_debug())).collect()
}
