//! The instructions, as read from `ptx.txt` and `gcn.txt`.
//!
//! A row is `mnemonic | operands | results`, such as
//!
//! ```text
//! for N in 32 64
//! add.cc.u$N | =u$N u$N u$N | d = a + b; carry = d < a
//! ```
//!
//! A `for` line repeats the rows below it, to the end of the paragraph, for each of its values. Several
//! variables may go in step, as in `for C,O in eq,== lt,<`, and `-` is the empty value.
//!
//! An operand is a [`Type`], after `=` if it is written and `+` if it is also read. `=u32|pred` is an
//! output with an optional second one, and `...` stands for operands that do not matter.
//!
//! Each result is an expression of OpenCL C, in which types have PTX's names, with `u8x4` for `uchar4`.
//! The inputs are `a`, `b`, `c` and `x`, and the outputs `d` and `e`, of which `d` was `old` before.
//! `carry` and `scc` are the flags. A later result may use `d`; all else has its earlier value.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Dialect;

pub(crate) const INPUTS: [&str; 4] = ["a", "b", "c", "x"];
pub(crate) const OUTPUTS: [&str; 2] = ["d", "e"];
const FLAGS: [&str; 2] = ["carry", "scc"];

/// One instruction with all its modifiers and types.
pub struct Form {
    pub mnemonic: String,
    pub outputs: Vec<Type>,
    pub inputs: Vec<Type>,
    /// The first output is read too.
    pub updates: bool,
    /// The second output follows a `|`, and may be left out.
    pub has_optional_output: bool,
    pub(crate) ignores_operands: bool,
    /// Each expression, with the name of what it sets, if anything.
    pub(crate) results: Vec<(Option<String>, String)>,
    /// The names of its functions begin with this.
    pub(crate) stem: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub kind: Kind,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `b32`: an integer or a float.
    Bits,
    Unsigned,
    Signed,
    /// `f32`. A row's expression gets a 16-bit float as its raw bits.
    Float,
    /// `bf16`.
    BrainFloat,
    /// `pred`: 0 or 1.
    Predicate,
    /// `mask`: a bit for each lane, of which expressions see the lane's own.
    Mask,
    /// `w32`: bits that are combined one by one, and may be a mask.
    Bitwise,
    /// `pair`: two halves. What a constant means there depends on the generation.
    Pair,
    /// `members`: the lanes of a warp that take part.
    Members,
    /// `imm8`: a constant.
    Immediate,
    /// `zero`: must be 0.
    Zero,
    /// `offset`: the value of the modifier `offset:`.
    Offset,
}

impl Type {
    pub(crate) const fn new(kind: Kind, bits: u32) -> Self {
        Self { kind, bits }
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        let (letters, digits) =
            name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(name.len()));
        let kind = match letters {
            "b" => Kind::Bits,
            "u" => Kind::Unsigned,
            "s" => Kind::Signed,
            "f" => Kind::Float,
            "bf" => Kind::BrainFloat,
            "w" => Kind::Bitwise,
            "imm" => Kind::Immediate,
            "pred" => return Some(Self::new(Kind::Predicate, 1)),
            "mask" => return Some(Self::new(Kind::Mask, 1)),
            "pair" => return Some(Self::new(Kind::Pair, 32)),
            "members" => return Some(Self::new(Kind::Members, 32)),
            "zero" => return Some(Self::new(Kind::Zero, 32)),
            "offset" => return Some(Self::new(Kind::Offset, 16)),
            _ => return None,
        };
        Some(Self::new(kind, digits.parse().ok()?))
    }

    /// The type of OpenCL C that expressions see.
    pub(crate) fn in_c(self) -> &'static str {
        match (self.kind, self.bits) {
            (Kind::Float, 32) => "float",
            (Kind::Float, 64) => "double",
            (Kind::Signed, bits) => &crate::operand::unsigned(bits)[1..],
            (_, 1) => "uint",
            (_, bits) => crate::operand::unsigned(bits),
        }
    }

    pub(crate) fn is_float_in_c(self) -> bool {
        self.kind == Kind::Float && self.bits >= 32
    }
}

impl Form {
    fn new(dialect: Dialect, row: &str) -> Self {
        let mut columns = row.splitn(3, " |").map(str::trim);
        let [mnemonic, operands, results] = [(); 3].map(|()| columns.next().unwrap_or_default());
        let types = |is_output: bool| {
            let operands = operands.split_whitespace().filter(|it| *it != "...");
            let operands = operands.filter(|it| it.starts_with(['=', '+']) == is_output);
            let names = operands.flat_map(|it| it.trim_start_matches(['=', '+']).split('|'));
            names.map(|name| Type::named(name).expect("the tables have only known types")).collect()
        };
        let result = |text: &str| match text.split_once(" = ") {
            Some((name, expression)) => (Some(name.to_owned()), expression.to_owned()),
            None => (None, text.to_owned()),
        };
        let (outputs, inputs): (Vec<_>, _) = (types(true), types(false));
        // One mnemonic may have a form with a carry and one without.
        let twin = if outputs.get(1).is_some_and(|it| it.kind == Kind::Mask) { "_vcc" } else { "" };
        let prefix = if dialect == Dialect::Ptx { "ptx_" } else { "" };
        Self {
            mnemonic: mnemonic.to_owned(),
            stem: format!("clinic_{prefix}{}{twin}", mnemonic.replace('%', "").replace('.', "_")),
            outputs,
            inputs,
            updates: operands.starts_with('+'),
            has_optional_output: operands.contains('|'),
            ignores_operands: operands == "...",
            results: results.split("; ").filter(|it| !it.is_empty()).map(result).collect(),
        }
    }

