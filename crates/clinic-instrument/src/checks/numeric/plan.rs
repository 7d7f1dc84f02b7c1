//! Which operations of a unit are tested, and which of them together.

use clinic_analysis::Body;
use clinic_analysis::program::{Node, ProgramView};
use clinic_sema::Id;
use clinic_sema::builtins::Effect;
use clinic_sema::tree::{Constant, Expr, ExprKind};
use clinic_syntax::TokenKind as Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic;
use crate::catalogue::Action;
use crate::records::{Lvalue, Record, UnitRecords};

/// Each test puts two parentheses around its operands, and Clang allows 256.
const DEEPEST: u32 = 80;

#[derive(Default)]
pub(super) struct Plan {
    /// Constant expressions. They are not tested: a constant such as `INFINITY` is intended, and
    /// must stay a constant expression.
    constants: FxHashSet<Id<Expr>>,
    /// The products that the compiler may fuse with a sum. Each is tested together with its sum.
    fused: FxHashSet<Id<Expr>>,
    /// For the target of each `+=`, `++` or their kin, the object that it is or picks lanes from.
    pub(super) objects: FxHashMap<Id<Expr>, Id<Expr>>,
    /// The operations that cannot be tested, each with its description for the report.
    pub(super) omitted: FxHashMap<Id<Expr>, &'static str>,
}

impl Plan {
    pub(super) fn new(program: &ProgramView, records: &UnitRecords) -> Self {
        let mut plan = Self::default();
        records.all().for_each(|record| plan.find_object(program, record));
        for function in &records.functions {
            plan.find_constants(program, function.body);
            plan.find_operations(program, function.body);
        }
        plan
    }

    pub(super) fn is_tested_alone(&self, expr: Id<Expr>) -> bool {
        !(self.constants.contains(&expr)
            || self.fused.contains(&expr)
            || self.omitted.contains_key(&expr))
    }

    /// The product in a `term` of a sum, and whether it is negated on the way. Clang fuses the two
    /// if no instruction but a negation lies between them, and the product has no other use.
    pub(super) fn product(
        &self,
        program: &ProgramView,
        term: Id<Expr>,
    ) -> Option<(Id<Expr>, bool)> {
        let (mut expr, mut is_negated) = (term, false);
        while !self.constants.contains(&expr) && program.lanes(expr) == program.lanes(term) {
            expr = match program.expr(expr).kind {
                ExprKind::Binary(Op::Star, ..) => return Some((expr, is_negated)),
                ExprKind::Unary(operator @ (Op::Plus | Op::Minus), inner) => {
                    is_negated ^= operator == Op::Minus;
                    inner
                }
                ExprKind::Cast(inner) | ExprKind::Binary(Op::Comma, _, inner) => inner,
                ExprKind::Vector(parts) if let &[only] = program.list(parts) => only,
                ExprKind::Conditional { condition, then, otherwise } => {
                    match program.constant(condition)? {
                        Constant::Integer(0) => otherwise,
                        _ => then,
                    }
                }
                _ => return None,
            };
        }
        None
    }

    fn find_object(&mut self, program: &ProgramView, record: &Record) {
        match *record {
            Record::Lvalue(Lvalue { ref access, object, assignment: Some(update), .. })
                if access.action == Action::Update
                    && arithmetic(program, update).is_some()
                    && can_pick_twice(program, access.expr, object) =>
            {
                self.objects.insert(access.expr, object);
            }
            // The test of the subscript has given the lane an address.
            Record::Subscript { expr, assignment: Some(update) }
                if arithmetic(program, update).is_some() =>
            {
                self.objects.insert(expr, expr);
            }
            _ => {}
        }
    }

    fn find_constants(&mut self, program: &ProgramView, body: &Body) {
        use ExprKind::*;
        for expr in body.nodes.iter().rev().filter_map(|node| node.expr()) {
            let follows = || program.operands(expr).iter().all(|it| self.constants.contains(it));
            let is_constant = match program.expr(expr).kind {
                Constant(_) => true,
                Variable(variable) => program.variable(variable).value.is_some(),
                // These may ignore an operand, or take an offset from an address.
                Conditional { .. } | Cast(_) | Binary(Op::AmpAmp | Op::PipePipe, ..) => {
                    follows() || (program.is_pure(expr) && program.constant(expr).is_some())
                }
                Unary(..) | Binary(..) | Convert(_) | Reinterpret(_) | Vector(_) => follows(),
                Swizzle { .. } => follows(),
                BuiltinCall(..) => {
                    matches!(program.effect(expr), Some(Effect::Pure(_))) && follows()
                }
                _ => false,
            };
            self.constants.extend(is_constant.then_some(expr));
        }
    }

    fn find_operations(&mut self, program: &ProgramView, body: &Body) {
        let mut open = Vec::from_iter(body.nodes.first().map(|&node| (node, 0)));
        while let Some((node, mut depth)) = open.pop() {
            if let Node::Expr(expr) = node {
                if self.constants.contains(&expr) {
                    continue;
                }
                let is_call = matches!(program.expr(expr).kind, ExprKind::BuiltinCall(..));
                let is_operation = is_call || arithmetic(program, expr).is_some();
                depth += u32::from(is_operation);
                if is_operation && depth > DEEPEST {
                    self.omitted.insert(expr, "the arithmetic deep within a long expression");
                }
                self.operator(program, expr);
            }
            open.extend(program.children(node).into_iter().map(|child| (child, depth)));
        }
    }

    fn operator(&mut self, program: &ProgramView, expr: Id<Expr>) {
        let Some((operator, element)) = arithmetic(program, expr) else { return };
        let kind = program.expr(expr).kind;
        if element.size() > 8 {
            self.omitted.insert(expr, "arithmetic in 128 bits");
        }
        if let ExprKind::Assign(_, target, _) | ExprKind::Step { object: target, .. } = kind
            && !self.objects.contains_key(&target)
        {
            self.omitted.insert(expr, "the arithmetic of an update to such an object");
        }
        let is_sum = matches!(operator, Op::Plus | Op::Minus)
            && matches!(kind, ExprKind::Binary(..) | ExprKind::Assign(..));
        for term in program.operands(expr).into_iter().filter(|_| is_sum && element.is_float()) {
            let product = self.product(program, term);
            self.fused.extend(product.map(|(product, _)| product));
        }
    }
}

/// Whether the subscripts with which `target` picks from `object` can be evaluated again, unchecked.
fn can_pick_twice(program: &ProgramView, target: Id<Expr>, object: Id<Expr>) -> bool {
    let is_plain = |index| {
        program.is_pure(index)
            && program.parts(index).all(|part| {
                !matches!(
                    program.expr(part).kind,
                    ExprKind::Index { .. } | ExprKind::Dereference(_)
                )
            })
    };
    let picks = std::iter::successors(Some(target), |&part| program.whole(part));
    picks.take_while(|&part| part != object).all(|part| match program.expr(part).kind {
        ExprKind::Index { index, .. } => is_plain(index),
        _ => true,
    })
}
