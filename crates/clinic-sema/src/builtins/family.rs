//! The notation of the built-in tables: a family is one signature over sets of elements and lanes.

use clinic_syntax::Version;

use crate::dialect::Dialect;
use crate::types::{
    Access, Image, LANES, Qualifiers, Scalar, Signature, Space, Type, TypeKind, Types,
};

#[derive(Clone, Copy)]
pub(crate) struct Family {
    /// Separated by spaces.
    pub(super) names: &'static str,
    elements: &'static [Scalar],
    lanes: &'static [u8],
    result: Shape,
    parameters: &'static [Shape],
    pub(super) gate: Gate,
}

/// A type, in terms of the element, lanes, space and image that a family ranges over.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// The family's type: its element, with its lanes.
    T,
    Element,
    /// Another element, with the family's lanes.
    Of(Scalar),
    /// The family's element, with other lanes.
    Lanes(u8),
    /// An integer of the size of another shape.
    Signed(&'static Shape),
    Unsigned(&'static Shape),
    /// The integer of twice the size.
    Doubled,
    /// The result of a comparison: `int`, or a vector of masks.
    Truth,
    Exactly(Type),
    Size,
    Pointer(Qualifiers, &'static [Space], &'static Shape),
    Atomic(&'static Shape),
    Images(&'static [Image], &'static [Access]),
    /// Of the family's image, with this element.
    Coordinate(Scalar),
    Gradient,
    Texel(Scalar),
}

/// What must hold for a family to exist.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gate {
    Since(Version),
    Has(&'static str),
    Either(&'static Gate, &'static Gate),
    Both(&'static Gate, &'static Gate),
}

impl Gate {
    pub(crate) fn is_open(self, dialect: &Dialect) -> bool {
        self.obstacle(dialect).is_none()
    }

    pub(super) fn capability(self) -> Option<&'static str> {
        match self {
            Self::Since(_) => None,
            Self::Has(capability) => Some(capability),
            Self::Either(first, second) | Self::Both(first, second) => {
                first.capability().or(second.capability())
            }
        }
    }

    /// The first version or capability that is missing.
    pub(crate) fn obstacle(self, dialect: &Dialect) -> Option<Self> {
        match self {
            Self::Since(version) => (dialect.version < version).then_some(self),
            Self::Has(capability) => (!dialect.has(capability)).then_some(self),
            Self::Either(first, second) => second.obstacle(dialect).and(first.obstacle(dialect)),
            Self::Both(first, second) => first.obstacle(dialect).or(second.obstacle(dialect)),
        }
    }
}

pub(super) const fn family(
    names: &'static str,
    result: Shape,
    parameters: &'static [Shape],
) -> Family {
    Family {
        names,
        elements: &[Scalar::Int],
        lanes: SCALAR,
        result,
        parameters,
        gate: Gate::Since(Version::Cl10),
    }
}

impl Family {
    pub(super) const fn over(self, elements: &'static [Scalar], lanes: &'static [u8]) -> Self {
        Self { elements, lanes, ..self }
    }

    pub(super) const fn when(self, gate: Gate) -> Self {
        Self { gate, ..self }
    }

    pub(super) const fn needs(self, capability: &'static str) -> Self {
        self.when(Gate::Has(capability))
    }

    pub(super) const fn since(self, version: Version) -> Self {
        self.when(Gate::Since(version))
    }

    #[cfg(test)]
    pub(super) fn maps_values_to_a_value(&self) -> bool {
        let is_value = |shape: &Shape| {
            !matches!(shape, Shape::Pointer(..) | Shape::Images(..) | Shape::Exactly(Type::VOID))
        };
        !self.parameters.is_empty() && self.parameters.iter().chain([&self.result]).all(is_value)
    }

    /// Appends every signature of the family that `dialect` has the types for.
    pub(super) fn expand(
        &self,
        dialect: &Dialect,
        types: &mut Types,
        signatures: &mut Vec<Signature>,
    ) {
        let images = match self.parameters.first() {
            Some(Shape::Images(images, _)) => images,
            _ => &[Image::D2][..],
        };
        for &element in self.elements.iter().filter(|&&element| dialect.has_functions_of(element)) {
            for (&lanes, &image) in
                self.lanes.iter().flat_map(|lanes| images.iter().map(move |image| (lanes, image)))
            {
                Instance { element, lanes, image, dialect }.expand(
                    self.result,
                    self.parameters,
                    types,
                    signatures,
                );
            }
        }
    }
}

pub(super) struct Instance<'a> {
    pub(super) element: Scalar,
    pub(super) lanes: u8,
    pub(super) image: Image,
    pub(super) dialect: &'a Dialect<'a>,
}

