//! Checks that each scan holds exactly the blocks of its picture (ITU-T T.81, annexes F and G).
//!
//! JPEG has no checksum, so this is the only sign of damage. The decoder's strict mode is not enough:
//! it accepts a damaged progressive scan and data that is left over, and refuses a spare restart marker.

use std::ops::Range;

use super::Segments;
use super::huffman::{Bits, Table};

/// Markers of segments.
const BASELINE_FRAME: u8 = 0xc0;
const PROGRESSIVE_FRAME: u8 = 0xc2;
const HUFFMAN_TABLES: u8 = 0xc4;
const FIRST_RESTART: u8 = 0xd0;
const LAST_RESTART: u8 = 0xd7;
const START_OF_SCAN: u8 = 0xda;
const RESTART_INTERVAL: u8 = 0xdd;

const COEFFICIENTS: usize = 64;
const ENDS_EARLY: &str = "its compressed data ends before the picture does";
const INVALID_CODE: &str = "its compressed data has an invalid code";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Sound,
    /// Data is left over, or a scan's last blocks are incomplete. Damage causes both, and so do
    /// careless encoders.
    Doubtful,
    Damaged(&'static str),
    /// The headers are invalid, or leave out the height or the Huffman tables, or name another coding.
    Unchecked,
}

struct Frame {
    size: [usize; 2],
    is_progressive: bool,
    components: Vec<Component>,
}

struct Component {
    id: u8,
    sampling: [usize; 2],
    is_scanned: bool,
    /// For each block of a progressive picture, a bit for each coefficient that is not 0 so far.
    nonzero: Vec<u64>,
}

/// What a scan holds of each block.
struct Scan<'a> {
    /// The blocks of a minimum coded unit (MCU), in their order.
    blocks: Vec<Block<'a>>,
    units: usize,
    has_dc: bool,
    /// The AC coefficients, in zigzag order.
    band: Range<usize>,
    is_progressive: bool,
    is_refinement: bool,
}

#[derive(Clone, Copy)]
struct Block<'a> {
    component: usize,
    /// Each is absent if the scan does not need it.
    dc: Option<&'a Table>,
    ac: Option<&'a Table>,
}

/// By the byte that names a table in a DHT segment.
type Tables = [Option<Table>; 32];

pub(super) fn check(file: &[u8], segments: &Segments) -> Verdict {
    check_all(file, segments).unwrap_or(Verdict::Unchecked)
}

fn check_all(file: &[u8], segments: &Segments) -> Option<Verdict> {
    let (mut frame, mut tables, mut interval) = (None, Tables::default(), 0);
    let mut verdict = Verdict::Sound;
    for &(marker, mut data, to_end) in &segments.list {
        match marker {
            BASELINE_FRAME..=PROGRESSIVE_FRAME => frame = Some(Frame::parse(marker, data)?),
            HUFFMAN_TABLES => {
                while let Some(&name) = data.split_off_first() {
                    *tables.get_mut(usize::from(name))? = Some(Table::take(&mut data)?);
                }
            }
            RESTART_INTERVAL => interval = u16::from_be_bytes(*data.first_chunk()?).into(),
            START_OF_SCAN => {
                let (frame, rest) = (frame.as_mut()?, &file[file.len() - to_end + data.len()..]);
                match Scan::parse(data, frame, &tables)?.check(rest, interval, frame) {
                    Verdict::Sound => {}
                    Verdict::Doubtful => verdict = Verdict::Doubtful,
                    damaged => return Some(damaged),
                }
            }
            _ => {}
        }
    }
    let is_whole = frame?.components.iter().all(|component| component.is_scanned);
    Some(if is_whole { verdict } else { Verdict::Damaged(ENDS_EARLY) })
}

fn nibbles(byte: usize) -> [usize; 2] {
    [byte >> 4, byte & 15]
}

impl Frame {
    fn parse(marker: u8, header: &[u8]) -> Option<Self> {
        let (&[_, a, b, c, d, _], components) = header.split_first_chunk()?;
        let size = [[c, d], [a, b]].map(|side| usize::from(u16::from_be_bytes(side)));
        let components =
            Vec::from_iter(components.as_chunks().0.iter().map(|&[id, sampling, _]| {
                let sampling = nibbles(sampling.into());
                Component { id, sampling, is_scanned: false, nonzero: Vec::new() }
            }));
        let is_valid = !size.contains(&0) && components.iter().all(|it| !it.sampling.contains(&0));
        is_valid.then_some(Self { size, is_progressive: marker == PROGRESSIVE_FRAME, components })
    }

    /// How many blocks a component with these sampling factors has.
    fn blocks(&self, sampling: [usize; 2]) -> usize {
        let along = |axis: usize| {
            let finest = self.components.iter().map(|it| it.sampling[axis]).fold(1, usize::max);
            (self.size[axis] * sampling[axis]).div_ceil(8 * finest)
        };
        along(0) * along(1)
    }
}

