//! What an `asm` statement holds, which the tree does not record.

use clinic_assembly::Instruction;
use clinic_sema::Id;
use clinic_sema::tree::{Stmt, StmtKind, Tokens};
use clinic_syntax::{TokenKind, literal};

use super::ProgramView;

impl ProgramView<'_> {
    /// Empty unless `stmt` is assembly.
    pub fn instructions(&self, stmt: Id<Stmt>) -> Vec<Instruction> {
        let Stmt { kind: StmtKind::Asm { .. }, tokens } = self.stmt(stmt) else {
            return Vec::new();
        };
        let start = self.next(tokens.start, TokenKind::OpenParen) + 1;
        let end = (start..tokens.end).find(|&it| self.token_kind(it) != TokenKind::String);
        Instruction::all(&self.string(Tokens { start, end: end.unwrap_or(start) }))
    }

    /// What adjacent string literals hold.
    pub fn string(&self, literals: Tokens) -> String {
        let spellings = literals.indices().map(|it| self.token(it).spelling(self.symbols));
        let units = spellings.flat_map(|it| literal::units(it).unwrap_or_default());
        units.filter_map(char::from_u32).collect()
    }
}
