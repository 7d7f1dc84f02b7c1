//! Reads and writes that are written with `*`, `[]`, `.` and `->`.
//!
//! A read becomes a block that takes the object's address, tests it and loads. In a write the
//! object gives way to a private copy, which is stored once the operator has been applied to it.

use clinic_sema::Id;
use clinic_sema::tree::{Expr, ExprKind, Variable};
use clinic_sema::types::{Layout, Type};
use clinic_syntax::TokenKind;

use super::access::{Access, Request};
use super::lanes::runs;
use super::pointer::BOUNDS;
use super::{Bounds, Rewriter};
use crate::catalogue::Action;
use crate::program::{alignment_of, space};

/// The way to an object, through members and the elements of arrays.
struct Path {
    root: Root,
    /// From the outermost array to the innermost.
    tables: Vec<Table>,
    /// What the declarations promise, which in a packed structure is less than the type needs.
    alignment: u32,
}

#[derive(Clone, Copy)]
enum Root {
    Variable(Id<Variable>),
    Pointer(Id<Expr>, Option<Id<Expr>>),
}

/// An array with all its dimensions. A row is no object of its own, since programs commonly walk
/// a whole table from its first row.
struct Table {
    array: Id<Expr>,
    /// Each with its stride, the outermost first.
    indices: Vec<(Id<Expr>, u64)>,
    /// `None` if only the enclosing object limits the indices.
    size: Option<u64>,
    is_proven: bool,
    /// What members add to the address before the next table.
    members: u64,
}

/// A checked object, in text.
struct Guarded {
    /// Without any components that are picked from it.
    object: Id<Expr>,
    access: Access,
    /// Of the indices, the pointer and the copy.
    declarations: String,
    /// Goes before the object, and a `)` after it, to set the pointer.
    opening: String,
    copy: String,
    /// The part of the copy that is accessed.
    slot: String,
}

