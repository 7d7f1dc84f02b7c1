//! A kernel as OpenCL C.

use super::kernel::{Expression, Family, Fold, Kernel, Memory, Operator, Partner, Statement};

/// It goes before the kernels of a program.
pub(super) const PREAMBLE: &str = include_str!("preamble.cl");

struct Writer<'a> {
    kernel: &'a Kernel,
    is_helper: bool,
    loops: u32,
}

pub(super) fn name(kernel: &Kernel) -> String {
    format!("k{}", kernel.number)
}

pub(super) fn text(kernel: &Kernel) -> String {
    let Kernel { width, items, family, .. } = *kernel;
    let (name, mut text) = (name(kernel), format!("#undef WIDTH\n#define WIDTH {width}\n"));
    for (index, helper) in kernel.helpers.iter().enumerate() {
        let body = Writer { kernel, is_helper: true, loops: 0 }.block(helper);
        text += &format!("HELPER({name}_{index})\n{{\nBEGIN_HELPER;\n{body}return RESULT;\n}}\n");
    }
    let attribute = format!("__attribute__((intel_reqd_sub_group_size({width})))\n");
    text.extend((family == Family::Required).then_some(attribute));
    let item = if family == Family::Amd { "amd_bfe(t, 0u, 16u)" } else { "t" };
    let body = Writer { kernel, is_helper: false, loops: 0 }.block(&kernel.body);
    text + &format!("KERNEL({name})\n{{\nBEGIN_KERNEL({items}, {item});\n{body}LEAVE;\n}}\n")
}

impl Writer<'_> {
    fn block(&mut self, statements: &[Statement]) -> String {
        statements.iter().map(|statement| self.statement(statement) + "\n").collect()
    }

    /// The counter of a new loop, and its body.
    fn turns(&mut self, body: &[Statement], test: &Expression) -> (String, String, String) {
        self.loops += 1;
        let parts = (self.turn(), self.block(body), self.value(test));
        self.loops -= 1;
        parts
    }

    fn turn(&self) -> String {
        if self.loops == 0 { "0u".to_owned() } else { format!("turn{}", self.loops) }
    }

    fn statement(&mut self, statement: &Statement) -> String {
        match statement {
            Statement::Assign(variable, value) => format!("v{variable} = {};", self.value(value)),
            Statement::Store { memory, partner, adds, value } => {
                let operator = if *adds { "+=" } else { "=" };
                format!("{} {operator} {};", self.element(*memory, *partner), self.value(value))
            }
            Statement::Swap(variable, partner) => {
                let element = self.element(Memory::Local, *partner);
                format!("v{variable} = atomic_xchg(&{element}, v{variable});")
            }
            Statement::If(condition, then, otherwise) => {
                let first = format!("if ({}) {{\n{}}}", self.value(condition), self.block(then));
                match otherwise.is_empty() {
                    true => first,
                    false => format!("{first} else {{\n{}}}", self.block(otherwise)),
                }
            }
            Statement::Switch(value, cases) => {
                let [first, second, rest] = cases.each_ref().map(|case| self.block(case));
                let value = self.value(value);
                format!(
                    "switch ({value} & 3) {{\ncase 0:\n{first}case 1:\n{second}default:\n{rest}}}"
                )
            }
            Statement::For(count, body) => {
                let (turn, body, count) = self.turns(body, count);
                format!("for (uint {turn} = 0; {turn} < ({count} & 3); {turn}++) {{\n{body}}}")
            }
            Statement::DoWhile(body, condition) => {
                let (turn, body, condition) = self.turns(body, condition);
                format!(
                    "{{ uint {turn} = 0; do {{\n{body}}} while (++{turn} < 3 && {condition}); }}"
                )
            }
            Statement::Break => "break;".to_owned(),
            Statement::Continue => "continue;".to_owned(),
            Statement::Return => {
                if self.is_helper { "return RESULT;" } else { "LEAVE;" }.to_owned()
            }
            Statement::Barrier => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);".to_owned(),
        }
    }

    fn element(&self, memory: Memory, partner: Partner) -> String {
        let index = match partner {
            Partner::Flip(bits) => format!("t ^ {bits}"),
            Partner::Rotate(distance) => format!("AT(t + {distance})"),
            Partner::RotateByTurn => format!("AT(t + {} + 1)", self.turn()),
        };
        format!("{}[{index}]", array(memory))
    }

    fn value(&self, expression: &Expression) -> String {
        let of = |operand| self.value(operand);
        match expression {
            Expression::Constant(number) => format!("{number}u"),
            Expression::Variable(variable) => format!("v{variable}"),
            Expression::Lane => "LANE".to_owned(),
            Expression::Item => "t".to_owned(),
            Expression::Shared => "shared".to_owned(),
            Expression::Turn => self.turn(),
            Expression::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(of);
                match operator {
                    Operator::Add => format!("({left} + {right})"),
                    Operator::Subtract => format!("({left} - {right})"),
                    Operator::Multiply => format!("({left} * {right})"),
                    Operator::Xor => format!("({left} ^ {right})"),
                    Operator::And => format!("({left} & {right})"),
                    Operator::Less => format!("({left} < {right})"),
                    Operator::Equal => format!("({left} == {right})"),
                    Operator::Remainder => format!("({left} % ({right} | 1))"),
                }
            }
            Expression::Both(it) => format!("({} && {})", of(&it[0]), of(&it[1])),
            Expression::Either(it) => format!("({} || {})", of(&it[0]), of(&it[1])),
            Expression::Choice(it) => format!("({} ? {} : {})", of(&it[0]), of(&it[1]), of(&it[2])),
            Expression::Load(memory, lane) => format!("{}[AT({})]", array(*memory), of(lane)),
            Expression::Fold(Fold::Any, value) => {
                format!("(uint)!!sub_group_any({} & 1)", of(value))
            }
            Expression::Fold(fold, value) => {
                let function = match fold {
                    Fold::Greatest => "reduce_max",
                    Fold::InclusiveSum => "scan_inclusive_add",
                    Fold::ExclusiveSum => "scan_exclusive_add",
                    Fold::ExclusiveLeast => "scan_exclusive_min",
                    Fold::Sum | Fold::Any => "reduce_add",
                };
                format!("sub_group_{function}({})", of(value))
            }
            Expression::Shuffle(it) => format!("fetch({}, {} % WIDTH)", of(&it[0]), of(&it[1])),
            Expression::Call(helper, argument) => {
                format!("{}_{helper}(s, g, shared, {})", name(self.kernel), of(argument))
            }
        }
    }
}

fn array(memory: Memory) -> &'static str {
    match memory {
        Memory::Local => "s",
        Memory::Global => "g",
    }
}
