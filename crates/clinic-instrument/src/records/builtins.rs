//! Calls of the built-in functions that touch memory or order accesses.

use clinic_analysis::accesses::{MemoryAccess, Place, Pointee};
use clinic_sema::Id;
use clinic_sema::builtins::CollectiveOperation::{BlockRead, BlockWrite};
use clinic_sema::builtins::{Atomic, Collective, Effect, Scope};
use clinic_sema::tree::Expr;
use clinic_sema::types::{Layout, Type};

use super::components::used_bytes;
use super::walk::Recorder;
use super::{Access, Alignment, MemoryOperation, Record};
use crate::catalogue::Action;

impl Recorder<'_, '_> {
    pub(super) fn builtin(&mut self, call: Id<Expr>) {
        let program = self.program;
        let mut arguments: Vec<_> =
            program.operands(call).into_iter().map(|it| program.unconverted(it)).collect();
        let record = program.effect(call).and_then(|effect| match (effect, &arguments[..]) {
            (Effect::Barrier(Scope::WorkGroup) | Effect::AsyncWait, _) => {
                Some(Record::Barrier { call, is_wait: effect == Effect::AsyncWait })
            }
            // A sampler says what lies beyond the edge, and a level has a size of its own.
            (Effect::ReadImage, &[image, coordinates]) => {
                Some(Record::Image { call, image, coordinates, action: Action::Read })
            }
            (Effect::WriteImage, &[image, coordinates, _]) => {
                Some(Record::Image { call, image, coordinates, action: Action::Write })
            }
            _ => {
                let operation = self.memory_operation(call, effect, &mut arguments)?;
                Some(Record::Builtin { call, operation })
            }
        });
        arguments.into_iter().for_each(|argument| self.value(argument));
        self.records.extend(record);
    }

    /// Visits the pointers that are accessed, and takes them out of `arguments`.
    fn memory_operation(
        &mut self,
        call: Id<Expr>,
        effect: Effect,
        arguments: &mut Vec<Id<Expr>>,
    ) -> Option<MemoryOperation> {
        let mut accesses = self.program.builtin_accesses(call);
        let mut next = || {
            let MemoryAccess { place: Place::Pointee(pointee), kind, .. } = accesses.next()? else {
                return None;
            };
            arguments.retain(|&argument| argument != pointee.pointer);
            // The two accesses of a copy are shown apart, each at its pointer.
            let shown = if effect == Effect::AsyncCopy { pointee.pointer } else { call };
            Some(self.access_through(pointee, shown, kind.into()))
        };
        Some(match effect {
            Effect::Load(transfer) => MemoryOperation::Load(transfer, next()?),
            Effect::Store(transfer) => MemoryOperation::Store(transfer, next()?),
            Effect::Output => MemoryOperation::SecondResult(next()?),
            Effect::Atomic(Atomic { operation, .. }) => match (next()?, next()) {
                (object, Some(expected)) => {
                    MemoryOperation::CompareExchange { object, expected: expected.into() }
                }
                (object, None) => MemoryOperation::Atomic(operation, object),
            },
            Effect::AsyncCopy => MemoryOperation::AsyncCopy { to: next()?, from: next()?.into() },
            Effect::Collective(Collective { operation: BlockRead | BlockWrite, .. }) => {
                MemoryOperation::Block(next()?)
            }
            _ => return None,
        })
    }

    fn access_through(&mut self, pointee: Pointee, shown: Id<Expr>, action: Action) -> Access {
        let Pointee { pointer, transfer, .. } = pointee;
        let ty = self.program.pointee(pointer).unwrap_or(Type::CHAR);
        let element = self.program.layout(ty);
        let size = element.size * u64::from(transfer.lanes);
        let alignment = element.alignment * u32::from(transfer.alignment);
        Access {
            expr: shown,
            action,
            ty,
            layout: Layout { size, alignment },
            bytes: used_bytes(self.program, ty, size),
            alignment: Alignment { natural: alignment, promised: alignment, realigned: None },
            provenance: self.pointer(pointer),
            points_to: self.facts.points_to.of_pointer(pointer),
            arrays: Vec::new(),
            is_contained: false,
        }
    }
}
