//! From preprocessed tokens to a typed tree, in one pass. This crate knows nothing of rules or drivers.
//!
//! `parse` follows the grammar and calls `check`, which gives each construct its meaning and
//! builds its node. Broken input gives a tree and problems.

#![forbid(unsafe_code)]

mod arena;
pub mod builtins;
mod check;
pub mod codes;
mod dialect;
pub mod evaluate;
mod parse;
mod predefined;
mod problem;
pub mod target;
pub mod tree;
pub mod types;

use std::rc::Rc;

use clinic_syntax::{Options, Preprocessed, Source, Workspace};

pub use arena::{Arena, Id, List};
pub use problem::{Cause, Destination, Problem};
pub use target::Target;

use self::dialect::Dialect;
use self::tree::Tree;
use self::types::Types;

/// All that is known about one program.
pub struct Unit {
    pub source: Preprocessed,
    pub tree: Tree,
    pub types: Types,
    /// The preprocessor's, then the checker's.
    pub problems: Vec<Problem>,
}

pub fn analyse(
    workspace: &mut Workspace,
    main: Rc<Source>,
    options: &Options,
    target: &Target,
) -> Unit {
    let dialect = Dialect::new(target, options);
    let mut source = preprocess_as(&dialect, workspace, main, options, target);
    let mut problems: Vec<Problem> =
        std::mem::take(&mut source.diagnostics).into_iter().map(Problem::from).collect();
    let mut checker = check::Checker::new(&source, &mut workspace.symbols, &dialect);
    if !source.stopped {
        checker = parse::program(checker);
    }
    let (tree, types) = checker.finish(&mut problems);
    Unit { source, tree, types, problems }
}

/// The first step of [`analyse`] alone.
pub fn preprocess(
    workspace: &mut Workspace,
    main: Rc<Source>,
    options: &Options,
    target: &Target,
) -> Preprocessed {
    preprocess_as(&Dialect::new(target, options), workspace, main, options, target)
}

fn preprocess_as(
    dialect: &Dialect,
    workspace: &mut Workspace,
    main: Rc<Source>,
    options: &Options,
    target: &Target,
) -> Preprocessed {
    let habits = clinic_syntax::Habits {
        operators: &target.operators,
        searches_working_folder_first: target.has(target::Quirk::WorkingFolderFirst),
    };
    clinic_syntax::preprocess(
        workspace,
        main,
        Rc::new(predefined::macros(dialect)),
        habits,
        options,
    )
}
