//! Reads YUV4MPEG2 streams. The `y4m` crate lacks most depths, and rewrites the header.

use std::io::{BufRead, ErrorKind, Read};

use super::{Color, Depth, Error, Format, Frame, Picture, Scan};

const _: () = assert!(cfg!(target_endian = "little"), "samples are used as they are stored");

const LONGEST_LINE: u64 = 1 << 16;

/// A Y4M stream whose header has been read.
pub struct Video<R> {
    reader: R,
    /// With its newline.
    pub(super) header: Vec<u8>,
    format: Format,
    frames_begun: usize,
}

impl<R: BufRead> Video<R> {
    /// Reads the header, and no further.
    pub fn open(mut reader: R) -> Result<Self, Error> {
        let header = read_line(&mut reader)?;
        let text = String::from_utf8_lossy(&header);
        let fault = match text.strip_prefix("YUV4MPEG2 ") {
            Some(fields) if fields.ends_with('\n') => {
                return Ok(Self { reader, format: parse(fields)?, header, frames_begun: 0 });
            }
            Some(_) => "it is truncated: the Y4M header does not end",
            None if text.is_empty() => "it is empty",
            None => {
                "it is not Y4M video, which begins with `YUV4MPEG2`; ffmpeg writes that with `-f yuv4mpegpipe`"
            }
        };
        Err(Error::input(fault))
    }

    pub fn format(&self) -> Format {
        self.format
    }

    /// With its newline.
    pub fn header(&self) -> &[u8] {
        &self.header
    }

    /// As the header has it. An odd number of rows is not two fields.
    pub fn scan(&self) -> Scan {
        let mut fields = self.header.split(u8::is_ascii_whitespace);
        let has_fields = fields.any(|field| matches!(field, b"It" | b"Ib" | b"Im"));
        if has_fields && self.format.height.is_multiple_of(2) {
            Scan::Interlaced
        } else {
            Scan::Progressive
        }
    }

    /// Its label is the line that begins it. `None` at the end of the stream.
    pub fn next_frame(&mut self) -> Result<Option<Frame<Vec<u8>>>, Error> {
        let Some(label) = self.begin_frame()? else { return Ok(None) };
        let mut bytes = vec![0; self.format.bytes()];
        self.read_samples(&mut bytes)?;
        Ok(Some(Frame { picture: Picture::new(self.format, bytes)?, guide: None, label }))
    }

    /// The line that begins the next frame, or `None` at the end of the stream.
    pub(super) fn begin_frame(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let line = read_line(&mut self.reader)?;
        self.frames_begun += 1;
        match line.as_slice() {
            [] => Ok(None),
            [b'F', b'R', b'A', b'M', b'E', b'\n']
            | [b'F', b'R', b'A', b'M', b'E', b' ', .., b'\n'] => Ok(Some(line)),
            start if b"FRAME".starts_with(start) || start.starts_with(b"FRAME ") => {
                Err(self.truncation())
            }
            _ => Err(Error::Input(format!(
                "frame {} does not begin with `FRAME`: the stream is damaged, or is not {} as its header says",
                self.frames_begun, self.format
            ))),
        }
    }

    pub(super) fn read_samples(&mut self, samples: &mut [u8]) -> Result<(), Error> {
        self.reader.read_exact(samples).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => self.truncation(),
            _ => Error::input(error),
        })
    }

    fn truncation(&self) -> Error {
        Error::Input(format!("it is truncated in frame {}", self.frames_begun))
    }
}

fn read_line(reader: &mut impl BufRead) -> Result<Vec<u8>, Error> {
    let mut line = Vec::new();
    reader.take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(Error::input)?;
    Ok(line)
}

fn parse(fields: &str) -> Result<Format, Error> {
    let field =
        |tag: &str| fields.split_ascii_whitespace().rev().find_map(|field| field.strip_prefix(tag));
    let side = |tag, name| {
        let text = field(tag)
            .ok_or_else(|| Error::Input(format!("the Y4M header gives no {name} ({tag})")))?;
        text.parse().map_err(|_| {
            Error::Input(format!("the Y4M header's {name} is `{}`", text.escape_debug()))
        })
    };
    let (width, height) = (side("W", "width")?, side("H", "height")?);
    let space = field("C").or(field("XYSCSS=")).unwrap_or("420");
    let (color, has_alpha, depth) = color_space(&space.to_ascii_lowercase()).ok_or_else(|| {
        Error::Input(format!(
            "the Y4M colour space `{}` is not supported; use mono, 411, 420, 422 or 444, at 8 to 16 bits",
            space.escape_debug()
        ))
    })?;
    Format { width, height, color, has_alpha, depth }.checked()
}

fn color_space(name: &str) -> Option<(Color, bool, Depth)> {
    let colors = [
        ("mono", Color::Gray),
        ("411", Color::Yuv([4, 1])),
        ("420", Color::Yuv([2, 2])),
        ("422", Color::Yuv([2, 1])),
        ("444", Color::Yuv([1, 1])),
    ];
    let (rest, color) =
        colors.into_iter().find_map(|(start, color)| Some((name.strip_prefix(start)?, color)))?;
    let bits = match rest {
        "" | "jpeg" | "mpeg2" | "paldv" | "alpha" => 8,
        _ => rest
            .strip_prefix('p')
            .unwrap_or(rest)
            .parse()
            .ok()
            .filter(|bits| (8..=16).contains(bits))?,
    };
    Some((color, rest == "alpha", Depth::Integer(u16::MAX >> (16 - bits))))
}
