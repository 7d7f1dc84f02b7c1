//! What the table of signatures says about a function.

use opencl_sys::*;

use crate::constants::*;

pub const MOST_PARAMETERS: usize = 14;
const MOST_HANDLES: usize = 3;

#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub id: Id,
    pub name: &'static str,
    pub parameters: &'static [(&'static str, Kind)],
    pub role: Role,
    /// The positions of the parameters of the kinds `Status`, `NewEvent` and `Blocking`. Every successful call
    /// needs them, so they are found at compile time.
    pub status: Option<usize>,
    pub new_event: Option<usize>,
    pub blocking: Option<usize>,
    /// The position and the class of each parameter that is a [`Kind::Handle`].
    pub(crate) handles: [Option<(u8, Class)>; MOST_HANDLES],
}

/// The kinds of object that a handle can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Platform,
    Device,
    Context,
    Queue,
    Buffer,
    Image,
    Pipe,
    /// A buffer, an image or a pipe.
    Memory,
    Sampler,
    Program,
    Kernel,
    Event,
}

/// How to read an argument, and what values it may have. A list follows its count.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Number,
    Signed,
    Boolean,
    /// Whether the call waits for its command.
    Blocking,
    Constant(Names),
    Flags(Names),
    /// The name of what a `clGet...Info` function asks for.
    Query(Names),

    Handle(Class),
    OptionalHandle(Class),
    Handles(Class),
    /// At least one.
    SomeHandles(Class),
    WaitList,

    Pointer,
    /// A pointer that must not be null.
    Required,
    Text,
    OptionalText,
    /// A value of any type, after its size.
    Bytes,
    /// One `size_t` for each dimension of a launch.
    Sizes,
    /// The three `size_t` of an origin or a region.
    Triple,
    /// Pairs of a name and a value, up to a 0. Each is a `cl_ulong`.
    Properties(Names),
    /// The same, as `intptr_t`.
    AddressProperties(Names),
    /// A `cl_buffer_region`.
    Region,
    /// A `cl_image_format`.
    Format,
    /// A `cl_image_desc`.
    Description,

    /// An array that the call fills with handles. Its length comes before it, and the pointer for the total
    /// after it.
    NewHandles(Class),
    NewEvent,
    /// The buffer for a query's answer. Its size comes before it, and the pointer for the answer's size after
    /// it.
    Answer,
    Status,
}

/// What a call does that is worth remembering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Asks,
    /// It fills a parameter of the kind [`Kind::NewHandles`].
    Lists,
    Creates(Class),
    Retains,
    Releases,
    Launches,
    /// A command that brings results to the host.
    Reads,
    /// Any other command.
    Enqueues,
    Finishes,
    Waits,
    /// It has no status, and fails by returning null.
    Allocates,
    HasNoStatus,
    Other,
}

macro_rules! position {
    ($parameters:expr, $kind:pat) => {{
        let mut index = 0;
        while index < $parameters.len() && !matches!($parameters[index].1, $kind) {
            index += 1;
        }
        if index < $parameters.len() { Some(index) } else { None }
    }};
}

macro_rules! functions {
    ($($name:ident($($parameter:ident: $kind:expr),*) => $role:expr;)+) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Id {
            $($name),+
        }

        /// In the order of [`Id`].
        pub static FUNCTIONS: [Function; [$(Id::$name),+].len()] = {
            use self::{Class::*, Kind::*, Role::*};
            [$(Function::new(Id::$name, stringify!($name), &[$((stringify!($parameter), $kind)),*], $role)),+]
        };
    };
}

with_signatures!(functions);

impl Function {
    const fn new(
        id: Id,
        name: &'static str,
        parameters: &'static [(&'static str, Kind)],
        role: Role,
    ) -> Self {
        let status = position!(parameters, Kind::Status);
        let new_event = position!(parameters, Kind::NewEvent);
        let blocking = position!(parameters, Kind::Blocking);
        let (mut handles, mut count, mut index) = ([None; MOST_HANDLES], 0, 0);
        while index < parameters.len() {
            if let Kind::Handle(class) = parameters[index].1 {
                handles[count] = Some((index as u8, class));
                count += 1;
            }
            index += 1;
        }
        Self { id, name, parameters, role, status, new_event, blocking, handles }
    }

    pub fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().position(|&(name, _)| name == parameter)
    }

    /// The position of the parameter that a function which [lists](Role::Lists) fills, and with what.
    pub(crate) fn new_handles(&self) -> Option<(usize, Class)> {
        self.parameters.iter().enumerate().find_map(|(index, &(_, kind))| match kind {
            Kind::NewHandles(class) => Some((index, class)),
            _ => None,
        })
    }

    /// The function that answers `query`, and the query's name.
    pub(crate) fn answering(query: u32) -> Option<(&'static Self, &'static str)> {
        FUNCTIONS.iter().find_map(|function| {
            function.parameters.iter().find_map(|&(_, kind)| match kind {
                Kind::Query(names) => Some((function, names.name(query.into())?)),
                _ => None,
            })
        })
    }
}

impl Kind {
    /// Whether it is a pointer to data that must not be null.
    pub(crate) fn is_required_pointer(self) -> bool {
        matches!(self, Self::Required | Self::Text | Self::Triple | Self::Region)
    }
}

impl Role {
    /// Whether the call gives a device work, or waits for one.
    pub(crate) fn uses_a_queue(self) -> bool {
        matches!(self, Self::Launches | Self::Reads | Self::Enqueues | Self::Finishes | Self::Waits)
    }
}

impl Class {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Platform => "platform",
            Self::Device => "device",
            Self::Context => "context",
            Self::Queue => "queue",
            Self::Buffer => "buffer",
            Self::Image => "image",
            Self::Pipe => "pipe",
            Self::Memory => "memory object",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
        }
    }

    /// The noun with its indefinite article.
    pub(crate) fn one(self) -> String {
        let article = if matches!(self, Self::Image | Self::Event) { "an" } else { "a" };
        format!("{article} {}", self.noun())
    }

    /// The status for an invalid handle of this class.
    #[inline]
    pub(crate) fn status(self) -> i32 {
        match self {
            Self::Platform => CL_INVALID_PLATFORM,
            Self::Device => CL_INVALID_DEVICE,
            Self::Context => CL_INVALID_CONTEXT,
            Self::Queue => CL_INVALID_COMMAND_QUEUE,
            Self::Buffer | Self::Image | Self::Pipe | Self::Memory => CL_INVALID_MEM_OBJECT,
            Self::Sampler => CL_INVALID_SAMPLER,
            Self::Program => CL_INVALID_PROGRAM,
            Self::Kernel => CL_INVALID_KERNEL,
            Self::Event => CL_INVALID_EVENT,
        }
    }

    /// Whether one object can be of both classes.
    #[inline]
    pub(crate) fn fits(self, other: Self) -> bool {
        use Class::{Buffer, Image, Memory, Pipe};
        self == other
            || matches!(
                (self, other),
                (Memory, Buffer | Image | Pipe) | (Buffer | Image | Pipe, Memory)
            )
    }
}

#[test]
fn no_function_has_too_many_parameters() {
    assert_eq!(FUNCTIONS.iter().map(|it| it.parameters.len()).max(), Some(MOST_PARAMETERS));
}
