//! Logs the address of each access. The access itself stays as it is written.

use clinic_analysis::accesses::{AccessKind, MemoryAccess, Place};
use clinic_analysis::program::{Node, ProgramView, space};
use clinic_analysis::{Body, PointsTo};
use clinic_rewrite::is_value;
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Expr, ExprKind, Function, StmtKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::TokenKind;
use rustc_hash::FxHashMap;

use super::atomics::Dependences;
use super::walk::{Walker, mark};
use crate::Work;
use crate::sites::{Access, Action, Memory, SiteKind};

/// A compiler keeps a private array of up to so many bytes in registers, if it can unroll its loops.
const SMALL_ARRAY: u64 = 256;

impl Walker<'_, '_> {
    /// Logs what `user` does to its `operand`, if that is an object in memory.
    pub(super) fn accesses_of(&mut self, user: Node, operand: Id<Expr>) {
        let program = self.program;
        let Some(access) = program.object_access(user, operand) else { return };
        match access.space {
            _ if clinic_lanes::is_in_mask(program, operand) => {}
            Space::Private => {
                let size =
                    program.holder(operand).map(|it| program.layout(program.variable(it).ty).size);
                if size > Some(SMALL_ARRAY) && has_open_index(program, operand) {
                    self.add_work(operand, Work { private_accesses: 1.0, ..Work::default() });
                }
            }
            // A compiler folds a constant element of one of the program's own tables.
            Space::Constant
                if program.holder(operand).is_some() && !has_open_index(program, operand) => {}
            _ if is_value(program, program.expr(operand).ty) => self.object(access),
            _ => {}
        }
    }

    fn object(&mut self, access @ MemoryAccess { expr, .. }: MemoryAccess) {
        let program = self.program;
        let vectors = std::iter::successors(Some(expr), |&part| {
            program.whole(part).filter(|&it| program.lanes(it).is_some())
        });
        let object = vectors.last().unwrap_or(expr);
        let ty = program.expr(object).ty;
        let (mut offset, mut size) = (0, program.layout(ty).size);
        if let Some((_, lanes)) = program.components(expr).filter(|&(vector, _)| vector == object)
            && let Some((element, _)) = program.lanes(object)
            && let Some((&first, &last)) = lanes.iter().min().zip(lanes.iter().max())
        {
            let each = u64::from(element.size());
            (offset, size) = (u64::from(first) * each, u64::from(last - first + 1) * each);
        }

        let pointer = self.editor.fresh_name("traced");
        let declaration = match self.has_packed_types {
            false => self.editor.declare_pointer(ty, &pointer),
            true => format!(
                "typedef __typeof__(*({})0) __attribute__((aligned(1))) {pointer}_type; {pointer}_type *{pointer}",
                self.editor.declare_pointer(ty, "")
            ),
        };
        let event = self.event(access, &pointer, offset, size);
        self.editor.wrap_address(
            object,
            format!("(*({{ {declaration} = "),
            format!("; {event} {pointer}; }}))"),
        );
    }

    pub(super) fn builtin(&mut self, call: Id<Expr>) {
        let program = self.program;
        match program.effect(call) {
            Some(Effect::Barrier(_)) => {
                let site = self.site(call, SiteKind::Barrier);
                self.editor.wrap(call, format!("({},", mark(site)), ")");
            }
            Some(Effect::ReadImage) => _ = self.gaps.insert("images are not counted"),
            Some(Effect::WriteImage) => {
                self.gaps.insert("images are not counted");
                let spilled = self.editor.spill(call);
                self.editor.replace_call(spilled, "(void)0;");
            }
            Some(Effect::Print) => {}
            _ => {
                let Some(access) =
                    program.builtin_accesses(call).find(|it| it.space != Space::Private)
                else {
                    return;
                };
                let (Place::Pointee(pointee), Some(size)) = (access.place, access.width) else {
                    self.gaps.insert("asynchronous copies and block transfers are not counted");
                    return;
                };
                let spilled = self.editor.spill(call);
                let offset = pointee.offset.map_or("0", |index| &spilled.values[index]);
                let pointer = format!(
                    "({} + {offset} * {})",
                    spilled.values[pointee.argument], pointee.transfer.stride
                );
                let statements =
                    format!("{} {};", self.event(access, &pointer, 0, size), spilled.unchanged());
                self.editor.replace_call(spilled, statements);
            }
        }
    }

