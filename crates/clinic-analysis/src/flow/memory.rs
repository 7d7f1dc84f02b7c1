//! Reads and writes objects.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::{Space, TagKind, Type, TypeKind};
use clinic_syntax::{TokenKind as Op, limits};
use smallvec::SmallVec;

use super::state::{Content, MOST_PARTS, part_cell, whole_cell};
use super::trie::Trie;
use super::value::{Residue, Stride, Value};
use super::{
    Cell, GlobalAccess, Misalignment, Observation, OutOfRange, Presence, UnsetRead, Walker,
};
use crate::accesses::{self, Pointee};
use crate::program::Node;

/// An object that an expression names.
#[derive(Clone, Copy)]
struct Place {
    /// The private variable that it is, or is a part of.
    variable: Option<Id<Variable>>,
    is_whole: bool,
    address: Value,
    /// An index that is outside its array: the index, and the array's length.
    stray: Option<(i64, u64)>,
}

impl Walker<'_, '_> {
    /// The offsets of the scalars in a small vector, structure or array, which are followed one by one.
    fn parts(&self, ty: Type) -> SmallVec<[u64; MOST_PARTS]> {
        let types = self.program.types;
        match types.kind(ty) {
            TypeKind::Vector(element, lanes @ ..=4) => {
                (0..lanes.into()).map(|lane: u64| lane * u64::from(element.size())).collect()
            }
            TypeKind::Record(tag)
                if types.tags[tag].kind == TagKind::Struct
                    && types.tags[tag].fields.len() <= MOST_PARTS =>
            {
                let scalars =
                    types.tags[tag].fields.iter().filter(|field| types.scalar(field.ty).is_some());
                scalars.map(|field| field.offset).collect()
            }
            TypeKind::Array(element, Some(length @ ..=3)) if types.scalar(element).is_some() => {
                (0..length.into()).map(|index: u64| index * self.size_of(element)).collect()
            }
            _ => SmallVec::new(),
        }
    }

    fn part_cells(&self, variable: Id<Variable>) -> impl Iterator<Item = Cell> + use<> {
        let count = self.parts(self.program.tree.variables[variable].ty).len();
        (0..count).map(move |position| part_cell(variable, position))
    }

    fn hold(&mut self, cell: Cell, content: Option<Content>) {
        self.state.iter_mut().for_each(|state| state.variables.set(cell, content));
    }

    pub(super) fn declare(&mut self, variable: Id<Variable>) {
        let Some(initializer) = self.program.tree.variables[variable].initializer else {
            for cell in self.part_cells(variable).chain([whole_cell(variable)]) {
                self.hold(cell, Some((Value::default(), Presence::Unset)));
            }
            return;
        };
        let (value, parts) = self.value_in_parts(initializer);
        for (cell, value) in self.part_cells(variable).zip(parts) {
            self.hold(cell, Some((value, Presence::Set)));
        }
        self.hold(whole_cell(variable), Some((value, Presence::Set)));
    }

    /// The `variables` that `node` names, with all forgotten but whether they vary and whether they
    /// are set.
    pub(super) fn blurred(&self, variables: &Trie<Content>, node: Node) -> Trie<Content> {
        let mut blurred = Trie::Empty;
        self.program.walk(node, &mut |part| {
            if let Some(ExprKind::Variable(variable)) =
                part.expr().map(|it| self.program.expr(it).kind)
                && blurred.get(whole_cell(variable)).is_none()
            {
                for cell in self.part_cells(variable).chain([whole_cell(variable)]) {
                    let blur = |(value, presence)| (Value::made_from(&[value]), presence);
                    blurred.set(cell, variables.get(cell).map(blur));
                }
            }
        });
        blurred
    }

