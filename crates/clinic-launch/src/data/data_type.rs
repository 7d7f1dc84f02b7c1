//! The types that travel between a host and a kernel, with their layout on the device.

use std::sync::Arc;

use clinic_sema::types::{LANES, Scalar};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DataType {
    /// A vector, or with one lane a scalar, of one of [`Scalar::ELEMENTS`].
    Vector(Scalar, u8),
    Array(Arc<DataType>, usize),
    Record(Arc<Record>),
}

/// A structure or a union.
#[derive(Debug, PartialEq, Eq)]
pub struct Record {
    pub(crate) name: String,
    pub(crate) size: usize,
    /// Each one's name, offset and type. Those of anonymous members are among them.
    pub(crate) members: Vec<(String, usize, DataType)>,
}

/// In the order of [`Scalar::ELEMENTS`].
const NUMPY_NAMES: [&str; 11] = [
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float16", "float32",
    "float64",
];

impl DataType {
    pub(crate) const BYTE: Self = Self::Vector(Scalar::UChar, 1);

    pub(crate) fn named(name: &str) -> Option<Self> {
        let vectors = |scalar| LANES.map(|lanes| Self::Vector(scalar, lanes));
        Scalar::ELEMENTS.into_iter().flat_map(vectors).find(|vector| vector.name() == name)
    }

    pub(crate) fn numpy_name(scalar: Scalar) -> &'static str {
        NUMPY_NAMES[Scalar::ELEMENTS.iter().position(|&it| it == scalar).unwrap_or_default()]
    }

    pub fn name(&self) -> String {
        match self {
            Self::Vector(scalar, 1) => scalar.name().to_owned(),
            Self::Vector(scalar, lanes) => format!("{}{lanes}", scalar.name()),
            Self::Array(element, length) => {
                let inner = element.name();
                let (base, dimensions) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                format!("{base}[{length}]{dimensions}")
            }
            Self::Record(record) => record.name.clone(),
        }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Vector(scalar, lanes) => {
                scalar.size() as usize * usize::from(*lanes).next_power_of_two()
            }
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Record(record) => record.size,
        }
    }

    pub fn has_floats(&self) -> bool {
        match self {
            Self::Vector(scalar, _) => scalar.is_float(),
            Self::Array(element, _) => element.has_floats(),
            Self::Record(record) => record.members.iter().any(|(.., ty)| ty.has_floats()),
        }
    }

    /// A structure of these members, with no gaps.
    pub fn packed(members: impl IntoIterator<Item = (String, Self)>) -> Self {
        let mut size = 0;
        let members = Vec::from_iter(members.into_iter().map(|(name, ty)| {
            size += ty.size();
            (name, size - ty.size(), ty)
        }));
        Self::Record(Record { name: "struct".to_owned(), size, members }.into())
    }

    pub fn has_padding(&self) -> bool {
        match self {
            Self::Vector(_, lanes) => *lanes == 3,
            Self::Array(element, _) => element.has_padding(),
            Self::Record(record) => {
                record.distinct().any(|(.., ty)| ty.has_padding())
                    || record.distinct().map(|(.., ty)| ty.size()).sum::<usize>() < record.size
            }
        }
    }

    /// Whether it is a union, or has an anonymous one, through which one member may write another's padding.
    pub(crate) fn overlays_padding(&self) -> bool {
        matches!(self, Self::Record(record)
            if record.distinct().count() < record.members.len()
                && record.members.iter().any(|(.., ty)| ty.has_padding()))
    }

    /// The same layout with numbers in place of its padding: a fourth lane, and bytes for each gap.
    pub fn with_padding(&self) -> Self {
        match self {
            &Self::Vector(scalar, lanes) => Self::Vector(scalar, lanes.next_power_of_two()),
            Self::Array(element, length) => Self::Array(element.with_padding().into(), *length),
            Self::Record(record) => {
                let gap = |start: usize, end: usize| {
                    let bytes = |length| Self::Array(Self::BYTE.into(), length);
                    (start < end)
                        .then(|| (format!("<padding at {start}>"), start, bytes(end - start)))
                };
                let (mut members, mut end) = (Vec::new(), 0);
                for (name, offset, ty) in record.distinct() {
                    members.extend(gap(end, *offset));
                    members.push((name.clone(), *offset, ty.with_padding()));
                    end = offset + ty.size();
                }
                members.extend(gap(end, record.size));
                Self::Record(
                    Record { name: record.name.clone(), size: record.size, members }.into(),
                )
            }
        }
    }

    /// The type of all its numbers, unless it holds a record.
    pub(crate) fn scalar(&self) -> Option<Scalar> {
        match self {
            Self::Vector(scalar, _) => Some(*scalar),
            Self::Array(element, _) => element.scalar(),
            Self::Record(_) => None,
        }
    }

    /// Visits the offset and the type of each number in an array of this type that has `size` bytes.
    pub fn visit_all(&self, size: usize, visitor: &mut impl FnMut(usize, Scalar)) {
        let stride = self.size().max(1);
        (0..size / stride).for_each(|index| self.visit(index * stride, visitor));
    }

    fn visit(&self, start: usize, visitor: &mut impl FnMut(usize, Scalar)) {
        match self {
            &Self::Vector(scalar, lanes) => (0..usize::from(lanes))
                .for_each(|lane| visitor(start + lane * scalar.size() as usize, scalar)),
            Self::Array(element, length) => (0..*length)
                .for_each(|index| element.visit(start + index * element.size(), visitor)),
            Self::Record(record) => {
                record.distinct().for_each(|(_, offset, ty)| ty.visit(start + offset, visitor))
            }
        }
    }

    /// How OpenCL C names the number at `offset`: `.y`, `.corners[2].x`, or nothing for a scalar.
    pub(crate) fn member_at(&self, offset: usize) -> String {
        match self {
            Self::Vector(_, 1) => String::new(),
            Self::Vector(scalar, lanes) => match offset / scalar.size() as usize {
                lane if *lanes <= 4 => [".x", ".y", ".z", ".w"][lane].to_owned(),
                lane => format!(".s{lane:x}"),
            },
            Self::Array(element, _) => {
                let size = element.size();
                format!("[{}]{}", offset / size, element.member_at(offset % size))
            }
            Self::Record(record) => record
                .distinct()
                .find(|(_, start, ty)| (*start..start + ty.size()).contains(&offset))
                .map(|(name, start, ty)| format!(".{name}{}", ty.member_at(offset - start)))
                .unwrap_or_default(),
        }
    }
}

impl Record {
    /// The members that lie within no other. Of a union's, that is the first of the largest.
    pub(crate) fn distinct(&self) -> impl Iterator<Item = &(String, usize, DataType)> {
        let end = |(_, offset, ty): &(String, usize, DataType)| offset + ty.size();
        let mut covered = 0;
        self.members.iter().enumerate().filter_map(move |(index, member)| {
            let mut rivals = self.members[index + 1..].iter().take_while(|it| it.1 == member.1);
            let is_hidden = end(member) <= covered || rivals.any(|it| end(it) > end(member));
            (!is_hidden).then(|| {
                covered = end(member);
                member
            })
        })
    }
}
