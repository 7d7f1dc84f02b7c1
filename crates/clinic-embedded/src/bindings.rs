//! Where each variable of a host file gets a value. The evaluator reads the file from top to bottom, so it
//! needs this table to know of a later assignment, or of a parameter that hides a global variable.

use std::collections::HashMap;

use clinic_syntax::limits;
use tree_sitter::Node;

use crate::Language;
use crate::handling::fills_buffer;
use crate::tree::{FUNCTIONS, children, last_name, receiver};

/// The methods of C++ and Rust that add to the end of a string.
pub(crate) const APPENDERS: [&str; 2] = ["append", "push_str"];
/// The methods of C++ and Rust that change a string in other ways.
const MUTATORS: [&str; 8] =
    ["assign", "clear", "erase", "insert", "insert_str", "replace_range", "swap", "truncate"];

/// All the places at which one function, or the top level of the file, gives a variable a value.
#[derive(Default)]
pub(crate) struct Binding {
    pub(crate) count: usize,
    /// The offset at which the last of them ends.
    pub(crate) last_end: usize,
    /// The evaluator cannot follow one of them, such as a parameter or the target of a loop.
    pub(crate) is_opaque: bool,
}

/// The key is the id of the function's or the file's node, and the variable's name.
pub(crate) type Bindings<'a> = HashMap<(usize, &'a str), Binding>;

pub(crate) fn find<'a>(root: Node, text: &'a str, language: Language) -> Bindings<'a> {
    let mut finder = Finder { text, language, scopes: vec![root.id()], found: Bindings::new() };
    finder.visit(root);
    finder.found
}

struct Finder<'a> {
    text: &'a str,
    language: Language,
    scopes: Vec<usize>,
    found: Bindings<'a>,
}

impl<'a> Finder<'a> {
    fn visit(&mut self, node: Node) {
        let is_function = FUNCTIONS.contains(&node.kind());
        self.scopes.extend(is_function.then(|| node.id()));
        self.note(node);
        limits::with_stack(|| children(node).into_iter().for_each(|child| self.visit(child)));
        self.scopes.pop_if(|_| is_function);
    }

    /// Returns `None` where a node lacks the part that would bind a name.
    fn note(&mut self, node: Node) -> Option<()> {
        let field = |name| node.child_by_field_name(name);
        let is_pattern = |it: Node| it.kind().contains("pattern") || it.kind().contains("tuple");
        match node.kind() {
            "as_pattern_target"
            | "case_pattern"
            | "closure_parameters"
            | "import_statement"
            | "import_from_statement"
            | "lambda_parameters"
            | "match_pattern"
            | "parameters" => {
                self.bind(node, node, true);
            }
            // At the top level, the list belongs to a prototype.
            "parameter_list" if self.scopes.len() > 1 => self.bind(node, node, true),
            "for_statement" | "for_in_clause" => self.bind(field("left")?, node, true),
            "for_expression" | "let_condition" => self.bind(field("pattern")?, node, true),
            "for_range_loop" => self.bind(field("declarator")?, node, true),
            "named_expression" => self.bind(field("name")?, node, true),
            "global_statement" | "nonlocal_statement" => self.bind_in_outer_scopes(node),
            "const_item" | "preproc_def" | "static_item" => self.bind(field("name")?, node, false),
            "let_declaration" => self.bind(field("pattern")?, node, is_pattern(field("pattern")?)),
            "init_declarator" => self.bind(field("declarator")?, node, false),
            "declaration" => {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    if declarator.kind() != "init_declarator" {
                        self.bind(declarator, node, false);
                    }
                }
            }
            "assignment" | "assignment_expression" if is_pattern(field("left")?) => {
                self.bind(field("left")?, node, true);
            }
            "assignment" | "assignment_expression" => self.write(field("left")?, node, false),
            "augmented_assignment" | "compound_assignment_expr" => {
                self.write(field("left")?, node, false);
            }
            "binary_expression" => match field("operator")?.kind() {
                "<<" => self.write(field("left")?, node, false),
                ">>" => self.write(field("right")?, node, true),
                _ => {}
            },
            "reference_expression" if node.named_child(0)?.kind() == "mutable_specifier" => {
                self.write(field("value")?, node, true);
            }
            "call_expression" => match last_name(self.written(field("function")?)) {
                name if APPENDERS.contains(&name) => {
                    self.write(receiver(field("function")?)?, node, false);
                }
                name if MUTATORS.contains(&name)
                    || (name == "replace" && self.language == Language::Cpp) =>
                {
                    self.write(receiver(field("function")?)?, node, true);
                }
                name if fills_buffer(name) => {
                    self.write(*children(field("arguments")?).first()?, node, true);
                }
                _ => {}
            },
            _ => {}
        }
        Some(())
    }

    fn written(&self, node: Node) -> &'a str {
        &self.text[node.byte_range()]
    }

    /// The names that a pattern, a declarator or a list of parameters introduces.
    fn names(&self, target: Node) -> Vec<&'a str> {
        let (mut names, mut open) = (Vec::new(), vec![target]);
        while let Some(node) = open.pop() {
            names.extend((node.kind() == "identifier").then(|| self.written(node)));
            let uses = ["default_value", "parameters", "size", "type", "value"]
                .map(|field| node.child_by_field_name(field));
            open.extend(children(node).into_iter().filter(|&child| !uses.contains(&Some(child))));
        }
        names
    }

    fn scope(&self) -> usize {
        self.scopes[self.scopes.len() - 1]
    }

    fn bind(&mut self, target: Node, statement: Node, is_opaque: bool) {
        for name in self.names(target) {
            let binding = self.found.entry((self.scope(), name)).or_default();
            binding.count += 1;
            binding.last_end = binding.last_end.max(statement.end_byte());
            binding.is_opaque |= is_opaque;
        }
    }

    /// A function may run at any time, so a variable that it assigns has no known value outside it.
    fn bind_in_outer_scopes(&mut self, target: Node) {
        for name in self.names(target) {
            for &scope in &self.scopes[..self.scopes.len() - 1] {
                self.found.entry((scope, name)).or_default().is_opaque = true;
            }
        }
    }

    /// An assignment, which declares a local variable in Python only.
    fn write(&mut self, target: Node, statement: Node, is_opaque: bool) {
        if target.kind() != "identifier" {
            return;
        }
        let is_declared = self.found.contains_key(&(self.scope(), self.written(target)));
        if !is_declared && self.language != Language::Python {
            self.bind_in_outer_scopes(target);
        }
        self.bind(target, statement, is_opaque);
    }
}
