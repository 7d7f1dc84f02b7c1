//! Listing devices and choosing one.

use std::sync::Mutex;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_id;

use crate::Error;

/// From the least to the most preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Other,
    Cpu,
    Gpu,
}

#[derive(Clone, Debug)]
pub struct Device {
    /// The place in [`devices`], by which `--device` names it.
    pub index: usize,
    pub name: String,
    pub platform: String,
    pub kind: Kind,
    pub version: String,
    pub driver: String,
    pub compute_units: u32,
    /// In bytes.
    pub memory: u64,
    pub extensions: Vec<String>,
    pub limits: Limits,
    /// It has memory of its own, unlike a GPU that is part of the processor.
    is_discrete: bool,
    pub handle: opencl3::device::Device,
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The bytes in one buffer.
    pub buffer: u64,
    /// The bytes of local memory in one work-group.
    pub local_memory: usize,
    /// The work-items in one work-group.
    pub group_size: usize,
    pub address_bits: u32,
}

/// The devices of all platforms. There is at least one.
pub fn devices() -> Result<Vec<Device>, Error> {
    // While one thread initializes PoCL, PoCL tells other threads that it has no device.
    static TURN: Mutex<()> = Mutex::new(());
    if clinic_os::LACK_OF_DEVICES.is_some() {
        return Err(Error::NoLoader);
    }
    let _turn = TURN.lock();
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => return Err(Error::NoLoader),
        platforms => platforms.unwrap_or_default(),
    };
    let mut devices = Vec::new();
    for platform in &platforms {
        // A driver whose hardware is absent must not hide the others.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            devices.push(Device::describe(devices.len(), platform, id)?);
        }
    }
    if devices.is_empty() { Err(Error::NoDevice) } else { Ok(devices) }
}

/// The device with this index, or the best one with this text in its own or its platform's name.
/// Failing that, `cpu` and `gpu` name a kind. With nothing wanted: the best GPU, else a CPU.
pub fn select<'a>(devices: &'a [Device], wanted: Option<&str>) -> Result<&'a Device, Error> {
    let wanted = wanted.unwrap_or_default();
    let by_index = wanted.parse::<usize>().ok().and_then(|index| devices.get(index));
    // A lone digit is an index, though nearly every name holds one.
    let is_name = wanted.len() > 2 || wanted.parse::<usize>().is_err();
    let is_named = |device: &&Device| {
        is_name
            && [&device.name, &device.platform]
                .iter()
                .any(|name| name.to_lowercase().contains(&wanted.to_lowercase()))
    };
    let is_of_kind = |device: &&Device| match device.kind {
        Kind::Cpu => wanted.eq_ignore_ascii_case("cpu"),
        Kind::Gpu => wanted.eq_ignore_ascii_case("gpu"),
        Kind::Other => false,
    };
    let best = |fits: &dyn Fn(&&Device) -> bool| {
        let fitting = devices.iter().rev().filter(fits);
        fitting.max_by_key(|device| (device.kind, device.is_discrete, device.compute_units))
    };
    by_index.or_else(|| best(&is_named)).or_else(|| best(&is_of_kind)).ok_or_else(|| {
        let available: Vec<_> =
            devices.iter().map(|device| format!("{} ({})", device.index, device.name)).collect();
        Error::NoMatch { wanted: wanted.to_owned(), available: available.join(", ") }
    })
}

impl Device {
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// The most iterations that a work-item's loops may make in total. Beyond that, Mesa's llvmpipe
    /// silently ends each loop after one iteration.
    pub fn loop_limit(&self) -> Option<usize> {
        self.name.contains("llvmpipe").then_some(65_535)
    }

    /// A device that the caller has found itself, which therefore has no index.
    pub fn from_id(id: cl_device_id) -> Result<Self, Error> {
        Self::describe(0, &Platform::new(opencl3::device::Device::new(id).platform()?), id)
    }

    fn describe(index: usize, platform: &Platform, id: cl_device_id) -> Result<Self, Error> {
        let handle = opencl3::device::Device::new(id);
        let kind = match handle.dev_type()? {
            bits if bits & CL_DEVICE_TYPE_GPU != 0 => Kind::Gpu,
            bits if bits & CL_DEVICE_TYPE_CPU != 0 => Kind::Cpu,
            _ => Kind::Other,
        };
        Ok(Self {
            index,
            name: handle.name()?.trim().to_owned(),
            platform: platform.name()?,
            kind,
            version: handle.version()?.split_whitespace().take(2).collect::<Vec<_>>().join(" "),
            driver: handle.driver_version()?,
            compute_units: handle.max_compute_units()?,
            memory: handle.global_mem_size()?,
            extensions: handle.extensions()?.split_whitespace().map(str::to_owned).collect(),
            limits: Limits {
                buffer: handle.max_mem_alloc_size()?,
                local_memory: handle.local_mem_size()? as usize,
                group_size: handle.max_work_group_size()?,
                address_bits: handle.address_bits()?,
            },
            is_discrete: !handle.host_unified_memory().unwrap_or(false),
            handle,
        })
    }
}
