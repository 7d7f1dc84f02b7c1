//! The questions that finding a cause may ask.

use crate::{Function, Id, Live};

/// The drivers of the process. They are asked only about objects that are known to be alive.
pub trait Implementation {
    /// Calls one of the `clGet...Info` functions. `detail` is the device or the index that some take.
    fn answer(&self, function: Id, object: Live, detail: u64, query: u32) -> Option<Vec<u8>>;

    /// Makes the failed call again with no buffer, and gives the bytes or the handles that it needs room for.
    fn room_needed(&self) -> Option<u64>;

    fn devices(&self, platform: Live) -> Vec<u64>;

    /// The channel orders and data types that `context` offers.
    fn image_formats(&self, context: Live, flags: u64, image_type: u32) -> Vec<[u32; 2]>;

    /// As the kernel's source declares them, if that is known.
    fn parameters(&self, kernel: Live) -> Option<Vec<Parameter>>;

    /// What has been set for each of the kernel's `count` parameters, if that is known.
    fn arguments(&self, kernel: Live, count: usize) -> Option<Vec<Argument>>;

    /// The device and the driver that built `binary`, if they are known and are not those of `device`.
    fn maker_of_binary(&self, device: Live, binary: &[u8]) -> Option<String>;

    /// The same for the binary that `program` was made from.
    fn maker_of_program(&self, program: Live) -> Option<String>;
}

impl dyn Implementation + '_ {
    /// Asks the function that `query` belongs to.
    pub(crate) fn ask(&self, object: Live, detail: u64, query: u32) -> Option<Vec<u8>> {
        self.answer(Function::answering(query)?.0.id, object, detail, query)
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub takes: Takes,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Takes {
    /// The name of a type, and its size.
    Value(String, Option<u64>),
    Buffer,
    LocalMemory,
    Image {
        is_writable: bool,
    },
    Sampler,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    Unset,
    /// It has the size of a handle, and may be one.
    Word(u64),
    /// A size with no value, as for local memory.
    Size(u64),
    /// Shared virtual memory.
    Address(u64),
    Other,
}
