//! Makes a kernel from a seed and its number.

use fastrand::Rng;

use super::kernel::Expression::{
    self, Binary, Both, Call, Choice, Constant, Either, Item, Lane, Load, Shared, Shuffle, Turn,
    Variable,
};
use super::kernel::{Family, Fold, Kernel, Memory, Operator, Partner, Statement, VARIABLES};

const FAMILIES: [Family; 4] = [Family::Required, Family::Amd, Family::Required, Family::Plain];
const FOLDS: [Fold; 6] = {
    use Fold::*;
    [Sum, Greatest, InclusiveSum, ExclusiveSum, ExclusiveLeast, Any]
};
const OPERATORS: [Operator; 6] = {
    use Operator::*;
    [Add, Add, Subtract, Multiply, Xor, Remainder]
};

struct Generator {
    random: Rng,
    width: u32,
    helpers: usize,
    /// How many more statements, and cross-lane calls, the function may have.
    statements: u32,
    calls: u32,
}

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u32,
    may_break: bool,
    may_continue: bool,
}

pub(super) fn kernel(seed: u64, number: usize) -> Kernel {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ number as u64);
    let family = FAMILIES[number % FAMILIES.len()];
    let width = if family == Family::Required && !number.is_multiple_of(8) { 32 } else { 64 };
    let items = [64, 128, 128, 192][random.usize(..4)];
    let mut generator = Generator { random, width, helpers: 0, statements: 0, calls: 0 };
    let calls = u32::from(family != Family::Plain);
    let mut helpers = Vec::new();
    for _ in 0..generator.random.usize(..3) {
        (generator.statements, generator.calls) = (3, calls);
        helpers.push(generator.block(Nesting::default()));
        generator.helpers += 1;
    }
    // A program that builds as it is gets its lock-step only where an exchange can be shown.
    let neighbour = Load(Memory::Local, Box::new(binary(Operator::Xor, Lane, Constant(width / 2))));
    let mut body = vec![Statement::Assign(1, neighbour)];
    body.extend(generator.random.bool().then_some(Statement::Barrier));
    (generator.statements, generator.calls) = (8, 2 * calls);
    while generator.statements > 0 {
        body.push(generator.statement(Nesting::default()));
    }
    Kernel { number, family, width, items, helpers, body }
}

fn binary(operator: Operator, left: Expression, right: Expression) -> Expression {
    Binary(operator, Box::new([left, right]))
}

impl Generator {
    fn block(&mut self, outer: Nesting) -> Vec<Statement> {
        let nesting = Nesting { depth: outer.depth + 1, ..outer };
        let mut block: Vec<_> =
            (0..self.random.u32(1..=2)).map(|_| self.statement(nesting)).collect();
        let jump = match self.random.u32(..10) {
            0 | 1 if nesting.may_break => Statement::Break,
            2 | 3 if nesting.may_continue => Statement::Continue,
            4 => Statement::Return,
            _ => return block,
        };
        let guarded = Statement::If(self.condition(), vec![jump], Vec::new());
        block.insert(self.random.usize(..=block.len()), guarded);
        block
    }

    fn statement(&mut self, nesting: Nesting) -> Statement {
        self.statements = self.statements.saturating_sub(1);
        let in_loop = Nesting { may_break: true, may_continue: true, ..nesting };
        let may_nest = self.statements > 0 && nesting.depth < 3;
        let variable = self.random.usize(..VARIABLES);
        match self.random.u32(..if may_nest { 20 } else { 11 }) {
            0..=4 => {
                let (memory, partner, adds) = (self.memory(), self.partner(), self.random.bool());
                Statement::Store { memory, partner, adds, value: self.value(2) }
            }
            5 => Statement::Swap(variable, self.partner()),
            6 | 7 if self.helpers > 0 => Statement::Assign(variable, self.call()),
            6..=10 => Statement::Assign(variable, self.value(2)),
            11..=13 => Statement::If(self.condition(), self.block(nesting), Vec::new()),
            14 | 15 => Statement::If(self.condition(), self.block(nesting), self.block(nesting)),
            16 | 17 => Statement::For(self.value(1), self.block(in_loop)),
            18 => Statement::DoWhile(self.block(in_loop), self.condition()),
            _ => {
                let cases = [(); 3].map(|()| {
                    let mut case = self.block(Nesting { may_break: true, ..nesting });
                    case.extend(self.random.bool().then_some(Statement::Break));
                    case
                });
                Statement::Switch(self.value(1), cases)
            }
        }
    }

    fn call(&mut self) -> Expression {
        let call = Call(self.random.usize(..self.helpers), Box::new(self.value(1)));
        match self.random.u32(..5) {
            0 => Choice(Box::new([self.condition(), call, self.value(1)])),
            1 => Both(Box::new([self.condition(), call])),
            _ => call,
        }
    }

    fn memory(&mut self) -> Memory {
        if self.random.u32(..4) == 0 { Memory::Global } else { Memory::Local }
    }

    fn partner(&mut self) -> Partner {
        match self.random.u32(..6) {
            0 | 1 => Partner::Flip(0),
            2 | 3 => Partner::Flip(self.random.u32(..self.width)),
            4 => Partner::Rotate(self.random.u32(..self.width)),
            _ => Partner::RotateByTurn,
        }
    }

    /// It holds in a good part of the lanes, or of the wavefronts, or in all or none.
    fn condition(&mut self) -> Expression {
        match self.random.u32(..8) {
            0 => binary(Operator::Less, Lane, Constant(self.random.u32(1..self.width))),
            1 => binary(Operator::Less, Item, Constant([16, 32, 64, 100][self.random.usize(..4)])),
            2 => binary(Operator::And, Shared, Constant(1 << self.random.u32(..4))),
            3 => Either(Box::new([binary(Operator::Equal, Lane, Turn), self.bit()])),
            4 => Both(Box::new([binary(Operator::And, Lane, Constant(3)), self.bit()])),
            _ => self.bit(),
        }
    }

    fn bit(&mut self) -> Expression {
        binary(Operator::And, self.value(1), Constant(1 << self.random.u32(..6)))
    }

    fn value(&mut self, depth: u32) -> Expression {
        let inner = depth.saturating_sub(1);
        match self.random.u32(if depth == 0 { 0..8 } else { 3..20 }) {
            0 => Constant(self.random.u32(..100)),
            1 => [Lane, Item, Turn].into_iter().nth(self.random.usize(..3)).unwrap_or(Lane),
            2 => Shared,
            3..=7 => Variable(self.random.usize(..VARIABLES)),
            8..=10 => {
                let operator = if self.random.bool() { Operator::Xor } else { Operator::Add };
                let lane = binary(operator, Lane, Constant(self.random.u32(..self.width)));
                Load(self.memory(), Box::new(lane))
            }
            11 => Load(self.memory(), Box::new(self.value(inner))),
            12 => Choice(Box::new([self.condition(), self.value(inner), self.value(inner)])),
            13..=15 if self.calls > 0 => {
                self.calls -= 1;
                match self.random.u32(..3) {
                    0 => Shuffle(Box::new([self.value(inner), self.value(0)])),
                    _ => Expression::Fold(
                        FOLDS[self.random.usize(..FOLDS.len())],
                        Box::new(self.value(inner)),
                    ),
                }
            }
            _ => {
                let operator = OPERATORS[self.random.usize(..OPERATORS.len())];
                binary(operator, self.value(inner), self.value(inner))
            }
        }
    }
}
