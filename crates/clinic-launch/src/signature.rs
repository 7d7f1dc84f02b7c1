//! What a kernel takes, as the front end reads it.

use std::collections::HashMap;
use std::sync::Arc;

use clinic_sema::tree::{Expr, ExprKind, Function};
use clinic_sema::types::{Access, Image, Opaque, Scalar, Space, Type, TypeKind};
use clinic_sema::{Id, Unit};
use clinic_syntax::{Interner, limits};

use crate::DataType;
use crate::data::Record;
use crate::usage::{Usage, Usages};

#[derive(Clone, Debug)]
pub struct Signature {
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub(crate) group_size: Option<[u32; 3]>,
    /// Its program has a way to put data where a type has padding.
    pub(crate) reaches_padding: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub(crate) declaration: String,
    pub kind: Kind,
    pub(crate) usage: Usage,
}

/// A pointer to `void` has no element.
#[derive(Clone, Debug)]
pub enum Kind {
    Value(DataType),
    Buffer {
        element: Option<DataType>,
        is_writable: bool,
    },
    Local(Option<DataType>),
    Image {
        image: Image,
        is_writable: bool,
    },
    Sampler,
    /// A pipe, a queue, or a type with an error.
    Other,
}

impl Signature {
    /// Of all the kernels that `unit` defines.
    pub(crate) fn all(unit: &Unit, symbols: &Interner) -> Vec<Self> {
        let mut reader = Reader { unit, symbols, usages: Usages::new(unit), known: HashMap::new() };
        let reaches_padding = unit.tree.expressions.iter().any(|it| reader.reaches_padding(it));
        let kernels = unit.tree.functions.iter().filter(|it| it.is_kernel && it.body.is_some());
        kernels.map(|kernel| reader.signature(kernel, reaches_padding)).collect()
    }

    pub(crate) fn text(&self) -> String {
        let declarations: Vec<_> = self.parameters.iter().map(|it| &*it.declaration).collect();
        format!("{}({})", self.kernel, declarations.join(", "))
    }
}

struct Reader<'a> {
    unit: &'a Unit,
    symbols: &'a Interner,
    usages: Usages<'a>,
    known: HashMap<Type, Option<DataType>>,
}

impl Reader<'_> {
    fn signature(&mut self, kernel: &Function, reaches_padding: bool) -> Signature {
        let Unit { tree, types, .. } = self.unit;
        let parameters = tree.variable_lists[kernel.parameters].iter().enumerate();
        let parameters = parameters.map(|(index, &parameter)| {
            let ty = tree.variables[parameter].ty.unqualified();
            let name = match &self.symbols[tree.variables[parameter].name.symbol] {
                "" => format!("_{index}"),
                name => name.to_owned(),
            };
            let declaration = types.declaration(ty, &name, self.symbols);
            Parameter { name, declaration, kind: self.kind(ty), usage: self.usages.of(parameter) }
        });
        let parameters = parameters.collect();
        let name = self.symbols[kernel.name.symbol].to_owned();
        Signature { kernel: name, parameters, group_size: kernel.group_size, reaches_padding }
    }

    /// Whether `expr` may give access to padding: it reinterprets a padded type, or yields a
    /// pointer or a lane that may lie past a member's end.
    fn reaches_padding(&mut self, expr: &Expr) -> bool {
        let (Unit { tree, types, .. }, symbols) = (self.unit, self.symbols);
        let type_of = |inner: Id<Expr>| tree.expressions[inner].ty;
        let mut padded = |ty: Option<Type>| self.data_type(ty?).filter(DataType::has_padding);
        match expr.kind {
            ExprKind::Cast(inner) | ExprKind::Convert(inner) => {
                let [to, from] = [expr.ty, type_of(inner)].map(|ty| types.pointee(ty));
                from.is_some()
                    && types.scalar(expr.ty) != Some(Scalar::Bool)
                    && padded(to) != padded(from)
            }
            ExprKind::Reinterpret(_) => padded(Some(expr.ty)).is_some(),
            ExprKind::Index { base, .. } => matches!(types.lanes(type_of(base)), Some((_, 3))),
            ExprKind::Swizzle { vector, name, .. } => {
                matches!(types.lanes(type_of(vector)), Some((_, 3)))
                    && matches!(&symbols[name], "hi" | "odd")
            }
            ExprKind::AddressOf(object) => match tree.expressions[object].kind {
                ExprKind::Member { record, .. } => padded(Some(type_of(record))).is_some(),
                _ => false,
            },
            ExprKind::Member { record, .. } => {
                let Some(whole) = self.data_type(type_of(record)) else { return false };
                let is_array = matches!(types.kind(expr.ty), TypeKind::Array(..));
                whole.overlays_padding() || (is_array && whole.has_padding())
            }
            _ => false,
        }
    }

    fn kind(&mut self, ty: Type) -> Kind {
        match self.unit.types.kind(ty) {
            TypeKind::Pointer(pointee) => {
                let element = self.data_type(pointee).filter(|element| element.size() > 0);
                match pointee.space() {
                    Some(Space::Local) => Kind::Local(element),
                    _ => Kind::Buffer { element, is_writable: !pointee.is_read_only() },
                }
            }
            TypeKind::Image(image, access) => {
                Kind::Image { image, is_writable: access != Access::Read }
            }
            TypeKind::Opaque(Opaque::Sampler) => Kind::Sampler,
            TypeKind::Pipe(..) | TypeKind::Opaque(_) => Kind::Other,
            _ => self.data_type(ty).map_or(Kind::Other, Kind::Value),
        }
    }

    fn data_type(&mut self, ty: Type) -> Option<DataType> {
        let ty = ty.unqualified();
        if let Some(known) = self.known.get(&ty) {
            return known.clone();
        }
        let read = limits::with_stack(|| self.read(ty));
        self.known.insert(ty, read.clone());
        read
    }

    fn read(&mut self, ty: Type) -> Option<DataType> {
        let types = &self.unit.types;
        let size = types.layout(ty).filter(|_| !ty.is_error())?.size as usize;
        Some(match (types.kind(ty), types.lanes(ty)) {
            (_, Some((Scalar::Bool, lanes))) => DataType::Vector(Scalar::UChar, lanes),
            (_, Some((Scalar::SChar, lanes))) => DataType::Vector(Scalar::Char, lanes),
            (_, Some((scalar, lanes))) if Scalar::ELEMENTS.contains(&scalar) => {
                DataType::Vector(scalar, lanes)
            }
            (TypeKind::Atomic(value), _) => self.data_type(value)?,
            (TypeKind::Array(element, length), _) => {
                DataType::Array(Arc::new(self.data_type(element)?), length? as usize)
            }
            (TypeKind::Record(tag), _) => {
                let mut members: Vec<_> = types.tags[tag].members.iter().collect();
                members.sort_by_key(|&(&name, it)| (it.offset, it.field, &self.symbols[name]));
                let members = members.into_iter().filter_map(|(&name, member)| {
                    let ty = self.data_type(member.ty)?;
                    Some((self.symbols[name].to_owned(), member.offset as usize, ty))
                });
                let members = members.collect();
                let name = types.declaration(ty, "", self.symbols);
                DataType::Record(Arc::new(Record { name, size, members }))
            }
            _ => DataType::Array(Arc::new(DataType::BYTE), size),
        })
    }
}