impl<'a> Scan<'a> {
    fn parse(header: &[u8], frame: &Frame, tables: &'a Tables) -> Option<Self> {
        let (members, &[first, last, approximation]) = header.get(1..)?.split_last_chunk()?;
        let (members, is_progressive) = (members.as_chunks().0, frame.is_progressive);
        // Some cameras write zeros for the fields that only a progressive scan needs.
        let (has_dc, band, is_refinement) = match (is_progressive, first) {
            (false, _) => (true, 1..COEFFICIENTS, false),
            (true, 0) => (true, 0..0, approximation >= 16),
            (true, _) if members.len() == 1 && first <= last && last < COEFFICIENTS as u8 => {
                (false, first.into()..usize::from(last) + 1, approximation >= 16)
            }
            _ => return None,
        };
        let (mut blocks, mut units) = (Vec::new(), frame.blocks([1, 1]));
        for &[id, selectors] in members {
            let is_repeated = |index| blocks.iter().any(|it: &Block| it.component == index);
            let component = (0..frame.components.len())
                .find(|&index| frame.components[index].id == id && !is_repeated(index))?;
            let ([dc, ac], sampling) =
                (nibbles(selectors.into()), frame.components[component].sampling);
            let dc = if has_dc && !is_refinement { Some(tables[dc].as_ref()?) } else { None };
            let ac = if band.is_empty() { None } else { Some(tables[16 + ac].as_ref()?) };
            let count = if members.len() == 1 {
                units = frame.blocks(sampling);
                1
            } else {
                sampling[0] * sampling[1]
            };
            blocks.extend(std::iter::repeat_n(Block { component, dc, ac }, count));
        }
        (!blocks.is_empty()).then_some(Self {
            blocks,
            units,
            has_dc,
            band,
            is_progressive,
            is_refinement,
        })
    }

    /// `rest` begins with the scan's data. A restart marker follows every `interval` units, unless that is 0.
    fn check(&self, mut rest: &[u8], interval: usize, frame: &mut Frame) -> Verdict {
        for block in &self.blocks {
            let component = &mut frame.components[block.component];
            component.is_scanned |= self.has_dc;
            if !self.has_dc {
                component.nonzero.resize(self.units, 0);
            }
        }
        let interval = if interval == 0 { self.units } else { interval };
        let mut has_surplus = false;
        for (nth, first) in (0..self.units).step_by(interval).enumerate() {
            if nth > 0
                && rest.split_off(..2) != Some(&[0xff, FIRST_RESTART + ((nth - 1) % 8) as u8])
            {
                return Verdict::Damaged("a restart marker is missing");
            }
            let (mut bits, mut empty_blocks) = (Bits::take(&mut rest), 0);
            for unit in first..self.units.min(first + interval) {
                let read = self.read_unit(&mut bits, &mut empty_blocks, frame, unit);
                match (read, bits.is_overrun()) {
                    (Some(()), false) => {}
                    _ if unit > 0 && unit + 1 == self.units => return Verdict::Doubtful,
                    (None, false) => return Verdict::Damaged(INVALID_CODE),
                    (_, true) => return Verdict::Damaged(ENDS_EARLY),
                }
            }
            has_surplus |= bits.has_surplus();
        }
        while let [0xff, FIRST_RESTART..=LAST_RESTART, after @ ..] = rest {
            rest = after;
            has_surplus |= Bits::take(&mut rest).has_surplus();
        }
        if has_surplus { Verdict::Doubtful } else { Verdict::Sound }
    }

    /// `empty_blocks` is the standard's EOBRUN: how many more blocks have no new coefficient.
    fn read_unit(
        &self,
        bits: &mut Bits,
        empty_blocks: &mut usize,
        frame: &mut Frame,
        unit: usize,
    ) -> Option<()> {
        for &Block { component, dc, ac } in &self.blocks {
            let dc_bits = dc.map_or(Some(self.has_dc.into()), |table| bits.symbol(table))?;
            bits.skip(dc_bits);
            if let Some(table) = ac {
                let mut unkept = 0;
                let nonzero = frame.components[component].nonzero.get_mut(unit);
                self.read_band(bits, table, empty_blocks, nonzero.unwrap_or(&mut unkept))?;
            }
        }
        Some(())
    }

    fn read_band(
        &self,
        bits: &mut Bits,
        table: &Table,
        empty_blocks: &mut usize,
        nonzero: &mut u64,
    ) -> Option<()> {
        let Range { start: mut index, end } = self.band;
        // A refinement has one bit for each coefficient that was not 0, and its runs count only the others.
        let refined = if self.is_refinement { *nonzero } else { 0 };
        while *empty_blocks == 0 && index < end {
            let [mut zeros, size] = nibbles(bits.symbol(table)?);
            if size == 0 && zeros < 15 {
                *empty_blocks =
                    if self.is_progressive { (1 << zeros) + bits.number(zeros) } else { 1 };
                break;
            }
            bits.skip(size);
            while index < end && (zeros > 0 || refined >> index & 1 == 1) {
                if refined >> index & 1 == 1 {
                    bits.skip(1)
                } else {
                    zeros -= 1
                }
                index += 1;
            }
            if size > 0 {
                (index < end).then(|| *nonzero |= 1 << index)?;
            }
            index += 1;
        }
        if *empty_blocks > 0 {
            let rest_of_band = u64::MAX << index & u64::MAX >> (COEFFICIENTS - end);
            bits.skip((refined & rest_of_band).count_ones() as usize);
            *empty_blocks -= 1;
        }
        Some(())
    }
}
