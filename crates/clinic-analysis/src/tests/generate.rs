//! Random kernels of integer arithmetic and control flow. They overflow, and leave variables unset.

use fastrand::Rng;

pub(super) struct Generator {
    rng: Rng,
    /// Those that are in scope.
    variables: Vec<String>,
    sets_all_variables: bool,
    has_helper: bool,
    labels: u32,
}

const TYPES: [&str; 8] = ["int", "int", "int", "uint", "uint", "char", "uchar", "long"];
const CONSTANTS: [&str; 12] =
    ["0", "1", "1", "2", "3", "7", "8u", "31", "100", "255", "(-5)", "2147483647"];
const OPERATORS: [&str; 13] = ["+", "+", "-", "*", "/", "%", "&", "&", "|", "^", "<<", ">>", "<"];
const QUERIES: [&str; 6] = [
    "get_local_id(0)",
    "get_global_id(0)",
    "get_group_id(0)",
    "get_local_size(0)",
    "get_sub_group_id()",
    "get_sub_group_local_id()",
];

impl Generator {
    pub(super) fn program(seed: u64, sets_all_variables: bool) -> String {
        let (rng, variables) = (Rng::with_seed(seed), vec!["a".to_owned(), "b".to_owned()]);
        let mut this = Self { rng, variables, sets_all_variables, has_helper: false, labels: 0 };
        let (early, test, last) = (this.value(2), this.condition(), this.value(2));
        this.has_helper = true;
        format!(
            "static int helper(int a, uint b) {{ if ({test}) return {early}; barrier(1); return {last}; }}\n\
             kernel void k(int a, uint b) {{\n{}}}",
            this.statements(8, 3, false),
        )
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    fn variable(&mut self) -> String {
        self.variables[self.rng.usize(..self.variables.len())].clone()
    }

    fn value(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.rng.u32(..if depth == 0 { 8 } else { 20 }) {
            0..4 => self.variable(),
            4..7 => self.pick(&CONSTANTS).to_owned(),
            7 => self.pick(&QUERIES).to_owned(),
            8 => format!("({})({})", self.pick(&TYPES), self.value(inner)),
            9 => format!("{}({})", self.pick(&["-", "~", "!"]), self.value(inner)),
            10 => format!("({} ? {} : {})", self.condition(), self.value(inner), self.value(inner)),
            11 if self.has_helper => {
                format!("helper({}, {})", self.value(inner), self.value(inner))
            }
            12 => {
                let (function, ty) = (self.pick(&["min", "max"]), self.pick(&TYPES));
                format!("{function}(({ty})({}), ({ty})({}))", self.value(inner), self.value(inner))
            }
            13 => {
                let [value, low, high] = [inner, 0, 0].map(|depth| self.value(depth));
                format!("clamp((int)({value}), (int){low}, (int){high})")
            }
            _ => format!("({} {} {})", self.value(inner), self.pick(&OPERATORS), self.value(inner)),
        }
    }

    fn comparison(&mut self) -> String {
        format!(
            "{} {} {}",
            self.variable(),
            self.pick(&["<", "<=", ">", ">=", "=="]),
            self.value(0)
        )
    }

    fn condition(&mut self) -> String {
        let first = self.comparison();
        match self.rng.u32(..5) {
            0 => format!("{first} && {}", self.comparison()),
            1 => format!("!({first} || {})", self.comparison()),
            _ => first,
        }
    }

    /// What they declare is in scope until their end.
    fn statements(&mut self, count: u32, depth: u32, is_in_loop: bool) -> String {
        let outer = self.variables.len();
        let text = (0..count).map(|_| self.statement(depth, is_in_loop) + "\n").collect();
        self.variables.truncate(outer);
        text
    }

    fn statement(&mut self, depth: u32, is_in_loop: bool) -> String {
        let name = format!("v{}", self.variables.len());
        let block = |this: &mut Self, is_in_loop| this.statements(3, depth - 1, is_in_loop);
        match self.rng.u32(..if depth == 0 { 9 } else { 15 }) {
            0..3 => {
                let is_set = self.sets_all_variables || self.rng.u32(..6) > 0;
                let value = if is_set { format!(" = {}", self.value(2)) } else { String::new() };
                self.variables.push(name.clone());
                format!("{} {name}{value};", self.pick(&TYPES))
            }
            3 | 4 => {
                format!(
                    "{} {} {};",
                    self.variable(),
                    self.pick(&["=", "=", "+=", "^="]),
                    self.value(2)
                )
            }
            5 => format!("{};", self.value(3)),
            6 | 7 => "barrier(1);".to_owned(),
            8 => {
                let jumps = &["return", "break", "continue"][..if is_in_loop { 3 } else { 1 }];
                format!("if ({} && {}) {};", self.condition(), self.comparison(), self.pick(jumps))
            }
            9 | 10 => {
                let (then, otherwise) = (block(self, is_in_loop), block(self, is_in_loop));
                format!("if ({}) {{\n{then}}} else {{\n{otherwise}}}", self.condition())
            }
            11 | 12 => {
                let (ty, test) = (self.pick(&TYPES), self.pick(&["<", "<="]));
                let (first, limit, step) = (self.value(0), self.value(1), self.value(0));
                self.variables.push(name.clone());
                let body = block(self, true);
                self.variables.pop();
                format!(
                    "for ({ty} {name} = {first}; {name} {test} {limit}; {name} += {step}) {{\n{body}}}"
                )
            }
            13 => {
                let [first, second] = [(); 2].map(|()| block(self, is_in_loop));
                format!(
                    "switch ({} & 3) {{ case 0: {{\n{first}}} case 1: {{\n{second}}} }}",
                    self.value(1)
                )
            }
            _ if self.rng.u32(..3) > 0 => format!("{}++;", self.variable()),
            _ => {
                self.labels += 1;
                let (label, skipped) = (self.labels, block(self, is_in_loop));
                format!("if ({}) goto l{label}; {{\n{skipped}}} l{label}:;", self.condition())
            }
        }
    }
}
