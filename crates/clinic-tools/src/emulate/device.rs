//! What the real device tells, and the forms of the answers that are made from it.

use clinic_host::driver::decode;
use clinic_host::{DeviceId, Driver, Result, Subject};
use opencl_sys::*;

#[derive(Clone, Copy)]
pub(super) struct RealDevice {
    pub(super) driver: &'static dyn Driver,
    pub(super) id: DeviceId,
}

pub(super) struct PciAddress {
    pub(super) domain: u64,
    pub(super) bus: u64,
    pub(super) device: u64,
    pub(super) function: u64,
}

impl RealDevice {
    pub(super) fn query(self, name: u32) -> Result<Vec<u8>> {
        self.driver.query(Subject::Device(self.id), name)
    }

    pub(super) fn number(self, name: u32) -> Option<u64> {
        self.driver.device_number(self.id, name)
    }

    pub(super) fn text(self, name: u32) -> Option<String> {
        self.query(name).ok().map(|bytes| decode::text(&bytes))
    }

    pub(super) fn offers(self, extension: &str) -> bool {
        let names = self.text(CL_DEVICE_EXTENSIONS).unwrap_or_default();
        names.split_whitespace().any(|name| name == extension)
    }

    /// Zeros, unless the driver has cl_khr_pci_bus_info.
    pub(super) fn pci_address(self) -> PciAddress {
        let info = self.query(CL_DEVICE_PCI_BUS_INFO_KHR).unwrap_or_default();
        let [domain, bus, device, function] = std::array::from_fn(|field| {
            info.chunks(size_of::<u32>()).nth(field).and_then(decode::number).unwrap_or(0)
        });
        PciAddress { domain, bus, device, function }
    }
}

pub(super) fn uint(value: u64) -> Vec<u8> {
    (value as u32).to_ne_bytes().to_vec()
}

pub(super) fn size(value: u64) -> Vec<u8> {
    (value as usize).to_ne_bytes().to_vec()
}
