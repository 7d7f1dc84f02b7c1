//! The assembly languages, and how a statement shows which it is in.

use crate::{Operand, template};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    Ptx,
    Gcn,
    Visa,
    X86,
}

impl Dialect {
    /// `None` for a statement without instructions that any compiler takes.
    pub fn of(template: &str, operands: &[Operand]) -> Option<Self> {
        let code = template::without_comments(template).to_lowercase();
        let lines = code.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';']));
        let words = lines.flat_map(|line| line.split([' ', '\t', ';', '{', '}']));
        let words: Vec<_> = words.filter(|word| !word.is_empty() && !word.ends_with(':')).collect();
        let has_constraint =
            |letters: &[char]| operands.iter().any(|it| it.constraint.ends_with(letters));
        let is_gcn = |word: &&str| {
            ["v_", "s_", "ds_", "flat_", "global_", "buffer_", "image_", "scratch_"]
                .iter()
                .any(|start| word.starts_with(start))
        };
        let is_ptx = |word: &str| {
            word.contains('.') || word.starts_with('@') || matches!(word, "exit" | "trap" | "bra")
        };
        match words.first() {
            None if has_constraint(&['v', 's']) => Some(Self::Gcn),
            None if has_constraint(&['l', 'h', 'f']) || matches!(code.trim(), "{" | "}") => {
                Some(Self::Ptx)
            }
            None => None,
            Some(first) if is_gcn(first) => Some(Self::Gcn),
            _ if code.contains("(m1") || code.contains(".decl") => Some(Self::Visa),
            // Directives of the GNU assembler begin with a point too.
            Some(first)
                if first.starts_with('.')
                    && !first.starts_with(".reg")
                    && words.iter().any(is_gcn) =>
            {
                Some(Self::Gcn)
            }
            Some(first) if is_ptx(first) => Some(Self::Ptx),
            _ => Some(Self::X86),
        }
    }

    /// As a target's profile has it.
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
