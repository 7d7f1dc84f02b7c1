//! A generated kernel with its data, and the programs that hold one or many of them.

use std::fmt::Write;
use std::ops::Range;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::scalar::Scalar;

/// Each kernel is launched as one work-group of this size.
pub(super) const ITEMS: usize = 64;
/// In a batch, each buffer starts at a multiple of this, which suits any vector.
const ALIGNMENT: usize = 128;
const HEAD: &str = "#pragma OPENCL FP_CONTRACT OFF\n";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(super) enum Family {
    CHabits,
    Commas,
    MixedScalars,
    MixedVectors,
    Amd,
    Half,
    SubGroups,
}

impl Family {
    pub(super) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// Whether Intel's CPU runtime says what its kernels mean. Otherwise gcc does.
    pub(super) fn needs_intel(self) -> bool {
        matches!(self, Self::Half | Self::SubGroups)
    }
}

/// The consumer of a kernel's text. Both get the same text, except for the parts that `differing`
/// marks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reader {
    Driver,
    Oracle,
}

/// Text that is `written` in the kernel, and that the oracle reads as `meant`. It does not nest.
pub(super) fn differing(written: &str, meant: &str) -> String {
    format!("«{written}¦{meant}»")
}

fn render(text: &str, reader: Reader) -> String {
    let parts = text.split(['«', '¦', '»']).enumerate();
    let own = if reader == Reader::Driver { 1 } else { 2 };
    parts.filter(|(place, _)| [0, own].contains(&(place % 3))).map(|(_, part)| part).collect()
}

#[derive(Clone)]
pub(super) struct Buffer {
    pub(super) name: String,
    /// How the parameter spells what it points to.
    pub(super) pointee: String,
    pub(super) ty: Scalar,
    pub(super) lanes: usize,
    /// What it holds before the launch.
    pub(super) bytes: Vec<u8>,
    /// For a result, how many units in the last place it may be off.
    pub(super) tolerance: Option<u32>,
}

#[derive(Clone)]
pub(super) struct Case {
    pub(super) index: usize,
    pub(super) family: Family,
    /// The text before the kernel.
    pub(super) preamble: String,
    pub(super) body: String,
    pub(super) options: String,
    pub(super) buffers: Vec<Buffer>,
    /// The width of its vectors.
    pub(super) lanes: usize,
    pub(super) sub_group_size: Option<usize>,
    pub(super) needs_doubles: bool,
    /// It must be built alone, since other kernels in its program could hide its fault.
    pub(super) is_solitary: bool,
}

/// The bytes of a case's results, one buffer after the other.
pub(super) type Results = Vec<u8>;

impl Case {
    /// The preamble, and the kernel's code under the heading `function`.
    pub(super) fn text(&self, function: &str, reader: Reader) -> String {
        let parameters = self.buffers.iter().map(|buffer| {
            let qualifier = if buffer.tolerance.is_none() { "const " } else { "" };
            format!("__global {qualifier}{} *{}", buffer.pointee, buffer.name)
        });
        let parameters = parameters.collect::<Vec<_>>().join(", ");
        render(&format!("{}{function}({parameters}) {{\n{}}}\n", self.preamble, self.body), reader)
    }

    /// The first value in `found` that is not the `wanted` one.
    pub(super) fn difference<'a>(
        &self,
        mut found: &'a [u8],
        mut wanted: &'a [u8],
    ) -> Option<String> {
        let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        for Buffer { name, ty, lanes, bytes, tolerance, .. } in &self.buffers {
            let Some(ulps) = *tolerance else { continue };
            let [these, those] = [&mut found, &mut wanted].map(|results| {
                results.split_off(..bytes.len()).unwrap_or_default().chunks(ty.size()).map(bits)
            });
            let stride = lanes.next_power_of_two();
            for (place, (this, that)) in these.zip(those).enumerate() {
                let (element, lane) = (place / stride, place % stride);
                if lane < *lanes && !ty.agrees(this, that, ulps) {
                    let lane = if *lanes > 1 { format!(".s{lane:x}") } else { String::new() };
                    let (this, that) = (ty.show(this), ty.show(that));
                    return Some(format!("{name}[{element}]{lane} is {this}, not {that}"));
                }
            }
        }
        None
    }
}

/// The buffers of several cases in one block of memory.
pub(super) struct Arena {
    pub(super) bytes: Vec<u8>,
    /// For each case, the place of each buffer.
    pub(super) places: Vec<Vec<Range<usize>>>,
}

impl Arena {
    pub(super) fn new(cases: &[&Case]) -> Self {
        let mut bytes = Vec::new();
        let mut place = |buffer: &Buffer| {
            let start = bytes.len().next_multiple_of(ALIGNMENT);
            bytes.resize(start, 0);
            bytes.extend(&buffer.bytes);
            start..bytes.len()
        };
        let places = cases.iter().map(|case| case.buffers.iter().map(&mut place).collect());
        Self { places: places.collect(), bytes }
    }

    /// Each case's results, in the `memory` that a run has left.
    pub(super) fn results(&self, cases: &[&Case], memory: &[u8]) -> Vec<Results> {
        let of_case = |(case, places): (&&Case, &Vec<Range<usize>>)| {
            let results = case.buffers.iter().zip(places).filter(|(it, _)| it.tolerance.is_some());
            results.flat_map(|(_, place)| &memory[place.clone()]).copied().collect()
        };
        cases.iter().zip(&self.places).map(of_case).collect()
    }

    /// The call of the function of the case in `position`, with each buffer cast to `pointer`.
    pub(super) fn call(&self, position: usize, case: &Case, pointer: &str) -> String {
        let places = self.places[position].iter();
        let arguments: Vec<_> =
            places.map(|it| format!("({pointer})(arena + {})", it.start)).collect();
        format!("case_{}({})", case.index, arguments.join(", "))
    }
}

/// A program whose kernel `k` is to be launched.
#[derive(Serialize, Deserialize)]
pub(super) struct Launch {
    pub(super) source: String,
    pub(super) options: String,
    pub(super) memory: Vec<u8>,
    /// The part of `memory` that is each argument's buffer.
    pub(super) arguments: Vec<Range<usize>>,
}

impl Launch {
    /// A lone case is the kernel itself. Several are functions that one kernel calls in turn, since
    /// a driver takes longer over each kernel than over a few lines more.
    pub(super) fn new(cases: &[&Case], arena: &Arena, reader: Reader) -> Self {
        let size = cases[0].sub_group_size;
        let attribute =
            size.map(|it| format!("__attribute__((intel_reqd_sub_group_size({it})))\n"));
        let kernel = attribute.unwrap_or_default() + "__kernel void k";
        let mut source = HEAD.to_owned();
        let arguments = if let [case] = cases {
            source += &case.text(&kernel, reader);
            arena.places[0].clone()
        } else {
            source
                .extend(cases.iter().map(|it| it.text(&format!("void case_{}", it.index), reader)));
            _ = writeln!(source, "{kernel}(__global uchar *arena) {{");
            for (position, case) in cases.iter().enumerate() {
                _ = writeln!(source, "    {};", arena.call(position, case, "__global void *"));
            }
            source += "}\n";
            Vec::from_iter(Some(0..arena.bytes.len()))
        };
        let options = cases.iter().map(|case| case.options.as_str()).collect();
        Self { source, options, memory: arena.bytes.clone(), arguments }
    }

    pub(super) fn alone(case: &Case, reader: Reader) -> Self {
        Self::new(&[case], &Arena::new(&[case]), reader)
    }
}