    /// A statement that logs `size` bytes at `offset` behind `pointer`.
    fn event(&mut self, access: MemoryAccess, pointer: &str, offset: u64, size: u64) -> String {
        let action = match access.kind {
            AccessKind::Read => Action::Read,
            AccessKind::Write => Action::Write,
            AccessKind::Update => Action::Update,
            AccessKind::Atomic(_) => Action::Atomic,
        };
        // What a `constant` argument points to is read like global memory.
        let is_table = self.program.holder(access.expr).is_some();
        let mut log = |memory, pointer: &str| {
            let site = self
                .site(access.expr, SiteKind::Access(Access { memory, action, size: size.max(1) }));
            self.logged_accesses.push((site, access));
            format!("__clinic_trace_event(__clinic_trace, {site}, (size_t){pointer} + {offset});")
        };
        match access.space {
            Space::Local => log(Memory::Local, pointer),
            Space::Constant if is_table => log(Memory::Constant, pointer),
            Space::Generic => {
                let [global, local] =
                    ["global", "local"].map(|it| format!("to_{it}((void *){pointer})"));
                let logs = [log(Memory::Global, &global), log(Memory::Local, &local)];
                format!("if ({global}) {} else if ({local}) {}", logs[0], logs[1])
            }
            _ => log(Memory::Global, pointer),
        }
    }

    /// See [`TracedKernel::claimed_by`](crate::TracedKernel::claimed_by).
    pub(super) fn claimed_stores(&self, dependences: &Dependences) -> FxHashMap<usize, Vec<usize>> {
        let is_atomic = |access: &MemoryAccess| matches!(access.kind, AccessKind::Atomic(_));
        let atomics = Vec::from_iter(self.logged_accesses.iter().filter(|it| is_atomic(&it.1)));
        let claimed = |&(site, store): &(usize, MemoryAccess)| {
            let calls = dependences.of_address(store);
            let sites = atomics.iter().filter(|it| calls.contains(&it.1.expr)).map(|it| it.0);
            Some((site, Vec::from_iter(sites))).filter(|(_, sites)| !sites.is_empty())
        };
        let is_store = |kind| matches!(kind, AccessKind::Write | AccessKind::Update);
        self.logged_accesses.iter().filter(|it| is_store(it.1.kind)).filter_map(claimed).collect()
    }
}

/// Whether the way to `object` has an index that is not a constant.
fn has_open_index(program: &ProgramView, object: Id<Expr>) -> bool {
    let inner = |&part: &Id<Expr>| match program.expr(part).kind {
        ExprKind::Index { base, .. } => program.decayed(base).or(program.whole(part)),
        _ => program.whole(part),
    };
    std::iter::successors(Some(object), inner).any(|part| {
        matches!(program.expr(part).kind, ExprKind::Index { index, .. } if !program.is_constant(index))
    })
}

pub(super) fn has_packed_types(program: &ProgramView) -> bool {
    let is_packed = |word: &str| word.trim_matches('_') == "packed";
    program.tree.declarators.iter().any(|declarator| declarator.is_realigned)
        || program.source.pragmas.iter().any(|pragma| pragma.text.trim_start().starts_with("pack"))
        || program.all_tokens().any(|(_, token)| is_packed(token.spelling(program.symbols)))
}

pub(super) fn is_buffer(program: &ProgramView, parameter: Id<Variable>) -> bool {
    program
        .types
        .pointee(program.variable(parameter).ty)
        .is_some_and(|it| space(it) == Space::Global)
}

/// For each of the kernel's parameters, whether it points to global memory that may be written.
pub(super) fn written_parameters(
    program: &ProgramView,
    points_to: &PointsTo,
    kernel: &Function,
    reach: &[&Body],
) -> Vec<bool> {
    let accesses = reach.iter().flat_map(|body| body.shared_accesses(program));
    let writes = accesses.filter(|it| it.kind != AccessKind::Read && it.space != Space::Local);
    let targets = Vec::from_iter(writes.map(|access| match access.place {
        Place::Object => points_to.of_object(access.expr),
        Place::Pointee(pointee) => points_to.of_pointer(pointee.pointer),
    }));
    let mut statements = reach.iter().flat_map(|body| body.statements(program));
    let mut expressions = reach.iter().flat_map(|body| body.expressions());
    let is_any = targets.iter().any(|it| it.is_unknown)
        || expressions.any(|it| makes_number_of_pointer(program, it))
        || statements.any(|it| matches!(it.kind, StmtKind::Asm { .. }));
    let is_written = |parameter| {
        is_buffer(program, parameter)
            && (is_any || targets.iter().any(|it| it.objects.contains(&parameter)))
    };
    program.parameters(kernel).iter().copied().map(is_written).collect()
}

/// Such a number can be an index that leads from one buffer into another.
fn makes_number_of_pointer(program: &ProgramView, expr: Id<Expr>) -> bool {
    match program.expr(expr).kind {
        ExprKind::Binary(TokenKind::Minus, _, operand) | ExprKind::Cast(operand) => {
            program.is_pointer(operand) && !program.is_pointer(expr)
        }
        _ => false,
    }
}
