//! Marks for private scalars and vectors that are accessed only by name, with or without a swizzle.
//! They get one mark for each lane, and need no address, which keeps arithmetic quick to compile.

use clinic_analysis::program::{ProgramView, space};
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::TypeKind;
use rustc_hash::FxHashSet;

use super::{Unwritten, holes};
use crate::catalogue::Site;
use crate::output::Output;
use crate::records::{Access, Lvalue, Record, UnitRecords};

/// The vectors that have a subscript somewhere.
pub(super) fn subscripted(program: &ProgramView, records: &UnitRecords) -> FxHashSet<Id<Variable>> {
    let accesses = records.all().flat_map(Record::accesses);
    let others = accesses.filter(|access| named_lanes(program, access.expr).is_none());
    others.filter_map(|access| program.holder(access.expr)).collect()
}

fn named_lanes(program: &ProgramView, expr: Id<Expr>) -> Option<(Id<Variable>, Vec<u8>)> {
    let (whole, lanes) = match program.expr(expr).kind {
        ExprKind::Swizzle { .. } => program.components(expr)?,
        _ => (expr, (0..program.lanes(expr).map_or(1, |(_, count)| count)).collect()),
    };
    let ExprKind::Variable(variable) = program.expr(whole).kind else { return None };
    Some((variable, lanes))
}

impl Unwritten<'_> {
    /// How many marks `variable` has, if that is one for each lane.
    pub(super) fn marked_lanes(&self, variable: Id<Variable>) -> Option<u64> {
        let program = self.facts.program;
        let lanes = match program.types.kind(program.variable(variable).ty) {
            TypeKind::Scalar(_) | TypeKind::Enum(_) => 1,
            TypeKind::Vector(_, lanes) => u64::from(lanes).next_power_of_two(),
            _ => return None,
        };
        (program.is_plain(variable) && !self.subscripted.contains(&variable)).then_some(lanes)
    }

    /// The variable and the lanes of `access`, if that has such marks.
    pub(super) fn lanes_of(&self, access: &Access) -> Option<(Id<Variable>, Vec<u8>)> {
        named_lanes(self.facts.program, access.expr)
            .filter(|&(it, _)| self.has_marks(it) && self.marked_lanes(it).is_some())
    }

    pub(super) fn follow_lanes(&self, lvalue: &Lvalue, output: &mut Output) -> Option<()> {
        let (access, (variable, lanes)) = (&lvalue.access, self.lanes_of(&lvalue.access)?);
        let marks =
            Vec::from_iter(lanes.iter().map(|it| format!("{}[{it}]", self.marks(variable))));
        let Some(assignment) = lvalue.assignment else {
            let sink = self.sinks.of(access.expr)?;
            let (site, token) = self.read_lanes(access, variable, &lanes, &marks, output);
            let mut steps = self.send(sink, site, &token)?;
            if self.copies.contains(&access.expr) {
                let bits =
                    marks.iter().enumerate().map(|(bit, it)| format!("({it} != 0) << {bit}"));
                steps +=
                    &format!(", {} = {}", holes(access.expr), Vec::from_iter(bits).join(" | "));
            }
            output.editor.wrap(access.expr, format!("({steps},"), ")");
            return Some(());
        };
        let read = || Some(self.read_lanes(access, variable, &lanes, &marks, output).1);
        let (token, holes) = self.what_is_stored(access, read);
        let is_whole = matches!(self.facts.program.expr(access.expr).kind, ExprKind::Variable(_));
        let (token, holes) = (token.unwrap_or("0".into()), holes.filter(|_| is_whole));
        let set = marks.iter().enumerate().map(|(lane, mark)| match &holes {
            Some(holes) => {
                format!("{mark} = __clinic_mark_of({lane}, 1, __clinic_stored, {holes})")
            }
            None => format!("{mark} = __clinic_stored"),
        });
        let kept = self.keep_stored(access, &token, || output.add_site(assignment, access.action));
        let set = format!("{kept}; {}", Vec::from_iter(set).join(", "));
        let name = output.editor.fresh_name("x");
        output.editor.after_evaluating(assignment, &name, set);
        Some(())
    }

    /// A new site, and an expression for the token. That is 0 if any of the lanes holds a value.
    fn read_lanes(
        &self,
        access: &Access,
        variable: Id<Variable>,
        lanes: &[u8],
        marks: &[String],
        output: &mut Output,
    ) -> (u32, String) {
        let (program, size) = (self.facts.program, access.layout.size);
        let site =
            Site { size, space: space(access.ty), ..output.site(access.expr, access.action) };
        let site = output.catalogue.add_site(site);
        let mark = match marks {
            [only] => only.clone(),
            _ => {
                let latest = marks.iter().cloned().reduce(|all, it| format!("max({all}, {it})"));
                format!("(uchar)({} ? {} : 0)", marks.join(" && "), latest.unwrap_or_default())
            }
        };
        // A scalar that starts with a value can never be unwritten again. A vector can, by a copy
        // with holes.
        let vector = program.types.lanes(program.variable(variable).ty).filter(|it| it.1 > 1);
        if vector.is_none() && !self.taint.may_be_unset(variable) {
            return (site, mark);
        }
        let first = lanes.iter().min().map_or(0, |&lane| u32::from(lane));
        let offset = vector.map_or(0, |(lane, _)| first * lane.size());
        let object = output.variable_number(variable);
        (site, format!("__clinic_token_for(__clinic, {site}, {object}, {offset}, {mark})"))
    }
}
