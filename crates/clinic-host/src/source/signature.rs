//! What a kernel takes, as plain data that outlives the typed tree.

use clinic_analysis::ProgramView;
use clinic_sema::tree::Function;
use clinic_sema::types::{Opaque, Scalar, Space, Type, TypeKind};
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
    /// `_N` for parameter N, if it is unnamed.
    pub name: String,
    /// The type and the name, with typedefs resolved.
    pub declaration: String,
    pub kind: ParameterKind,
    /// Meaningful only for a buffer or an image.
    pub usage: Usage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ParameterKind {
    Value(DataType),
    /// A pointer to global or constant memory.
    Buffer,
    /// A pointer to local memory.
    Local,
    Image,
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
}

impl Signature {
    /// The signatures of all the kernels that a program's units define.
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
            TypeKind::Pointer(pointee) if pointee.space() == Some(Space::Local) => Self::Local,
            TypeKind::Pointer(_) => Self::Buffer,
            TypeKind::Image(..) => Self::Image,
            TypeKind::Opaque(Opaque::Sampler) => Self::Sampler,
            TypeKind::Pipe(..) | TypeKind::Opaque(_) | TypeKind::Error | TypeKind::Void => {
                Self::Other
            }
            _ => Self::Value(DataType::new(unit, ty)),
        }
    }
}

impl DataType {
    fn new(unit: &ProgramView, ty: Type) -> Self {
        let types = unit.types;
        Self {
            name: types.declaration(ty.unqualified(), "", unit.symbols),
            size: types.layout(ty).map_or(0, |layout| layout.size as usize),
            lanes: types.lanes(ty).or(types.scalar(ty).map(|scalar| (scalar, 1))),
        }
    }
}
