//! Expressions: the values of integers and pointers, and the accesses on the way to any other.

use clinic_sema::Id;
use clinic_sema::tree::{Constant, Expr, ExprKind};
use clinic_sema::types::{Qualifiers, Scalar, Space, TagKind, Type, TypeKind};
use clinic_syntax::TokenKind as Op;
use clinic_syntax::limits::with_stack;

use super::{Lowering, UNKNOWN};
use crate::footprint::Mode;
use crate::footprint::term::{Access, Shape, Term, TermId};
use crate::program::{is_test, key, space};

/// A term with the type of its value.
type Typed = (TermId, Type);

impl Lowering<'_> {
    pub(super) fn value(&mut self, expr: Id<Expr>) -> TermId {
        self.note(expr);
        with_stack(|| self.value_here(expr))
    }

    fn typed(&mut self, expr: Id<Expr>) -> Typed {
        (self.value(expr), self.program.expr(expr).ty)
    }

    pub(super) fn values(&mut self, all: &[Id<Expr>]) -> Vec<TermId> {
        all.iter().map(|&expr| self.value(expr)).collect()
    }

    /// Evaluates `all`, and gives an unknown value.
    pub(super) fn effects(&mut self, all: &[Id<Expr>]) -> TermId {
        let terms = self.values(all);
        self.unknown_after(terms)
    }

    pub(super) fn unknown_after(&mut self, mut terms: Vec<TermId>) -> TermId {
        terms.push(UNKNOWN);
        self.sequence(terms)
    }

    /// The type of an integer, or of the lanes of a vector of them.
    pub(super) fn integer_type(&self, ty: Type) -> Option<Scalar> {
        let lanes = self.program.types.lanes(ty);
        lanes.map(|(scalar, _)| scalar).filter(|it| !it.is_float() && it.size() <= 8)
    }

    fn value_here(&mut self, expr: Id<Expr>) -> TermId {
        let (program, Expr { kind, ty, .. }) = (self.program, self.program.expr(expr));
        let is_vector = |ty| program.types.is_vector(ty);
        match kind {
            ExprKind::Constant(constant) => self.constant(constant, ty),
            ExprKind::Variable(it) if let Some(value) = program.variable(it).value => {
                self.constant(value, ty)
            }
            ExprKind::Variable(it) if program.is_plain(it) => {
                let slot = self.slot(it);
                self.add(Term::Get(slot))
            }
            ExprKind::AddressOf(object) => self.address(object),
            _ if let Some(array) = program.decayed(expr) => self.address(array),
            _ if program.is_array(expr) => self.address(expr),
            _ if self.is_behind_a_pointer(expr) => self.access(expr, Mode::READ),
            ExprKind::Convert(inner) | ExprKind::Cast(inner) => {
                let value = self.typed(inner);
                self.convert(value, ty)
            }
            ExprKind::Unary(operator, inner) => {
                let (operator, left) = match operator {
                    Op::Bang => (Op::EqualEqual, 0),
                    Op::Tilde => (Op::Caret, -1),
                    sign => (sign, 0),
                };
                let (left, right) = (self.integer(left), self.typed(inner));
                self.binary(operator, (left, right.1), right, ty)
            }
            ExprKind::Binary(Op::Comma, left, right) => {
                let terms = self.values(&[left, right]);
                self.sequence(terms)
            }
            ExprKind::Binary(operator @ (Op::AmpAmp | Op::PipePipe), left, right) => {
                if is_vector(ty) {
                    return self.effects(&[left, right]);
                }
                let (left, right) = (self.value(left), self.value(right));
                let right = self.add(Term::Convert(Scalar::Bool, right));
                let stop = self.integer((operator == Op::PipePipe).into());
                self.add(match operator {
                    Op::PipePipe => Term::Choose(left, stop, right),
                    _ => Term::Choose(left, right, stop),
                })
            }
            ExprKind::Binary(operator, left, right) => {
                let (left, right) = (self.typed(left), self.typed(right));
                self.binary(operator, left, right, ty)
            }
            ExprKind::Conditional { condition, then, otherwise }
                if !is_vector(program.expr(condition).ty) =>
            {
                let is_short = program.is_short(condition, then);
                let then = if is_short { UNKNOWN } else { self.value(then) };
                let (condition, otherwise) = (self.value(condition), self.value(otherwise));
                self.add(Term::Choose(condition, then, otherwise))
            }
            ExprKind::Assign(operator, object, value) => {
                let value = self.typed(value);
                self.assign(object, operator, value)
            }
            ExprKind::Step { operator, is_prefix, object } => {
                self.step(object, operator, is_prefix)
            }
            ExprKind::Index { base, index } if self.is_for_proofs() => {
                let terms = vec![self.value(base), self.must_be_a_lane(index, base)];
                self.unknown_after(terms)
            }
            ExprKind::Swizzle { vector, .. } if let Some(lanes) = self.lanes(expr) => {
                let vector = self.value(vector);
                self.add(Term::Pick(vector, lanes))
            }
            // A member of a union may have been changed through an array beside it.
            ExprKind::Member { record, name }
                if let TypeKind::Record(tag) = program.types.kind(program.expr(record).ty)
                    && program.types.tags[tag].kind != TagKind::Union
                    && program.types.pointee(ty).is_none() =>
            {
                let (offset, record) = (program.member_offset(record, name), self.value(record));
                self.add(Term::Member(record, offset as usize, program.types.lanes(ty)))
            }
            ExprKind::Vector(parts)
                if let Some((_, count)) = program.types.lanes(ty)
                    && self.integer_type(ty).is_some() =>
            {
                let parts = self.values(program.list(parts));
                let vector = match parts[..] {
                    [only] => only,
                    _ => self.add(Term::Vector(count, parts)),
                };
                self.convert((vector, ty), ty)
            }
            ExprKind::Call(callee, arguments) => {
                let (callee, arguments) = (program.function(callee), program.list(arguments));
                let values = self.values(arguments);
                match self.routines.get(&key(callee)) {
                    // A kernel that is called would need its own arguments checked.
                    Some(_) if callee.is_kernel && self.is_for_proofs() => {
                        self.not_followed(program.expr(expr).tokens)
                    }
                    Some(&routine) => self.add(Term::Call(routine, values)),
                    None => self.foreign_call(expr, arguments, values),
                }
            }
            ExprKind::BuiltinCall(..) => self.builtin(expr),
            ExprKind::Statements(body) => self.statement(body),
            _ => self.effects(&program.operands(expr)),
        }
    }

    fn constant(&mut self, constant: Id<Constant>, ty: Type) -> TermId {
        match self.program.tree.constants[constant] {
            Constant::Integer(number) => self.integer(number),
            // A literal has not been rounded to its type.
            Constant::Float(number) => {
                let exact = self.add(Term::Float(number));
                self.convert((exact, ty), ty)
            }
        }
    }

    fn convert(&mut self, (value, from): Typed, to: Type) -> TermId {
        let types = self.program.types;
        let is_pointer = |ty| types.pointee(ty).is_some();
        match self.integer_type(to).or(types.scalar(to)) {
            // Drivers differ on whether `true` becomes 1 or -1 in a vector.
            _ if types.is_vector(to) && types.scalar(from) == Some(Scalar::Bool) => {
                self.unknown_after(vec![value])
            }
            Some(scalar) => self.add(Term::Convert(scalar, value)),
            None if is_pointer(to) && (is_pointer(from) || types.is_integer(from)) => value,
            None if types.lanes(to).is_none() && types.kind(from) == types.kind(to) => value,
            None => self.unknown_after(vec![value]),
        }
    }

    fn binary(&mut self, operator: Op, left: Typed, right: Typed, result: Type) -> TermId {
        let (program, types) = (self.program, self.program.types);
        let stride = |ty| types.pointee(ty).map(|element| program.layout(element).size as i64);
        let term = match (stride(left.1), stride(right.1), operator) {
            (Some(size), None, Op::Plus) => Term::Advance(left.0, right.0, size),
            (Some(size), None, Op::Minus) => Term::Advance(left.0, right.0, -size),
            (None, Some(size), Op::Plus) => Term::Advance(right.0, left.0, size),
            (Some(_), Some(_), _) if is_test(operator) => {
                Term::Binary(operator, Scalar::Long, left.0, right.0)
            }
            _ if let [Some(first), Some(second)] =
                [left.1, right.1].map(|it| self.integer_type(it))
                && !(types.is_vector(result) && is_test(operator)) =>
            {
                let ty = match operator {
                    _ if types.is_vector(result) => self.integer_type(result).unwrap_or(first),
                    Op::ShiftLeft | Op::ShiftRight => first.promoted(),
                    _ => first.common(second),
                };
                Term::Binary(operator, ty, left.0, right.0)
            }
            _ if let [Some(first), Some(second)] = [left.1, right.1].map(|it| types.scalar(it))
                && first.max(second).is_float()
                && is_test(operator) =>
            {
                Term::Binary(operator, first.max(second), left.0, right.0)
            }
            _ => return self.unknown_after(vec![left.0, right.0]),
        };
        self.add(term)
    }

    fn step(&mut self, object: Id<Expr>, operator: Op, is_prefix: bool) -> TermId {
        let operator = if operator == Op::PlusPlus { Op::Plus } else { Op::Minus };
        let one = self.integer(1);
        let change = self.assign(object, Some(operator), (one, Type::INT));
        match self.program.expr(object).kind {
            _ if is_prefix => change,
            ExprKind::Variable(it) if self.program.is_plain(it) => {
                let (old, value) = (self.temporary(), self.value(object));
                let terms = [self.add(Term::Set(old, value)), change, self.add(Term::Get(old))];
                self.sequence(terms)
            }
            _ => self.unknown_after(vec![change]),
        }
    }

    fn assign(&mut self, object: Id<Expr>, operator: Option<Op>, value: Typed) -> TermId {
        let (program, Expr { kind, ty, .. }) = (self.program, self.program.expr(object));
        if self.is_behind_a_pointer(object) {
            let access = self.access(object, operator.map_or(Mode::WRITE, |_| Mode::UPDATE));
            return self.unknown_after(vec![value.0, access]);
        }
        let Some(variable) = program.holder(object).filter(|&it| program.is_plain(it)) else {
            let place = self.value(object);
            return self.unknown_after(vec![value.0, place]);
        };
        let new = |this: &mut Self| match operator {
            Some(operator) => {
                let old = this.typed(object);
                let new = this.binary(operator, old, value, ty);
                this.convert((new, ty), ty)
            }
            None => value.0,
        };
        let slot = self.slot(variable);
        match (kind, self.lanes(object).as_deref()) {
            (ExprKind::Variable(_), _) => {
                let new = new(self);
                self.add(Term::Set(slot, new))
            }
            (ExprKind::Swizzle { vector, .. }, Some(&[changed]))
                if let ExprKind::Variable(_) = program.expr(vector).kind
                    && let Some((_, count)) = program.lanes(vector) =>
            {
                // The value may itself change other lanes, so it comes first.
                let (kept, new) = (self.temporary(), new(self));
                let [whole, lane] = [slot, kept].map(|it| self.add(Term::Get(it)));
                let part = |index| match index == changed {
                    true => lane,
                    false => self.add(Term::Pick(whole, vec![index])),
                };
                let parts = (0..count).map(part).collect();
                let vector = self.add(Term::Vector(count, parts));
                let terms =
                    [self.add(Term::Set(kept, new)), self.add(Term::Set(slot, vector)), lane];
                self.sequence(terms)
            }
            _ => {
                let terms = [value.0, self.value(object), self.add(Term::Set(slot, UNKNOWN))];
                self.sequence(terms)
            }
        }
    }

    /// The lanes that a swizzle of letters picks.
    fn lanes(&self, expr: Id<Expr>) -> Option<Vec<u8>> {
        let ExprKind::Swizzle { name, .. } = self.program.expr(expr).kind else { return None };
        let name = self.program.name(name);
        match name.strip_prefix(['s', 'S']) {
            Some(digits) => digits.chars().map(|it| Some(it.to_digit(16)? as u8)).collect(),
            None => name.chars().map(|letter| Some("xyzw".find(letter)? as u8)).collect(),
        }
    }

    fn is_behind_a_pointer(&self, expr: Id<Expr>) -> bool {
        let program = self.program;
        let outermost = std::iter::successors(Some(expr), |&part| program.whole(part)).last();
        match program.expr(outermost.unwrap_or(expr)).kind {
            ExprKind::Index { base, .. } => program.is_pointer(base),
            kind => matches!(kind, ExprKind::Dereference(_)),
        }
    }

    /// The address of `object`. For a vector's lane that is not known, it ranges over the whole
    /// vector.
    pub(super) fn address(&mut self, object: Id<Expr>) -> TermId {
        let (program, Expr { kind, ty, .. }) = (self.program, self.program.expr(object));
        self.note(object);
        let (base, count, stride) = match kind {
            ExprKind::Variable(_) | ExprKind::String => return self.named_object(object),
            ExprKind::Dereference(pointer) => return self.value(pointer),
            ExprKind::Index { base, index } if program.is_pointer(base) => {
                (self.value(base), self.value(index), program.layout(ty).size)
            }
            ExprKind::Member { record, name } => {
                let offset = self.integer(program.member_offset(record, name).into());
                (with_stack(|| self.address(record)), offset, 1)
            }
            _ if self.is_for_proofs() && program.whole(object).is_some() => {
                return self.not_followed(program.expr(object).tokens);
            }
            _ if let Some(mut vector) = program.whole(object) => {
                let mut terms = Vec::new();
                let mut lane = self.lanes(object).and_then(|lanes| lanes.first().copied());
                let mut part = object;
                loop {
                    if let ExprKind::Index { index, .. } = program.expr(part).kind {
                        terms.push(self.value(index));
                    }
                    let Some(outer) =
                        program.whole(vector).filter(|&it| program.lanes(it).is_some())
                    else {
                        break;
                    };
                    (part, vector, lane) = (vector, outer, None);
                }
                let (element, count) = program.lanes(vector).unwrap_or((Scalar::Char, 1));
                let [first, last] = lane.map_or([0, count - 1], |lane| [lane; 2]);
                let [first, last] = [first, last].map(|lane| self.integer(lane.into()));
                terms.push(self.add(Term::Choose(UNKNOWN, first, last)));
                (self.address(vector), self.sequence(terms), element.size().into())
            }
            _ => return self.effects(&program.operands(object)),
        };
        let address = self.add(Term::Advance(base, count, stride as i64));
        self.bounded(object, address)
    }

    fn access(&mut self, object: Id<Expr>, mode: Mode) -> TermId {
        let terms = match self.is_for_proofs() {
            true => self.must_be_accessible(object),
            false => vec![self.touch(object, mode)],
        };
        // Many an index is bounded only by the narrow type that it is loaded as.
        let (value, ty) = (self.unknown_after(terms), self.program.expr(object).ty);
        self.integer_type(ty).map_or(value, |scalar| self.add(Term::Convert(scalar, value)))
    }

    fn touch(&mut self, object: Id<Expr>, mode: Mode) -> TermId {
        let (program, Expr { kind, ty, .. }) = (self.program, self.program.expr(object));
        let through = self.address(object);
        let width = match (kind, program.types.lanes(ty)) {
            (ExprKind::Swizzle { .. }, Some((_, 2..))) => None,
            (_, Some((element, lanes))) => Some(u64::from(element.size()) * u64::from(lanes)),
            _ => Some(program.layout(ty).size),
        };
        if matches!(space(ty), Space::Private | Space::Local) {
            return through;
        }
        let access = Access {
            site: self.site(program.expr(object).tokens),
            mode,
            through,
            shape: width.map_or(Shape::Unknown, Shape::Bytes),
            may_poll: mode.reads && ty.qualifiers().contains(Qualifiers::VOLATILE),
        };
        self.add(Term::Access(access))
    }
}