impl Instance<'_> {
    /// Appends a signature for each choice of the parameters' address spaces and access.
    pub(super) fn expand(
        &self,
        result: Shape,
        parameters: &[Shape],
        types: &mut Types,
        signatures: &mut Vec<Signature>,
    ) {
        let mut lists = vec![Vec::new()];
        for &parameter in parameters {
            let choices = self.choices(parameter, types);
            lists = lists
                .iter()
                .flat_map(|list| choices.iter().map(move |&choice| [&list[..], &[choice]].concat()))
                .collect();
        }
        for result in self.choices(result, types) {
            signatures.extend(lists.drain(..).map(|parameters| Signature {
                result,
                parameters,
                is_variadic: false,
            }));
        }
    }

    fn choices(&self, shape: Shape, types: &mut Types) -> Vec<Type> {
        let mut derived = |inner: &Shape, element: fn(Scalar) -> Scalar| {
            let inner = self.choices(*inner, types)[0];
            types.lanes(inner).map_or(inner, |(scalar, lanes)| Type::vector(element(scalar), lanes))
        };
        vec![match shape {
            Shape::T => Type::vector(self.element, self.lanes),
            Shape::Element => Type::scalar(self.element),
            Shape::Of(element) => Type::vector(element, self.lanes),
            Shape::Lanes(lanes) => Type::vector(self.element, lanes),
            Shape::Signed(inner) => derived(inner, Scalar::signed),
            Shape::Unsigned(inner) => derived(inner, Scalar::unsigned),
            Shape::Doubled => Type::vector(Scalar::ALL[self.element as usize + 2], self.lanes),
            Shape::Truth if self.lanes == 1 => Type::INT,
            Shape::Truth => Type::vector(self.element.signed(), self.lanes),
            Shape::Exactly(ty) => ty,
            Shape::Size => Type::scalar(self.dialect.size()),
            Shape::Atomic(inner) => {
                let value = self.choices(*inner, types)[0];
                types.intern(TypeKind::Atomic(value))
            }
            Shape::Coordinate(element) => Type::vector(element, self.image.coordinate_lanes()),
            Shape::Gradient => Type::vector(Scalar::Float, self.image.gradient_lanes()),
            Shape::Texel(element) => Type::vector(element, self.image.texel_lanes()),
            Shape::Images(_, accesses) => {
                return accesses
                    .iter()
                    .map(|&access| types.intern(TypeKind::Image(self.image, access)))
                    .collect();
            }
            Shape::Pointer(qualifiers, spaces, pointee) => {
                let pointee = self.choices(*pointee, types)[0].with(qualifiers);
                // Where pointers are generic, one generic overload replaces those for private,
                // global and local memory.
                let widest = if spaces.contains(&Space::Private) {
                    self.dialect.default_space
                } else {
                    Space::Private
                };
                let kept = spaces
                    .iter()
                    .filter(|&&space| space == Space::Private || !widest.contains(space));
                return kept
                    .map(|&space| {
                        types.pointer(pointee.with(if space == Space::Private {
                            widest
                        } else {
                            space
                        }))
                    })
                    .collect();
            }
        }]
    }
}

pub(super) const SCALAR: &[u8] = &[1];
pub(super) const ANY_LANES: &[u8] = &LANES;
pub(super) const VECTOR: &[u8] = &[2, 3, 4, 8, 16];

pub(super) const NUMBERS: &[Scalar] = &Scalar::ELEMENTS;
pub(super) const INTEGERS: &[Scalar] = NUMBERS.split_at(8).0;
pub(super) const FLOATS: &[Scalar] = NUMBERS.split_at(8).1;
pub(super) const INT_AND_UINT: &[Scalar] = &[Scalar::Int, Scalar::UInt];

pub(super) const WRITABLE: &[Space] = &[Space::Private, Space::Global, Space::Local];
pub(super) const READABLE: &[Space] =
    &[Space::Private, Space::Global, Space::Local, Space::Constant];

pub(super) const VOID: Shape = Shape::Exactly(Type::VOID);
pub(super) const BOOL: Shape = Shape::Exactly(Type::BOOL);
pub(super) const INT: Shape = Shape::Exactly(Type::INT);
pub(super) const UINT: Shape = Shape::Exactly(Type::UINT);
pub(super) const FLOAT: Shape = Shape::Exactly(Type::FLOAT);
pub(super) const UINT4: Shape = exactly(Scalar::UInt, 4);

pub(super) const fn exactly(element: Scalar, lanes: u8) -> Shape {
    Shape::Exactly(Type::vector(element, lanes))
}

/// A pointer through which a function stores a second result.
pub(super) const fn output(pointee: &'static Shape) -> Shape {
    Shape::Pointer(Qualifiers::NONE, WRITABLE, pointee)
}
