//! Which of a TIFF's tags are carried over, and what they become in other containers.

use std::mem::take;

use super::YCBCR;
use crate::images::Format;
use crate::images::files::Metadata;
use crate::images::files::fact::{COMMENT, Density, Fact, iptc_in};
use crate::images::files::ifd::{
    ASCII, BYTE, Directory, Field, IFD, LONG, Reader, UNDEFINED, Writer, tag,
};
use crate::images::files::jpeg::LONGEST_EXIF;

/// PNG's keys, and the tags for them.
const TEXTS: [(&str, u16); 7] = [
    ("Title", tag::DOCUMENT_NAME),
    ("Description", tag::DESCRIPTION),
    (COMMENT, tag::DESCRIPTION),
    ("Source", tag::MODEL),
    ("Software", tag::SOFTWARE),
    ("Author", tag::ARTIST),
    ("Copyright", tag::COPYRIGHT),
];

/// The tags that say how the pixels are stored, which the encoder writes anew or has no need of.
fn is_layout(tag: u16) -> bool {
    matches!(tag,
        256..=259 | 262 | 273 | 277..=279 | 288 | 289 | 292 | 293 | 317 | 320 | 322..=325
        | 332 | 338 | 347 | 512..=521 | 530)
}

/// Those that do so too, but stay in a TIFF that had them.
fn is_optional_layout(tag: u16) -> bool {
    matches!(tag, 254 | 255 | tag::FILL_ORDER | tag::PLANAR_CONFIGURATION | tag::SAMPLE_FORMAT)
}

/// The least and the greatest sample, which have a value for each band.
fn is_for_each_band(tag: u16) -> bool {
    matches!(tag, 280 | 281 | 340 | 341)
}

/// Whether a value may lead to other data in a file of this length, which is not copied.
fn may_be_offset(tag: u16, field: &Field, length: usize) -> bool {
    match tag {
        // Microscopes' records of Zeiss, Olympus and MetaMorph, and a raw file's private data.
        tag::SUB_IFDS | 400 | 33560 | 33628..=33631 | 34412 | 50740 => true,
        // The standard's own, and the lengths of ImageJ's records.
        ..=999 | tag::IPTC | 50838 => field.kind >= IFD,
        _ if field.kind == LONG => field.numbers().iter().all(|it| (8..length as u64).contains(it)),
        _ => field.kind >= IFD,
    }
}

/// What stays true in a new file. The rest is named in `lost`.
pub(super) fn carried(mut page: Directory, length: usize, lost: &mut Vec<String>) -> Directory {
    let was_ycbcr = page.number(tag::PHOTOMETRIC) == Some(YCBCR);
    page.fields.retain(|&tag, _| !(is_layout(tag) || was_ycbcr && matches!(tag, 529..=532)));
    let unsafe_fields = page.fields.extract_if(.., |&tag, field| may_be_offset(tag, field, length));
    lost.extend(unsafe_fields.map(|(tag, _)| tag::name(tag)));
    name_damaged(&mut page, lost);
    page
}

fn name_damaged(directory: &mut Directory, lost: &mut Vec<String>) {
    lost.extend(take(&mut directory.damaged).into_iter().map(tag::name));
    directory.children.values_mut().for_each(|child| name_damaged(child, lost));
}

/// Makes facts and Exif of the tags.
pub(in crate::images::files) fn export(mut tags: Directory, metadata: &mut Metadata) {
    let Metadata { facts, lost, .. } = metadata;
    facts.extend(Density::from_tags(&tags).map(Fact::Density));
    if let (Some([x, y]), Some([a, b, c, d, e, f])) =
        (tags.fractions(tag::WHITE_POINT), tags.fractions(tag::PRIMARIES))
    {
        facts.push(Fact::Chromaticities([x, y, a, b, c, d, e, f]));
    }
    let mut remove = |tag| tags.fields.remove(&tag).map(|field| field.bytes);
    facts.extend(remove(tag::XMP).map(Fact::Xmp));
    let (resources, iptc) = (remove(tag::PHOTOSHOP).unwrap_or_default(), remove(tag::IPTC));
    let is_new = |iptc: &Vec<u8>| iptc_in(&resources).is_none_or(|known| !iptc.starts_with(known));
    let iptc = iptc.filter(is_new).map(|iptc| Fact::iptc(&iptc));
    facts.extend(
        (!resources.is_empty()).then_some(Fact::Resources(resources)).into_iter().chain(iptc),
    );

    tags.fields.retain(|&tag, _| !is_optional_layout(tag) && !is_for_each_band(tag));
    // Programs would not look for these in Exif: those of maps, Photoshop's layers and ImageJ's.
    let is_foreign = |&tag: &u16, _: &mut Field| {
        tag::is_georeferencing(tag) || matches!(tag, 37724 | 50838 | 50839)
    };
    lost.extend(tags.fields.extract_if(.., is_foreign).map(|(tag, _)| tag::name(tag)));
    for child in tags.children.values_mut() {
        let is_too_far =
            |&tag: &u16, it: &mut Field| it.is_anchored(tag) && it.offset > LONGEST_EXIF;
        lost.extend(child.fields.extract_if(.., is_too_far).map(|(tag, _)| tag::name(tag)));
    }
    let is_fact = |tag: &u16| matches!(*tag, tag::ORIENTATION | 282 | 283 | 296 | 297 | 318 | 319);
    if !tags.children.is_empty() || !tags.fields.keys().all(is_fact) {
        tags.layout.is_big_tiff = false;
        let mut writer = Writer::new(tags.layout, std::slice::from_ref(&tags));
        writer.chain(&tags);
        metadata.exif = Some(writer.finish());
    }
}

