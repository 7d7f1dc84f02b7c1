//! The oracle: runs a kernel one wavefront at a time, and each operation in all active lanes before
//! the next. It shares nothing with Clinic.

use super::kernel::{Expression, Fold, Kernel, Memory, Operator, Statement, VARIABLES};

type Mask = u64;
type Lanes = Vec<u32>;

struct Wavefront<'a> {
    kernel: &'a Kernel,
    first_item: u32,
    shared: u32,
    local: Lanes,
    global: &'a mut [u32],
    active: Mask,
    frame: Frame,
}

#[derive(Default)]
struct Frame {
    variables: [Lanes; VARIABLES],
    turn: u32,
    broken: Mask,
    continued: Mask,
    result: Lanes,
    is_kernel: bool,
}

/// What the kernel writes to `out`. It also changes `global`.
pub(super) fn run(kernel: &Kernel, global: &mut [u32], shared: u32) -> Vec<u32> {
    let width = kernel.width;
    let mut out = Vec::new();
    for (first_item, global) in (0..).step_by(width as usize).zip(global.chunks_mut(width as usize))
    {
        let items = Vec::from_iter(first_item..first_item + width);
        let local = global.iter().zip(&items).map(|(v0, v1)| v0.wrapping_mul(7).wrapping_add(*v1));
        let (local, shifted) = (local.collect(), global.iter().map(|v0| v0 >> 9).collect());
        let variables = [global.to_vec(), items, shifted];
        let (active, frame) = (Mask::MAX >> (64 - width), Frame::default());
        let mut wavefront = Wavefront { kernel, first_item, shared, local, global, active, frame };
        out.extend(wavefront.call(&kernel.body, variables, true));
    }
    out
}

