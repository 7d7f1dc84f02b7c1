//! Calls of the built-in functions that touch memory or order accesses.

use clinic_sema::Id;
use clinic_sema::builtins::{Atomic, AtomicOperation, Effect, Scope, Transfer};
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
        let last = arguments.len().checked_sub(1)?;
        // The two accesses of a copy are shown apart, each at its pointer.
        let mut take = |index, action, transfer| {
            let pointer = arguments.remove(index);
            let shown = if effect == Effect::AsyncCopy { pointer } else { call };
            self.access_through(pointer, shown, action, transfer)
        };
        let one = Transfer::ONE;
        Some(match effect {
            Effect::Load(shape) => MemoryOperation::Load(shape, take(last, Action::Read, shape)),
            Effect::Store(shape) => MemoryOperation::Store(shape, take(last, Action::Write, shape)),
            Effect::Output => MemoryOperation::SecondResult(take(last, Action::Write, one)),
            Effect::Atomic(Atomic {
                operation: AtomicOperation::CompareExchange,
                is_c11: true,
            }) => {
                let object = take(0, Action::Atomic, one);
                MemoryOperation::CompareExchange {
                    object,
                    expected: take(0, Action::Update, one).into(),
                }
            }
            Effect::Atomic(Atomic { operation, .. }) => {
                MemoryOperation::Atomic(operation, take(0, Action::Atomic, one))
            }
            Effect::AsyncCopy => {
                let to = take(0, Action::Write, one);
                MemoryOperation::AsyncCopy { to, from: take(0, Action::Read, one).into() }
            }
            _ => return None,
        })
    }

    fn access_through(
        &mut self,
        pointer: Id<Expr>,
        shown: Id<Expr>,
        action: Action,
        transfer: Transfer,
    ) -> Access {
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
            origin: self.facts.points_to.of_pointer(pointer),
            arrays: Vec::new(),
            is_contained: false,
        }
    }
}