    /// The value, and if it is a list of one scalar for each part, theirs.
    fn value_in_parts(&mut self, expr: Id<Expr>) -> (Value, Vec<Value>) {
        let (program, Expr { kind, ty, tokens }) = (self.program, self.program.expr(expr));
        let (ExprKind::Vector(_) | ExprKind::Initializer(_)) = kind else {
            return (self.value(expr), Vec::new());
        };
        let (offsets, operands) = (self.parts(ty), program.tree.operands(expr));
        let is_in_order = |&operand: &Id<Expr>| {
            let Expr { ty, tokens: own, .. } = program.expr(operand);
            program.types.scalar(ty).is_some()
                && own.start > tokens.start
                && program.token(own.start - 1).kind != Op::Equal
        };
        if offsets.len() != operands.len() || !operands.iter().all(is_in_order) {
            return (self.value(expr), Vec::new());
        }
        let values: Vec<_> = operands.into_iter().map(|operand| self.value(operand)).collect();
        (Value::made_from(&values), values)
    }

    /// The cell that holds just `object`, which is a part of the variable at `place`.
    fn part_at(&self, object: Id<Expr>, place: Place) -> Option<Cell> {
        let offset = place.address.within.filter(|_| !place.is_whole)?.1;
        self.program.types.scalar(self.program.expr(object).ty)?;
        let variable = place.variable?;
        let parts = self.parts(self.program.tree.variables[variable].ty);
        Some(part_cell(variable, parts.iter().position(|&part| part == offset as u64)?))
    }

    fn forget_parts(&mut self, variable: Id<Variable>) {
        self.part_cells(variable).for_each(|cell| self.hold(cell, None));
    }

    pub(super) fn load(&mut self, object: Id<Expr>) -> Value {
        let place = self.place(object);
        self.read(object, place)
    }

    /// Without a `value`, a step by one.
    pub(super) fn assign(
        &mut self,
        object: Id<Expr>,
        operator: Option<Op>,
        value: Option<Id<Expr>>,
    ) -> Value {
        let noted = self.summary.observations.len();
        let given = value.map(|value| (value, self.value(value)));
        let place = self.place(object);
        let new = match (operator, given) {
            (None, given) => given.map(|(_, value)| value).unwrap_or_default(),
            (Some(operator), given) => match (self.read(object, place), given) {
                (old, Some(given)) => self.operate(operator, [(object, old), given]),
                (old, None) => self.step(object, old, operator),
            },
        };
        let new = self
            .program
            .types
            .scalar(self.program.expr(object).ty)
            .map_or(new, |scalar| new.stored_as(scalar));
        // What is computed from an unset variable does not set it.
        let is_of_itself = |seen: &Observation| matches!(*seen, Observation::Unset(UnsetRead { variable, unless: None, .. }) if Some(variable) == place.variable);
        if !self.summary.observations[noted..].iter().any(is_of_itself) {
            self.write_to(object, place, new);
        }
        new
    }

    pub(super) fn write(&mut self, object: Id<Expr>, value: Value) {
        let place = self.place(object);
        self.write_to(object, place, value);
    }

    fn write_to(&mut self, object: Id<Expr>, place: Place, mut value: Value) {
        self.access(object, place);
        let Some(variable) = place.variable else { return };
        let part = self.part_at(object, place);
        if part.is_none() {
            self.forget_parts(variable);
        }
        let Some(state) = &mut self.state else { return };
        let Some((held, presence)) = state.variables.get(whole_cell(variable)) else { return };
        value.source = value.source.or(state.diverged.map(|branch| branch.source));
        let mixed = Value::made_from(&[held, value, place.address]);
        if presence == Presence::Escaped {
            return self.hold(whole_cell(variable), Some((mixed, presence)));
        }
        let whole = if place.is_whole { value } else { mixed };
        self.hold(whole_cell(variable), Some((whole, Presence::Set)));
        part.into_iter().for_each(|part| self.hold(part, Some((value, Presence::Set))));
    }

    fn read(&mut self, object: Id<Expr>, place: Place) -> Value {
        self.access(object, place);
        let held = self.state.as_ref().zip(place.variable).and_then(|(state, variable)| {
            let part = self.part_at(object, place).and_then(|part| state.variables.get(part));
            let held = part.or_else(|| state.variables.get(whole_cell(variable)))?;
            Some((variable, state.guards, held, place.is_whole || part.is_some()))
        });
        let Some((variable, guards, (value, presence), is_exact)) = held else {
            return Value::made_from(&[place.address]);
        };
        match presence {
            Presence::Unset => self.note(Observation::Unset(UnsetRead {
                read: object,
                variable,
                unless: None,
                guards,
            })),
            // A further condition may be just what rules the bad case out.
            Presence::Unless(condition, before) if guards <= before => {
                self.note(Observation::Unset(UnsetRead {
                    read: object,
                    variable,
                    unless: Some(condition),
                    guards,
                }))
            }
            _ => {}
        }
        if is_exact { value } else { Value::made_from(&[value, place.address]) }
    }

