//! Rewrites one kernel, and the functions that it calls, to log their paths.
//!
//! Every such function gains a parameter that points to the work-item's place in the log. The other
//! functions lose their bodies, which the driver then need not compile.

mod accesses;
mod arithmetic;
mod atomics;
mod obstacles;
mod walk;

use std::fmt::Write;

use clinic_analysis::program::{Key, ProgramView, key};
use clinic_analysis::{Body, Calls, PointsTo};
use clinic_rewrite::{Editor, PRELUDE};
use clinic_sema::Unit;
use clinic_sema::tree::{ExprKind, Function, Role};
use clinic_syntax::{InclusionId, Interner, Options, Preprocessed, Symbol};
use rustc_hash::FxHashSet;

use self::atomics::Dependences;
use self::walk::Walker;
use crate::log::{ADDRESS_BITS, ARGUMENTS, MOST_SITES, first_chunk};
use crate::{Listing, TracedKernel};

const KERNEL_PARAMETERS: &str = "__global ulong *__clinic_trace_log, uint4 __clinic_trace_request";
const BEGIN: &str = "__clinic_tracer __clinic_the_tracer, *__clinic_trace = &__clinic_the_tracer; \
    __clinic_trace_begin(__clinic_trace, __clinic_trace_log, __clinic_trace_request);";

impl TracedKernel {
    /// `None` if the unit does not define the kernel. If the unit has been repaired, `written` is what
    /// the listing is to show. The error says why the kernel cannot be traced.
    pub fn new(
        unit: &Unit,
        symbols: &Interner,
        options: &Options,
        written: Option<&Preprocessed>,
        name: &str,
    ) -> Option<Result<Self, String>> {
        let program = ProgramView::new(unit, symbols);
        let is_it =
            |it: &&Function| it.is_kernel && it.body.is_some() && program.exported_name(it) == name;
        let kernel = unit.tree.functions.iter().find(is_it)?;
        Some(rewrite(&program, kernel, options, written.unwrap_or(&unit.source)))
    }
}

fn rewrite(
    program: &ProgramView,
    kernel: &Function,
    options: &Options,
    written: &Preprocessed,
) -> Result<TracedKernel, String> {
    let calls = Calls::new(program, false);
    let reach = callees_first(&calls, kernel);
    obstacles::check(program, kernel, &reach)?;
    let is_own = |body: &&&Body| !clinic_lanes::is_added_function(program, body.function);
    let traced = Vec::from_iter(reach.iter().filter(is_own).copied());

    let (mut editor, points_to) = (Editor::new(program), PointsTo::new(program, &calls));
    let mut walker = Walker::new(program, &mut editor, &traced);
    let lines = Vec::from_iter(traced.iter().map(|body| walker.function(body)));
    let claimed_by = walker.claimed_stores(&Dependences::new(program, &points_to, &reach));
    let (places, sites, blocks, gaps) = walker.finish();
    if sites.len() > MOST_SITES {
        return Err(format!("it has over {MOST_SITES} blocks and accesses"));
    }
    kernel.body.into_iter().for_each(|block| editor.prepend(block, begin(program, kernel)));
    extend_signatures(program, &traced, &mut editor);
    remove_other_bodies(program, &reach, &mut editor);

    let parameters = program.parameters(kernel);
    let mut text = clinic_rewrite::undefinitions(options);
    _ = writeln!(text, "#define __CLINIC_ADDRESS_BITS {ADDRESS_BITS}");
    _ = writeln!(text, "#define __CLINIC_FIRST_CHUNK {}", first_chunk(parameters.len()));
    text.extend([PRELUDE, include_str!("trace.cl")]);
    text += &clinic_rewrite::kernel_names_freed(program);
    editor.print(&mut text);
    Ok(TracedKernel {
        name: program.exported_name(kernel).to_owned(),
        source: program.source.map[InclusionId::MAIN]
            .source
            .encoding()
            .for_driver(&text)
            .into_owned(),
        buffers: parameters.iter().map(|&it| accesses::is_buffer(program, it)).collect(),
        written: accesses::written_parameters(program, &points_to, kernel, &reach),
        listing: Listing::new(written, &lines),
        gaps,
        may_spin: atomics::may_spin(program, &reach),
        claimed_by,
        lines: places,
        sites,
        blocks,
    })
}

/// A post-order of the call graph. OpenCL C has no recursion.
fn callees_first<'a>(calls: &'a Calls, kernel: &Function) -> Vec<&'a Body<'a>> {
    let (mut order, mut seen) = (Vec::new(), FxHashSet::from_iter([key(kernel)]));
    let mut open = Vec::from_iter(calls.body(kernel).map(|body| (body, body.callees.iter())));
    while let Some((body, callees)) = open.last_mut() {
        match callees.find(|callee| seen.insert(key(callee))) {
            Some(callee) => open.extend(calls.body(callee).map(|it| (it, it.callees.iter()))),
            None => {
                order.push(*body);
                open.pop();
            }
        }
    }
    order
}

/// The kernel's first statements.
fn begin(program: &ProgramView, kernel: &Function) -> String {
    let mut addresses = String::new();
    for (word, &parameter) in (ARGUMENTS..).zip(program.parameters(kernel)) {
        let (variable, name) = (program.variable(parameter), program.variable_name(parameter));
        let is_buffer = accesses::is_buffer(program, parameter);
        let address = if is_buffer && variable.name.symbol != Symbol::EMPTY { name } else { "-1" };
        _ = write!(
            addresses,
            "__clinic_trace_tell(__clinic_trace_log, __clinic_trace->owner, {word}, (size_t){address});"
        );
    }
    BEGIN.to_owned() + &addresses
}

/// Extends every declaration, and the calls that are never made, as in `sizeof`.
fn extend_signatures(program: &ProgramView, traced: &[&Body], editor: &mut Editor) {
    let keys = FxHashSet::<Key>::from_iter(traced.iter().map(|body| key(body.function)));
    let names = FxHashSet::from_iter(traced.iter().map(|body| body.function.name.symbol));
    let kernel = traced.last().map(|body| body.function.name.symbol);
    for declarator in program.tree.declarators.iter() {
        let name = declarator.name;
        if names.contains(&name.symbol)
            && declarator.role == Role::Object
            && declarator.parameters.is_some()
        {
            let is_kernel = kernel == Some(name.symbol);
            editor.extend_parameters(
                name,
                if is_kernel { KERNEL_PARAMETERS } else { "__clinic_tracer *__clinic_trace" },
            );
            // The place in the log then stays in registers, and PoCL still finds its local variables.
            if !is_kernel && keys.contains(&name.token) {
                editor.wrap(name, "__attribute__((always_inline))", "");
            }
        }
    }
    for (call, expr) in program.tree.expressions.entries() {
        if let ExprKind::Call(callee, _) = expr.kind
            && names.contains(&program.function(callee).name.symbol)
        {
            editor.extend_arguments(call, "0");
        }
    }
    editor.remove_attributes(&["const", "pure", "noinline"]);
}

fn remove_other_bodies(program: &ProgramView, reach: &[&Body], editor: &mut Editor) {
    let kept = FxHashSet::from_iter(reach.iter().map(|body| key(body.function)));
    let others = program.tree.functions.iter().filter(|function| !kept.contains(&key(function)));
    for block in others.filter_map(|function| function.body) {
        editor.wrap(block, "\n#if 0\n", "\n#endif\n;");
    }
}
