//! The assembly languages, and how a statement shows which it is in.

use crate::{Operand, Representation, template};

const PTX_DIRECTIVES: [&str; 5] = ["reg", "local", "shared", "param", "pragma"];
/// PTX's instructions that need no modifier, and that x86 lacks.
const PTX_WORDS: [&str; 4] = ["bra", "brkpt", "exit", "trap"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Ptx,
    Gcn,
    Visa,
    X86,
}

impl Dialect {
    /// `None` if the statement has no instructions and no vendor's constraints, so that any
    /// compiler accepts it.
    pub fn of(template: &str, operands: &[Operand]) -> Option<Self> {
        let code = template::without_comments(template).to_lowercase();
        // In PTX a `;` ends an instruction, and in GCN it begins a comment.
        let is_comment =
            |it: &str| it.starts_with('#') || (it.starts_with(';') && !it.ends_with(';'));
        let lines = code.lines().map(str::trim).filter(|line| !is_comment(line));
        let words = lines.flat_map(|line| line.split([' ', '\t', ';', '{', '}']));
        let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.ends_with(':')).collect();
        let has_constraint =
            |letters: &[char]| operands.iter().any(|it| it.constraint.ends_with(letters));
        let is_gcn = |word: &&str| {
            ["v_", "s_", "ds_", "flat_", "global_", "buffer_", "image_", "scratch_"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        // Directives of the GNU assembler begin with a point too.
        let is_ptx = |word: &str| match word.strip_prefix('.') {
            Some(directive) => PTX_DIRECTIVES.iter().any(|it| directive.starts_with(it)),
            None => word.contains('.') || word.starts_with('@') || PTX_WORDS.contains(&word),
        };
        // On x86, `v` is for floats and vectors, and `s` for symbols.
        let has_gcn_register = operands.iter().any(|it| {
            it.constraint.ends_with(['v', 's'])
                && it.ty.as_ref().is_ok_and(|ty| ty.representation != Representation::Opaque)
        });
        match words.first() {
            None if has_constraint(&['v', 's']) => Some(Self::Gcn),
            None if has_constraint(&['l', 'h', 'f']) || matches!(code.trim(), "{" | "}") => {
                Some(Self::Ptx)
            }
            None => None,
            Some(first) if is_gcn(first) => Some(Self::Gcn),
            _ if code.contains("(m1") || code.contains(".decl") => Some(Self::Visa),
            Some(first) if is_ptx(first) => Some(Self::Ptx),
            _ if has_gcn_register || words.iter().any(is_gcn) => Some(Self::Gcn),
            _ => Some(Self::X86),
        }
    }

    /// The name that target profiles use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ptx => "ptx",
            Self::Gcn => "gcn",
            Self::Visa => "visa",
            Self::X86 => "x86",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Ptx => "NVIDIA's PTX",
            Self::Gcn => "AMD's GCN assembly",
            Self::Visa => "Intel's vISA",
            Self::X86 => "x86 assembly",
        }
    }

    /// A macro that the compilers of this language define.
    pub fn compiler_macro(self) -> &'static str {
        match self {
            Self::Ptx => "__NV_CL_C_VERSION",
            Self::Gcn => "__AMDGCN__",
            Self::Visa => "cl_intel_subgroups",
            Self::X86 => "__x86_64__",
        }
    }
}
