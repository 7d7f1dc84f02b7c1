//! Calls of built-in functions, and of others whose bodies are not at hand.

use clinic_sema::Id;
use clinic_sema::builtins::{AtomicOperation, Effect, Formula};
use clinic_sema::tree::{Expr, ExprKind};
use clinic_sema::types::{Layout, Space, TypeKind};

use super::{Lowering, UNKNOWN};
use crate::accesses::{AccessKind, MemoryAccess, Place};
use crate::footprint::Mode;
use crate::footprint::term::{Access, Shape, Term, TermId};

/// By axis. The table of effects does not tell these apart, and a name that is missed here gives
/// only an unknown value.
const IMAGE_SIZES: [&str; 2] = ["get_image_width", "get_image_height"];

impl Lowering<'_> {
    pub(super) fn builtin(&mut self, call: Id<Expr>) -> TermId {
        let (program, Expr { kind, ty, tokens }) = (self.program, self.program.expr(call));
        let (ExprKind::BuiltinCall(name, _), Some((effect, arguments))) =
            (kind, program.builtin(call))
        else {
            return self.not_followed(tokens);
        };
        let values = self.values(arguments);
        let term = match (effect, &values[..]) {
            (Effect::Query(query), [] | [_]) => {
                Term::Query(query, values.first().copied().unwrap_or(UNKNOWN))
            }
            (Effect::Pure(formula), _) if let Some(scalar) = self.integer_type(ty) => {
                match formula {
                    // Its result need not have the lanes of its arguments.
                    Formula::Other => Term::Convert(scalar, self.unknown_after(values)),
                    _ => Term::Formula(formula, scalar, values),
                }
            }
            (Effect::ImageQuery, &[image]) => {
                let [width, height] = [0, 1].map(|axis| Term::ImageSize(image, axis));
                match IMAGE_SIZES.iter().position(|&it| it == program.name(name)) {
                    Some(0) => width,
                    Some(_) => height,
                    // `get_image_dim` of a plane.
                    None if matches!(program.types.lanes(ty), Some((_, 2))) => {
                        Term::Vector(2, vec![self.add(width), self.add(height)])
                    }
                    None => return self.unknown_after(values),
                }
            }
            (Effect::ReadImage | Effect::WriteImage, _) => {
                return self.pixel(call, effect, arguments, &values);
            }
            (Effect::Trap, _) => Term::Doubt,
            (Effect::Load(_) | Effect::Store(_) | Effect::Atomic(_), _)
            | (Effect::Output | Effect::AsyncCopy, _) => return self.transfer(call, &values),
            _ if effect.is_pure() || matches!(effect, Effect::Print | Effect::Prefetch) => {
                return self.unknown_after(values);
            }
            (Effect::AsyncWait, _) => return self.unknown_after(values),
            _ => return self.foreign_call(call, arguments, values),
        };
        self.add(term)
    }

    /// Such a function may touch anything, if it is given a way to memory.
    pub(super) fn foreign_call(
        &mut self,
        call: Id<Expr>,
        arguments: &[Id<Expr>],
        mut values: Vec<TermId>,
    ) -> TermId {
        let program = self.program;
        let is_plain_data = |&it: &Id<Expr>| program.lanes(it).is_some();
        if !arguments.iter().all(is_plain_data) {
            let site = self.site(program.expr(call).tokens);
            values.push(self.add(Term::Opaque(site)));
        }
        self.unknown_after(values)
    }

    /// Evaluates each of `values` once. Gives the terms that do so, and those that have the results.
    fn keep(&mut self, values: &[TermId]) -> (Vec<TermId>, Vec<TermId>) {
        let keep = |&value: &TermId| {
            let slot = self.temporary();
            (self.add(Term::Set(slot, value)), self.add(Term::Get(slot)))
        };
        values.iter().map(keep).unzip()
    }

    fn transfer(&mut self, call: Id<Expr>, values: &[TermId]) -> TermId {
        let (program, (mut terms, kept)) = (self.program, self.keep(values));
        for MemoryAccess { place, space, kind, width, .. } in program.builtin_accesses(call) {
            let Place::Pointee(pointee) = place else { continue };
            if matches!(space, Space::Private | Space::Local) && !self.is_for_proofs() {
                continue;
            }
            let mut through = kept[pointee.argument];
            if let Some((offset, element)) = pointee.offset.zip(program.pointee(pointee.pointer)) {
                let stride = program.layout(element).size * u64::from(pointee.transfer.stride);
                through = self.add(Term::Advance(through, kept[offset], stride as i64));
            }
            if self.is_for_proofs() {
                let element =
                    program.pointee(pointee.pointer).map(|it| program.layout(it).alignment);
                let alignment = element.map(|it| it * u32::from(pointee.transfer.alignment));
                let layout =
                    width.zip(alignment).map(|(size, alignment)| Layout { size, alignment });
                terms.push(self.must_fit(through, layout));
                continue;
            }
            let (mode, site) = (mode_of(kind), self.site(program.expr(call).tokens));
            let shape = width.map_or(Shape::Unknown, Shape::Bytes);
            let access = Access { site, mode, through, shape, may_poll: mode.is_atomic };
            terms.push(self.add(Term::Access(access)));
        }
        self.unknown_after(terms)
    }

    fn pixel(
        &mut self,
        call: Id<Expr>,
        effect: Effect,
        arguments: &[Id<Expr>],
        values: &[TermId],
    ) -> TermId {
        let (program, (mut terms, kept)) = (self.program, self.keep(values));
        let is_sampler =
            |&it: &Id<Expr>| matches!(program.types.kind(program.expr(it).ty), TypeKind::Opaque(_));
        let (mode, position) = match effect {
            Effect::WriteImage => (Mode::WRITE, 1),
            _ => (Mode::READ, 1 + usize::from(arguments.get(1).is_some_and(is_sampler))),
        };
        // A further argument picks a level or a sample, which has other pixels.
        let is_plain = arguments.len() == position + 1 + usize::from(mode.writes);
        if self.is_for_proofs() {
            match arguments.get(position).and_then(|&it| program.lanes(it)).filter(|_| is_plain) {
                // A sampler says what lies beyond the edge.
                Some(_) if position > 1 => {}
                Some((_, lanes)) => {
                    terms.extend(self.must_be_a_pixel(kept[0], kept[position], lanes))
                }
                None => terms.push(self.not_followed(program.expr(call).tokens)),
            }
            return self.unknown_after(terms);
        }
        let shape = if is_plain { Shape::Pixel(kept[position]) } else { Shape::Unknown };
        let (site, through) = (self.site(program.expr(call).tokens), kept[0]);
        terms.push(self.add(Term::Access(Access { site, mode, through, shape, may_poll: false })));
        self.unknown_after(terms)
    }
}

fn mode_of(kind: AccessKind) -> Mode {
    use AtomicOperation::{Clear, Initialize, Load, Store};
    match kind {
        AccessKind::Read => Mode::READ,
        AccessKind::Write => Mode::WRITE,
        AccessKind::Update => Mode::UPDATE,
        AccessKind::Atomic(atomic) => Mode {
            reads: !matches!(atomic.operation, Store | Initialize | Clear),
            writes: atomic.operation != Load,
            is_atomic: atomic.operation != Initialize,
        },
    }
}
