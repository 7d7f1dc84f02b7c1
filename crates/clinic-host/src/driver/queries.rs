//! Common questions to a driver, with their answers decoded.

use opencl_sys::*;

use super::{Driver, decode};
use crate::{DeviceId, EventId, ProgramId, Result, Status, Subject};

impl dyn Driver {
    pub fn number(&self, subject: Subject, name: u32) -> Option<u64> {
        decode::number(&self.query(subject, name).ok()?)
    }

    /// Empty if the driver refuses.
    pub fn text(&self, subject: Subject, name: u32) -> String {
        decode::text(&self.query(subject, name).unwrap_or_default())
    }

    pub fn handle<H: From<usize>>(&self, subject: Subject, name: u32) -> Option<H> {
        decode::handle(&self.query(subject, name).ok()?)
    }

    pub fn device_number(&self, device: DeviceId, name: u32) -> Option<u64> {
        self.number(Subject::Device(device), name)
    }

    pub fn device_text(&self, device: DeviceId, name: u32) -> String {
        self.text(Subject::Device(device), name)
    }

    pub fn platform_name(&self, device: DeviceId) -> String {
        let platform = self.handle(Subject::Device(device), CL_DEVICE_PLATFORM);
        platform.map(|it| self.text(Subject::Platform(it), CL_PLATFORM_NAME)).unwrap_or_default()
    }

    pub fn devices_of(&self, program: ProgramId) -> Vec<DeviceId> {
        let devices = self.query(Subject::Program(program), CL_PROGRAM_DEVICES);
        decode::handles(&devices.unwrap_or_default())
    }

    /// The strings that `program` was made from, as the driver joined them.
    pub(crate) fn source_of(&self, program: ProgramId) -> Vec<u8> {
        let mut source =
            self.query(Subject::Program(program), CL_PROGRAM_SOURCE).unwrap_or_default();
        source.truncate(source.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
        source
    }

    /// The names of the kernels in a program that is built or linked.
    pub fn kernels_of(&self, program: ProgramId) -> Vec<String> {
        let program = Subject::Program(program);
        // Asked for the names of no kernels, NVIDIA's driver crashes.
        if self.number(program, CL_PROGRAM_NUM_KERNELS).unwrap_or(0) == 0 {
            return Vec::new();
        }
        let names = self.text(program, CL_PROGRAM_KERNEL_NAMES);
        names.split_terminator(';').map(str::to_owned).collect()
    }

    pub fn build_log(&self, program: ProgramId, device: DeviceId) -> String {
        self.text(Subject::Build(program, device), CL_PROGRAM_BUILD_LOG)
    }

    pub fn status(&self, event: EventId) -> Option<Status> {
        Some(self.number(Subject::Event(event), CL_EVENT_COMMAND_EXECUTION_STATUS)? as Status)
    }

    /// Whether the command has completed or failed.
    pub fn has_ended(&self, event: EventId) -> bool {
        self.status(event).is_none_or(|status| status <= CL_COMPLETE)
    }

    pub fn has_succeeded(&self, event: EventId) -> bool {
        self.status(event) == Some(CL_COMPLETE)
    }

    /// Waits for a command. The error is the status that it has failed with.
    pub fn outcome(&self, event: EventId) -> Result<()> {
        let waited = self.wait(event);
        self.status(event).filter(|&status| status < CL_COMPLETE).map_or(waited, Err)
    }

    pub fn is_gpu(&self, device: DeviceId) -> bool {
        self.has_type(device, CL_DEVICE_TYPE_GPU)
    }

    pub fn is_cpu(&self, device: DeviceId) -> bool {
        self.has_type(device, CL_DEVICE_TYPE_CPU)
    }

    fn has_type(&self, device: DeviceId, wanted: u64) -> bool {
        self.device_number(device, CL_DEVICE_TYPE).is_some_and(|kind| kind & wanted != 0)
    }

    /// On NVIDIA's devices, the build option that limits registers so that a group of `group_size` work-items
    /// fits.
    pub fn register_limit(&self, device: DeviceId, group_size: usize) -> Option<String> {
        let registers = self.device_number(device, CL_DEVICE_REGISTERS_PER_BLOCK_NV)?;
        let each = registers / (group_size as u64).checked_next_power_of_two()?;
        (32..256).contains(&each).then(|| format!("-cl-nv-maxrregcount={each}"))
    }

    pub fn is_pocl(&self, device: DeviceId) -> bool {
        self.platform_name(device) == "Portable Computing Language"
    }

    pub fn is_rusticl(&self, device: DeviceId) -> bool {
        self.platform_name(device) == "rusticl"
    }

    pub fn is_llvmpipe(&self, device: DeviceId) -> bool {
        self.device_text(device, CL_DEVICE_NAME).contains("llvmpipe")
    }

    /// Rusticl reports `CL_SUBMITTED` once a command waits only for the device, and may still do so after a
    /// later command has ended.
    pub fn has_late_statuses(&self, device: DeviceId) -> bool {
        self.is_rusticl(device)
    }

    /// Brings the status of `event` up to date, on a device that [has late ones](Self::has_late_statuses).
    pub fn refresh_status(&self, event: EventId) {
        if self.status(event) == Some(CL_SUBMITTED) {
            _ = self.wait(event);
        }
    }
}
