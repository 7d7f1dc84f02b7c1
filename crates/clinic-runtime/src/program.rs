//! Programs built with Clinic's repairs, their kernels, and kernels' arguments.

use std::ffi::{CString, c_void};

use bytemuck::Pod;
use clinic_build::image_blocks::has_image_blocks;
use clinic_build::{Failure, Outcome, Product, Request};
use clinic_report::Report;
use opencl3::error_codes::{CL_INVALID_KERNEL_NAME, ClError};
use opencl3::kernel::{create_kernel, set_kernel_arg};
use opencl3::memory::ClMem;

use crate::build::{Handle, verbatim};
use crate::{Buffer, Context, Error, build_with_repairs};

pub struct Program {
    context: Context,
    handle: Handle,
    log: String,
    /// A note for each repair, and the warnings that remain.
    pub(crate) repairs: Vec<Report>,
    pub(crate) has_image_blocks: bool,
    /// For each unit, the source and the options that the driver was given.
    pub(crate) given: Vec<(String, String)>,
}

impl Context {
    /// Builds `source`, repaired if the device needs that. `name` is what messages call it.
    pub fn build(&self, name: &str, source: &str, options: &str) -> Result<Program, Error> {
        self.with_repairs(Product::Executable, name, "", source, options)
    }

    pub(crate) fn build_planned(
        &self,
        planned: &clinic_launch::PlannedProgram,
    ) -> Result<Program, Error> {
        let product =
            if planned.link_options.is_some() { Product::Object } else { Product::Executable };
        let units = planned.units.iter().map(|unit| {
            let name = unit.path.to_string_lossy();
            // The digest defeats a driver's cache that ignores changes in headers. The name is for
            // the build log.
            let quoted = name.replace(|it: char| it.is_control() || "\"\\".contains(it), "_");
            let lead = format!("/* {:016x} */\n#line 1 \"{quoted}\"\n", unit.digest);
            self.with_repairs(product, &name, &lead, &unit.text, &unit.options)
        });
        let mut units = units.collect::<Result<Vec<_>, _>>()?;
        let Some(options) = &planned.link_options else { return Ok(units.remove(0)) };
        let handles: Vec<_> = units.iter().map(|unit| unit.handle.0).collect();
        let handle = self.link(&handles, options).map_err(|status| Error::Build {
            name: planned.units[0].path.display().to_string(),
            device: self.device().name.clone(),
            status,
            log: "the units compile but do not link: a function may be missing, or defined twice"
                .to_owned(),
            causes: Vec::new(),
        })?;
        let log = units.iter().map(Program::log).collect();
        let has_image_blocks = units.iter().any(|unit| unit.has_image_blocks);
        let given = units.iter().flat_map(|unit| unit.given.clone()).collect();
        let repairs = units.into_iter().flat_map(|unit| unit.repairs).collect();
        Ok(Program { context: self.clone(), handle, log, repairs, has_image_blocks, given })
    }

    /// Builds a text of Clinic's own making, which needs no repair.
    pub(crate) fn build_verbatim(&self, source: &str, options: &str) -> Option<Program> {
        let device = self.device().handle.id();
        let (handle, verdict) =
            verbatim(&self.handle, device, Product::Executable, source, options);
        let (context, repairs, given) = (self.clone(), Vec::new(), Vec::new());
        Some(Program {
            context,
            handle: handle?,
            log: verdict.log,
            repairs,
            has_image_blocks: false,
            given,
        })
    }

    /// The driver gets each text after `lead`.
    fn with_repairs(
        &self,
        product: Product,
        name: &str,
        lead: &str,
        source: &str,
        options: &str,
    ) -> Result<Program, Error> {
        let device = self.device();
        let request =
            Request { name, source: source.as_bytes(), options, product, ..Request::default() };
        let build_text = |source: &str, options: &str| {
            let source = format!("{lead}{source}");
            let (handle, verdict) =
                verbatim(&self.handle, device.handle.id(), product, &source, options);
            (
                handle.map(|handle| (handle, verdict.log.clone(), source, options.to_owned())),
                verdict,
            )
        };
        let (built, build) =
            build_with_repairs(&self.handle, std::slice::from_ref(device), &request, build_text);
        match (built, build.reports(), build.outcome) {
            (Some((handle, log, source, options)), repairs, _) => {
                let (has_image_blocks, given) =
                    (has_image_blocks(source.as_bytes()), vec![(source, options)]);
                Ok(Program { context: self.clone(), handle, log, repairs, has_image_blocks, given })
            }
            (None, _, Outcome::Rejected(failure) | Outcome::Refused(failure)) => {
                let Failure { status, mut log, causes, .. } = failure;
                if log.trim().is_empty() {
                    log = causes.iter().map(|cause| cause.text(false)).collect();
                }
                Err(Error::Build {
                    name: name.to_owned(),
                    device: device.name.clone(),
                    status,
                    log,
                    causes,
                })
            }
            (None, _, Outcome::Invalid(status)) => Err(ClError(status).into()),
            (None, ..) => unreachable!("an outcome that names a program comes with that program"),
        }
    }
}

impl Program {
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        let missing = || Error::NoKernel(name.to_owned());
        let handle = match create_kernel(self.handle.0, &CString::new(name).map_err(|_| missing())?)
        {
            Err(CL_INVALID_KERNEL_NAME) => return Err(missing()),
            handle => opencl3::kernel::Kernel::new(handle.map_err(ClError)?),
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
                Passed::Handle(handle) => (size_of_val(handle), std::ptr::from_ref(handle).cast()),
                Passed::Local(size) => (*size, std::ptr::null()),
            };
            // SAFETY: `value` is null or points at `size` bytes, which the driver copies.
            unsafe { set_kernel_arg(self.handle.get(), index, size, value) }.map_err(|status| {
                self.refusal(format!("argument {index} does not fit: {}", ClError(status)))
            })?;
        }
        Ok(())
    }

    /// Why a driver may have refused these sizes.
    pub(crate) fn misfit(&self, global: &[usize], local: &[usize]) -> Option<String> {
        let items = local.iter().fold(1, |items: usize, &size| items.saturating_mul(size));
        if items > self.group_size {
            return Some(format!(
                "a group of this kernel has at most {} work-items",
                self.group_size
            ));
        }
        let (all, group) =
            global.iter().zip(local).find(|(all, group)| !all.is_multiple_of(**group))?;
        Some(format!("{all} is not a multiple of {group}"))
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
    Handle(*mut c_void),
    Local(usize),
}

impl<'a> Argument<'a> {
    /// A scalar, or a vector given as an array.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    pub(crate) fn bytes(bytes: &'a [u8]) -> Self {
        Self(Passed::Bytes(bytes))
    }

    pub fn buffer<T>(buffer: &'a Buffer<T>) -> Self {
        Self::handle(buffer.handle.get())
    }

    /// A buffer, an image or a sampler, which must outlive the launch's call.
    pub(crate) fn handle(handle: *mut c_void) -> Self {
        Self(Passed::Handle(handle))
    }

    /// Local memory for `count` elements.
    pub fn local<T>(count: usize) -> Self {
        Self(Passed::Local(count * size_of::<T>()))
    }
}
