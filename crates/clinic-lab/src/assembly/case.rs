//! One instruction as an `asm` statement, in a kernel that gives it values.

use std::fmt;

use clinic_assembly::Dialect;
use clinic_assembly::table::{Form, Kind, Type};

use super::{gcn, ptx};

/// Three dimensions, since a lane's number depends on them all.
pub(super) const GROUP: [usize; 3] = [16, 2, 2];
pub(super) const GLOBAL: [usize; 3] = [128, 4, 4];
pub(super) const ITEMS: usize = GLOBAL[0] * GLOBAL[1] * GLOBAL[2];

/// The operands that are read, of which an updated output is the last, and then the flag.
pub(super) type Inputs = [u64; 5];
/// The outputs, and the flag.
pub(super) type Results = [u64; 3];

type Model = fn(Lane) -> Option<[i128; 3]>;

const FLAG: Type = Type { kind: Kind::Predicate, bits: 1 };

pub(super) struct Case {
    pub(super) dialect: Dialect,
    pub(super) form: &'static Form,
    /// The value of the operand that must be a constant.
    pub(super) constant: Option<u64>,
}

/// What a model sees of one lane.
#[derive(Clone, Copy)]
pub(super) struct Lane<'a> {
    pub(super) form: &'a Form,
    pub(super) item: usize,
    pub(super) number: usize,
    /// The inputs of the whole warp or wavefront.
    pub(super) all: &'a [Inputs],
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.form.mnemonic)?;
        self.constant.iter().try_for_each(|value| write!(formatter, " with {value:#x}"))
    }
}

pub(super) fn kernel(cases: &[Case]) -> String {
    let block = |(index, case): (usize, &Case)| {
        format!("\n#undef CASE\n#define CASE {index}\n{}", case.block())
    };
    let blocks: String = cases.iter().enumerate().map(block).collect();
    include_str!("harness.cl").replace("ITEMS", &ITEMS.to_string()).replace("CASES", &blocks)
}

impl Case {
    pub(super) fn all(dialect: Dialect, form: &'static Form) -> Vec<Self> {
        let constants = form.inputs.iter().find_map(|ty| match ty.kind {
            Kind::Immediate => Some(&[1, 2, 4, 8, 16, 32, 64, 128, 0x96, 0xca, 0xe8][..]),
            Kind::Offset if form.mnemonic.contains("swizzle") => Some(&[0x801b, 0x0c5d]),
            Kind::Offset => Some(&[12]),
            Kind::Members => Some(&[0xffff_ffff]),
            Kind::Zero => Some(&[0]),
            _ => None,
        });
        let constants = constants.map_or(vec![None], |all| all.iter().copied().map(Some).collect());
        constants.into_iter().map(|constant| Self { dialect, form, constant }).collect()
    }

    pub(super) fn needs_double(&self) -> bool {
        self.form
            .inputs
            .iter()
            .chain(&self.form.outputs)
            .any(|ty| ty.kind == Kind::Float && ty.bits == 64)
    }

    pub(super) fn input_types(&self) -> [Option<Type>; 5] {
        let old = self.form.outputs.first().filter(|_| self.form.updates);
        let mut types = self.form.inputs.iter().chain(old).copied();
        std::array::from_fn(|index| if index == 4 { Some(FLAG) } else { types.next() })
    }

    fn output_types(&self) -> [Option<Type>; 3] {
        let [first, second] = [0, 1].map(|index| self.form.outputs.get(index).copied());
        [first, second, self.form.writes_flag().then_some(FLAG)]
    }

    pub(super) fn expected(&self, inputs: &[Inputs]) -> Option<Vec<Results>> {
        let (width, model): (_, Model) =
            if self.dialect == Dialect::Ptx { (32, ptx::model) } else { (64, gcn::model) };
        let types = self.output_types();
        let of_item = |item: usize| {
            let all = &inputs[item / width * width..][..width];
            let values = model(Lane { form: self.form, item, number: item % width, all })?;
            // PTX has no registers of 8 bits, and extends such a result by its type.
            Some(std::array::from_fn(|index| match types[index] {
                Some(ty) if ty.bits == 8 => {
                    super::values::number(values[index] as u64, ty) as u16 as u64
                }
                Some(ty) => values[index] as u64 & u64::MAX >> (64 - ty.bits),
                None => 0,
            }))
        };
        (0..inputs.len()).map(of_item).collect()
    }

    /// Whether a device without denormal `float`s may differ: it flushes them, to a zero of either sign.
    pub(super) fn may_flush(&self, inputs: Inputs, found: Results, expected: Results) -> bool {
        let float = |(ty, bits): (Option<Type>, u64)| {
            (ty? == Type { kind: Kind::Float, bits: 32 }).then(|| f32::from_bits(bits as u32))
        };
        let [found, expected] = [found, expected].map(|it| float((self.output_types()[0], it[0])));
        let inputs = self.input_types().into_iter().zip(inputs).filter_map(float);
        inputs.chain(expected).any(f32::is_subnormal) || [found, expected] == [Some(0.0); 2]
    }

