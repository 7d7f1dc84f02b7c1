//! The workloads as a CUDA program, for compute-sanitizer and Nsight Compute.

use std::ffi::{CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{from_mut, null_mut};

use anyhow::{Context, ensure};
use clinic_os::library::Library;

use super::workloads::Workload;
use crate::tools;

type Handle = *mut c_void;

/// Compiles OpenCL C for this machine's GPU, to a file in `folder`.
pub(super) fn compile(folder: &Path, kernels: &str) -> anyhow::Result<PathBuf> {
    let (source, module) = (folder.join("workloads.cu"), folder.join("workloads.cubin"));
    std::fs::write(&source, [include_str!("opencl_words.cuh"), kernels].concat())?;
    let options = ["-cubin", "-arch=native", "-o"];
    tools::output(Command::new("nvcc").args(options).arg(&module).arg(source))?;
    Ok(module)
}

/// Calls a function of CUDA's driver, whose parameters have the types that are given.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        let name = CString::new(stringify!($name))?;
        // SAFETY: the types are those of cuda.h, and each pointer is valid for what the call does.
        let status = unsafe {
            let function = $driver.function::<unsafe extern "C" fn($($type),*) -> i32>(&name);
            function.with_context(|| format!("CUDA's driver lacks {name:?}"))?($($argument),*)
        };
        ensure!(status == 0, "{} failed with {status}", stringify!($name));
    }};
}

/// One workload on the first GPU. Its memory lasts as long as the process.
pub(super) struct Launcher<'a> {
    driver: Library,
    workload: &'a Workload,
    kernel: Handle,
    input: u64,
    output: u64,
}

impl<'a> Launcher<'a> {
    pub(super) fn new(module: &Path, name: &str, workload: &'a Workload) -> anyhow::Result<Self> {
        // SAFETY: it is NVIDIA's driver, which any program may load.
        let driver =
            unsafe { Library::open("libcuda.so.1".as_ref()) }.map_err(anyhow::Error::msg)?;
        let (image, name) = (std::fs::read(module)?, CString::new(name)?);
        let [mut context, mut module, mut kernel] = [null_mut(); 3];
        let (mut input, mut output, words) = (0, 0, &workload.input);
        call!(driver, cuInit(0 => u32));
        call!(driver, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, 0 => i32));
        call!(driver, cuCtxSetCurrent(context => Handle));
        call!(driver, cuModuleLoadData(&mut module => *mut Handle, image.as_ptr() => *const u8));
        call!(driver, cuModuleGetFunction(
            &mut kernel => *mut Handle, module => Handle, name.as_ptr() => *const c_char));
        call!(driver, cuMemAlloc_v2(&mut input => *mut u64, 4 * words.len() => usize));
        call!(driver, cuMemAlloc_v2(&mut output => *mut u64, 4 * workload.output => usize));
        call!(driver, cuMemcpyHtoD_v2(
            input => u64, words.as_ptr() => *const u32, 4 * words.len() => usize));
        Ok(Self { driver, workload, kernel, input, output })
    }

    pub(super) fn clear(&self) -> anyhow::Result<()> {
        let words = self.workload.output;
        call!(self.driver, cuMemsetD32_v2(self.output => u64, 0 => u32, words => usize));
        call!(self.driver, cuCtxSynchronize());
        Ok(())
    }

    pub(super) fn launch(&self) -> anyhow::Result<()> {
        let Workload { global, local, size, .. } = self.workload;
        let [width, height] = [0, 1].map(|axis| local.get(axis).map_or(1, |&it| it as u32));
        let [columns, rows] =
            [0, 1].map(|axis| global.get(axis).map_or(1, |all| (all / local[axis]) as u32));
        let (mut input, mut output, mut size) = (self.input, self.output, *size as i32);
        let mut arguments: [Handle; 3] =
            [from_mut(&mut input).cast(), from_mut(&mut output).cast(), from_mut(&mut size).cast()];
        call!(self.driver, cuLaunchKernel(
            self.kernel => Handle, columns => u32, rows => u32, 1 => u32,
            width => u32, height => u32, 1 => u32, 0 => u32, null_mut() => Handle,
            arguments.as_mut_ptr() => *mut Handle, null_mut() => *mut Handle));
        call!(self.driver, cuCtxSynchronize());
        Ok(())
    }

    pub(super) fn download(&self) -> anyhow::Result<Vec<u32>> {
        let mut words = vec![0; self.workload.output];
        call!(self.driver, cuMemcpyDtoH_v2(
            words.as_mut_ptr() => *mut u32, self.output => u64, 4 * words.len() => usize));
        Ok(words)
    }
}
