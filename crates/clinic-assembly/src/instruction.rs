//! Splits a statement into its instructions, for questions that need no translation.

use crate::{Dialect, template};

/// The barrier instructions of PTX and GCN.
const BARRIERS: [&str; 5] = ["bar.sync", "bar.red", "bar.warp.sync", "barrier.sync", "s_barrier"];
/// The PTX instructions whose last operand is the mask of the lanes that take part.
const WITH_MEMBERS: [&str; 4] = ["shfl.sync", "vote.sync", "match.", "redux.sync"];

/// An instruction or a directive, without its labels and its guard.
pub struct Instruction {
    /// With its modifiers, as in `add.cc.u32`.
    pub mnemonic: String,
    pub operands: String,
}

impl Instruction {
    pub fn all(template: &str) -> Vec<Self> {
        let code = template::without_comments(template);
        let pieces: Vec<_> = match Dialect::of(template, &[]) {
            Some(Dialect::Ptx) => code.split(';').collect(),
            // Here a `;` begins a comment.
            Some(Dialect::Gcn) => code.lines().filter_map(|line| line.split(';').next()).collect(),
            _ => code.split([';', '\n']).collect(),
        };
        pieces.into_iter().filter_map(Self::parse).collect()
    }

    fn parse(mut text: &str) -> Option<Self> {
        loop {
            text = text.trim_start_matches(|it: char| it.is_whitespace() || "{}".contains(it));
            let (word, rest) = template::first_word(text);
            if !word.starts_with('@') && !word.ends_with(':') {
                let instruction = Self { mnemonic: word.to_owned(), operands: rest.to_owned() };
                return (!word.is_empty()).then_some(instruction);
            }
            text = rest;
        }
    }

    pub fn is_barrier(&self) -> bool {
        self.among(&BARRIERS).is_some()
    }

    /// PTX writes each address in brackets, and a called function may access any address.
    pub fn may_have_ptx_address(&self) -> bool {
        self.mnemonic.starts_with("call") || (self.mnemonic.clone() + &self.operands).contains('[')
    }

    /// Its name, if it waits for all the lanes of a warp in order to pass values between them.
    pub fn for_whole_warp(&self) -> Option<&'static str> {
        let members = self.operands.rsplit(',').next()?.trim().to_lowercase();
        self.among(&WITH_MEMBERS).filter(|_| members == "-1" || members == "0xffffffff")
    }

    fn among(&self, names: &[&'static str]) -> Option<&'static str> {
        names.iter().copied().find(|name| self.mnemonic.starts_with(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_barrier_is_found_behind_guards_and_not_in_comments() {
        let cases = [
            ("{ .reg .pred p; again: @!p bar.sync 0; }", true),
            ("s_waitcnt lgkmcnt(0)\n\ts_barrier", true),
            ("add.u32 %0, %1, 1; // bar.sync 0;", false),
            ("s_nop 0 ; s_barrier", false),
        ];
        for (text, expected) in cases {
            assert_eq!(
                Instruction::all(text).iter().any(Instruction::is_barrier),
                expected,
                "{text}"
            );
        }
    }
}
