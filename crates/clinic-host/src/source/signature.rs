//! What a kernel takes, as plain data that outlives the typed tree.

use clinic_analysis::ProgramView;
use clinic_sema::tree::Function;
use clinic_sema::types::{Access, Image, Opaque, Scalar, Space, Type, TypeKind};
use serde::{Deserialize, Serialize};

use super::behaviour::{Behaviour, LinkedUnits, Usage};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signature {
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    /// From `reqd_work_group_size`.
    pub required_group: Option<[u32; 3]>,
    /// False only if nothing that the kernel can run depends on how its range is divided into groups.
    pub may_observe_group: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// `_N` for parameter N, if it has none.
    pub name: String,
    /// The type and the name, with typedefs resolved.
    pub declaration: String,
    pub kind: ParameterKind,
    /// Of a buffer or an image.
    pub usage: Usage,
}

/// A pointer to `void` has no element.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ParameterKind {
    Value(DataType),
    /// The space is global or constant.
    Buffer {
        space: Space,
        element: Option<DataType>,
    },
    Local(Option<DataType>),
    Image(Image, Access),
    Sampler,
    /// A pipe, a queue, or a type with an error.
    Other,
}

/// A type as the device lays it out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataType {
    pub name: String,
    pub size: usize,
    /// The element and the number of lanes of a scalar, an enumeration or a vector.
    pub lanes: Option<(Scalar, u8)>,
    /// Of a structure or a union.
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub type_name: String,
    pub offset: usize,
    pub size: usize,
}

impl Signature {
    /// Of all the kernels that a program's units define.
    pub(super) fn all(units: &[ProgramView]) -> Vec<Self> {
        let linked = LinkedUnits::new(units);
        let kernels = units.iter().enumerate().flat_map(|(index, unit)| {
            let kernels = unit.tree.functions.iter().filter(|it| it.is_kernel && it.body.is_some());
            kernels.map(move |kernel| (index, kernel))
        });
        kernels
            .map(|(unit, kernel)| Self::new(&units[unit], kernel, linked.behaviour(unit, kernel)))
            .collect()
    }

    fn new(unit: &ProgramView, kernel: &Function, behaviour: Behaviour) -> Self {
        let parameters = unit.parameters(kernel).iter().zip(behaviour.usages).enumerate();
        let parameters = parameters.map(|(index, (&parameter, usage))| {
            let ty = unit.variable(parameter).ty.unqualified();
            let name = match unit.variable_name(parameter) {
                "" => format!("_{index}"),
                name => name.to_owned(),
            };
            let declaration = unit.types.declaration(ty, &name, unit.symbols);
            Parameter { name, declaration, kind: ParameterKind::new(unit, ty), usage }
        });
        Self {
            kernel: unit.name(kernel.name.symbol).to_owned(),
            parameters: parameters.collect(),
            required_group: kernel.group_size,
            may_observe_group: behaviour.may_observe_group,
        }
    }
}

impl ParameterKind {
    fn new(unit: &ProgramView, ty: Type) -> Self {
        match unit.types.kind(ty) {
            TypeKind::Pointer(pointee) => match (pointee.space(), DataType::new(unit, pointee)) {
                (Some(Space::Local), element) => Self::Local(element),
                (Some(Space::Constant), element) => {
                    Self::Buffer { space: Space::Constant, element }
                }
                (_, element) => Self::Buffer { space: Space::Global, element },
            },
            TypeKind::Image(image, access) => Self::Image(image, access),
            TypeKind::Opaque(Opaque::Sampler) => Self::Sampler,
            TypeKind::Pipe(..) | TypeKind::Opaque(_) => Self::Other,
            _ => DataType::new(unit, ty).map_or(Self::Other, Self::Value),
        }
    }
}

impl DataType {
    fn new(unit: &ProgramView, ty: Type) -> Option<Self> {
        let types = unit.types;
        let name = |ty: Type| types.declaration(ty.unqualified(), "", unit.symbols);
        let size = |ty| types.layout(ty).map_or(0, |layout| layout.size as usize);
        let fields = match types.kind(ty) {
            TypeKind::Error | TypeKind::Void => return None,
            TypeKind::Record(tag) => &types.tags[tag].fields[..],
            _ => &[],
        };
        let members = fields.iter().map(|field| Member {
            name: unit.name(field.name.symbol).to_owned(),
            type_name: name(field.ty),
            offset: field.offset as usize,
            size: size(field.ty),
        });
        let lanes = types.lanes(ty).or(types.scalar(ty).map(|scalar| (scalar, 1)));
        Some(Self { name: name(ty), size: size(ty), lanes, members: members.collect() })
    }
}