impl Rewriter<'_> {
    pub(super) fn read(&mut self, expr: Id<Expr>) {
        let Some(Guarded { object, access, declarations, opening, copy, slot }) =
            self.guard(expr, Action::Read, false)
        else {
            return self.named(expr);
        };
        let value = self.guarded_read(&access, access.pointee, |from| format!("*{from}"));
        // A structure may have `const` members, so its copy must be initialised.
        let load = match copy == slot {
            true => self.declare(access.pointee, &copy),
            false => format!("{} = 0; {slot}", self.declare(self.program.expr(object).ty, &copy)),
        };
        self.wrap(
            object,
            format!("({{ {declarations} {opening}"),
            format!("); {load} = {value}; {copy}; }})"),
        );
    }

    /// Rewrites `assignment`, which changes `target`. Returns the bounds of a pointer that it moves.
    pub(super) fn write(
        &mut self,
        assignment: Id<Expr>,
        target: Id<Expr>,
        is_update: bool,
    ) -> Option<Bounds> {
        let program = self.program;
        let ty = program.expr(target).ty;
        let moves_pointer = is_update && program.is_pointer(target);
        let action = if is_update { Action::Update } else { Action::Write };
        let Some(Guarded { object, access, declarations, opening, copy, slot }) =
            self.guard(target, action, moves_pointer)
        else {
            self.named(target);
            return None;
        };
        let mut steps = String::new();
        let is_partial = object != target && copy == slot;
        if is_update || is_partial {
            steps = format!("{slot} = {}, ", self.quiet_read(&access));
        }
        let mut store = self.guarded_write(&access, is_update, |to| format!("*{to} = {slot}"));
        let bounds = moves_pointer.then(|| self.local(BOUNDS));
        if let Some(bounds) = &bounds {
            steps += &format!("{bounds} = {}, ", self.recall(target, &copy));
            store += &format!(" {};", self.remember(&copy, ty, bounds));
        }
        self.wrap(object, format!("(*({opening}"), format!("), {steps}&{copy}))"));
        let result = self.name("r");
        let (copy, declared) =
            (self.declare(program.expr(object).ty, &copy), self.declare(ty, &result));
        self.wrap(
            assignment,
            format!("({{ {declarations} {copy}; {declared} ="),
            format!("; {store} {result}; }})"),
        );
        bounds
    }

    /// `None`, with nothing rewritten, if the access is sure to be sound and `is_wanted` is not set.
    fn guard(&mut self, expr: Id<Expr>, action: Action, is_wanted: bool) -> Option<Guarded> {
        let program = self.program;
        let (object, lanes) = self.lanes(expr);
        let lanes = lanes.filter(|_| object != expr);
        let Expr { ty, tokens, .. } = program.expr(object);
        let path = self.is_value(ty).then(|| self.path(object))??;
        let (layout, origin) = (program.layout(ty), self.origins.of_object(object));
        let is_open_ended = matches!(path.root, Root::Pointer(..))
            || path.tables.iter().any(|table| table.size.is_none());
        let may_fail = is_open_ended || path.tables.iter().any(|table| !table.is_proven);
        if !(may_fail || is_wanted || self.is_tracked(ty, &origin)) {
            return None;
        }

        self.component_indices(expr, object);
        let bounds = match path.root {
            Root::Variable(variable) => {
                let bounds = self.variable_bounds(variable);
                self.or_unbounded(expr, bounds)
            }
            Root::Pointer(pointer, index) => {
                index.into_iter().for_each(|index| self.value(index));
                self.pointer(pointer)
            }
        };
        let (whole, copy) = (self.name("p"), self.name("v"));
        let (mut pointer, mut pointee, mut slot) = (whole.clone(), ty, copy.clone());
        let element = program.types.lanes(ty).map(|(element, _)| element);
        if let (Some(&[lane]), Some(element)) = (lanes.as_deref(), element) {
            pointee = Type::scalar(element).with(ty.qualifiers());
            pointer = format!("(({}){whole} + {lane})", self.declare_pointer(pointee, ""));
            slot = format!("{copy}.s{lane:x}");
        }
        let is_suspect = origin.alignment < layout.alignment;
        let mut access = self.access(Request {
            tokens: program.expr(expr).tokens,
            action,
            pointer,
            pointee,
            layout: program.layout(pointee),
            origin,
            bounds,
        });
        // A write to several lanes stores the whole vector, as compilers make it do.
        if let Some((lanes, element)) = lanes.zip(element).filter(|(lanes, _)| lanes.len() > 1)
            && action == Action::Read
        {
            access.shaded = runs(lanes, element.size().into());
        }
        access.tests.truncate(is_open_ended.into());
        if is_suspect {
            let address = self.address(&whole, space(ty));
            self.test_alignment(&mut access, object, &address, layout, path.alignment);
        }
        let mut declarations = self.declare_pointer(ty, &whole) + ";";
        declarations += &self.test_tables(&mut access, &path, &self.address(&whole, space(ty)));

        // In `p->x` of a vector, the tokens of the vector are those of the pointer.
        let is_behind_arrow = object != expr && program.token_kind(tokens.end) == TokenKind::Arrow;
        if is_behind_arrow {
            self.edits.replace(tokens.end, ".");
        }
        let opening = format!("{whole} = {}(", if is_behind_arrow { "" } else { "&" });
        Some(Guarded { object, access, declarations, opening, copy, slot })
    }

    /// An address that falls short of `layout` takes the cold path, but is a fault only if it also
    /// falls short of what was `promised`.
    fn test_alignment(
        &mut self,
        access: &mut Access,
        object: Id<Expr>,
        address: &str,
        layout: Layout,
        promised: u32,
    ) {
        let promised = promised.min(layout.alignment);
        access.tests.push(format!("!({address} & {})", layout.alignment - 1));
        let mut mask = (promised - 1).to_string();
        let Expr { tokens, .. } = self.program.expr(object);
        if self.has_aligned_typedef && self.program.token_kind(tokens.end) != TokenKind::Arrow {
            mask += &format!(" & (__alignof__({}) - 1)", self.program.quote(tokens));
        }
        access.misalignment = Some(format!("({address} & {mask})"));
        self.catalogue.sites[access.site as usize].alignment = promised;
    }

    /// Compares the indices of each table with its size. Returns their declarations.
    fn test_tables(&mut self, access: &mut Access, path: &Path, address: &str) -> String {
        let (mut declarations, mut start) = (String::new(), address.to_owned());
        let mut narrowings = Vec::new();
        for table in path.tables.iter().rev() {
            let element = table.indices.last().map_or(1, |&(_, stride)| stride.max(1));
            let mut terms = Vec::new();
            for &(index, stride) in &table.indices {
                let name = self.name("i");
                self.value(index);
                self.wrap(index, format!("({name} = ("), "))");
                declarations += &format!(" ulong {name};");
                terms.push(format!("{name} * {}", stride / element));
            }
            let flat = terms.join(" + ");
            start += &format!(" - ({flat}) * {element} - {}", table.members);
            let Some(size) = table.size.filter(|_| !table.is_proven) else { continue };
            let limit = size / element;
            let proof = self.proof_by_group_size(table, element, limit).unwrap_or_default();
            access.tests.push(format!("({proof}{flat} < {limit})"));
            if let ExprKind::Member { name, .. } = self.program.expr(table.array).kind {
                narrowings.push(format!("{start}, {size}, {}", self.member_number(name)));
            }
        }
        for narrowing in narrowings.iter().rev() {
            access.narrow_bounds =
                format!("__clinic_narrow({}, {narrowing})", access.narrow_bounds);
        }
        declarations
    }

    /// A constant condition, with `||` after it, under which a table's indices are sure to be sound.
    /// It holds in a build for groups that are small enough.
    fn proof_by_group_size(&mut self, table: &Table, element: u64, limit: u64) -> Option<String> {
        let terms = table.indices.iter().map(|&(index, stride)| (index, stride / element));
        let ceiling = self.ranges.ceiling_of_sum(terms)?;
        let [constant, x, y, z] = ceiling;
        let is_possible = ceiling.iter().all(|term| term.abs() < limit.into());
        self.uses_group_size |= is_possible && [x, y, z] != [0; 3];
        let last = "__CLINIC_LAST_";
        is_possible.then(|| {
            format!("{constant}L + {x}L * {last}0 + {y}L * {last}1 + {z}L * {last}2 < {limit} || ")
        })
    }

    /// `None` if `object` is part of a value, and has no lasting address.
    fn path(&self, object: Id<Expr>) -> Option<Path> {
        let program = self.program;
        let (mut tables, mut members, mut alignment) = (Vec::<Table>::new(), 0, u32::MAX);
        let mut expr = object;
        let root = loop {
            let Expr { kind, ty, .. } = program.expr(expr);
            expr = match kind {
                ExprKind::Variable(variable) => break Root::Variable(variable),
                ExprKind::Dereference(pointer) => break Root::Pointer(pointer, None),
                ExprKind::Member { record, name } => {
                    let offset = program.member_offset(record, name);
                    members += offset;
                    alignment = alignment.min(alignment_of(offset));
                    record
                }
                ExprKind::Index { base, index } => {
                    let Some(array) = program.decayed(base).filter(|&it| !program.is_literal(it))
                    else {
                        break Root::Pointer(base, Some(index));
                    };
                    if !program.is_array(expr) {
                        let members = std::mem::take(&mut members);
                        tables.insert(
                            0,
                            Table {
                                array,
                                indices: Vec::new(),
                                size: None,
                                is_proven: true,
                                members,
                            },
                        );
                    }
                    let (table, stride, length) =
                        (tables.first_mut()?, program.layout(ty).size, self.length(array));
                    let is_row = matches!(
                        program.expr(array).kind,
                        ExprKind::Index { .. } | ExprKind::Dereference(_)
                    );
                    table.array = array;
                    table.indices.insert(0, (index, stride));
                    table.size =
                        length.filter(|_| !is_row).map(|length| stride * u64::from(length));
                    table.is_proven &=
                        length.is_some_and(|length| self.ranges.is_below(index, length));
                    alignment = alignment.min(alignment_of(stride));
                    array
                }
                _ => return None,
            };
        };
        let alignment = alignment.min(program.layout(program.expr(expr).ty).alignment);
        Some(Path { root, tables, alignment })
    }
}
