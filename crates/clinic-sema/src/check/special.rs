//! Built-in functions whose types depend on their arguments: `as_type`, `to_global`, pipes and
//! device-side launches.

use super::call::Operands;
use super::convert::space;
use super::{Checker, Operand};
use crate::builtins::Special;
use crate::codes::TYPE_MISMATCH;
use crate::tree::{Expr, ExprKind, Name, Tokens};
use crate::types::{Access, Opaque, Space, Type, TypeKind};
use crate::{Destination, Id};

/// What an argument must be.
#[derive(Clone, Copy)]
enum Need {
    Value(Type),
    /// With this access, if one is given.
    Pipe(Option<Access>),
    /// A pointer to the packets of the pipe that is the first argument.
    Packet,
    GenericPointer,
    Block,
    /// A pointer to events, or null.
    Events,
}

const UINT: Need = Need::Value(Type::UINT);
const RESERVATION: Type = Type::opaque(Opaque::ReserveId);
const RANGE: Need = Need::Value(Type::opaque(Opaque::NdRange));
const LAUNCH: [Need; 3] = [Need::Value(Type::opaque(Opaque::Queue)), Need::Value(Type::INT), RANGE];

impl Checker<'_> {
    pub(super) fn call_special(
        &mut self,
        name: Name,
        special: Special,
        arguments: &[Operand],
        tokens: Tokens,
    ) -> Id<Expr> {
        let (needs, result) = match special {
            Special::Reinterpret(to) => match arguments {
                &[value] => return self.reinterpret(value, to, tokens),
                _ => (vec![Need::Value(to)], to),
            },
            Special::ToSpace(space) => {
                let pointee = arguments.first().and_then(|pointer| self.types.pointee(pointer.ty));
                (
                    vec![Need::GenericPointer],
                    self.types.pointer(pointee.unwrap_or(Type::ERROR).with(space)),
                )
            }
            Special::Transfer(access) if arguments.len() > 2 => (
                vec![Need::Pipe(Some(access)), Need::Value(RESERVATION), UINT, Need::Packet],
                Type::INT,
            ),
            Special::Transfer(access) => (vec![Need::Pipe(Some(access)), Need::Packet], Type::INT),
            Special::Reserve(access) => (vec![Need::Pipe(Some(access)), UINT], RESERVATION),
            Special::Commit(access) => {
                (vec![Need::Pipe(Some(access)), Need::Value(RESERVATION)], Type::VOID)
            }
            Special::PipeQuery => (vec![Need::Pipe(None)], Type::UINT),
            Special::Enqueue => (self.launch_needs(arguments), Type::INT),
            Special::BlockQuery { takes_range: true } => (vec![RANGE, Need::Block], Type::UINT),
            Special::BlockQuery { takes_range: false } => (vec![Need::Block], Type::UINT),
        };
        if needs.len() != arguments.len() {
            return self.reject(
                tokens,
                self.wrong_count(name, [(needs.len(), false)].into_iter(), arguments.len()),
            );
        }
        let met: Operands = needs
            .into_iter()
            .enumerate()
            .map(|(index, need)| self.meet(need, arguments, index))
            .collect();
        let passed = self.tree.expression_lists.extend(met.iter().map(|argument| argument.id));
        self.node(ExprKind::BuiltinCall(name.symbol, passed), result, tokens)
    }

    /// `enqueue_kernel` takes events or not, then a block, then a size for each of its parameters.
    fn launch_needs(&self, arguments: &[Operand]) -> Vec<Need> {
        let block = |index: usize| match self.types.kind(arguments.get(index)?.ty) {
            TypeKind::Block(signature) => Some(self.types.signatures[signature].parameters.len()),
            _ => None,
        };
        let events: &[Need] = if block(3).is_some() || arguments.len() <= 4 {
            &[]
        } else {
            &[UINT, Need::Events, Need::Events]
        };
        let sizes = block(LAUNCH.len() + events.len()).unwrap_or(0);
        [&LAUNCH, events, &[Need::Block], &vec![UINT; sizes]].concat()
    }

    fn meet(&mut self, need: Need, arguments: &[Operand], index: usize) -> Operand {
        let argument = arguments[index];
        let (kind, pointee) = (self.types.kind(argument.ty), self.types.pointee(argument.ty));
        let (is_met, expected) = match need {
            Need::Value(ty) => {
                return Operand {
                    id: self.convert(argument, ty, Destination::Argument(None, index)),
                    ty,
                };
            }
            Need::Pipe(None) => (matches!(kind, TypeKind::Pipe(..)), "a pipe".to_owned()),
            Need::Pipe(Some(access)) => (
                matches!(kind, TypeKind::Pipe(_, own) if own == access),
                format!("a `{}` pipe", access.name()),
            ),
            Need::Packet => match self.types.kind(arguments[0].ty) {
                TypeKind::Pipe(packet, _) => (
                    pointee.map(Type::unqualified) == Some(packet),
                    format!("a pointer to {}", self.show(packet)),
                ),
                _ => return argument,
            },
            Need::GenericPointer => (
                pointee.is_some_and(|pointee| space(pointee) != Space::Constant),
                "a pointer that is not `__constant`".to_owned(),
            ),
            Need::Block => {
                let is_local = |&parameter: &Type| {
                    self.types
                        .pointee(parameter)
                        .is_some_and(|to| to.is_void() && space(to) == Space::Local)
                };
                let is_met = matches!(kind, TypeKind::Block(signature) if self.types.signatures[signature].parameters.iter().all(is_local));
                (is_met, "a block whose parameters are all `__local void *`".to_owned())
            }
            Need::Events => {
                let is_events =
                    pointee.map(Type::unqualified) == Some(Type::opaque(Opaque::ClkEvent));
                (is_events || self.is_null(argument), "a pointer to `clk_event_t`".to_owned())
            }
        };
        if !is_met && !argument.ty.is_error() {
            self.complain(
                TYPE_MISMATCH,
                argument,
                format!("expected {expected}, found {}", self.show(argument.ty)),
            );
        }
        argument
    }
}
