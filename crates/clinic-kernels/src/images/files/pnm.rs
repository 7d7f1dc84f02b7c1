//! The Netpbm formats, in which white can be any number.

use super::fact::Fact;
use super::{
    Container, Extra, ExtraKind, Metadata, Still, damaged, rescaled, swap_big_endian, unpacked,
};
use crate::images::{Color, Depth, Error, Format, Picture};

/// By the number of planes.
const TUPLE_TYPES: [&str; 4] = ["GRAYSCALE", "GRAYSCALE_ALPHA", "RGB", "RGB_ALPHA"];

struct Words<'a> {
    /// What is left of the file.
    rest: &'a [u8],
    metadata: Metadata,
}

pub(super) fn decode(file: &[u8]) -> Result<Still, Error> {
    let (kind, mut words) =
        (file[1], Words { rest: &file[2..], metadata: Metadata::new(Container::Pnm, None, None) });
    let [width, height, planes, peak] = match kind {
        b'1' | b'4' => [words.number()?, words.number()?, 1, 1],
        b'2' | b'5' => [words.number()?, words.number()?, 1, words.number()?],
        b'3' | b'6' => [words.number()?, words.number()?, 3, words.number()?],
        _ => words.pam_header()?,
    };
    let (1..=4, Ok(peak)) = (planes, u16::try_from(peak)) else {
        return Err(damaged("PNM", format!("a pixel has {planes} samples of up to {peak}")));
    };
    let format = Format::with_planes([width, height], planes, Depth::Integer(peak)).checked()?;
    let mut pixels = match kind {
        b'1' => words.digits(format.bytes())?,
        b'2' | b'3' => words.numbers(format)?,
        b'4' => {
            let rows = words.raster(width.div_ceil(8) * height)?.chunks(width.div_ceil(8));
            rows.flat_map(|row| unpacked(row, 1).take(width).map(|ink| u8::from(ink == 0)))
                .collect()
        }
        _ => words.raster(format.bytes())?.to_vec(),
    };
    swap_big_endian(&mut pixels, format.depth);
    let picture = Picture::from_interleaved(format, &pixels)?;
    // A bitmap has no room for the grays that filters make.
    let picture = if peak == 1 { rescaled(&picture, Depth::EIGHT).into_owned() } else { picture };
    words.metadata.note_trailer(words.rest);
    Ok(Still { picture, metadata: words.metadata })
}

/// PFM has its rows from the bottom up, and the sign of its scale gives their byte order.
pub(super) fn decode_floats(file: &[u8]) -> Result<Still, Error> {
    let mut words = Words { rest: &file[2..], metadata: Metadata::new(Container::Pfm, None, None) };
    let (size, planes) = ([words.number()?, words.number()?], if file[1] == b'F' { 3 } else { 1 });
    let format = Format::with_planes(size, planes, Depth::Float).checked()?;
    let word = words.next(40)?;
    let scale = str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok());
    let scale =
        scale.ok_or_else(|| damaged("PFM", format!("`{}` is no scale", word.escape_ascii())))?;
    let mut pixels = flipped(words.raster(format.bytes())?, format);
    if scale > 0.0 {
        pixels.chunks_mut(4).for_each(<[u8]>::reverse);
    }
    let mut metadata = words.metadata;
    metadata.lost.extend(metadata.extras.drain(..).map(|comment| comment.name()));
    if scale.abs() != 1.0 {
        metadata.extras.push(Extra::new(ExtraKind::PfmScale, scale.abs().to_string().as_bytes()));
    }
    metadata.note_trailer(words.rest);
    Ok(Still { picture: Picture::from_interleaved(format, &pixels)?, metadata })
}

pub(super) fn encode_floats(Still { picture, metadata }: &Still) -> Vec<u8> {
    let format @ Format { width, height, .. } = picture.format;
    let header =
        format!("P{}\n{width} {height}\n-", if format.color == Color::Rgb { 'F' } else { 'f' });
    let scale = metadata.extras.first().map_or(&b"1.0"[..], |scale| &scale.bytes);
    [header.as_bytes(), scale, b"\n", &flipped(&picture.interleaved(), format)].concat()
}

fn flipped(pixels: &[u8], format: Format) -> Vec<u8> {
    Vec::from_iter(pixels.rchunks(pixels.len() / format.height)).concat()
}

fn truncation() -> Error {
    damaged("PNM", "it ends too soon")
}