    /// Whether it reads PTX's carry flag, or AMD's `scc`.
    pub fn reads_flag(&self) -> bool {
        let mut used = (0..self.results.len()).flat_map(|it| crate::library::parameters(self, it));
        used.any(|(name, _)| FLAGS.contains(&name))
    }

    pub fn writes_flag(&self) -> bool {
        self.results.iter().flat_map(|(name, _)| name.as_deref()).any(|name| FLAGS.contains(&name))
    }

    /// How many operands stand between its commas.
    pub(crate) fn arity(&self) -> usize {
        let inputs = self.inputs.iter().filter(|it| it.kind != Kind::Offset).count();
        self.outputs.len() - usize::from(self.has_optional_output) + inputs
    }

    /// The type of what an expression calls `name`.
    pub(crate) fn type_of(&self, name: &str) -> Option<Type> {
        let among = |names: &[&str], types: &[Type]| {
            types.get(names.iter().position(|it| *it == name)?).copied()
        };
        match name {
            "carry" | "scc" => Some(Type::new(Kind::Predicate, 1)),
            "old" => self.outputs.first().copied(),
            _ => among(&INPUTS, &self.inputs).or(among(&OUTPUTS, &self.outputs)),
        }
    }
}

struct Table {
    forms: Vec<Form>,
    by_key: HashMap<String, Vec<usize>>,
}

static PTX: LazyLock<Table> = LazyLock::new(|| Table::new(Dialect::Ptx, include_str!("ptx.txt")));
static GCN: LazyLock<Table> = LazyLock::new(|| Table::new(Dialect::Gcn, include_str!("gcn.txt")));

impl Table {
    fn new(dialect: Dialect, text: &str) -> Self {
        let mut table = Self { forms: Vec::new(), by_key: HashMap::new() };
        for paragraph in text.split("\n\n") {
            let mut loops = Vec::new();
            for line in paragraph.lines().filter(|line| !line.starts_with('#')) {
                if let Some(head) = line.strip_prefix("for ").and_then(|it| it.split_once(" in ")) {
                    loops.push(head);
                    continue;
                }
                for row in loops.iter().fold(vec![line.to_owned()], repeat) {
                    let form = Form::new(dialect, &row);
                    table.by_key.entry(key(&form.mnemonic)).or_default().push(table.forms.len());
                    table.forms.push(form);
                }
            }
        }
        table
    }

    fn of(dialect: Dialect) -> &'static Self {
        if dialect == Dialect::Ptx { &PTX } else { &GCN }
    }
}

/// The copies of `rows` for one `for` line. A row that has none of its variables stays single.
fn repeat(rows: Vec<String>, &(variables, values): &(&str, &str)) -> Vec<String> {
    let variables: Vec<_> = variables.split(',').map(|name| format!("${name}")).collect();
    let mut copies = Vec::new();
    for row in rows {
        let start = copies.len();
        for values in values.split(' ') {
            let values = if values == "-" { "" } else { values };
            let pairs = variables.iter().zip(values.split(','));
            let copy = pairs.fold(row.clone(), |row, (name, value)| row.replace(name, value));
            if !copies[start..].contains(&copy) {
                copies.push(copy);
            }
        }
    }
    copies
}

/// Normalises a mnemonic for look-up. In PTX the order of the types matters, but not that of the
/// other modifiers.
fn key(mnemonic: &str) -> String {
    let mut words: Vec<_> = mnemonic.split('.').collect();
    let is_type = |word: &str| Type::named(word.trim_end_matches("x2")).is_some();
    words[1..].sort_by_key(|&word| if is_type(word) { None } else { Some(word) });
    words.join(".")
}

/// Every instruction of PTX or GCN that has a translation. PTX's special registers are among them.
pub fn forms(dialect: Dialect) -> &'static [Form] {
    &Table::of(dialect).forms
}

/// The forms that have this mnemonic. They differ in their number of operands.
pub(crate) fn find(dialect: Dialect, mnemonic: &str) -> Vec<&'static Form> {
    let table = Table::of(dialect);
    let indices = table.by_key.get(&key(mnemonic)).into_iter().flatten();
    indices.map(|&index| &table.forms[index]).collect()
}