impl Wavefront<'_> {
    fn each(&self, value: impl FnMut(usize) -> u32) -> Lanes {
        (0..self.kernel.width as usize).map(value).collect()
    }

    fn active_lanes(&self) -> impl Iterator<Item = usize> + use<> {
        let active = self.active;
        (0..64).filter(move |lane| active >> lane & 1 == 1)
    }

    fn holds(&self, condition: impl Fn(usize) -> bool) -> Mask {
        self.active_lanes().filter(|&lane| condition(lane)).map(|lane| 1 << lane).sum()
    }

    fn test(&mut self, condition: &Expression) -> Mask {
        let values = self.value(condition);
        self.holds(|lane| values[lane] != 0)
    }

    fn memory(&mut self, memory: Memory) -> &mut [u32] {
        match memory {
            Memory::Local => &mut self.local,
            Memory::Global => self.global,
        }
    }

    fn call(
        &mut self,
        body: &[Statement],
        variables: [Lanes; VARIABLES],
        is_kernel: bool,
    ) -> Lanes {
        let frame = Frame { variables, result: self.each(|_| 0), is_kernel, ..Frame::default() };
        let (outer, entered) = (std::mem::replace(&mut self.frame, frame), self.active);
        self.block(body);
        self.execute(&Statement::Return);
        self.active = entered;
        std::mem::replace(&mut self.frame, outer).result
    }

    fn block(&mut self, statements: &[Statement]) {
        statements.iter().for_each(|statement| self.execute(statement));
    }

    fn execute(&mut self, statement: &Statement) {
        let (turn, width) = (self.frame.turn, self.kernel.width);
        match *statement {
            Statement::Assign(variable, ref value) => {
                let values = self.value(value);
                self.active_lanes()
                    .for_each(|lane| self.frame.variables[variable][lane] = values[lane]);
            }
            Statement::Store { memory, partner, adds, ref value } => {
                let values = self.value(value);
                for lane in self.active_lanes() {
                    let element =
                        &mut self.memory(memory)[partner.of(lane as u32, turn, width) as usize];
                    *element = values[lane].wrapping_add(if adds { *element } else { 0 });
                }
            }
            Statement::Swap(variable, partner) => {
                for lane in self.active_lanes() {
                    let element = &mut self.local[partner.of(lane as u32, turn, width) as usize];
                    std::mem::swap(element, &mut self.frame.variables[variable][lane]);
                }
            }
            Statement::If(ref condition, ref then, ref otherwise) => {
                let taken = self.test(condition);
                let others = std::mem::replace(&mut self.active, taken) & !taken;
                self.block(then);
                let done = std::mem::replace(&mut self.active, others);
                self.block(otherwise);
                self.active |= done;
            }
            Statement::Switch(ref value, ref cases) => {
                let values = self.value(value);
                let arrivals =
                    [0, 1, 2].map(|case| self.holds(|lane| (values[lane] & 3).min(2) == case));
                let outer = std::mem::take(&mut self.frame.broken);
                self.active = 0;
                for (case, arriving) in cases.iter().zip(arrivals) {
                    self.active |= arriving;
                    self.block(case);
                }
                self.active |= std::mem::replace(&mut self.frame.broken, outer);
            }
            Statement::For(ref count, ref body) => self.repeat(body, |this, turn| {
                let counts = this.value(count);
                this.holds(|lane| turn < counts[lane] & 3)
            }),
            Statement::DoWhile(ref body, ref condition) => {
                self.repeat(body, |this, turn| match turn {
                    0 => this.active,
                    1 | 2 => this.test(condition),
                    _ => 0,
                })
            }
            Statement::Break => self.frame.broken |= std::mem::take(&mut self.active),
            Statement::Continue => self.frame.continued |= std::mem::take(&mut self.active),
            Statement::Return => {
                for lane in self.active_lanes() {
                    let own = if self.frame.is_kernel { self.local[lane] } else { 0 };
                    let terms = self.frame.variables.iter().zip([1, 3, 5]);
                    let terms = terms.map(|(variable, weight)| variable[lane].wrapping_mul(weight));
                    self.frame.result[lane] = terms.fold(own, u32::wrapping_add);
                }
                self.active = 0;
            }
            Statement::Barrier => {}
        }
    }

    /// `staying` gives the lanes that take a turn.
    fn repeat(&mut self, body: &[Statement], staying: impl Fn(&mut Self, u32) -> Mask) {
        let Frame { turn, broken, continued, .. } = self.frame;
        (self.frame.broken, self.frame.continued) = (0, 0);
        for turn in 0..4 {
            self.frame.turn = turn;
            let staying = staying(self, turn);
            self.frame.broken |= std::mem::replace(&mut self.active, staying) & !staying;
            self.block(body);
            self.active |= std::mem::take(&mut self.frame.continued);
        }
        self.active |= self.frame.broken;
        (self.frame.turn, self.frame.broken, self.frame.continued) = (turn, broken, continued);
    }

    fn value(&mut self, expression: &Expression) -> Lanes {
        let width = self.kernel.width;
        let truth = |values: Lanes| values.into_iter().map(|value| (value != 0).into()).collect();
        match expression {
            Expression::Constant(number) => self.each(|_| *number),
            Expression::Variable(variable) => self.frame.variables[*variable].clone(),
            Expression::Lane => self.each(|lane| lane as u32),
            Expression::Item => self.each(|lane| self.first_item + lane as u32),
            Expression::Shared => self.each(|_| self.shared),
            Expression::Turn => self.each(|_| self.frame.turn),
            Expression::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.value(operand));
                self.each(|lane| apply(*operator, left[lane], right[lane]))
            }
            Expression::Both(it) => truth(self.choose(&it[0], [&it[1], &Expression::Constant(0)])),
            Expression::Either(it) => {
                truth(self.choose(&it[0], [&Expression::Constant(1), &it[1]]))
            }
            Expression::Choice(it) => self.choose(&it[0], [&it[1], &it[2]]),
            Expression::Load(memory, lane) => {
                let lanes = self.value(lane);
                lanes
                    .into_iter()
                    .map(|lane| self.memory(*memory)[(lane % width) as usize])
                    .collect()
            }
            Expression::Fold(fold, operand) => {
                let values = self.value(operand);
                self.each(|lane| self.fold(*fold, &values, lane))
            }
            Expression::Shuffle(operands) => {
                let [values, lanes] = operands.each_ref().map(|operand| self.value(operand));
                let of =
                    |from| if self.active >> from & 1 == 1 { values[from as usize] } else { 7 };
                self.each(|lane| of(lanes[lane] % width))
            }
            Expression::Call(helper, argument) => {
                let variables = [&**argument, &Expression::Item, &Expression::Shared];
                let variables = variables.map(|value| self.value(value));
                self.call(&self.kernel.helpers[*helper], variables, false)
            }
        }
    }

    fn choose(&mut self, condition: &Expression, branches: [&Expression; 2]) -> Lanes {
        let (taken, entered) = (self.test(condition), self.active);
        let [then, otherwise] =
            [(branches[0], taken), (branches[1], entered & !taken)].map(|(branch, lanes)| {
                self.active = lanes;
                self.value(branch)
            });
        self.active = entered;
        self.each(|lane| if taken >> lane & 1 == 1 { then[lane] } else { otherwise[lane] })
    }

    fn fold(&self, fold: Fold, values: &[u32], own: usize) -> u32 {
        let below =
            |end| self.active_lanes().filter(move |&lane| lane < end).map(|lane| values[lane]);
        let sum = |end| below(end).fold(0, u32::wrapping_add);
        match fold {
            Fold::Sum => sum(64),
            Fold::Greatest => below(64).max().unwrap_or(0),
            Fold::InclusiveSum => sum(own + 1),
            Fold::ExclusiveSum => sum(own),
            Fold::ExclusiveLeast => below(own).min().unwrap_or(u32::MAX),
            Fold::Any => below(64).any(|value| value & 1 == 1).into(),
        }
    }
}

fn apply(operator: Operator, left: u32, right: u32) -> u32 {
    match operator {
        Operator::Add => left.wrapping_add(right),
        Operator::Subtract => left.wrapping_sub(right),
        Operator::Multiply => left.wrapping_mul(right),
        Operator::Xor => left ^ right,
        Operator::And => left & right,
        Operator::Less => (left < right).into(),
        Operator::Equal => (left == right).into(),
        Operator::Remainder => left % (right | 1),
    }
}
