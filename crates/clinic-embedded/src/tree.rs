//! The syntax tree of a host file.

use tree_sitter::{Node, Parser, Tree};

use crate::{Language, adjacent};

/// The kinds of node that have variables of their own.
pub(crate) const FUNCTIONS: [&str; 3] =
    ["function_definition", "function_item", "lambda_expression"];

pub(crate) fn parser(language: Language) -> Parser {
    let mut parser = Parser::new();
    let grammar = match language {
        Language::Cpp => tree_sitter_cpp::LANGUAGE,
        Language::Python => tree_sitter_python::LANGUAGE,
        Language::Rust => tree_sitter_rust::LANGUAGE,
    };
    parser.set_language(&grammar.into()).expect("the grammars suit this tree-sitter");
    parser
}

pub(crate) fn parse(text: &str, language: Language) -> Option<Tree> {
    let mut parser = parser(language);
    let tree = parser.parse(text, None)?;
    let simpler = (language == Language::Cpp && tree.root_node().has_error())
        .then(|| adjacent::simplified(text, &tree));
    simpler.flatten().and_then(|text| parser.parse(text, None)).or(Some(tree))
}

/// How many places of `text` do not parse.
pub(crate) fn count_errors(text: &str, language: Language) -> usize {
    let tree = parse(text, language);
    let (mut open, mut errors) = (Vec::from_iter(tree.as_ref().map(Tree::root_node)), 0);
    while let Some(node) = open.pop() {
        errors += usize::from(node.is_error() || node.is_missing());
        open.extend(node.children(&mut node.walk()).filter(Node::has_error));
    }
    errors
}

/// The named children of `node`, without comments.
pub(crate) fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk())
        .filter(|child| !child.kind().ends_with("comment"))
        .collect()
}

/// The last name of a path such as `self.source`, `this->source` or `std::format`.
pub(crate) fn last_name(path: &str) -> &str {
    path.rsplit(['.', ':', '>']).next().unwrap_or_default()
}

/// The object whose method `function` is.
pub(crate) fn receiver(function: Node) -> Option<Node> {
    ["object", "argument", "value"].into_iter().find_map(|it| function.child_by_field_name(it))
}
