//! The kernel that is being written: its names, buffers, variables, macros and helpers.

use fastrand::Rng;

use super::data::edge_values;
use super::value::{Range, Value};
use crate::repairs::case::{Buffer, Case, Family, ITEMS, differing};
use crate::repairs::scalar::Scalar::{self, *};

#[derive(Clone)]
pub(super) struct Writer {
    pub(super) random: Rng,
    pub(super) case: Case,
    /// The variables in the kernel's outermost scope. The `text` of each is its name.
    variables: Vec<Value>,
    /// The functions that are called through a macro, with its name.
    macros: Vec<(String, String)>,
    /// The types that go by another name.
    aliases: Vec<(Scalar, String)>,
    /// The names that the kernel declares.
    locals: Vec<String>,
    globals: usize,
}

impl Writer {
    pub(super) fn new(mut random: Rng, index: usize, family: Family) -> Self {
        let case = Case {
            index,
            family,
            preamble: String::new(),
            body: String::new(),
            options: String::new(),
            buffers: Vec::new(),
            lanes: super::weighted(&mut random, &[(3, 2), (2, 3), (12, 4), (2, 8), (1, 16)]),
            sub_group_size: None,
            needs_doubles: false,
            is_solitary: false,
        };
        let (variables, macros, aliases, locals) = Default::default();
        let mut writer = Self { random, case, variables, macros, aliases, locals, globals: 0 };
        let ty = writer.weighted(&[(6, Int), (3, UInt), (1, ULong)]);
        let spelling = if ty == ULong { "size_t".to_owned() } else { ty.name() };
        let qualifier = if writer.chance(30) { "const " } else { "" };
        writer.line(format!("{qualifier}{spelling} i = get_global_id(0);"));
        writer.variables.push(Value::new("i", ty, Range(0.0, ITEMS as f64 - 1.0)));
        writer
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.random.u32(..100) < percent
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.u32(..choices.len() as u32) as usize].clone()
    }

    pub(super) fn weighted<T: Copy>(&mut self, choices: &[(u32, T)]) -> T {
        super::weighted(&mut self.random, choices)
    }

    /// Leaves no trace of `write` if it gives up.
    pub(super) fn attempt<T>(&mut self, write: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let before = self.clone();
        write(self).or_else(|| {
            *self = Self { random: self.random.clone(), ..before };
            None
        })
    }

    pub(super) fn name(&mut self, stem: &str) -> String {
        let name = format!("{stem}{}", self.locals.len() + 1);
        self.locals.push(name.clone());
        name
    }

    /// A name for the file's scope, which no other kernel of a batch has.
    pub(super) fn global_name(&mut self, stem: &str) -> String {
        self.globals += 1;
        format!("{stem}{}_{}", self.globals, self.case.index)
    }

    pub(super) fn line(&mut self, statement: impl AsRef<str>) {
        self.case.body += &format!("    {}\n", statement.as_ref());
    }

    /// Adds to the text before the kernel.
    pub(super) fn declare(&mut self, declaration: impl AsRef<str>) {
        self.case.preamble += &format!("{}\n", declaration.as_ref());
    }

    /// Adds a line to the very top, unless it is there.
    pub(super) fn head(&mut self, directive: &str) {
        if !self.case.preamble.contains(directive) {
            self.case.preamble.insert_str(0, &format!("{directive}\n"));
        }
    }

    pub(super) fn include(&mut self, header: &str) {
        self.head(&format!("#include <{header}>"));
    }

    /// From now on the scalar `ty` is written as `name`.
    pub(super) fn alias(&mut self, ty: Scalar, name: String) {
        self.aliases.insert(0, (ty, name));
    }

    pub(super) fn spell(&mut self, ty: Scalar, is_vector: bool) -> String {
        self.case.needs_doubles |= ty == Double;
        match self.aliases.iter().find(|(aliased, _)| *aliased == ty) {
            _ if is_vector => format!("{}{}", ty.name(), self.case.lanes),
            Some((_, alias)) => alias.clone(),
            None => ty.name(),
        }
    }

    pub(super) fn type_of(&mut self, value: &Value) -> String {
        self.spell(value.ty, value.is_vector)
    }

    /// The work-item's number.
    pub(super) fn item(&self) -> Value {
        self.variables[0].clone()
    }

    pub(super) fn variable(&mut self, is_apt: impl Fn(&Value) -> bool) -> Option<Value> {
        let apt: Vec<_> = self.variables.iter().filter(|it| is_apt(it)).cloned().collect();
        (!apt.is_empty()).then(|| self.pick(&apt))
    }

    /// A parameter with `count` elements for each work-item. It is for results if it has a `tolerance`.
    fn buffer(&mut self, like: &Value, count: usize, tolerance: Option<u32>) -> String {
        let name = self.name(if tolerance.is_some() { "out" } else { "in" });
        let lanes = if like.is_vector { self.case.lanes } else { 1 };
        let (ty, count) = (like.ty, ITEMS * count * lanes.next_power_of_two());
        let bytes = match tolerance {
            Some(_) => vec![0; count * ty.size()],
            None => edge_values(&mut self.random, ty, like.range, count),
        };
        let pointee = self.type_of(like);
        self.case.buffers.push(Buffer { name: name.clone(), pointee, ty, lanes, bytes, tolerance });
        name
    }

    /// An input with `count` elements for each work-item: a value of them, with its name for its text.
    pub(super) fn array(
        &mut self,
        ty: Scalar,
        is_vector: bool,
        range: Range,
        count: usize,
    ) -> Value {
        let like = Value::new("", ty, range).vector_if(is_vector);
        like.spelt(self.buffer(&like, count, None))
    }

    /// The name of a buffer for `count` exact results of each work-item.
    pub(super) fn results(&mut self, like: &Value, count: usize) -> String {
        self.buffer(like, count, Some(0))
    }

    /// The work-item's element of a buffer. To gcc a vector is one lane.
    fn element(&self, buffer: &str, is_vector: bool) -> String {
        let is_lane = is_vector && !self.case.family.needs_intel();
        let lane = format!(" * {} + lane", self.case.lanes.next_power_of_two());
        format!("{buffer}[i{}]", if is_lane { differing("", &lane) } else { String::new() })
    }

    /// A new value from a buffer.
    pub(super) fn input(&mut self, ty: Scalar, is_vector: bool, range: Range) -> Value {
        let array = self.array(ty, is_vector, range, 1);
        let element = array.spelt(self.element(&array.text, is_vector));
        if self.chance(30) { element } else { self.keep(&element) }
    }

    /// A new variable that holds `value`. Later operands may use it.
    pub(super) fn keep(&mut self, value: &Value) -> Value {
        let stem = match value.ty {
            _ if value.is_vector => "v",
            Half => "h",
            Float | Double => "x",
            _ => "n",
        };
        let (ty, name) = (self.type_of(value), self.name(stem));
        let qualifier = if self.chance(15) { "const " } else { "" };
        self.line(format!("{qualifier}{ty} {name} = {value};"));
        self.variables.push(value.spelt(&name));
        value.spelt(name)
    }

    pub(super) fn store_within(&mut self, ulps: u32, value: &Value) {
        let buffer = self.buffer(value, 1, Some(ulps));
        self.line(format!("{} = {value};", self.element(&buffer, value.is_vector)));
    }

    /// Stores `value` as an exact result: at once, through a variable, from a helper or under a test.
    pub(super) fn store(&mut self, value: &Value) -> Option<()> {
        let value = match self.random.u8(..10) {
            0..4 => self.keep(value),
            4 | 5 => self.through_helper(value),
            6 => {
                let bit = self.pick(&[1, 2, 16]);
                self.line(format!("if (i & {bit})"));
                self.case.body += "    ";
                value.clone()
            }
            _ => value.clone(),
        };
        self.store_within(0, &value);
        Some(())
    }

    /// The call of a new function that returns `value`, and takes what that mentions.
    fn through_helper(&mut self, value: &Value) -> Value {
        let words: Vec<_> =
            value.text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').collect();
        let mut parameters = Vec::new();
        for variable in self.variables.clone().iter().filter(|it| words.contains(&it.text.as_str()))
        {
            parameters.push((format!("{} ", self.type_of(variable)), variable.text.clone()));
        }
        // To Intel's runtime, which has to take the kernel as it is, a bare pointer is no fault.
        let space =
            if self.chance(50) && !self.case.family.needs_intel() { "" } else { "__global " };
        for buffer in self.case.buffers.iter().filter(|it| words.contains(&it.name.as_str())) {
            parameters.push((format!("{space}const {} *", buffer.pointee), buffer.name.clone()));
        }
        let is_in_body = |word: &&str| self.locals.iter().any(|local| local == word);
        let is_parameter = |word: &&str| parameters.iter().any(|(_, name)| name == word);
        if parameters.is_empty() || words.iter().any(|word| is_in_body(word) && !is_parameter(word))
        {
            return value.clone();
        }
        let (ty, name) = (self.type_of(value), self.global_name("compute"));
        let specifiers = self.pick(&["", "static ", "static inline "]);
        let (list, names): (Vec<_>, Vec<_>) =
            parameters.into_iter().map(|(ty, name)| (ty + &name, name)).unzip();
        self.declare(format!("{specifiers}{ty} {name}({}) {{ return {value}; }}", list.join(", ")));
        value.spelt(format!("{name}({})", names.join(", ")))
    }

    /// The text of a call. Now and then it goes through a macro, and so do the kernel's later ones.
    pub(super) fn call(&mut self, function: &str, arguments: &[&Value]) -> String {
        let mut known =
            self.macros.iter().find(|(called, _)| called == function).map(|it| it.1.clone());
        if known.is_none() && self.chance(12) {
            let name = self.global_name(&function.to_uppercase());
            let parameters = &["a", "b", "c"][..arguments.len()];
            let uses = if self.chance(50) {
                parameters.join(", ")
            } else {
                format!("({})", parameters.join("), ("))
            };
            self.declare(format!("#define {name}({}) {function}({uses})", parameters.join(", ")));
            self.macros.push((function.to_owned(), name.clone()));
            known = Some(name);
        }
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.text.as_str()).collect();
        format!("{}({})", known.as_deref().unwrap_or(function), arguments.join(", "))
    }

    /// A number, or now and then a macro for it.
    pub(super) fn constant(&mut self, number: Value) -> Value {
        if !self.chance(20) {
            return number;
        }
        let name = self.global_name("LIMIT");
        self.declare(format!("#define {name} {}", number.operand()));
        number.spelt(name)
    }
}
