//! Kernels, and what the application has set on them.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, OnceLock};

use clinic_protocol::KernelKey;
use opencl_sys::CL_KERNEL_FUNCTION_NAME;

use super::{Attachments, Bytes, ProgramRecord};
use crate::driver::decode;
use crate::{Driver, KernelId, Result, Subject, lock};

pub struct KernelRecord {
    pub name: String,
    /// The application's program, even if the kernel came from a stand-in.
    pub program: Option<Arc<ProgramRecord>>,
    arguments: Mutex<Arguments>,
    pub attachments: Attachments,
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    by_index: Vec<Option<Argument>>,
    /// From `clSetKernelExecInfo`, by name.
    execution_info: BTreeMap<u32, Box<[u8]>>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    /// Only the kernel's signature tells whether these bytes are a handle.
    Value(Bytes),
    /// A size alone: of local memory, or of a null buffer.
    Size(usize),
    /// A value of this size that has not been read. A common mistake is a size larger than the value, so a
    /// value larger than a handle is read only once the driver has accepted it.
    Unread(usize),
    Pointer {
        address: usize,
        setter: PointerSetter,
    },
}

/// `clSetKernelArgSVMPointer`, or the extension's function like it that the application used.
#[derive(Clone)]
pub struct PointerSetter(pub Arc<SetPointer>);

type SetPointer = dyn Fn(KernelId, u32, usize) -> Result<()> + Send + Sync;

/// Attached to a recipe: a hash of its texts and options.
#[derive(Default)]
struct Identity(OnceLock<u64>);

impl KernelRecord {
    pub(crate) fn new(
        driver: &'static dyn Driver,
        id: KernelId,
        program: Option<Arc<ProgramRecord>>,
    ) -> Self {
        let name = driver.text(Subject::Kernel(id), CL_KERNEL_FUNCTION_NAME);
        Self { name, program, arguments: Mutex::default(), attachments: Attachments::default() }
    }

    /// For a clone of the kernel, which begins with the same arguments.
    pub(super) fn duplicate(&self) -> Self {
        Self {
            name: self.name.clone(),
            program: self.program.clone(),
            arguments: self.arguments().into(),
            attachments: Attachments::default(),
        }
    }

    /// Programs with the same texts and options count as one.
    pub fn key(&self) -> KernelKey {
        let recipe = self.program.as_ref().and_then(|program| program.recipes().into_iter().next());
        let program = recipe.map_or(0, |recipe| {
            *recipe.attachments.get::<Identity>().0.get_or_init(|| {
                let mut hasher = DefaultHasher::new();
                recipe.units.iter().for_each(|unit| unit.given().hash(&mut hasher));
                hasher.finish()
            })
        });
        KernelKey { program, name: self.name.clone() }
    }

    pub(crate) fn arguments(&self) -> Arguments {
        lock(&self.arguments).clone()
    }

    /// Lends the arguments without copying them. `reader` must not call the driver.
    pub fn with_arguments<T>(&self, reader: impl FnOnce(&Arguments) -> T) -> T {
        reader(&lock(&self.arguments))
    }

    #[inline]
    pub(super) fn set_argument(&self, index: u32, argument: Argument) {
        let (arguments, index) = (&mut lock(&self.arguments).by_index, index as usize);
        if arguments.len() <= index {
            arguments.resize(index + 1, None);
        }
        arguments[index] = Some(argument);
    }

    pub(super) fn set_execution_info(&self, name: u32, value: &[u8]) {
        lock(&self.arguments).execution_info.insert(name, value.into());
    }
}

impl Arguments {
    pub fn get(&self, index: usize) -> Option<&Argument> {
        self.by_index.get(index)?.as_ref()
    }

    /// Those that are set, each with its index.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &Argument)> {
        self.by_index.iter().enumerate().filter_map(|(index, it)| Some((index, it.as_ref()?)))
    }

    /// Sets these arguments on another kernel, whose first parameters are the same.
    pub fn set_on(&self, driver: &dyn Driver, kernel: KernelId) -> Result<()> {
        for (index, argument) in self.iter() {
            driver.set_argument(kernel, index as u32, argument)?;
        }
        let mut info = self.execution_info.iter();
        info.try_for_each(|(&name, value)| driver.set_execution_info(kernel, name, value))
    }
}

impl Argument {
    /// A buffer, an image or a sampler. The default handle is null.
    pub fn of_handle(handle: impl Into<usize>) -> Self {
        Self::Value(handle.into().to_ne_bytes().into())
    }

    /// The value read as a handle, unless that is null.
    pub fn handle<H: From<usize>>(&self) -> Option<H> {
        if let Self::Value(bytes) = self { decode::handle(bytes) } else { None }
    }

    /// The size that the application gave.
    pub fn size(&self) -> usize {
        match self {
            Self::Value(bytes) => bytes.len(),
            Self::Size(size) | Self::Unread(size) => *size,
            Self::Pointer { .. } => size_of::<usize>(),
        }
    }
}

impl fmt::Debug for PointerSetter {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("PointerSetter")
    }
}
