//! Each edit lands on the right tokens.

use std::rc::Rc;

use clinic_analysis::program::ProgramView;
use clinic_rewrite::Editor;
use clinic_sema::tree::Expr;
use clinic_sema::{Id, Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

/// `source` after `edit` of the outermost expression that is spelt `expr`, without white space.
fn edited(source: &str, expr: &str, edit: impl FnOnce(&mut Editor, Id<Expr>)) -> String {
    let mut workspace = Workspace::new(Disk);
    let source = Rc::new(Source::new("k.cl", source));
    let unit = analyse(&mut workspace, source, &Options::parse(""), &Target::default());
    let program = &ProgramView::new(&unit, &workspace.symbols);
    let mut expressions = unit.tree.expressions.entries();
    let (expr, _) = expressions
        .rfind(|(_, it)| bare(&Editor::new(program).original(it.tokens)) == expr)
        .unwrap();
    let (mut editor, mut text) = (Editor::new(program), String::new());
    edit(&mut editor, expr);
    editor.print(&mut text);
    bare(&text)
}

fn bare(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn the_later_wrap_is_the_outer() {
    let text = edited("int f(int n) { return n + 1; }", "n+1", |editor, sum| {
        editor.wrap(sum, "inner(", ")");
        editor.wrap(sum, "outer[", "]");
    });
    assert_eq!(text, bare("int f(int n) { return outer[inner(n + 1)]; }"));
}

#[test]
fn only_the_devices_own_macros_stay_unexpanded() {
    let text = edited("#define TWO 2\nfloat f() { return TWO * INFINITY; }", "2", |_, _| {});
    assert_eq!(text, bare("float f() { return 2 * INFINITY; }"));
}

#[test]
fn a_spilled_call_evaluates_its_arguments_in_place() {
    let text = edited("int f(int n) { return (min)(n++, 2); }", "(min)(n++,2)", |editor, call| {
        let spilled = editor.spill(call);
        let changed = spilled.with(1, "3");
        editor.replace_call(spilled, changed + ";");
    });
    let block = "({ int __clinic_a1 = (n++); int __clinic_a2 = (2); min(__clinic_a1, 3); })";
    assert_eq!(text, bare(&format!("int f(int n) {{ return {block}; }}")));
}

#[test]
fn a_call_is_extended_once() {
    let text = edited("int g(void); int f() { return g(); }", "g()", |editor, call| {
        editor.extend_arguments(call, "first");
        editor.extend_arguments(call, "second");
    });
    assert_eq!(text, bare("int g(void); int f() { return g(first); }"));
}

#[test]
fn an_attribute_is_removed_but_not_a_word_in_anothers_arguments() {
    let source = |list| {
        format!("__attribute__(({list}, aligned(sizeof(const int)))) int f() {{ return 1; }}")
    };
    let text =
        edited(&source("__const__, const"), "1", |editor, _| editor.remove_attributes(&["const"]));
    assert_eq!(text, bare(&source(",")));
}

#[test]
fn an_anonymous_structure_gets_a_tag_when_it_is_named() {
    let source = "typedef struct { int a; } S; S f(S s) { return s; }";
    let text = edited(source, "s", |editor, value| editor.after_evaluating(value, "v", "use(v)"));
    let expected = "typedef struct __clinic_tag1 { int a; } S;
        S f(S s) { return ({ struct __clinic_tag1 v = (s); use(v); v; }); }";
    assert_eq!(text, bare(expected));
}