    fn is_certain(&self) -> bool {
        self.state.as_ref().is_some_and(|state| state.guards <= self.sure_guards)
    }

    fn access(&mut self, access: Id<Expr>, place: Place) {
        if let Some((index, length)) = place.stray {
            self.note(Observation::OutOfRange(OutOfRange { access, index, length }));
        }
        let address = Value {
            within: place.address.within.filter(|_| place.stray.is_none()),
            ..place.address
        };
        self.touch(access, &[access], address, self.program.expr(access).ty, 1);
    }

    /// The memory that a built-in function reaches, where its width is fixed.
    pub(super) fn access_through_builtin(&mut self, call: Id<Expr>, arguments: &[Value]) {
        let program = self.program;
        for access in program.builtin_accesses(call).filter(|access| access.width.is_some()) {
            let accesses::Place::Pointee(Pointee { pointer, argument, offset, transfer, .. }) =
                access.place
            else {
                continue;
            };
            let operands = program.tree.operands(call);
            let Some(element) = program.pointee(pointer) else { continue };
            let stride = self.size_of(element) * u64::from(transfer.stride);
            let strides = offset.map_or(Value::constant(0), |offset| arguments[offset]);
            let address = arguments[argument].advanced(strides, stride);
            let operands = &operands[offset.unwrap_or(argument)..=argument];
            self.touch(call, operands, address, element, transfer.lanes.into());
        }
    }

    /// Notes an access to `count` objects of type `ty`, whose `address` is computed by `operands`.
    fn touch(
        &mut self,
        access: Id<Expr>,
        operands: &[Id<Expr>],
        address: Value,
        ty: Type,
        count: u64,
    ) {
        let size = self.size_of(ty).max(1);
        if let Some((whole, offset)) = address.within
            && (offset < 0 || (offset as u64).saturating_add(size.saturating_mul(count)) > whole)
            && (self.is_certain() || operands.iter().all(|&operand| self.is_spelt_out(operand)))
        {
            let (first, length) = (offset.div_euclid(size as i64), whole / size);
            let index = if first < 0 { first } else { first.max(length as i64) };
            self.note(Observation::OutOfRange(OutOfRange { access, index, length }));
        }
        if ty.space() == Some(Space::Global) {
            let (kernel, strides) = (self.explorer.kernel, address.strides);
            self.note(Observation::Access(GlobalAccess { access, kernel, strides }));
        }
    }

    /// Whether `expr` names only arrays and constants, so that no condition can have a bearing on it.
    fn is_spelt_out(&self, expr: Id<Expr>) -> bool {
        let program = self.program;
        program.parts(expr).all(|part| match program.expr(part) {
            Expr { kind: ExprKind::Variable(_), ty, .. } => {
                program.types.element(ty).is_some() || program.constant(part).is_some()
            }
            Expr { kind, .. } => !matches!(kind, ExprKind::Call(..) | ExprKind::Statements(_)),
        })
    }

    pub(super) fn address_of(&mut self, object: Id<Expr>) -> Value {
        let place = self.place(object);
        place.variable.into_iter().for_each(|variable| self.forget_parts(variable));
        if let Some((state, variable)) = self.state.as_mut().zip(place.variable) {
            state.change(whole_cell(variable), |(value, _)| {
                (Value::made_from(&[value]), Presence::Escaped)
            });
        }
        place.address
    }

