//! Pictures in memory, laid out as the kernels read them.

use std::fmt;
use std::ops::Range;

use super::Error;

/// The kernels count the samples of a plane, and of the planes before it, in 32 bits.
const MOST_PIXELS: usize = 1 << 30;

/// What the planes of a picture hold, apart from alpha.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Gray,
    Rgb,
    /// A sample of U or V stands for this many pixels: `[2, 2]` is 4:2:0.
    Yuv([u8; 2]),
}

/// What a sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// From 0 to this peak, in one byte if it fits and otherwise in two.
    Integer(u16),
    /// 32 bits. White is 1.
    Float,
}

impl Depth {
    pub const EIGHT: Self = Self::Integer(255);
    pub const SIXTEEN: Self = Self::Integer(65535);

    pub fn white(self) -> f64 {
        match self {
            Self::Integer(peak) => peak.into(),
            Self::Float => 1.0,
        }
    }

    pub(super) fn bytes(self) -> usize {
        match self {
            Self::Integer(..=255) => 1,
            Self::Integer(_) => 2,
            Self::Float => 4,
        }
    }

    pub(super) fn read(self, sample: &[u8]) -> f64 {
        match *sample {
            [a, b, c, d] => f32::from_ne_bytes([a, b, c, d]).into(),
            [a, b] => u16::from_ne_bytes([a, b]).into(),
            _ => sample[0].into(),
        }
    }

    /// Integers are rounded and saturated.
    pub(super) fn write(self, value: f64, sample: &mut [u8]) {
        let integer = (value + 0.5).min(self.white()) as u16;
        match sample.len() {
            4 => sample.copy_from_slice(&(value as f32).to_ne_bytes()),
            2 => sample.copy_from_slice(&integer.to_ne_bytes()),
            _ => sample[0] = integer as u8,
        }
    }
}

/// The size and the layout of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub width: usize,
    pub height: usize,
    pub color: Color,
    /// In a last plane.
    pub has_alpha: bool,
    pub depth: Depth,
}

impl Format {
    pub fn gray(width: usize, height: usize, depth: Depth) -> Self {
        Self { width, height, color: Color::Gray, has_alpha: false, depth }
    }

    /// One or two samples for a pixel are gray, three or four are RGB, and the even ones have alpha.
    pub(super) fn with_planes([width, height]: [usize; 2], planes: usize, depth: Depth) -> Self {
        let color = if planes < 3 { Color::Gray } else { Color::Rgb };
        Self { width, height, color, has_alpha: planes.is_multiple_of(2), depth }
    }

    pub(super) fn checked(self) -> Result<Self, Error> {
        let Self { width, height, .. } = self;
        let fault = match (width.saturating_mul(height), self.color, self.depth) {
            (0, ..) => format!("a picture of {width}x{height} is empty"),
            (pixels, ..) if pixels > MOST_PIXELS => {
                format!("a picture of {width}x{height} is over the limit of {MOST_PIXELS} pixels")
            }
            (_, Color::Yuv([0, _] | [_, 0]), _) => "the subsampling is 0".to_owned(),
            (.., Depth::Integer(0)) => "the largest sample is 0".to_owned(),
            _ => return Ok(self),
        };
        Err(Error::Input(fault))
    }

    pub(super) fn color_planes(&self) -> usize {
        if self.color == Color::Gray { 1 } else { 3 }
    }

    pub fn planes(&self) -> usize {
        self.color_planes() + usize::from(self.has_alpha)
    }

    /// Its width and height.
    pub fn plane_size(&self, plane: usize) -> [usize; 2] {
        match (self.color, plane) {
            (Color::Yuv([across, down]), 1 | 2) => {
                [self.width.div_ceil(across.into()), self.height.div_ceil(down.into())]
            }
            _ => [self.width, self.height],
        }
    }

    /// Where these planes lie in a picture's bytes.
    pub(super) fn span(&self, planes: Range<usize>) -> Range<usize> {
        let samples = |plane| self.plane_size(plane).iter().product::<usize>();
        let start = |plane| (0..plane).map(samples).sum::<usize>() * self.depth.bytes();
        start(planes.start)..start(planes.end)
    }

