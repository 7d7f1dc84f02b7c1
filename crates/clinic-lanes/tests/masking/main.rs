//! The masking pass, with no driver.

mod obstacles;
mod text;
#[cfg(target_os = "linux")]
mod threads;

use std::rc::Rc;

use clinic_analysis::Calls;
use clinic_analysis::program::ProgramView;
use clinic_lanes::{ActiveMask, Masking};
use clinic_rewrite::Editor;
use clinic_sema::{Target, analyse};
use clinic_syntax::{Disk, Options, Source, Workspace};

const MASK: ActiveMask = ActiveMask::kept_in("mask");

/// `source` with every function masked that can be, and the text of each function's obstacle.
fn masked(source: &str) -> (String, Vec<String>) {
    let mut workspace = Workspace::new(Disk);
    let source = Rc::new(Source::new("k.cl", source));
    let unit =
        analyse(&mut workspace, source, &Options::parse("-cl-std=CL2.0"), &Target::default());
    assert!(!unit.problems.iter().any(|problem| problem.diagnostic.is_error()));
    let program = &ProgramView::new(&unit, &workspace.symbols);
    let calls = Calls::new(program, false);
    let masking = Masking::plan(program, &calls, clinic_lanes::Copies::Native, |_| true);
    let (mut editor, mut text, mut obstacles) = (Editor::new(program), String::new(), Vec::new());
    for body in &calls.bodies {
        masking.apply(program, body.function, MASK, &mut editor);
        obstacles.extend(masking.obstacle(body.function).map(|tokens| editor.original(tokens)));
    }
    editor.print(&mut text);
    (text, obstacles)
}
