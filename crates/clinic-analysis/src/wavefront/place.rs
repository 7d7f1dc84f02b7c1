//! Where an expression's object lies, and reading and writing there.

use std::cell::LazyCell;

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::{Qualifiers, Space, Type};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::history::{Operation, Touch, Update, Visit};
use super::lanes::Lanes;
use super::private::Cell;
use super::sweep::{Sweep, Words};
use super::value::{Certainty, Mask, Sampling, Value, lanes_in};
use super::{Interpreter, is_for_sharing};
use crate::program::{ProgramView, space};

/// No device has more local memory for a group.
const LOCAL_MEMORY: i64 = 64 << 10;
/// A large object is watched at each of its first words.
const WATCHED_BYTES: i64 = 128;
/// With fewer active lanes, sampled addresses may well miss each other where real ones collide.
const FEW_LANES: u32 = 8;

pub(super) struct Place {
    pub(super) address: Lanes,
    pub(super) ty: Type,
    pub(super) size: i64,
    /// What names it in the source.
    pub(super) expr: Option<Id<Expr>>,
}

impl Place {
    fn is_volatile(&self) -> bool {
        self.ty.qualifiers().contains(Qualifiers::VOLATILE)
    }
}

impl Interpreter<'_> {
    #[inline]
    pub(super) fn size_of(&self, ty: Type) -> i64 {
        self.program.layout(ty).size as i64
    }

    pub(super) fn variable(&self, variable: Id<Variable>) -> Place {
        let ty = self.program.variable(variable).ty;
        let address = Lanes::Same(Value::address_of(variable));
        Place { address, ty, size: self.size_of(ty), expr: None }
    }

    /// `None`, with nothing evaluated, if `expr` is no object.
    pub(super) fn place(&mut self, expr: Id<Expr>) -> Option<Place> {
        let Expr { kind, ty, .. } = self.program.expr(expr);
        let (program, active) = (self.program, self.active);
        let mut part = |whole, offset: i64| {
            let whole = with_stack(|| self.place(whole))?;
            Some(whole.address.plus(active, offset))
        };
        let address = match kind {
            ExprKind::Variable(variable) => Lanes::Same(Value::address_of(variable)),
            ExprKind::Member { record, name } => {
                part(record, program.member_offset(record, name) as i64)?
            }
            ExprKind::Swizzle { vector, .. } => {
                let (vector, picked) = program.components(expr).unwrap_or((vector, vec![0]));
                part(vector, i64::from(*picked.iter().min()?) * component_size(program, ty))?
            }
            ExprKind::Dereference(pointer) => self.evaluate(pointer),
            ExprKind::Index { base, index } => {
                let start = match program.is_pointer(base) {
                    true => self.evaluate(base),
                    false => part(base, 0)?,
                };
                let index = self.evaluate(index);
                self.advance(&start, Op::Plus, &index, self.size_of(ty))
            }
            _ => return None,
        };
        Some(Place { address, ty, size: self.size_of(ty), expr: Some(expr) })
    }

    /// The space that `place` lies in, which a generic pointer's type does not tell.
    #[inline]
    pub(super) fn space_of(&self, place: &Place) -> Space {
        let object = || place.address.get(lanes_in(self.active).next()?).object;
        match space(place.ty) {
            Space::Generic if let Some(object) = object() => {
                let ty = self.program.variable(object).ty;
                space(self.program.types.pointee(ty).unwrap_or(ty))
            }
            space => space,
        }
    }

    /// The variable and the offset, if `place` is the same private one in all lanes.
    #[inline(always)]
    fn private_part(&self, place: &Place) -> Option<(Id<Variable>, i64)> {
        match (self.space_of(place), &place.address) {
            (Space::Private, Lanes::Same(address)) => Some((address.object?, address.number)),
            _ => None,
        }
    }

    /// What a private variable holds, if it was last written whole.
    #[inline]
    pub(super) fn held(&self, variable: Id<Variable>, ty: Type) -> Option<&Lanes> {
        (space(ty) == Space::Private)
            .then(|| self.private.exactly(variable, 0, self.size_of(ty)))?
    }

    pub(super) fn load(&mut self, place: &Place) -> Lanes {
        match self.private_part(place) {
            Some((object, offset)) => self.load_private(place, object, offset),
            None => self.load_other(place),
        }
    }

    fn load_private(&self, place: &Place, object: Id<Variable>, offset: i64) -> Lanes {
        if let Some(lanes) = self.private.exactly(object, offset, place.size) {
            return lanes.at_best(self.active, place.address.certainty(self.active));
        }
        let cells = self.private.overlapping(object, offset, place.size);
        let parts: Vec<_> = cells.take(4).map(|(_, cell)| cell.lanes.clone()).collect();
        self.opaque(place.ty, (object, offset), &parts)
    }

    /// From shared or constant memory, or from private addresses that differ between the lanes.
    #[inline(never)]
    fn load_other(&mut self, place: &Place) -> Lanes {
        self.touches(place, Operation::Read).into_iter().for_each(|touch| self.history.read(touch));
        let unknown = LazyCell::new(|| self.input(place.ty, (), &place.address));
        if let Some(like) = place.address.likeness() {
            match self.history.contents(like.object) {
                None if self.table(like.object).is_none() => return unknown.clone(),
                Some(contents) if let Some(all) = place.address.gather(self.active, contents) => {
                    return all;
                }
                _ => {}
            }
        }
        Lanes::from_operands(self.active, [&place.address], |lane| {
            let address = place.address.get(lane);
            let stored = self
                .history
                .contents(address.object)
                .and_then(|it| it.get(&address.number).copied());
            let known = stored.or_else(|| self.table_entry(address, place));
            known.map_or_else(|| unknown.get(lane), |value| value.at_best(address.certainty))
        })
    }

    /// The type and the initializer of `object`, if it is a constant.
    fn table(&self, object: Option<Id<Variable>>) -> Option<(Type, Id<Expr>)> {
        let Variable { ty, initializer, .. } = *self.program.variable(object?);
        Some((ty, initializer?)).filter(|_| ty.is_read_only())
    }

    /// An integer in a constant, or in a plain list of them.
    fn table_entry(&self, address: Value, place: &Place) -> Option<Value> {
        let (ty, list) = self.table(address.object)?;
        let entry = match self.program.expr(list).kind {
            ExprKind::Initializer(entries) => {
                let entries = self.program.list(entries);
                let is_flat = entries.len() as i64 * place.size == self.size_of(ty);
                *entries
                    .get(address.number.checked_div(place.size)? as usize)
                    .filter(|_| is_flat)?
            }
            _ => list,
        };
        Some(Value::known(self.program.integer(entry)? as i64))
    }

    pub(super) fn store(&mut self, place: &Place, value: &Lanes) {
        let (active, all) = (self.active, self.launch.lanes());
        if let Some((object, offset)) = self.private_part(place) {
            let earlier = (active != all)
                .then(|| self.private.overlapping(object, offset, place.size).next());
            let lanes =
                value.over(earlier.flatten().map_or(value, |(_, cell)| &cell.lanes), active, all);
            return self.private.write(
                object,
                offset,
                Cell { size: place.size, lanes, time: self.steps },
            );
        }
        self.store_other(place, value);
    }

    #[inline(never)]
    fn store_other(&mut self, place: &Place, value: &Lanes) {
        if self.space_of(place) == Space::Private {
            let objects = place.address.groups(self.active).filter_map(|(like, _)| like.object);
            return objects.for_each(|object| self.private.forget(object));
        }
        self.has_outrun_a_stride |= self.outruns_row(place);
        self.release(place);
        // A flag or a counter of results, which the rare work-item that finds one sets.
        if self.is_picked_by_data
            && place.address.is_same()
            && self.space_of(place) == Space::Global
        {
            return;
        }
        for touch in self.touches(place, Operation::Write) {
            let mut values = lanes_in(touch.lanes).map(|lane| value.get(lane));
            let agreed = values.next().filter(|&first| values.all(|other| other == first));
            self.history.write(touch, agreed);
        }
    }

    /// Notes a store or an atomic function that frees the lock which a poll has taken.
    pub(super) fn release(&mut self, place: &Place) {
        self.history.release(lanes_in(self.active).map(|lane| place.address.get(lane)));
    }

    /// Whether an atomic function at `place` concerns the wavefront. In global memory, a counter or
    /// a flag that all lanes name orders work-groups instead.
    pub(super) fn is_among_lanes(&self, place: &Place) -> bool {
        self.space_of(place) == Space::Local
            || !(place.address.is_same()
                || place.address.certainty(self.active) == Certainty::Guessed)
    }

    pub(super) fn update(&mut self, place: &Place, update: Update) {
        if self.is_among_lanes(place) {
            let touches = self.touches(place, Operation::Atomic);
            touches.into_iter().for_each(|touch| self.history.update(touch, update));
        }
    }

    /// Stores the value of `expr`, part by part where that keeps what is known of the parts.
    pub(super) fn initialize(&mut self, place: &Place, expr: Id<Expr>) {
        let program = self.program;
        let part = |this: &Self, offset: i64, size: i64| Place {
            address: place.address.plus(this.active, offset),
            size,
            ..*place
        };
        let is_scalar = program.types.scalar(place.ty).is_some() || program.is_pointer(expr);
        if is_scalar || self.private_part(place).is_none() {
            let value = self.evaluate(expr);
            return self.store(place, &value);
        }
        if let ExprKind::Initializer(parts) | ExprKind::Vector(parts) = program.expr(expr).kind {
            let mut offset = 0u64;
            for &value in program.list(parts) {
                let ty = program.expr(value).ty.unqualified();
                let layout = program.layout(ty);
                offset = offset.next_multiple_of(layout.alignment.into());
                let member = Place { ty, ..part(self, offset as i64, layout.size as i64) };
                with_stack(|| self.initialize(&member, value));
                offset += layout.size;
            }
            return;
        }
        let Some(source) = self.place(expr) else {
            let value = self.evaluate(expr);
            return self.store(place, &value);
        };
        let whole = self.load(&source);
        let cells = self.private_part(&source).into_iter().flat_map(|(object, offset)| {
            let cells = self.private.overlapping(object, offset, source.size);
            cells.map(move |(start, cell)| (start - offset, cell.clone()))
        });
        let cells: Vec<_> = cells.filter(|(offset, _)| *offset >= 0).collect();
        if cells.is_empty() {
            self.store(place, &whole);
        }
        for (offset, cell) in cells {
            self.store(&part(self, offset, cell.size), &cell.lanes);
        }
    }

    /// The words of shared memory that the active lanes touch at `place`, if those count as evidence.
    fn touches(&mut self, place: &Place, operation: Operation) -> Vec<Touch> {
        let space = self.space_of(place);
        let Some(expr) = place.expr.filter(|_| matches!(space, Space::Local | Space::Global))
        else {
            return Vec::new();
        };
        let (mut lanes, mut is_untraced) = (0, false);
        for (like, group) in place.address.groups(self.active) {
            let plausible = self.plausible(place, like, group, space, operation);
            lanes |= plausible;
            is_untraced |= plausible != group && like.certainty == Certainty::Guessed;
        }
        let object = lanes_in(self.active).next().and_then(|lane| place.address.get(lane).object);
        if is_for_sharing(space, place.is_volatile()) {
            let is_guessed = place.address.certainty(self.active) == Certainty::Guessed;
            is_untraced |=
                self.has_parted_on_data || (is_guessed && self.active.count_ones() < FEW_LANES);
            self.coverage.accesses.insert(expr);
            self.history.visit(object, Visit { expr, operation, is_untraced });
        }
        let sweep = Sweep {
            expr,
            lanes,
            address: place.address.clone(),
            size: place.size,
            words: self.words(place, expr),
            is_local: space == Space::Local,
            follows_poll: self.history.has_polled,
        };
        let Some(sweep) = self.history.admit(sweep, operation) else { return Vec::new() };
        // `a[id + 8]` meets `a[id]` only if more than 8 work-items run. That they may is shown by a
        // declared size, a test of the id, or an access that stays within what the others have touched.
        let is_meant = place.is_volatile()
            || self.array(object).is_some()
            || self.wavefront.kernel.group_size.is_some()
            || self.active != self.launch.lanes()
            || lanes_in(lanes)
                .all(|it| self.history.has_partner(sweep.start(it), operation == Operation::Write));
        sweep.touches(!is_meant)
    }

    /// The offsets at which `place` is watched. A swizzle may leave gaps.
    fn words(&self, place: &Place, expr: Id<Expr>) -> Words {
        let is_swizzle = matches!(self.program.expr(expr).kind, ExprKind::Swizzle { .. });
        let Some((_, picked)) = is_swizzle.then(|| self.program.components(expr)).flatten() else {
            return (0..place.size.min(WATCHED_BYTES)).step_by(4).collect();
        };
        let (size, first) = (component_size(self.program, place.ty), picked.iter().min());
        let starts =
            picked.iter().map(|component| i64::from(component - first.unwrap_or(&0)) * size);
        starts.flat_map(|start| (start..start + size).step_by(4)).collect()
    }

    /// The type of `object`, unless that is a parameter which stands for memory of any size.
    fn array(&self, object: Option<Id<Variable>>) -> Option<Type> {
        let ty = object.map(|object| self.program.variable(object).ty);
        ty.filter(|&ty| self.program.types.pointee(ty).is_none())
    }

    /// Those of `lanes` whose sampled addresses real inputs could also produce. Their addresses
    /// differ from `like` only in their offsets.
    fn plausible(
        &mut self,
        place: &Place,
        like: Value,
        lanes: Mask,
        space: Space,
        operation: Operation,
    ) -> Mask {
        let size = self.array(like.object).map_or(LOCAL_MEMORY, |ty| self.size_of(ty));
        let inside = || place.address.select(lanes, |it| (0..size).contains(&it.number));
        match (like.certainty, space) {
            (Certainty::Known, Space::Local) => {
                self.history.has_overrun |= operation != Operation::Read
                    && place.address.select(lanes, |it| it.number >= size) != 0;
                inside()
            }
            (Certainty::Known, _) => lanes,
            (Certainty::Symbolic, _) if self.sampling == Sampling::Scattered => lanes,
            (_, Space::Local) => inside(),
            _ if place.is_volatile() => lanes,
            // The data decides which parts of a buffer are whose, but a gather may show an exchange.
            _ if operation == Operation::Read && self.history.is_watched(like.object) => {
                place.address.select(lanes, |address| self.history.has_writes(address))
            }
            _ => 0,
        }
    }
}

fn component_size(program: &ProgramView, ty: Type) -> i64 {
    program.types.lanes(ty).map_or(0, |(element, _)| element.size().into())
}
