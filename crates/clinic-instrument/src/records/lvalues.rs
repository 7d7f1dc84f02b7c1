//! Reads and writes that are written with a name, `*`, `[]`, `.` and `->`.

use clinic_analysis::program::alignment_of;
use clinic_rewrite::is_value;
use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::Type;

use super::components::{Components, bytes_of_lanes, used_bytes};
use super::walk::Recorder;
use super::{Access, Alignment, IndexedArray, Lvalue, Provenance, Record, Slot};
use crate::catalogue::Action;

/// The way to an object, through members and the elements of arrays.
struct Path {
    root: Root,
    arrays: Vec<IndexedArray>,
    /// What the declarations promise.
    alignment: u32,
}

#[derive(Clone, Copy)]
enum Root {
    Variable(Id<Variable>),
    Pointer { pointer: Id<Expr>, index: Option<Id<Expr>> },
}

impl Recorder<'_, '_> {
    pub(super) fn read(&mut self, expr: Id<Expr>) {
        let lvalue = self.lvalue(expr, Action::Read);
        self.records.extend(lvalue.map(Record::Lvalue));
        self.subscript(expr, None);
    }

    /// `assignment` changes `target`. If that `moves_pointer` in memory, returns the pointer's slot.
    pub(super) fn write(
        &mut self,
        assignment: Id<Expr>,
        target: Id<Expr>,
        is_update: bool,
        moves_pointer: bool,
    ) -> Option<Slot> {
        let lvalue = self.lvalue(target, if is_update { Action::Update } else { Action::Write })?;
        let (assignment, moved_pointer) =
            (Some(assignment), moves_pointer.then(|| self.temporary()));
        self.records.push(Record::Lvalue(Lvalue { assignment, moved_pointer, ..lvalue }));
        self.subscript(target, assignment);
        moved_pointer
    }

    /// A swizzle has no address, through which a write could be diverted.
    fn subscript(&mut self, expr: Id<Expr>, assignment: Option<Id<Expr>>) {
        let is_swizzle = |it| matches!(self.program.expr(it).kind, ExprKind::Swizzle { .. });
        let vector = self.facts.doubtfully_indexed(expr);
        if vector.is_some_and(|vector| assignment.is_none() || !is_swizzle(vector)) {
            self.records.push(Record::Subscript { expr, assignment });
        }
    }

    /// Visits the parts of `expr`. `None` for an array, and for part of a value that has no address.
    fn lvalue(&mut self, expr: Id<Expr>, action: Action) -> Option<Lvalue> {
        let program = self.program;
        let Components { object, lanes, subscripts } = Components::of(self.facts, expr);
        let object_type = program.expr(object).ty;
        let Some(path) = self.path(object).filter(|_| is_value(program, object_type)) else {
            self.named(expr);
            return None;
        };
        let indices = path.arrays.iter().flat_map(|array| array.terms()).map(|(index, _)| index);
        subscripts.into_iter().chain(indices).for_each(|index| self.value(index));
        let provenance = match path.root {
            Root::Variable(variable) => {
                self.variable(variable).unwrap_or(Provenance::Unknown(expr))
            }
            Root::Pointer { pointer, index } => {
                index.into_iter().for_each(|index| self.value(index));
                self.pointer(pointer)
            }
        };

        let (mut ty, mut lane, mut bytes) = (object_type, None, None);
        match (lanes.as_deref(), program.types.lanes(object_type)) {
            (Some(&[only]), Some((element, _))) => {
                (ty, lane) = (Type::scalar(element).with(ty.qualifiers()), Some(only));
            }
            // A write to several lanes stores the whole vector, as compilers make it do.
            (Some(lanes), Some((element, _))) if action == Action::Read => {
                bytes = Some(bytes_of_lanes(lanes, element.size().into()));
            }
            _ => {}
        }
        let (layout, natural) = (program.layout(ty), program.layout(object_type).alignment);
        let access = Access {
            expr,
            action,
            ty,
            layout,
            bytes: bytes.unwrap_or_else(|| used_bytes(program, ty, layout.size)),
            alignment: Alignment {
                natural,
                promised: path.alignment.min(natural),
                realigned: self.facts.has_aligned_typedef.then_some(object),
            },
            provenance,
            points_to: self.facts.points_to.of_object(object),
            is_contained: matches!(path.root, Root::Variable(_))
                && path.arrays.iter().all(|array| array.size.is_some()),
            arrays: path.arrays,
        };
        Some(Lvalue { access, object, lane, assignment: None, moved_pointer: None })
    }

    /// Walks from `object` out to the variable or pointer that it is reached from.
    fn path(&self, object: Id<Expr>) -> Option<Path> {
        let (program, ranges) = (self.program, &self.facts.ranges);
        let (mut arrays, mut member_offset, mut alignment) = (Vec::new(), 0, u32::MAX);
        let mut expr = object;
        let root = loop {
            let Expr { kind, ty, .. } = program.expr(expr);
            expr = match kind {
                ExprKind::Variable(variable) => break Root::Variable(variable),
                ExprKind::Dereference(pointer) => break Root::Pointer { pointer, index: None },
                ExprKind::Member { record, name } => {
                    let offset = program.member_offset(record, name);
                    member_offset += offset;
                    alignment = alignment.min(alignment_of(offset));
                    record
                }
                ExprKind::Index { base, index } => {
                    let Some(array) = program.decayed(base).filter(|&it| !program.is_literal(it))
                    else {
                        break Root::Pointer { pointer: base, index: Some(index) };
                    };
                    if !program.is_array(expr) {
                        arrays.push(IndexedArray {
                            array,
                            indices: Vec::new(),
                            size: None,
                            is_proven: true,
                            ceiling: None,
                            member_offset: std::mem::take(&mut member_offset),
                        });
                    }
                    let stride = program.layout(ty).size;
                    self.add_dimension(arrays.last_mut()?, array, index, stride);
                    alignment = alignment.min(alignment_of(stride));
                    array
                }
                _ => return None,
            };
        };
        arrays.reverse();
        for array in arrays.iter_mut().filter(|array| !array.is_proven) {
            array.ceiling = ranges.ceiling_of_sum(array.terms());
        }
        let alignment = alignment.min(program.layout(program.expr(expr).ty).alignment);
        Some(Path { root, arrays, alignment })
    }

    /// Extends `indexed`, which so far describes `array[index]`, by the dimension of `array`.
    fn add_dimension(
        &self,
        indexed: &mut IndexedArray,
        array: Id<Expr>,
        index: Id<Expr>,
        stride: u64,
    ) {
        let length = self.facts.length(array);
        let is_row = matches!(
            self.program.expr(array).kind,
            ExprKind::Index { .. } | ExprKind::Dereference(_)
        );
        indexed.array = array;
        indexed.indices.insert(0, (index, stride));
        indexed.size = length.filter(|_| !is_row).map(|length| stride * u64::from(length));
        indexed.is_proven &= length.is_some_and(|length| self.facts.ranges.is_below(index, length));
    }
}
