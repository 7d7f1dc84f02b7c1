//! What the application has set on a kernel, and how large the memory is that it names.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use clinic_instrument::{Extent, Origin};
use opencl_sys::*;

use crate::driver::{Driver, call, succeed};
use crate::lock;
use crate::objects::{Owned, handle};
use crate::{capture, info, programs, sanitize};

/// The sizes of the allocations in shared virtual or unified memory, by their addresses.
static ALLOCATIONS: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// The application has a function that changes kernels without the layer's knowledge.
static ARE_UNSURE: AtomicBool = AtomicBool::new(false);

/// `clSetKernelArgSVMPointer`, or an extension's function like it.
pub(crate) type SetPointer = unsafe extern "C" fn(cl_kernel, cl_uint, *const c_void) -> cl_int;

#[derive(Clone)]
pub(crate) enum Binding {
    Argument {
        index: cl_uint,
        size: usize,
        value: Option<Box<[u8]>>,
    },
    /// An argument that is given by its address.
    Pointer {
        index: cl_uint,
        address: usize,
        setter: SetPointer,
    },
    /// From `clSetKernelExecInfo`.
    Information {
        name: cl_uint,
        value: Box<[u8]>,
    },
}

/// Whether anything looks at arguments.
pub(crate) fn are_needed() -> bool {
    sanitize::is_on() || capture::is_on()
}

pub(crate) fn bind(kernel: cl_kernel, binding: Binding) {
    if let Some(bindings) = programs::lock().bindings(kernel) {
        bindings.retain(|earlier| earlier.slot() != binding.slot());
        bindings.push(binding);
    }
}

/// From now on, what was last seen set on a kernel may have been replaced.
pub(crate) fn distrust() {
    ARE_UNSURE.store(true, Relaxed);
}

pub(crate) fn allocated(address: usize, size: usize) {
    let mut allocations = lock(&ALLOCATIONS);
    // What lay here before was freed in a way that the layer does not see.
    allocations.extract_if(address..address + size, |_, _| true).for_each(drop);
    allocations.insert(address, size);
}

pub(crate) fn freed(address: usize) {
    lock(&ALLOCATIONS).remove(&address);
}

impl Binding {
    /// Whether this is an argument, and its index or else its name.
    fn slot(&self) -> (bool, cl_uint) {
        match *self {
            Self::Argument { index, .. } | Self::Pointer { index, .. } => (true, index),
            Self::Information { name, .. } => (false, name),
        }
    }

    pub(crate) fn repeat(&self, driver: &Driver, kernel: &Owned) -> Result<(), cl_int> {
        let kernel = kernel.get();
        succeed(match self {
            Self::Argument { index, size, value } => {
                let value = value.as_ref().map_or(std::ptr::null(), |value| value.as_ptr().cast());
                call!(driver, clSetKernelArg(kernel, *index, *size, value))
            }
            // SAFETY: the driver has accepted these arguments for a kernel with the same parameter.
            Self::Pointer { index, address, setter } => unsafe {
                setter(kernel, *index, handle(*address as u64))
            },
            Self::Information { name, value } => {
                call!(
                    driver,
                    clSetKernelExecInfo(kernel, *name, value.len(), value.as_ptr().cast())
                )
            }
        })
    }
}

/// `None` if it is not known.
pub(crate) fn argument(bindings: &[Binding], index: usize) -> Option<&Binding> {
    let found = bindings.iter().find(|binding| binding.slot() == (true, index as cl_uint));
    found.filter(|_| !ARE_UNSURE.load(Relaxed))
}

/// `None` for memory that the driver did not allocate.
pub(crate) fn extent(driver: &Driver, bindings: &[Binding], origin: Origin) -> Option<Extent> {
    let index = match origin {
        Origin::Variable(size) => return Some(Extent::of_size(size)),
        Origin::Buffer(index) | Origin::Local(index) => index,
    };
    match *argument(bindings, index)? {
        Binding::Argument { size, .. } if origin == Origin::Local(index) => {
            Some(Extent::of_size(size as u64))
        }
        Binding::Argument { ref value, .. } => match value.as_deref().and_then(info::number) {
            None | Some(0) => Some(Extent::default()),
            Some(buffer) => {
                let ask = |name| driver.memory_number(handle(buffer), name);
                let parent = ask(CL_MEM_ASSOCIATED_MEMOBJECT).filter(|&parent| parent != 0);
                Some(Extent {
                    allocation: parent.unwrap_or(buffer) as usize,
                    start: ask(CL_MEM_OFFSET).unwrap_or(0),
                    ..Extent::of_size(ask(CL_MEM_SIZE)?)
                })
            }
        },
        Binding::Pointer { address: 0, .. } => Some(Extent::default()),
        Binding::Pointer { address, .. } => {
            let (&allocation, &size) = lock(&ALLOCATIONS).range(..=address).next_back()?;
            let offset = address - allocation;
            (offset <= size).then(|| Extent {
                allocation,
                offset: offset as u64,
                ..Extent::of_size(size as u64)
            })
        }
        Binding::Information { .. } => None,
    }
}