    /// One NaN is as good as another, and an approximation need only be near.
    pub(super) fn agree(&self, found: Results, expected: Results) -> bool {
        let Some(&ty) =
            self.form.outputs.first().filter(|ty| ty.kind == Kind::Float && ty.bits > 16)
        else {
            return found == expected;
        };
        let [this, that] = [found[0], expected[0]].map(|bits| super::floats::value(bits, ty));
        let is_near = (this - that).abs() <= 1e-6 * that.abs().max(1.0);
        let is_open = gcn::APPROXIMATE.contains(&&*self.form.mnemonic)
            || (this == that
                && ["v_min_f", "v_max_f"].iter().any(|it| self.form.mnemonic.starts_with(it)));
        found == expected || (this.is_nan() && that.is_nan()) || (is_open && is_near)
    }

    /// The type of a variable for an operand, and its constraint.
    fn variable(&self, ty: Type) -> (&'static str, char) {
        let (name, letter) = match (ty.kind, ty.bits) {
            (Kind::Float, 32) => ("float", 'f'),
            (Kind::Float, 64) => ("double", 'd'),
            (_, 8 | 16) => ("ushort", 'h'),
            (_, 64) => ("ulong", 'l'),
            _ => ("uint", 'r'),
        };
        match self.dialect {
            Dialect::Ptx => (name, letter),
            _ => (name, if self.form.mnemonic.starts_with("s_") { 's' } else { 'v' }),
        }
    }

    /// Predicates, masks and flags are set from integers before the instruction, and read into integers after it.
    fn block(&self) -> String {
        let (form, is_ptx) = (self.form, self.dialect == Dialect::Ptx);
        let (mut declarations, mut stores) = (String::new(), String::new());
        let (mut before, mut after, mut offset) = (String::new(), String::new(), String::new());
        let (mut outputs, mut inputs, mut operands) = (Vec::new(), Vec::new(), Vec::new());
        for (index, ty) in self.output_types().into_iter().enumerate() {
            let Some(ty) = ty else { continue };
            let ((name, letter), own) = (self.variable(ty), format!("%[d{index}]"));
            let bits = if ty.bits == 64 {
                "ulong"
            } else if name == "ushort" {
                name
            } else {
                "uint"
            };
            let old = format!(" = as_{name}(({bits})IN({}))", form.inputs.len());
            let updates = form.updates && index == 0;
            declarations += &format!("{name} d{index}{}; ", if updates { &old } else { "" });
            stores += &format!("OUT({index}) = as_{bits}(d{index}); ");
            outputs.push(format!(
                "[d{index}] \"{}{letter}\"(d{index})",
                if updates { '+' } else { '=' }
            ));
            let (operand, reading) = match (ty.kind, index, is_ptx) {
                (_, 2, true) => (None, format!("addc.u32 {own}, 0, 0;")),
                (_, 2, false) => (None, format!("s_cselect_b32 {own}, 1, 0\\n")),
                (Kind::Predicate, ..) => {
                    (Some(format!("q{index}")), format!("selp.u32 {own}, 1, 0, q{index};"))
                }
                (Kind::Mask, ..) => {
                    (Some("vcc".to_owned()), format!("v_cndmask_b32 {own}, 0, 1, vcc\\n"))
                }
                _ => (Some(own), String::new()),
            };
            operands.extend(operand);
            after += &reading;
        }
        if form.has_optional_output {
            operands = vec![operands.join("|")];
        }
        let flag = form.reads_flag().then_some((4, &FLAG));
        for (index, &ty) in form.inputs.iter().enumerate().chain(flag) {
            let ((name, letter), own) = (self.variable(ty), format!("%[a{index}]"));
            let constant = self.constant.unwrap_or_default();
            match (ty.kind, index, is_ptx) {
                (Kind::Offset, ..) => offset = format!(" offset:{constant}"),
                (Kind::Immediate | Kind::Members | Kind::Zero, ..) => {
                    operands.push(format!("{constant:#x}"))
                }
                (_, 4, true) => before += &format!("add.cc.u32 t, {own}, -1;"),
                (_, 4, false) => before += &format!("s_cmp_lg_u32 {own}, 0\\n"),
                (Kind::Predicate, ..) => {
                    before += &format!("setp.ne.u32 p{index}, {own}, 0;");
                    operands.push(format!("p{index}"));
                }
                (Kind::Mask, ..) => {
                    before += &format!("v_cmp_ne_u32 vcc, 0, {own}\\n");
                    operands.push("vcc".to_owned());
                }
                _ => operands.push(own),
            }
            let bits = if ty.bits == 64 {
                "ulong"
            } else if name == "ushort" {
                name
            } else {
                "uint"
            };
            inputs.push(format!("[a{index}] \"{letter}\"(as_{name}(({bits})IN({index})))"));
        }
        let operands = operands.join(", ");
        let code = match (form.mnemonic.split_once(".clamp"), is_ptx) {
            _ if form.mnemonic.starts_with('%') => {
                format!("mov.u32 {operands}, %{};", form.mnemonic)
            }
            (_, true) => format!(
                "{{ .reg .u32 t; .reg .pred p<4>, q<2>; {before}{} {operands};{after} }}",
                form.mnemonic
            ),
            (Some((name, _)), false) => format!("{name} {operands} clamp"),
            (None, false) => format!("{before}{} {operands}{offset}\\n{after}", form.mnemonic),
        };
        let (outputs, inputs) = (outputs.join(", "), inputs.join(", "));
        format!(
            "{{ {declarations}__asm__ volatile(\"{code}\" : {outputs} : {inputs}); {stores}}}\n"
        )
    }
}

impl Lane<'_> {
    /// The inputs as they are in their registers.
    pub(super) fn bits(self) -> [i128; 5] {
        self.all[self.number].map(i128::from)
    }
}