impl<'a> Words<'a> {
    /// The next word, or as much as `longest` of it, past blanks and comments.
    fn next(&mut self, longest: usize) -> Result<&'a [u8], Error> {
        self.rest = self.rest.trim_ascii_start();
        while self.rest.starts_with(b"#") {
            self.take_comment();
            self.rest = self.rest.trim_ascii_start();
        }
        let is_in_word = |byte: &&u8| !byte.is_ascii_whitespace() && **byte != b'#';
        let length = self.rest.iter().take(longest).take_while(is_in_word).count();
        self.rest.split_off(..length).filter(|word| !word.is_empty()).ok_or_else(truncation)
    }

    fn take_line(&mut self) -> &'a [u8] {
        let length = self.rest.iter().take_while(|byte| !b"\r\n".contains(byte)).count();
        self.rest.split_off(..length).unwrap_or_default()
    }

    fn take_comment(&mut self) {
        let comment = Extra::new(ExtraKind::PnmComment, self.take_line());
        self.metadata.extras.push(comment);
    }

    fn number(&mut self) -> Result<usize, Error> {
        let word = self.next(40)?;
        let number = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        number.ok_or_else(|| damaged("PNM", format!("`{}` is no number", word.escape_ascii())))
    }

    fn pam_header(&mut self) -> Result<[usize; 4], Error> {
        let mut fields = [0; 4];
        loop {
            match self.next(usize::MAX)? {
                b"WIDTH" => fields[0] = self.number()?,
                b"HEIGHT" => fields[1] = self.number()?,
                b"DEPTH" => fields[2] = self.number()?,
                b"MAXVAL" => fields[3] = self.number()?,
                b"TUPLTYPE" if self.rest.trim_ascii_start().starts_with(b"CMYK") => {
                    return Err(Error::input("it is a PAM in CMYK; convert it to RGB"));
                }
                b"ENDHDR" => return Ok(fields),
                word => {
                    let value = self.take_line().trim_ascii();
                    let is_usual =
                        |it: &&str| it.as_bytes() == value || value.starts_with(b"BLACKANDWHITE");
                    if word != b"TUPLTYPE" || !TUPLE_TYPES.iter().any(is_usual) {
                        let [word, value] = [word, value].map(<[u8]>::escape_ascii);
                        self.metadata.lost.push(format!("the line `{word} {value}`"));
                    }
                }
            }
        }
    }

    /// One blank ends the header. Programs on Windows write two, which shows in the file's length.
    fn raster(&mut self, length: usize) -> Result<&'a [u8], Error> {
        if self.rest.starts_with(b"#") {
            self.take_comment();
        }
        let start =
            if self.rest.starts_with(b"\r\n") && self.rest.len() == length + 2 { 2 } else { 1 };
        Ok(&self.rest.split_off(..start + length).ok_or_else(truncation)?[start..])
    }

    /// The samples of a bitmap in text, where 1 is black and blanks are optional.
    fn digits(&mut self, count: usize) -> Result<Vec<u8>, Error> {
        (0..count).map(|_| Ok(u8::from(self.next(1)? == b"0"))).collect()
    }

    /// Samples in text, as a raster would hold them.
    fn numbers(&mut self, format: Format) -> Result<Vec<u8>, Error> {
        let (mut raster, bytes) = (Vec::new(), format.depth.bytes());
        for _ in 0..format.bytes() / bytes {
            let sample = self.number()?.min(format.depth.white() as usize) as u16;
            raster.extend(&sample.to_be_bytes()[2 - bytes..]);
        }
        Ok(raster)
    }
}

pub(super) fn encode(still @ Still { picture, metadata }: &Still, container: Container) -> Vec<u8> {
    let format @ Format { width, height, .. } = picture.format;
    if container == Container::Ppm && format.color == Color::Gray {
        return encode(&still.in_rgb(), container);
    }
    let (planes, peak) = (format.planes(), format.depth.white());
    let header = if container == Container::Pam || format.has_alpha {
        let tuple = TUPLE_TYPES[planes - 1];
        format!(
            "P7\nWIDTH {width}\nHEIGHT {height}\nDEPTH {planes}\nMAXVAL {peak}\nTUPLTYPE {tuple}\nENDHDR\n"
        )
    } else {
        format!("P{}\n{width} {height}\n{peak}\n", if planes == 1 { 5 } else { 6 })
    };
    let mut pixels = picture.interleaved();
    swap_big_endian(&mut pixels, format.depth);
    let (signature, fields) = header.as_bytes().split_at(b"P7\n".len());
    let mut file = signature.to_vec();
    file.extend(metadata.extras.iter().flat_map(|comment| [&*comment.bytes, b"\n"].concat()));
    for text in metadata.facts.iter().filter_map(Fact::as_comment) {
        file.extend(text.split(['\r', '\n']).flat_map(|line| format!("# {line}\n").into_bytes()));
    }
    [&file, fields, &pixels].concat()
}