/// Makes tags of the facts and Exif.
pub(in crate::images::files) fn import(metadata: &mut Metadata, format: Format) {
    let Metadata { tags, lost, .. } = metadata;
    if let Some(exif) = metadata.exif.take() {
        match Reader::new(&exif).and_then(|mut it| Some((it.next_directory()?, it.has_more()))) {
            Some((directory, has_thumbnail)) => {
                *tags = carried(directory, exif.len(), lost);
                lost.extend(has_thumbnail.then(|| "the thumbnail".to_owned()));
            }
            None => lost.push(tag::name(tag::EXIF)),
        }
    }
    let is_untrue = |&tag: &u16, field: &mut Field| {
        is_for_each_band(tag) && ![1, format.planes()].contains(&field.count(tag))
    };
    lost.extend(tags.fields.extract_if(.., is_untrue).map(|(tag, _)| tag::name(tag)));
    for fact in take(&mut metadata.facts) {
        lost.extend(add(&fact, tags).is_none().then(|| fact.name()));
    }
}

fn add(fact: &Fact, tags: &mut Directory) -> Option<()> {
    match fact {
        Fact::Density(Density([x, y], unit)) => {
            tags.set_fractions(tag::X_RESOLUTION, &[*x]);
            tags.set_fractions(tag::Y_RESOLUTION, &[*y]);
            tags.set_numbers(tag::RESOLUTION_UNIT, &[*unit as u64 + 1]);
        }
        Fact::Chromaticities(points) if points.iter().all(|&it| it >= 0.0) => {
            tags.set_fractions(tag::WHITE_POINT, &points[..2]);
            tags.set_fractions(tag::PRIMARIES, &points[2..]);
        }
        Fact::Xmp(packet) if !tags.fields.contains_key(&tag::XMP) => {
            tags.set(tag::XMP, BYTE, packet.clone())
        }
        Fact::Resources(resources) => {
            let earlier =
                tags.fields.remove(&tag::PHOTOSHOP).map(|it| it.bytes).unwrap_or_default();
            let all = [&earlier[..], resources].concat();
            iptc_in(&all).inspect(|iptc| tags.set(tag::IPTC, UNDEFINED, iptc.to_vec()));
            tags.set(tag::PHOTOSHOP, BYTE, all);
        }
        Fact::Text { key, value } => {
            let &(_, tag) = TEXTS.iter().find(|(known, _)| known.eq_ignore_ascii_case(key))?;
            tags.text(tag).is_none_or(|other| other == *value).then_some(())?;
            tags.set(tag, ASCII, [value.as_bytes(), b"\0"].concat());
        }
        _ => return None,
    }
    Some(())
}

/// The number after `key` in the description that ImageJ, OME or tifffile wrote.
fn described(tags: &Directory, key: &str) -> Option<usize> {
    let description = tags.text(tag::DESCRIPTION)?;
    description.split_once(key)?.1.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()
}

/// Past 4 GiB, ImageJ writes only the first directory.
pub(super) fn described_pages(tags: &Directory) -> Option<usize> {
    let is_truncated = tags.text(tag::DESCRIPTION)?.contains("\"truncated\": true");
    described(tags, if is_truncated { "\"shape\": [" } else { "\nimages=" })
}

/// Whether the pages go through a microscope's channels.
pub(in crate::images::files) fn has_channels(tags: &Directory) -> bool {
    let description = tags.text(tag::DESCRIPTION).unwrap_or_default();
    let axes = description.split_once("\"axes\": \"").and_then(|(_, rest)| rest.split('"').next());
    axes.is_some_and(|axes| axes.contains('C'))
        || ["\nchannels=", " SizeC=\""].iter().any(|key| described(tags, key) > Some(1))
}
