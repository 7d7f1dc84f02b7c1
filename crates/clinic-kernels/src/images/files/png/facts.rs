//! The chunks that other containers have a place for.

use std::io::Read;

use flate2::read::ZlibDecoder;

use crate::images::files::Metadata;
use crate::images::files::fact::{Density, Fact, Unit, latin1};
use crate::images::files::ifd::Directory;
use crate::images::files::metadata::orientation;

const XMP: &str = "XML:com.adobe.xmp";
/// With this, ImageMagick and ExifTool begin the keys of what PNG has no chunk for.
const RAW: &str = "Raw profile type ";
/// What 1 is in a gamma or a chromaticity.
const ONE: f64 = 100_000.0;
const LONGEST_TEXT: u64 = 1 << 24;

/// Adds what a chunk says to `metadata`, if it is understood.
pub(in crate::images::files) fn interpret(
    name: [u8; 4],
    data: &[u8],
    metadata: &mut Metadata,
) -> Option<()> {
    let numbers = Vec::from_iter(data.as_chunks().0.iter().map(|it| u32::from_be_bytes(*it)));
    let fact = match (&name, &numbers[..]) {
        (b"sRGB", _) => Some(Fact::Srgb),
        (b"gAMA", &[gamma]) => Some(Fact::Gamma(f64::from(gamma) / ONE)),
        (b"cHRM", _) => {
            let points = <[u32; 8]>::try_from(numbers).ok()?;
            Some(Fact::Chromaticities(points.map(|it| f64::from(it) / ONE)))
        }
        (b"pHYs", &[x, y]) if data[8..] == [1] => Density::from_metres([x, y]).map(Fact::Density),
        (b"pHYs", &[x, y]) => {
            Density::new([x.into(), y.into()], Unit::None as u64).map(Fact::Density)
        }
        (b"tEXt" | b"zTXt" | b"iTXt", _) => {
            let (key, value) = text(name, data)?;
            return interpret_text(&key, value, metadata);
        }
        _ => return None,
    };
    metadata.facts.extend(fact);
    Some(())
}

/// A key and its value.
fn text(name: [u8; 4], data: &[u8]) -> Option<(String, Vec<u8>)> {
    let mut parts = data.splitn(2, |&byte| byte == 0);
    let (key, rest) = (parts.next()?, parts.next()?);
    let (is_compressed, stored) = match &name {
        b"tEXt" => (false, rest),
        b"zTXt" => (true, rest.get(1..)?),
        // After the compression come a language and the key in it.
        _ => (*rest.first()? == 1, rest.get(2..)?.splitn(3, |&byte| byte == 0).nth(2)?),
    };
    let mut value = if is_compressed { Vec::new() } else { stored.to_vec() };
    if is_compressed {
        let length = ZlibDecoder::new(stored).take(LONGEST_TEXT).read_to_end(&mut value).ok()?;
        (length as u64 != LONGEST_TEXT).then_some(())?;
    }
    Some((latin1(key), value))
}

fn interpret_text(key: &str, value: Vec<u8>, metadata: &mut Metadata) -> Option<()> {
    let Some(kind) = key.strip_prefix(RAW) else {
        metadata.facts.push(if key == XMP { Fact::Xmp(value) } else { Fact::text(key, &value) });
        return Some(());
    };
    // An empty line, a name, the length, and lines of hexadecimal digits.
    let digits = str::from_utf8(&value).ok()?.splitn(4, '\n').nth(3)?;
    let bytes = hex::decode(String::from_iter(digits.split_ascii_whitespace())).ok()?;
    let exif = bytes.strip_prefix(b"Exif\0\0").unwrap_or(&bytes);
    match kind {
        "xmp" => metadata.facts.push(Fact::Xmp(bytes)),
        "iptc" | "8bim" if bytes.starts_with(b"8BIM") => {
            metadata.facts.push(Fact::Resources(bytes))
        }
        "iptc" => metadata.facts.push(Fact::iptc(&bytes)),
        // Viewers do not turn a PNG by this, so it must not turn the output.
        "exif" | "APP1"
            if metadata.exif.is_none() && orientation(&Directory::of(exif)?).unwrap_or(1) == 1 =>
        {
            metadata.exif = Some(exif.to_vec());
        }
        _ => return None,
    }
    Some(())
}

/// The name and the data of the chunk that holds a fact.
pub(in crate::images::files) fn chunk(fact: &Fact) -> Option<([u8; 4], Vec<u8>)> {
    let fixed = |value: &f64| ((value * ONE).round() as u32).to_be_bytes();
    let text = |key: &str, value: &[u8]| match value.is_ascii() && key != XMP {
        true => (*b"tEXt", [key.as_bytes(), b"\0", value].concat()),
        false => (*b"iTXt", [key.as_bytes(), &[0; 5], value].concat()),
    };
    Some(match fact {
        Fact::Srgb => (*b"sRGB", vec![0]),
        Fact::Gamma(gamma) => (*b"gAMA", fixed(gamma).to_vec()),
        Fact::Chromaticities(points) => (*b"cHRM", points.iter().flat_map(fixed).collect()),
        Fact::Density(density) => {
            let is_ratio = density.1 == Unit::None;
            let counts = if is_ratio {
                density.whole(1.0).or(density.whole(ONE))
            } else {
                density.per_metre()
            };
            (
                *b"pHYs",
                [counts?.map(u32::to_be_bytes).as_flattened(), &[u8::from(!is_ratio)]].concat(),
            )
        }
        Fact::Xmp(packet) => text(XMP, packet),
        Fact::Resources(bytes) => {
            let lines = String::from_iter(bytes.chunks(36).map(|line| hex::encode(line) + "\n"));
            text(&format!("{RAW}iptc"), format!("\niptc\n{:8}\n{lines}", bytes.len()).as_bytes())
        }
        Fact::Text { key, value } if key.is_ascii() && !value.contains('\0') => {
            text(key, value.as_bytes())
        }
        Fact::Text { .. } => return None,
    })
}
