//! Metadata in a form that belongs to no container, in which it passes from one container to another.

use super::ifd::{Directory, tag};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Fact {
    Density(Density),
    /// The exponent that makes samples of light, such as 1/2.2.
    Gamma(f64),
    /// The x and y of white, red, green and blue.
    Chromaticities([f64; 8]),
    Srgb,
    Xmp(Vec<u8>),
    /// Photoshop's resources, one of which is IPTC.
    Resources(Vec<u8>),
    /// The keys are PNG's.
    Text {
        key: String,
        value: String,
    },
}

/// Pixels in a unit, across and down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Density(pub(super) [f64; 2], pub(super) Unit);

/// Numbered as in JFIF, and one higher in TIFF.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    /// Only the ratio counts.
    None,
    Inch,
    Centimetre,
}

pub(super) const COMMENT: &str = "Comment";
/// The start of Photoshop's resource for IPTC, with its empty name.
const IPTC: &[u8] = b"8BIM\x04\x04\0\0";

impl Fact {
    /// Text that is not UTF-8 is taken for Latin-1.
    pub(super) fn text(key: &str, value: &[u8]) -> Self {
        let value = str::from_utf8(value).map_or_else(|_| latin1(value), str::to_owned);
        Self::Text { key: key.to_owned(), value }
    }

    pub(super) fn iptc(records: &[u8]) -> Self {
        let length = (records.len() as u32).to_be_bytes();
        Self::Resources([IPTC, &length, records, &[0][..records.len() % 2]].concat())
    }

    /// Text, for a container that has only comments.
    pub(super) fn as_comment(&self) -> Option<String> {
        let Self::Text { key, value } = self else { return None };
        Some(if key == COMMENT { value.clone() } else { format!("{key}: {value}") })
    }

    pub(super) fn name(&self) -> String {
        let name = match self {
            Self::Density(_) => "the resolution",
            Self::Gamma(_) => "the gamma",
            Self::Chromaticities(_) => "the primaries",
            Self::Srgb => "the mark of sRGB",
            Self::Xmp(_) => "XMP",
            Self::Resources(resources) if iptc_in(resources).is_some() => "IPTC",
            Self::Resources(_) => "Photoshop's resources",
            Self::Text { key, .. } if key == COMMENT => "a comment",
            Self::Text { key, .. } => return format!("the text `{}`", key.escape_debug()),
        };
        name.to_owned()
    }
}

pub(super) fn latin1(text: &[u8]) -> String {
    text.iter().copied().map(char::from).collect()
}

/// Each resource is a signature, a number, a name and data, the last two padded to even lengths.
pub(super) fn iptc_in(mut resources: &[u8]) -> Option<&[u8]> {
    loop {
        let name = (usize::from(*resources.get(6)?) + 1).next_multiple_of(2);
        let (length, rest) = resources.get(6 + name..)?.split_first_chunk()?;
        let data = rest.get(..u32::from_be_bytes(*length) as usize)?;
        if resources[..6] == IPTC[..6] {
            return Some(data);
        }
        resources = rest.get(data.len().next_multiple_of(2)..)?;
    }
}

impl Density {
    /// `None` if it says nothing.
    pub(super) fn new([x, y]: [f64; 2], unit: u64) -> Option<Self> {
        let unit = *[Unit::None, Unit::Inch, Unit::Centimetre].get(usize::try_from(unit).ok()?)?;
        (x > 0.0 && y > 0.0 && (unit != Unit::None || x != y)).then_some(Self([x, y], unit))
    }

    /// Most are whole dots per inch that were rounded.
    pub(super) fn from_metres(counts: [u32; 2]) -> Option<Self> {
        let inches = Self(counts.map(|count| (f64::from(count) * 0.0254).round()), Unit::Inch);
        match inches.per_metre() == Some(counts) {
            true => Self::new(inches.0, Unit::Inch as u64),
            false => Self::new(counts.map(|it| f64::from(it) / 100.0), Unit::Centimetre as u64),
        }
    }

    pub(super) fn from_tags(tags: &Directory) -> Option<Self> {
        let ([x], [y]) = (tags.fractions(tag::X_RESOLUTION)?, tags.fractions(tag::Y_RESOLUTION)?);
        Self::new([x, y], tags.number(tag::RESOLUTION_UNIT).unwrap_or(2).checked_sub(1)?)
    }

    pub(super) fn per_metre(self) -> Option<[u32; 2]> {
        match self.1 {
            Unit::None => None,
            Unit::Inch => self.whole(1.0 / 0.0254),
            Unit::Centimetre => self.whole(100.0),
        }
    }

    /// Both times `factor`, if rounding hardly changes them.
    pub(super) fn whole<N: TryFrom<u64>>(self, factor: f64) -> Option<[N; 2]> {
        let [x, y] = self.0.map(|count| {
            let exact = count * factor;
            let is_close = (exact.round() - exact).abs() <= 0.005 * exact;
            N::try_from(exact.round() as u64).ok().filter(|_| is_close)
        });
        Some([x?, y?])
    }
}
