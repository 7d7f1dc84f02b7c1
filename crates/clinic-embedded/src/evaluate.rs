//! The text of each string expression of a host file.
//!
//! The file is read once from top to bottom. A variable stands for the text last assigned to it, with what
//! was appended in the same block, unless it may have another value where it is used. Anything that is not
//! understood becomes a hole: a placeholder for unknown text.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use clinic_syntax::embedding::Embedding;
use clinic_syntax::{Source, limits, token_texts};
use tree_sitter::{Node, Parser};

use crate::bindings::{self, APPENDERS, Bindings};
use crate::handling::{Handling, fills_buffer};
use crate::tree::{self, FUNCTIONS, children, last_name};
use crate::{Language, code, literal, stringified, template};

/// In bytes. A variable with more is a hole, since `s = s + s` could grow without bound.
const LONGEST_COPY: usize = 16 << 20;

/// The methods and functions that leave code as it is.
const TRANSPARENT: [&str; 14] = [
    "as_str",
    "c_str",
    "clone",
    "dedent",
    "encode",
    "from",
    "into",
    "lstrip",
    "rstrip",
    "str",
    "string",
    "strip",
    "to_owned",
    "to_string",
];

/// The functions whose first string is text to look for in another.
const SEARCHES: [&str; 5] = ["find", "replace", "replace_all", "replacen", "sub"];

/// The kinds of node whose content may not run.
const BRANCHES: [&str; 12] = [
    "block",
    "case_statement",
    "compound_statement",
    "conditional_expression",
    "else_clause",
    "if_statement",
    "match_arm",
    "preproc_elif",
    "preproc_elifdef",
    "preproc_else",
    "preproc_if",
    "preproc_ifdef",
];

/// The kinds of node, besides functions, whose content may run again after later statements.
const LOOPS: [&str; 9] = [
    "closure_expression",
    "do_statement",
    "for_expression",
    "for_range_loop",
    "for_statement",
    "lambda",
    "loop_expression",
    "while_expression",
    "while_statement",
];

#[derive(Clone, Default)]
pub(crate) struct HostString {
    pub(crate) text: Embedding,
    /// Where its literals and its holes begin in the file.
    pub(crate) pieces: BTreeSet<usize>,
    /// It is appended to something unknown, or only under a condition.
    pub(crate) follows_unseen_text: bool,
    /// In another build or run of the host, the text differs in more than its holes.
    pub(crate) has_other_forms: bool,
    /// It is the argument of a macro that makes a string of it.
    pub(crate) is_stringified: bool,
}

struct Variable {
    /// `None` if that depends on a branch.
    value: Option<HostString>,
    /// The id of the block that assigned it.
    block: usize,
}

/// The file or a function.
struct Scope<'a> {
    id: usize,
    variables: HashMap<&'a str, Variable>,
}

struct Block {
    id: usize,
    may_repeat: bool,
}

struct Evaluator<'a> {
    file: &'a Rc<Source>,
    language: Language,
    /// For the bodies of macros.
    parser: Parser,
    bindings: Bindings<'a>,
    /// Those that are open, from the outermost.
    scopes: Vec<Scope<'a>>,
    blocks: Vec<Block>,
    holes: usize,
    strings: Vec<HostString>,
    handling: Handling,
}

/// All the file's strings, even those that are also part of a longer one.
pub(crate) fn strings(file: &Rc<Source>, language: Language) -> (Vec<HostString>, Handling) {
    let Some(tree) = tree::parse(file.text(), language) else { return Default::default() };
    let mut evaluator = Evaluator {
        file,
        language,
        parser: tree::parser(language),
        bindings: bindings::find(tree.root_node(), file.text(), language),
        scopes: Vec::new(),
        blocks: Vec::new(),
        holes: 0,
        strings: Vec::new(),
        handling: Handling::default(),
    };
    evaluator.in_scope(tree.root_node());
    let Evaluator { mut strings, handling, .. } = evaluator;
    if language == Language::Cpp {
        strings.extend(stringified::arguments(file, &strings));
    }
    for string in &mut strings {
        let holes = string.text.segments().iter().filter(|it| it.quoting.is_none());
        string.pieces.extend(holes.map(|hole| hole.range.start));
    }
    (strings, handling)
}

