//! Programs built with Clinic's repairs, their kernels, and kernels' arguments.

use std::rc::Rc;

use bytemuck::Pod;
use clinic_rules::Repaired;
use clinic_syntax::{Disk, Source, Workspace};
use opencl3::error_codes::{CL_INVALID_KERNEL_NAME, ClError};
use opencl3::kernel::set_kernel_arg;
use opencl3::memory::ClMem;
use opencl3::types::cl_mem;

use crate::{Buffer, Context, Device, Error};

pub struct Program {
    context: Context,
    handle: opencl3::program::Program,
    log: String,
}

impl Context {
    /// Builds `source`, repaired if the device needs that. `name` is what messages call it.
    pub fn build(&self, name: &str, source: &str, options: &str) -> Result<Program, Error> {
        let repaired = repair(self.device(), name, source, options);
        let is_essential = repaired.as_ref().is_some_and(|repaired| repaired.is_essential);
        let original = (!is_essential).then(|| (source.to_owned(), options.to_owned()));
        let repairs = repaired.iter().flat_map(Repaired::attempts).map(|repaired| {
            (String::from_utf8_lossy(&repaired.source()).into_owned(), repaired.options)
        });
        let mut first_refusal = None;
        for (source, options) in original.into_iter().chain(repairs) {
            let (handle, verdict) = self.build_verbatim(&source, &options)?;
            match verdict.outcome {
                Ok(_) => return Ok(Program { context: self.clone(), handle, log: verdict.log }),
                Err(status) => first_refusal.get_or_insert((status, verdict.log)),
            };
        }
        let (status, log) = first_refusal.unwrap_or_default();
        Err(Error::Build { name: name.to_owned(), device: self.device().name.clone(), status, log })
    }
}

fn repair(device: &Device, name: &str, source: &str, options: &str) -> Option<Repaired> {
    let source = Rc::new(Source::new(name, source));
    clinic_rules::repair(&mut Workspace::new(Disk), &source, options, &[device.target()], &[])
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let missing = || Error::NoKernel(name.to_owned());
        if name.contains('\0') {
            return Err(missing());
        }
        let handle = match opencl3::kernel::Kernel::create(&self.handle, name) {
            Err(ClError(CL_INVALID_KERNEL_NAME)) => return Err(missing()),
            handle => handle?,
        };
        Ok(Kernel {
            name: name.to_owned(),
            parameters: handle.num_args()? as usize,
            group_size: handle.get_work_group_size(self.context.device().handle.id())?,
            handle,
        })
    }

    /// What the driver's compiler said.
    pub fn log(&self) -> &str {
        &self.log
    }
}

/// A kernel holds its arguments until it is launched, so threads cannot share one.
pub struct Kernel {
    name: String,
    parameters: usize,
    group_size: usize,
    pub(crate) handle: opencl3::kernel::Kernel,
}

impl Kernel {
    /// The most work-items that the driver promises for a group of this kernel.
    pub fn group_size(&self) -> usize {
        self.group_size
    }

    pub(crate) fn bind(&self, arguments: &[Argument]) -> Result<(), Error> {
        if arguments.len() != self.parameters {
            let (wanted, given) = (self.parameters, arguments.len());
            return Err(self.refusal(format!("it takes {wanted} arguments, not {given}")));
        }
        for (index, Argument(passed)) in (0..).zip(arguments) {
            let (size, value) = match passed {
                Passed::Bytes(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                Passed::Buffer(memory) => (size_of::<cl_mem>(), std::ptr::from_ref(memory).cast()),
                Passed::Local(size) => (*size, std::ptr::null()),
            };
            // SAFETY: `value` is null or points at `size` bytes, which the driver copies.
            unsafe { set_kernel_arg(self.handle.get(), index, size, value) }.map_err(|status| {
                self.refusal(format!("argument {index} does not fit: {}", ClError(status)))
            })?;
        }
        Ok(())
    }

    pub(crate) fn refusal(&self, reason: String) -> Error {
        Error::Launch { kernel: self.name.clone(), reason }
    }
}

/// What a kernel's parameter is given.
#[derive(Clone, Copy)]
pub struct Argument<'a>(Passed<'a>);

#[derive(Clone, Copy)]
enum Passed<'a> {
    Bytes(&'a [u8]),
    Buffer(cl_mem),
    Local(usize),
}

impl<'a> Argument<'a> {
    /// A scalar, or a vector given as an array.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self(Passed::Bytes(bytemuck::bytes_of(value)))
    }

    pub fn buffer<T>(buffer: &'a Buffer<T>) -> Self {
        Self(Passed::Buffer(buffer.handle.get()))
    }

    /// Local memory for `count` elements.
    pub fn local<T>(count: usize) -> Self {
        Self(Passed::Local(count * size_of::<T>()))
    }
}
