//! What a kernel takes, as the front end reads it.

use std::collections::HashMap;
use std::sync::Arc;

use clinic_sema::Unit;
use clinic_sema::tree::Function;
use clinic_sema::types::{Access, Image, Opaque, Scalar, Space, Type, TypeKind};
use clinic_syntax::{Interner, limits};

use crate::DataType;
use crate::data::Record;

#[derive(Clone, Debug)]
pub struct Signature {
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub(crate) group_size: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub(crate) declaration: String,
    pub kind: Kind,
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
        let mut reader = Reader { unit, symbols, known: HashMap::new() };
        let kernels = unit.tree.functions.iter().filter(|it| it.is_kernel && it.body.is_some());
        kernels.map(|kernel| reader.signature(kernel)).collect()
    }

    pub(crate) fn text(&self) -> String {
        let declarations: Vec<_> = self.parameters.iter().map(|it| &*it.declaration).collect();
        format!("{}({})", self.kernel, declarations.join(", "))
    }
}

struct Reader<'a> {
    unit: &'a Unit,
    symbols: &'a Interner,
    known: HashMap<Type, Option<DataType>>,
}

impl Reader<'_> {
    fn signature(&mut self, kernel: &Function) -> Signature {
        let Unit { tree, types, .. } = self.unit;
        let parameters = tree.variable_lists[kernel.parameters].iter().enumerate();
        let parameters = parameters.map(|(index, &parameter)| {
            let ty = tree.variables[parameter].ty.unqualified();
            let name = match &self.symbols[tree.variables[parameter].name.symbol] {
                "" => format!("_{index}"),
                name => name.to_owned(),
            };
            let declaration = types.declaration(ty, &name, self.symbols);
            Parameter { name, declaration, kind: self.kind(ty) }
        });
        let parameters = parameters.collect();
        let name = self.symbols[kernel.name.symbol].to_owned();
        Signature { kernel: name, parameters, group_size: kernel.group_size }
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
