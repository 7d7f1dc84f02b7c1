//! Rewrites a unit to run as if in lock-step: adds the waits that order its exchanges, and masks
//! wherever work-items may diverge on the way to a wait or a cross-lane call.

use std::fmt::Write;

use clinic_analysis::accesses::AccessKind;
use clinic_analysis::program::{Loop, Node, ProgramView, key};
use clinic_analysis::uniformity::Uniformity;
use clinic_analysis::{Body, Calls};
use clinic_rewrite::{Editor, PRELUDE, is_value};
use clinic_sema::Id;
use clinic_sema::builtins::{Effect, Scope};
use clinic_sema::tree::{ExprKind, Function, Role, Stmt, Tokens};
use clinic_sema::types::Space;
use rustc_hash::FxHashSet;

use crate::convergence::{Convergence, Lanes, crosses_lanes};
use crate::markers::{Lowered, PREFIX};
use crate::predication::Predication;
use crate::{ActiveMask, LATCH, Masking, RUNTIME, Waits, fragile_loops};

const MASK: ActiveMask = ActiveMask::kept_in("(*__clinic_own_mask)").voting();

/// The device, and the cross-lane functions that it has been supplied.
#[derive(Clone, Copy)]
pub struct Machine {
    /// The device's compiler accepts inline PTX.
    pub has_warps: bool,
    /// The scope that must reach each cross-lane call together. `None` if those calls need no
    /// masks.
    pub calls: Option<Scope>,
    /// The unit is compiled to an object, which others may call into.
    pub is_linked: bool,
    /// PoCL turns a group into loops between barriers, and gets some correct code wrong.
    pub is_pocl: bool,
}

pub struct Lowering {
    machine: Machine,
    masking: Masking,
    /// The loops that get a [`LATCH`].
    loops: Vec<Loop>,
    /// The bodies of the masked kernels.
    kernels: Vec<(Id<Stmt>, Lowered)>,
}

