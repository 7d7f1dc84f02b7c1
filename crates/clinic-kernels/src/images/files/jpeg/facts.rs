//! The segments that other containers have a place for.

use super::{APP0, APP1, APP13, COMMENT, JFIF};
use crate::images::files::Metadata;
use crate::images::files::fact::{self, Density, Fact, Unit};

const XMP: &[u8] = b"http://ns.adobe.com/xap/1.0/\0";
const RESOURCES: &[u8] = b"Photoshop 3.0\0";
const LONGEST_SEGMENT: usize = 65533;

/// Adds what a segment says to `metadata`, if it is understood.
pub(in crate::images::files) fn interpret(
    marker: u8,
    data: &[u8],
    metadata: &mut Metadata,
) -> Option<()> {
    let facts = &mut metadata.facts;
    match marker {
        APP0 => {
            // After the version. The last two are the size of a thumbnail.
            let &[_, _, unit, a, b, c, d, 0, 0] = data.strip_prefix(JFIF)? else { return None };
            let counts = [[a, b], [c, d]].map(|count| u16::from_be_bytes(count).into());
            facts.extend(Density::new(counts, unit.into()).map(Fact::Density));
        }
        APP1 => facts.push(Fact::Xmp(data.strip_prefix(XMP)?.to_vec())),
        // Resources that are too long for one segment go on in the next.
        APP13 => match (facts.last_mut(), data.strip_prefix(RESOURCES)?) {
            (Some(Fact::Resources(start)), rest) => start.extend(rest),
            (_, resources) => facts.push(Fact::Resources(resources.to_vec())),
        },
        COMMENT => facts.push(Fact::text(fact::COMMENT, data.strip_suffix(b"\0").unwrap_or(data))),
        _ => return None,
    }
    Some(())
}

/// The marker and the data of the segment that holds a fact.
pub(in crate::images::files) fn segment(fact: &Fact) -> Option<(u8, Vec<u8>)> {
    let (marker, data) = match fact {
        Fact::Density(density) => {
            let finer = || match density.1 {
                Unit::Centimetre => Some((density.whole(2.54)?, Unit::Inch)),
                _ => None,
            };
            let (counts, unit) = finer().or_else(|| Some((density.whole(1.0)?, density.1)))?;
            let counts = counts.map(u16::to_be_bytes);
            (APP0, [JFIF, &[1, 2, unit as u8], counts.as_flattened(), &[0, 0]].concat())
        }
        Fact::Xmp(packet) => (APP1, [XMP, packet].concat()),
        Fact::Resources(resources) => (APP13, [RESOURCES, resources].concat()),
        _ => (COMMENT, fact.as_comment()?.into_bytes()),
    };
    (data.len() <= LONGEST_SEGMENT).then_some((marker, data))
}
