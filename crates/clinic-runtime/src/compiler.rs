//! Implements the `Compiler` of `clinic_build` for devices that are reached through the OpenCL
//! loader.

use clinic_build::{Build, Compiler, Outcome, Product, Repaired, Request, Verdict};
use opencl3::context::Context;

use crate::Device;
use crate::build::verbatim;

/// Builds for the `devices` of `context`, with repairs. `build_text` gives one source with its options to
/// the driver, and returns the program if it builds. The result has the program that the outcome names.
#[doc(hidden)]
pub fn build_with_repairs<P>(
    context: &Context,
    devices: &[Device],
    request: &Request,
    build_text: impl FnMut(&str, &str) -> (Option<P>, Verdict),
) -> (Option<P>, Build) {
    let mut compiler =
        LoaderCompiler { context, devices, request, build_text, original: None, repaired: None };
    let build = clinic_build::build(&mut compiler, request);
    let program = match build.outcome {
        Outcome::Unchanged => compiler.original,
        Outcome::Repaired(_) => compiler.repaired,
        Outcome::Rejected(_) | Outcome::Refused(_) | Outcome::Invalid(_) => None,
    };
    (program, build)
}

struct LoaderCompiler<'a, P, F> {
    context: &'a Context,
    devices: &'a [Device],
    request: &'a Request<'a>,
    build_text: F,
    original: Option<P>,
    repaired: Option<P>,
}

impl<P, F: FnMut(&str, &str) -> (Option<P>, Verdict)> Compiler for LoaderCompiler<'_, P, F> {
    fn devices(&self) -> Vec<clinic_build::Device> {
        let describe = |device: &Device| clinic_build::Device {
            id: device.handle.id().addr(),
            description: device.description(),
        };
        self.devices.iter().map(describe).collect()
    }

    fn build_original(&mut self) -> Verdict {
        let source = String::from_utf8_lossy(self.request.source);
        let (program, verdict) = (self.build_text)(&source, self.request.options);
        self.original = program;
        verdict
    }

    fn build_repaired(&mut self, repaired: &Repaired) -> Verdict {
        let source = repaired.source();
        let (program, verdict) =
            (self.build_text)(&String::from_utf8_lossy(&source), &repaired.options);
        self.repaired = program;
        verdict
    }

    fn probe(&self, device: usize, source: &str, options: &str) -> Option<Vec<String>> {
        let device = *self.context.devices().iter().find(|it| it.addr() == device)?;
        let (_, verdict) = verbatim(self.context, device, Product::Executable, source, options);
        verdict.is_built().then_some(verdict.kernels)
    }
}
