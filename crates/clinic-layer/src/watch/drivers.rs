//! Answers the watcher's questions from the drivers and from the model. No tool sees them.

use clinic_calls::{Argument, Call, Id, Implementation, Kind, Live, Parameter, Takes};
use clinic_host::build::{Binary, foreign_maker};
use clinic_host::source::{Branches, ParameterKind};
use clinic_host::{DeviceId, Dispatcher, Driver, KernelId, ProgramId, Subject, Topics, model};
use opencl_sys::*;

use super::Pass;
use super::word::Word;
use crate::convert::raw;
use crate::{LAYER, route};

pub(super) struct Drivers<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) pass: Pass<'a>,
}

impl Drivers<'_> {
    fn dispatcher(&self, object: Live) -> Dispatcher<'static> {
        LAYER.host.dispatcher(route::table(object.route()), self.call.function.name)
    }
}

fn id<H: From<usize>>(object: Live) -> H {
    (object.handle() as usize).into()
}

impl Implementation for Drivers<'_> {
    fn answer(&self, function: Id, object: Live, detail: u64, query: u32) -> Option<Vec<u8>> {
        let (device, program) =
            (DeviceId(detail as usize), || self.dispatcher(object).built(id(object)));
        let subject = match function {
            Id::clGetPlatformInfo => Subject::Platform(id(object)),
            Id::clGetDeviceInfo => Subject::Device(id(object)),
            Id::clGetContextInfo => Subject::Context(id(object)),
            Id::clGetCommandQueueInfo => Subject::Queue(id(object)),
            Id::clGetMemObjectInfo => Subject::Memory(id(object)),
            Id::clGetImageInfo => Subject::Image(id(object)),
            Id::clGetSamplerInfo => Subject::Sampler(id(object)),
            Id::clGetProgramInfo => Subject::Program(program()),
            Id::clGetProgramBuildInfo => Subject::Build(program(), device),
            Id::clGetKernelInfo => Subject::Kernel(id(object)),
            Id::clGetKernelArgInfo => Subject::Parameter(id(object), detail as u32),
            Id::clGetKernelWorkGroupInfo => Subject::WorkGroup(id(object), device),
            Id::clGetEventInfo => Subject::Event(id(object)),
            _ => return None,
        };
        route::table(object.route()).query(subject, query).ok()
    }

    fn room_needed(&self) -> Option<u64> {
        let (mut bytes, mut handles) = (0usize, 0 as cl_uint);
        let mut arguments = self.call.arguments.to_vec();
        let ([.., (_, kind), _], [.., room, buffer, needed]) =
            (self.call.function.parameters, &mut arguments[..])
        else {
            return None;
        };
        (*room, *buffer) = (0, 0);
        *needed = match kind {
            Kind::Answer => (&raw mut bytes).into_word(),
            Kind::NewHandles(_) => (&raw mut handles).into_word(),
            _ => return None,
        };
        ((self.pass)(&arguments) as cl_int == CL_SUCCESS).then(|| bytes as u64 + u64::from(handles))
    }

    fn devices(&self, platform: Live) -> Vec<u64> {
        let devices = route::table(platform.route()).devices(id(platform), CL_DEVICE_TYPE_ALL);
        devices.into_iter().flatten().map(|device| device.0 as u64).collect()
    }

    fn image_formats(&self, context: Live, flags: u64, image_type: u32) -> Vec<[u32; 2]> {
        /// More than all orders with all data types.
        const MOST: usize = 1024;
        let Some(list) = route::table(context.route()).0.clGetSupportedImageFormats else {
            return Vec::new();
        };
        let (mut formats, mut count) = (vec![[0; 2]; MOST], 0);
        let (context, room) = (raw(context.handle() as usize), formats.as_mut_ptr().cast());
        // SAFETY: the context is alive, and a `cl_image_format` is two `cl_uint`.
        route::down(|| unsafe {
            list(context, flags, image_type, MOST as cl_uint, room, &mut count)
        });
        formats.truncate(count as usize);
        formats
    }

    fn parameters(&self, kernel: Live) -> Option<Vec<Parameter>> {
        let signature =
            self.dispatcher(kernel).context().signature(id(kernel), None, Branches::Guessed)?;
        let parameters = signature.parameters.iter().map(|parameter| Parameter {
            name: parameter.name.clone(),
            takes: match &parameter.kind {
                ParameterKind::Value(ty) => Takes::Value(ty.name.clone(), Some(ty.size as u64)),
                ParameterKind::Buffer => Takes::Buffer,
                ParameterKind::Local => Takes::LocalMemory,
                ParameterKind::Image => Takes::Image { is_writable: parameter.usage.is_written },
                ParameterKind::Sampler => Takes::Sampler,
                ParameterKind::Other => Takes::Other,
            },
        });
        Some(parameters.collect())
    }

    fn arguments(&self, kernel: Live, count: usize) -> Option<Vec<Argument>> {
        let are_tracked = LAYER.host.topics().contains(Topics::ARGUMENTS)
            && !self.dispatcher(kernel).context().has_unseen_arguments();
        let record = LAYER.host.model().get(id::<KernelId>(kernel)).filter(|_| are_tracked)?;
        let describe = |argument: Option<&model::Argument>| match argument {
            None => Argument::Unset,
            Some(&model::Argument::Size(size)) => Argument::Size(size as u64),
            Some(&model::Argument::Pointer { address, .. }) => Argument::Address(address as u64),
            Some(value) => {
                value.handle::<usize>().map_or(Argument::Other, |it| Argument::Word(it as u64))
            }
        };
        Some(
            record.with_arguments(|set| (0..count).map(|index| describe(set.get(index))).collect()),
        )
    }

    fn maker_of_binary(&self, device: Live, bytes: &[u8]) -> Option<String> {
        let binary = Binary { device: id(device), bytes };
        foreign_maker(route::table(device.route()), LAYER.host.launcher(), binary)
    }

    fn maker_of_program(&self, program: Live) -> Option<String> {
        let record = LAYER.host.model().get(id::<ProgramId>(program))?;
        record.recipes().iter().find_map(|recipe| recipe.foreign_maker())
    }
}