impl HostString {
    pub(crate) fn has_piece_in(&self, bytes: &Range<usize>) -> bool {
        self.pieces.range(bytes.clone()).next().is_some()
    }

    fn append(&mut self, other: &Self) {
        self.text.append(&other.text);
        self.pieces.extend(&other.pieces);
        self.follows_unseen_text |= other.follows_unseen_text;
        self.has_other_forms |= other.has_other_forms;
    }

    fn map(self, change: impl FnOnce(&Embedding) -> Embedding) -> Self {
        Self { text: change(&self.text), ..self }
    }
}

impl<'a> Evaluator<'a> {
    fn written(&self, node: Node) -> &'a str {
        &self.file.text()[node.byte_range()]
    }

    fn in_scope(&mut self, node: Node) {
        self.scopes.push(Scope { id: node.id(), variables: HashMap::new() });
        self.in_block(node, true);
        let variables = self.scopes.pop().into_iter().flat_map(|it| it.variables.into_values());
        self.strings.extend(variables.filter_map(|variable| variable.value));
    }

    fn in_block(&mut self, node: Node, may_repeat: bool) {
        self.blocks.push(Block { id: node.id(), may_repeat });
        self.visit_children(node);
        self.blocks.pop();
    }

    fn block(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.id)
    }

    fn visit_children(&mut self, node: Node) {
        let values = self.values(&children(node));
        self.strings.extend(values);
    }

    /// Of those `nodes` that are strings. A variable alone is listed where it is assigned.
    fn values(&mut self, nodes: &[Node]) -> Vec<HostString> {
        nodes
            .iter()
            .filter(|node| node.kind() != "identifier")
            .filter_map(|&node| self.value(node))
            .collect()
    }

    /// The text of `node`, if it is a string. Every other string inside it is added to the list.
    fn value(&mut self, node: Node) -> Option<HostString> {
        limits::with_stack(|| self.value_on_stack(node))
    }

    fn value_on_stack(&mut self, node: Node) -> Option<HostString> {
        let field = |name| node.child_by_field_name(name);
        let operator = field("operator").map_or("", |operator| self.written(operator));
        match (node.kind(), operator) {
            ("string" | "string_literal" | "raw_string_literal", _) => return self.literal(node),
            ("identifier", _) => return self.variable(node),
            ("concatenated_string", _) => {
                let mut whole = self.concatenation(&children(node), None)?;
                whole.has_other_forms |= self.has_directive(node);
                return Some(whole);
            }
            ("binary_operator" | "binary_expression", "+") => return self.sum(node, "+"),
            ("binary_expression", "<<") if self.language == Language::Cpp => {
                return self.stream(node);
            }
            ("binary_operator", "%") => {
                self.visit(field("right")?);
                let format = self.value(field("left")?);
                if format.is_none() {
                    self.note_unknown_format(field("left")?);
                }
                return Some(format?.map(template::printf));
            }
            ("parenthesized_expression" | "reference_expression" | "user_defined_literal", _)
                if let [inner, ..] = children(node)[..] =>
            {
                return self.value(inner);
            }
            ("call" | "call_expression", _) => {
                return self.call(field("function")?, field("arguments")?);
            }
            ("macro_invocation", _) => {
                return self.macro_call(self.written(field("macro")?), *children(node).last()?);
            }
            ("initializer_list", _) => return self.lines(node),
            (
                "assignment"
                | "assignment_expression"
                | "augmented_assignment"
                | "compound_assignment_expr",
                _,
            ) => {
                self.assign(field("left")?, field("right")?, operator == "+=");
            }
            ("init_declarator" | "let_declaration" | "const_item" | "static_item", _) => {
                self.assign(
                    field("declarator").or(field("pattern")).or(field("name"))?,
                    field("value")?,
                    false,
                );
            }
            ("preproc_def", _) => self.define(field("name")?, field("value")?),
            // A docstring.
            ("expression_statement", _)
                if node.named_child(0).is_some_and(|it| it.kind() == "string") => {}
            (kind, _) if FUNCTIONS.contains(&kind) => self.in_scope(node),
            (kind, _) if BRANCHES.contains(&kind) => self.in_block(node, false),
            (kind, _) if LOOPS.contains(&kind) => self.in_block(node, true),
            _ => self.visit_children(node),
        }
        None
    }

    fn visit(&mut self, node: Node) {
        let value = self.value(node);
        self.strings.extend(value);
    }

    fn literal(&self, node: Node) -> Option<HostString> {
        let text = literal::read(self.file, node.byte_range(), self.language)?;
        let prefix = self.written(node).split(['"', '\'']).next().unwrap_or_default();
        let is_format = self.language == Language::Python && prefix.contains(['f', 'F']);
        let text = if is_format { template::braces(&text) } else { text };
        Some(HostString { text, pieces: [node.start_byte()].into(), ..HostString::default() })
    }

    /// Whether a directive of C stands among the literals of `node`.
    fn has_directive(&self, node: Node) -> bool {
        let literals = children(node).into_iter().filter(|it| it.kind().contains("string"));
        let (mut start, end) = (node.start_byte(), node.end_byte());
        let mut ranges = literals.map(|it| it.byte_range()).chain(std::iter::once(end..end));
        self.language == Language::Cpp
            && ranges.any(|literal| {
                let gap = std::mem::replace(&mut start, literal.end)..literal.start;
                token_texts(&self.file.text()[gap]).any(|word| word == "#")
            })
    }

    fn note_unknown_format(&mut self, format: Node) {
        self.handling.formats.insert(last_name(self.written(format)).to_owned());
    }

    /// The text of the variable that `usage` names, if it can have only that text there.
    fn variable(&self, usage: Node) -> Option<HostString> {
        let name = self.written(usage);
        let (scope, binding) = (self.scopes.iter().rev())
            .find_map(|scope| Some((scope, self.bindings.get(&(scope.id, name))?)))?;
        let variable = scope.variables.get(name).filter(|_| !binding.is_opaque)?;
        let is_certain = match self.blocks.iter().position(|block| block.id == variable.block) {
            Some(own) => {
                binding.last_end <= usage.start_byte()
                    || !self.blocks[own + 1..].iter().any(|block| block.may_repeat)
            }
            // The block that assigned it has ended, and may not have run.
            None => self.language == Language::Python && binding.count == 1,
        };
        let value = variable.value.as_ref().filter(|_| is_certain);
        value.filter(|value| value.text.text().len() <= LONGEST_COPY).cloned()
    }

    fn hole(&mut self, node: Node) -> HostString {
        self.holes += 1;
        let name = if node.kind() == "identifier" && !self.written(node).starts_with('#') {
            self.written(node).to_owned()
        } else {
            format!("_{}", self.holes)
        };
        let mut hole = HostString::default();
        hole.text.push(&template::hole(&name), self.file, node.byte_range(), None);
        hole
    }

    /// The operands of a chain of one operator, from left to right.
    fn operands<'t>(&self, mut node: Node<'t>, operator: &str) -> Vec<Node<'t>> {
        let mut operands = Vec::new();
        while node.child_by_field_name("operator").is_some_and(|it| self.written(it) == operator)
            && let (Some(left), Some(right)) =
                (node.child_by_field_name("left"), node.child_by_field_name("right"))
        {
            operands.push(right);
            node = left;
        }
        operands.push(node);
        operands.reverse();
        operands
    }

    fn sum(&mut self, node: Node, operator: &str) -> Option<HostString> {
        self.concatenation(&self.operands(node, operator), None)
    }

    /// `stream << a << b`
    fn stream(&mut self, node: Node) -> Option<HostString> {
        let operands = self.operands(node, "<<");
        if matches!(last_name(self.written(operands[0])), "cerr" | "clog" | "cout") {
            operands[1..].iter().for_each(|&printed| self.visit(printed));
            return None;
        }
        let value = self.concatenation(&operands[1..], None).unwrap_or_else(|| self.hole(node));
        self.append(operands[0], value, node);
        None
    }

    fn concatenation(
        &mut self,
        parts: &[Node],
        separator: Option<&HostString>,
    ) -> Option<HostString> {
        let values = Vec::from_iter(parts.iter().map(|&part| self.value(part)));
        values.iter().any(Option::is_some).then_some(())?;
        // As in `"cannot build: " + source`.
        let is_prose = |value: &HostString| {
            value.text.text().contains(char::is_alphabetic) && !code::may_be_code(value.text.text())
        };
        let is_whole_program = |value: &HostString| {
            code::defines_kernel(value.text.text()) && code::is_balanced(value.text.text())
        };
        if let [Some(first), rest @ ..] = &values[..]
            && is_prose(first)
            && !first.text.text().contains("kernel")
            && rest.iter().flatten().any(is_whole_program)
        {
            self.strings.extend(values.into_iter().flatten());
            return None;
        }
        let mut whole = HostString::default();
        for (index, (&part, value)) in parts.iter().zip(values).enumerate() {
            separator
                .filter(|_| index > 0)
                .into_iter()
                .for_each(|separator| whole.text.append(&separator.text));
            match value {
                None if self.written(part).ends_with("endl") => {
                    whole.text.push("\n", self.file, part.byte_range(), None)
                }
                // A skipped branch or an `#include` is no part of the words around it.
                None if self.written(part).starts_with('#') => {
                    let gap = if whole.text.text().ends_with('\n') { "\n" } else { " " };
                    whole.text.push(" ", self.file, part.byte_range(), None);
                    whole.append(&self.hole(part));
                    whole.text.push(gap, self.file, part.byte_range(), None);
                }
                value => whole.append(&value.unwrap_or_else(|| self.hole(part))),
            }
        }
        Some(whole)
    }

    /// An array of C, which is one program unless each of its strings could be one.
    fn lines(&mut self, array: Node) -> Option<HostString> {
        let mut values =
            Vec::from_iter(children(array).into_iter().filter_map(|it| self.value(it)));
        if !values.is_empty() && self.has_directive(array) {
            values.iter_mut().for_each(|value| value.has_other_forms = true);
        }
        let programs = values
            .iter()
            .filter(|it| code::defines_kernel(it.text.text()) && code::is_balanced(it.text.text()));
        if programs.count() > 0 && values.len() > 1 {
            self.strings.extend(values);
            return None;
        }
        values.into_iter().reduce(|mut whole, line| {
            whole.append(&line);
            whole
        })
    }

    fn call(&mut self, function: Node, arguments: Node) -> Option<HostString> {
        let (name, receiver) = (last_name(self.written(function)), tree::receiver(function));
        let list = children(arguments);
        match (name, receiver, &list[..]) {
            (_, Some(receiver), &[added])
                if APPENDERS.contains(&name) && self.language != Language::Python =>
            {
                let value = self.value(added).unwrap_or_else(|| self.hole(added));
                self.append(receiver, value, added);
                return None;
            }
            ("join", Some(separator), &[items]) if matches!(items.kind(), "list" | "tuple") => {
                let separator = self.value(separator);
                return self.concatenation(&children(items), separator.as_ref());
            }
            (_, _, &[only])
                if TRANSPARENT.contains(&name)
                    && receiver.is_none_or(|it| self.written(it) == "textwrap") =>
            {
                return self.value(only);
            }
            _ => {}
        }
        let subject = self.value(receiver.unwrap_or(function)).filter(|_| receiver.is_some());
        let mut values = Vec::from_iter(list.iter().filter_map(|&argument| self.value(argument)));
        if subject.is_none() && SEARCHES.contains(&name) {
            self.handling.searched.extend(values.first().map(|it| it.text.text().to_owned()));
        }
        if fills_buffer(name) {
            let pieces = values.iter().flat_map(|value| &value.pieces);
            self.handling.buffers.extend(pieces.map(|&start| (start..start + 1, 0)));
        }
        if name.ends_with("printf") && values.is_empty() {
            list.iter().for_each(|&argument| self.note_unknown_format(argument));
        }
        let result = match (name, subject) {
            ("format", Some(format)) => Some(format.map(template::braces)),
            ("replace", Some(text)) => {
                let placeholder =
                    list.first().filter(|it| it.kind().contains("string")).and(values.first());
                Some(match placeholder {
                    Some(it) => text.map(|text| template::replacing(text, it.text.text())),
                    None => HostString { has_other_forms: true, ..text },
                })
            }
            (_, Some(text)) if TRANSPARENT.contains(&name) => Some(text),
            (_, None) if !values.is_empty() && name.ends_with("printf") => {
                let format = values.remove(0).map(template::printf);
                values.push(format);
                None
            }
            ("format", None) if !values.is_empty() => Some(values.remove(0).map(template::braces)),
            (_, subject) => {
                values.extend(subject);
                None
            }
        };
        self.strings.extend(values);
        result
    }

    /// Rust's parser gives a macro's arguments as bare tokens.
    fn macro_call(&mut self, name: &str, tokens: Node) -> Option<HostString> {
        let tokens = children(tokens);
        match name.rsplit(':').next() {
            Some("concat") => self.concatenation(&tokens, None),
            Some("format" | "formatdoc" | "write" | "writeln") => {
                let mut values = self.values(&tokens).into_iter();
                let format = values.next().map(|format| format.map(template::braces));
                self.strings.extend(values);
                format
            }
            _ => {
                let values = self.values(&tokens);
                self.strings.extend(values);
                None
            }
        }
    }

    /// The variable that a declarator or the left side of an assignment names.
    fn name(&self, mut target: Node) -> &'a str {
        while let Some(inner) = target.child_by_field_name("declarator") {
            target = inner;
        }
        self.written(target)
    }

    fn assign(&mut self, target: Node, source: Node, is_appended: bool) {
        // `std::string source("...")`
        let source = match children(source)[..] {
            [only] if source.kind() == "argument_list" => only,
            _ => source,
        };
        let value = self.value(source);
        if value.is_some() {
            let name = last_name(self.name(target)).to_owned();
            self.handling.assigned.push((source.byte_range(), name));
        }
        if let Some(size) = target.child_by_field_name("size") {
            let size = self.written(size).parse().unwrap_or_default();
            self.handling.buffers.push((source.byte_range(), size));
        }
        if is_appended {
            let value = value.unwrap_or_else(|| self.hole(source));
            return self.append(target, value, source);
        }
        self.set(self.name(target), value);
    }

    fn set(&mut self, name: &'a str, value: Option<HostString>) {
        let block = self.block();
        let Some(Scope { variables, .. }) = self.scopes.last_mut() else { return };
        let earlier = variables.remove(name);
        let depends_on_branch = earlier.as_ref().is_some_and(|earlier| earlier.block != block);
        self.strings.extend(earlier.and_then(|earlier| earlier.value));
        let (value, alternative) = if depends_on_branch { (None, value) } else { (value, None) };
        self.strings.extend(alternative);
        variables.insert(name, Variable { value, block });
    }

    fn append(&mut self, target: Node, mut added: HostString, source: Node) {
        let (name, block) = (self.name(target), self.block());
        let (hole, file) = (self.hole(source), self.file);
        let Some(Scope { variables, .. }) = self.scopes.last_mut() else { return };
        match variables.get_mut(name) {
            Some(Variable { value: Some(text), block: own }) if *own == block => {
                text.append(&added)
            }
            Some(Variable { value: Some(text), .. }) => {
                // What a branch or a loop adds is whole lines, if it has any.
                let line_end = if added.text.text().contains(['\n', ';']) { "\n" } else { "" };
                text.text.push(line_end, file, source.byte_range(), None);
                text.append(&hole);
                text.text.push(line_end, file, source.byte_range(), None);
                self.strings.push(HostString { follows_unseen_text: true, ..added });
            }
            _ => {
                added.follows_unseen_text = true;
                variables.insert(name, Variable { value: Some(added), block });
            }
        }
    }

    /// The parser leaves the body of a macro as text.
    fn define(&mut self, name: Node, body: Node) {
        let is_string = self
            .written(body)
            .trim_start_matches(['\\', '\r', '\n', ' ', '\t', 'R'])
            .starts_with('"');
        if is_string
            && self.parser.set_included_ranges(&[body.range()]).is_ok()
            && let Some(tree) = self.parser.parse(self.file.text(), None)
        {
            let (mut node, earlier) = (tree.root_node(), self.strings.len());
            while let ([only], false) = (&children(node)[..], node.kind().contains("string")) {
                node = *only;
            }
            let value = self.value(node).or_else(|| self.strings.drain(earlier..).next());
            self.set(self.written(name), value);
        }
    }
}
