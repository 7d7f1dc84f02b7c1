//! Proves that all work-groups use a local object in the same way, so that checking a sample of
//! groups is enough.
//!
//! If each work-item makes the accesses that its counterpart in any other group makes, at the same
//! addresses and between the same barriers, then all groups have the same conflicts, and one group
//! shows them. Only whether two plain writes have one value can still differ. All groups also
//! leave the same bytes unwritten.

use clinic_analysis::program::{ProgramView, space};
use clinic_analysis::uniformity::{Group, Uniformity};
use clinic_sema::Id;
use clinic_sema::builtins::{AtomicOperation, Effect};
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::Space;
use clinic_syntax::limits::with_stack;
use rustc_hash::FxHashSet;

use crate::facts::Facts;
use crate::records::{Access, Record, UnitRecords};

/// The local variables and arguments that all groups are proved to use alike.
#[derive(Clone, Default)]
pub(super) struct UsedAlike(FxHashSet<Id<Variable>>);

impl UsedAlike {
    pub(super) fn new(facts: &Facts, records: &UnitRecords) -> Self {
        Self(prove(facts, records))
    }

    pub(super) fn covers(&self, access: &Access) -> bool {
        !access.points_to.is_unknown
            && access.points_to.objects.iter().all(|it| self.0.contains(it))
    }
}

fn prove(facts: &Facts, records: &UnitRecords) -> FxHashSet<Id<Variable>> {
    let (program, mut alike) = (facts.program, FxHashSet::default());
    let proof =
        Proof { program, uniformity: Uniformity::new(program, facts.calls, Group::Counterparts) };
    let mut differing = FxHashSet::<Id<Variable>>::default();
    for kernel in facts.calls.bodies.iter().map(|body| body.function).filter(|it| it.is_kernel) {
        let reach = facts.calls.reach(kernel);
        let records = || reach.iter().flat_map(|body| &records.of(body).records);
        let accesses = || {
            let all = records().flat_map(Record::accesses);
            all.filter(|access| matches!(space(access.ty), Space::Local | Space::Generic))
        };
        let has_other_epochs = records().any(|record| match *record {
            Record::Barrier { call, .. } => !proof.is_alike_call(call),
            _ => false,
        });
        let is_open = facts.linkage.is_linked || accesses().any(|it| it.points_to.is_unknown);
        let objects = facts.shared_objects(kernel).into_iter();
        let locals = objects.filter(|(_, origin)| origin.is_local());
        alike.extend(locals.map(|(object, _)| object).filter(|_| !has_other_epochs && !is_open));
        differing.extend(
            accesses().filter(|it| !proof.is_alike(it)).flat_map(|it| &it.points_to.objects),
        );
    }
    &alike - &differing
}

struct Proof<'a> {
    program: &'a ProgramView<'a>,
    uniformity: Uniformity<'a>,
}

impl Proof<'_> {
    fn is_alike(&self, access: &Access) -> bool {
        let Some((effect, arguments)) = self.program.builtin(access.expr) else {
            return self.uniformity.is_evaluated_together(access.expr)
                && self.is_same_object(access.expr);
        };
        let addressing = match effect {
            // Whether it writes depends on the data.
            Effect::Atomic(it) if it.operation == AtomicOperation::CompareExchange => return false,
            Effect::Atomic(_) => &arguments[..1],
            Effect::Store(_) => &arguments[1..],
            _ => arguments,
        };
        self.uniformity.is_evaluated_together(access.expr)
            && addressing.iter().all(|&argument| self.is_same_value(argument))
    }

    fn is_alike_call(&self, call: Id<Expr>) -> bool {
        let mut arguments = self.program.operands(call).into_iter();
        self.uniformity.is_evaluated_together(call) && arguments.all(|it| self.is_same_value(it))
    }

    fn is_same_object(&self, object: Id<Expr>) -> bool {
        with_stack(|| match self.program.expr(object).kind {
            ExprKind::Variable(_) => true,
            ExprKind::Member { record: whole, .. } | ExprKind::Swizzle { vector: whole, .. } => {
                self.is_same_object(whole)
            }
            ExprKind::Dereference(pointer) => self.is_same_value(pointer),
            ExprKind::Index { base, index } if self.program.is_pointer(base) => {
                self.is_same_value(base) && self.is_same_value(index)
            }
            _ => false,
        })
    }

    /// `Uniformity` gives up on a variable in memory even where only its address is taken, so
    /// addresses are followed here.
    fn is_same_value(&self, value: Id<Expr>) -> bool {
        let program = self.program;
        self.uniformity.is_uniform(value)
            || with_stack(|| match program.expr(value).kind {
                ExprKind::AddressOf(object) => self.is_same_object(object),
                ExprKind::Convert(array) if program.is_array(array) => self.is_same_object(array),
                ExprKind::Convert(_) | ExprKind::Cast(_) | ExprKind::Binary(..)
                    if program.is_pointer(value) =>
                {
                    program.operands(value).into_iter().all(|it| self.is_same_value(it))
                }
                _ => false,
            })
    }
}