impl Lowering {
    /// `uniformity` may be for sub-groups instead of work-groups if those are whole warps and no
    /// operation spans more lanes. The error is a construct that cannot be predicated.
    pub fn plan(
        program: &ProgramView,
        calls: &Calls,
        uniformity: &Uniformity,
        waits: &Waits,
        machine: Machine,
    ) -> Result<Self, Tokens> {
        let lanes =
            Lanes { uniformity, waits, calls: machine.calls, guards_joins: machine.is_pocl };
        let convergence = Convergence::new(program, calls, Some(lanes), crate::Copies::Native);
        let is_divergent = |call| crosses_lanes(program, call) && !uniformity.is_converged(call);
        let needs_edit = |&node: &Node| {
            waits.of_node(node).is_some()
                || (machine.calls.is_some() && node.expr().is_some_and(is_divergent))
        };
        let masking = Masking::of(&convergence, calls, |function| {
            function.is_kernel
                && calls.reach(function).iter().flat_map(|body| &body.nodes).any(needs_edit)
        });
        let is_barrier = |node| machine.is_pocl && waits.of_node(node).is_some();
        let mut loops = fragile_loops(program, calls, is_barrier);
        // A masked loop needs no latch: each iteration ends with a vote, which LLVM cannot merge
        // with code before the loop.
        loops.retain(|it| uniformity.is_executed_together(it.body));
        let may_diverge = |call| {
            matches!(program.effect(call), Some(Effect::Barrier(Scope::WorkGroup)))
                && !uniformity.is_converged(call)
        };
        let kernels = calls.bodies.iter().map(|body| body.function);
        let kernels =
            kernels.filter(|it| it.is_kernel && masking.is_masked(it)).filter_map(|kernel| {
                let mut all = calls.reach(kernel).into_iter().flat_map(Body::expressions);
                let way =
                    if all.any(may_diverge) { Lowered::OverBarriers } else { Lowered::Faithfully };
                Some((kernel.body?, way))
            });
        let kernels = kernels.collect();
        match masking.obstacles.values().min() {
            Some(&obstacle) => Err(obstacle),
            None => Ok(Self { machine, masking, loops, kernels }),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.masking.is_empty()
    }

    /// Whether any function needs an active mask, and not just waits.
    pub fn has_masks(&self) -> bool {
        self.masking.masked.values().any(|function| function.has_mask())
    }

    /// The unit's preprocessed tokens with the edits. It goes after the supplied functions. `space`
    /// gives the white space before each token.
    pub fn text(
        &self,
        program: &ProgramView,
        calls: &Calls,
        space: impl FnMut(u32) -> String,
    ) -> String {
        let (mut editor, mut text) = (Editor::new(program), String::new());
        if self.machine.has_warps {
            text += "#define __CLINIC_WARPS\n";
        }
        text.extend([PRELUDE, RUNTIME, include_str!("lower.cl")]);
        let kernels = calls
            .bodies
            .iter()
            .filter(|it| it.function.is_kernel && self.masking.is_masked(it.function));
        let mut seen = FxHashSet::default();
        for body in kernels
            .flat_map(|kernel| calls.reach(kernel.function))
            .filter(|it| seen.insert(key(it.function)))
        {
            if self.machine.is_pocl {
                pin_loads(program, body, &mut editor);
            }
            editor.parenthesize_vector_casts(body);
        }
        let holders = self.holders(program);
        self.hand_down(program, &holders, &mut editor);
        if !holders.is_empty() {
            let is_active = MASK.is_active();
            _ = writeln!(text, "#undef CLINIC_IS_ACTIVE\n#define CLINIC_IS_ACTIVE ({is_active})");
        }
        for (id, function) in program.tree.functions.entries() {
            self.masking.apply(program, function, MASK, &mut editor);
            if let Some(block) =
                function.body.filter(|_| function.is_kernel && holders.contains(&id))
            {
                editor.prepend(block, self.begin());
            }
        }
        self.kernels.iter().for_each(|&(block, way)| editor.prepend(block, way.marker()));
        for &Loop { step, body, .. } in &self.loops {
            match step {
                Some(step) => editor.wrap(step, "", format!(", {LATCH}")),
                None => editor.wrap(body, "{", format!("{LATCH}; }}")),
            }
        }
        editor.print_spaced(&mut text, space);
        text.replace("__clinic_", PREFIX)
    }

    fn begin(&self) -> String {
        let counts = self.masking.masked.values().flat_map(|function| &function.predications);
        let counts = { counts }.any(|it| matches!(it, Predication::Loop { .. }));
        let start = match counts && !self.machine.has_warps {
            true => MASK.begin(),
            false => format!("{} = 0;", MASK.waits_for()),
        };
        format!(
            "{} __clinic_the_mask, *__clinic_own_mask = &__clinic_the_mask; {start}",
            ActiveMask::TYPE
        )
    }

    /// The functions that need the mask, for themselves or for one that they call.
    fn holders(&self, program: &ProgramView) -> FxHashSet<Id<Function>> {
        if !self.has_masks() {
            return FxHashSet::default();
        }
        let masked = self.masking.masked.values().filter(|function| function.has_mask());
        let masked = masked.map(|function| program.stmt(function.body).tokens.start);
        let calls = program.builtin_calls().filter(|&(call, ..)| crosses_lanes(program, call));
        let users = Vec::from_iter(masked.chain(calls.map(|(.., token)| token)));
        program.leading_to(&users).into_iter().collect()
    }

    /// Passes the mask to the `holders` as a further parameter. Declarations are found by name, so
    /// all overloads get it.
    fn hand_down(
        &self,
        program: &ProgramView,
        holders: &FxHashSet<Id<Function>>,
        editor: &mut Editor,
    ) {
        let helpers = holders.iter().map(|&id| program.function(id)).filter(|it| !it.is_kernel);
        let names: FxHashSet<_> = helpers.map(|helper| helper.name.symbol).collect();
        // Another unit's call lacks the argument, so it must fail to link.
        let rename = |editor: &mut Editor, token: u32| {
            if self.machine.is_linked {
                let name = program.name(program.token(token).symbol);
                editor.replace(Tokens::from(token), format!("__clinic_masked_{name}"));
            }
        };
        for declarator in names.iter().flat_map(|&name| program.declarators_of(name)) {
            if declarator.role == Role::Object && declarator.parameters.is_some() {
                let parameter = format!("{} *__clinic_own_mask", ActiveMask::TYPE);
                editor.extend_parameters(declarator.name, parameter);
                rename(editor, declarator.name.token);
            }
        }
        for (call, expr) in program.tree.expressions.entries() {
            if let ExprKind::Call(callee, _) = expr.kind
                && names.contains(&program.function(callee).name.symbol)
            {
                editor.extend_arguments(
                    call,
                    if holders.contains(&callee) { "__clinic_own_mask" } else { "0" },
                );
                rename(editor, program.call_tokens(call).0);
            }
        }
    }
}

/// Passes what is read from shared memory through a volatile variable. PoCL 7.1 otherwise reads it
/// again where it is used, which may be after a barrier and another work-item's store. It sees through
/// even a volatile variable, unless that is assigned twice.
fn pin_loads(program: &ProgramView, body: &Body, editor: &mut Editor) {
    let mut loads = Vec::new();
    for &node in &body.nodes {
        let accesses = program.accesses(node).into_iter();
        let shared = accesses.filter(|it| !matches!(it.space, Space::Private | Space::Constant));
        loads.extend(shared.filter_map(|access| match access.kind {
            AccessKind::Read => Some(access.expr),
            AccessKind::Update => node.expr().filter(|&it| !program.is_discarded(it)),
            _ => None,
        }));
    }
    for load in loads.into_iter().filter(|&it| is_value(program, program.expr(it).ty)) {
        let name = editor.fresh_name("x");
        let declaration = editor.declare(program.expr(load).ty, &format!("volatile {name}"));
        editor.wrap(
            load,
            format!("(({{ {declaration} = ("),
            format!("); {name} = {name}; {name}; }}))"),
        );
    }
}