    pub fn bytes(&self) -> usize {
        self.span(0..self.planes()).end
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}x{} ", self.width, self.height)?;
        match self.depth {
            Depth::Integer(peak) => write!(out, "{}-bit ", u16::BITS - peak.leading_zeros())?,
            Depth::Float => write!(out, "float ")?,
        }
        match self.color {
            Color::Gray => write!(out, "gray")?,
            Color::Rgb => write!(out, "RGB")?,
            Color::Yuv([across, down]) => {
                let samples = 4 / across.max(1);
                write!(out, "YUV 4:{samples}:{}", if down == 1 { samples } else { 0 })?;
            }
        }
        write!(out, "{}", if self.has_alpha { " with alpha" } else { "" })
    }
}

/// One plane after another, each row by row, without gaps and in the host's byte order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    pub(super) format: Format,
    pub(super) bytes: Vec<u8>,
}

impl Picture {
    /// Fails unless there are [`Format::bytes`] bytes.
    pub fn new(format: Format, bytes: Vec<u8>) -> Result<Self, Error> {
        let (wanted, given) = (format.checked()?.bytes(), bytes.len());
        if given != wanted {
            return Err(Error::Input(format!("{format} takes {wanted} bytes, not {given}")));
        }
        Ok(Self { format, bytes })
    }

    /// `sample` gets the plane, x and y. Integers are rounded and saturated.
    pub fn from_fn(format: Format, mut sample: impl FnMut(usize, usize, usize) -> f64) -> Self {
        let mut bytes = vec![0; format.bytes()];
        let mut samples = bytes.chunks_exact_mut(format.depth.bytes());
        for plane in 0..format.planes() {
            let [width, height] = format.plane_size(plane);
            for y in 0..height {
                for (x, to) in samples.by_ref().take(width).enumerate() {
                    format.depth.write(sample(plane, x, y), to);
                }
            }
        }
        Self { format, bytes }
    }

    pub fn format(&self) -> Format {
        self.format
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Gives the sample at x and y of a plane, and beyond its border the nearest one.
    pub fn plane(&self, plane: usize) -> impl Fn(isize, isize) -> f64 + Copy + '_ {
        let ([width, height], depth) = (self.format.plane_size(plane), self.format.depth);
        let bytes = &self.bytes[self.format.span(plane..plane + 1)];
        move |x, y| {
            let (x, y) = (x.clamp(0, width as isize - 1), y.clamp(0, height as isize - 1));
            let start = (y as usize * width + x as usize) * depth.bytes();
            depth.read(&bytes[start..][..depth.bytes()])
        }
    }

    pub(super) fn rows(&self, plane: usize) -> impl Iterator<Item = &[u8]> {
        let length = self.format.plane_size(plane)[0] * self.format.depth.bytes();
        self.bytes[self.format.span(plane..plane + 1)].chunks(length)
    }

    /// From gray or RGB whose pixels each hold all their samples, as in files.
    pub(super) fn from_interleaved(format: Format, pixels: &[u8]) -> Result<Self, Error> {
        Self::new(format, transpose(pixels, format.planes(), format.depth.bytes()))
    }

    pub(super) fn interleaved(&self) -> Vec<u8> {
        transpose(&self.bytes, self.format.width * self.format.height, self.format.depth.bytes())
    }
}

/// Turns a table of samples of `size` bytes, with this many columns.
pub(super) fn transpose(table: &[u8], columns: usize, size: usize) -> Vec<u8> {
    fn sized<const BYTES: usize>(table: &[u8], columns: usize) -> Vec<u8> {
        let samples = table.as_chunks::<BYTES>().0;
        let rows = samples.len() / columns;
        let mut turned = Vec::with_capacity(samples.len());
        for column in 0..columns {
            turned.extend((0..rows).map(|row| samples[row * columns + column]));
        }
        turned.into_flattened()
    }
    match size {
        1 => sized::<1>(table, columns),
        2 => sized::<2>(table, columns),
        4 => sized::<4>(table, columns),
        _ => sized::<8>(table, columns),
    }
}