    fn place(&mut self, object: Id<Expr>) -> Place {
        let (tree, types) = (self.program.tree, self.program.types);
        let Expr { kind, ty, .. } = self.program.expr(object);
        let at = |address| Place { variable: None, is_whole: false, address, stray: None };
        let part = |whole: Place, address| Place { is_whole: false, address, ..whole };
        let inner = |this: &mut Self, whole| limits::with_stack(|| this.place(whole));
        match kind {
            ExprKind::Variable(variable) => {
                let layout = types.layout(ty);
                let low = layout
                    .map_or_else(Residue::default, |layout| Residue::multiple_of(layout.alignment));
                let address = Value {
                    low,
                    within: layout.map(|layout| (layout.size, 0)),
                    ..Value::default()
                };
                Place { variable: Some(variable), is_whole: true, ..at(address) }
            }
            ExprKind::Dereference(pointer) => at(self.dereferenced(pointer, ty)),
            ExprKind::Member { record, name } => {
                let whole = inner(self, record);
                let offset = self.program.member_offset(record, name);
                part(whole, whole.address.advanced(Value::constant(offset as i64), 1))
            }
            ExprKind::Swizzle { vector, name, .. } => {
                let (whole, name) = (inner(self, vector), self.program.name(name));
                let lane = [["x", "s0"], ["y", "s1"], ["z", "s2"], ["w", "s3"]]
                    .iter()
                    .position(|names| names.contains(&name));
                let lane = lane.filter(|_| {
                    !matches!(self.program.expr(vector).kind, ExprKind::Swizzle { .. })
                });
                let unknown = Value { within: None, ..whole.address };
                part(
                    whole,
                    lane.map_or(unknown, |lane| {
                        whole.address.advanced(Value::constant(lane as i64), self.size_of(ty))
                    }),
                )
            }
            ExprKind::Index { base, index } => {
                let array = tree.written(base);
                let length = match types.kind(self.program.expr(array).ty) {
                    TypeKind::Array(_, length) => length,
                    TypeKind::Vector(_, lanes) => Some(lanes.into()),
                    _ => {
                        let (pointer, index) = (self.dereferenced(base, ty), self.value(index));
                        return at(pointer.advanced(index, self.size_of(ty)));
                    }
                };
                let (whole, position) = (inner(self, array), self.value(index));
                // A structure may end in a short array that stands for a longer one.
                let is_open = matches!(self.program.expr(array).kind, ExprKind::Member { .. })
                    && length <= Some(1);
                let is_sure = self.program.constant(index).is_some() || self.is_certain();
                let stray = position
                    .as_constant()
                    .zip(length.map(u64::from).filter(|_| !is_open && is_sure));
                let stray = whole.stray.or(stray.filter(|&(index, length)| index as u64 >= length));
                Place { stray, ..part(whole, whole.address.advanced(position, self.size_of(ty))) }
            }
            _ => at(Value::made_from(&[self.value(object)])),
        }
    }

    /// The value of `pointer`, through which an object of type `ty` is reached.
    fn dereferenced(&mut self, pointer: Id<Expr>, ty: Type) -> Value {
        let value = self.value(pointer);
        if value.low.zeros() < self.program.layout(ty).alignment.trailing_zeros() {
            self.note(Observation::DoubtedPointer(self.explorer.kernel, pointer));
        }
        value
    }

    pub(super) fn check_alignment(&mut self, cast: Id<Expr>, operand: Id<Expr>, pointer: Value) {
        let types = self.program.types;
        let alignment =
            |expr| Some(types.layout(types.pointee(self.program.expr(expr).ty)?)?.alignment);
        let Some(needed) = alignment(cast).filter(|&needed| Some(needed) > alignment(operand))
        else {
            return;
        };
        if types.pointee(self.program.expr(operand).ty).is_none() {
            return;
        }
        let (modulus, needed) =
            (1 << pointer.low.bits.min(needed.trailing_zeros()), u64::from(needed));
        if !pointer.low.value.is_multiple_of(modulus) {
            self.note(Observation::Misaligned(Misalignment {
                cast,
                kernel: self.explorer.kernel,
                offset: pointer.low.value % modulus,
                modulus,
                is_stride: false,
            }));
        } else if let Stride::Exactly(step) = pointer.strides[0]
            && !step.unsigned_abs().is_multiple_of(needed)
            && !self.may_be_scattered()
        {
            self.note(Observation::Misaligned(Misalignment {
                cast,
                kernel: self.explorer.kernel,
                offset: step.unsigned_abs(),
                modulus: needed,
                is_stride: true,
            }));
        }
    }
}
