//! The drivers that Clinic knows by name, and the GPUs that want them.

use std::fs;

pub(super) struct Vendor {
    pub(super) name: &'static str,
    /// The name of its `.icd` file, without the ending.
    pub(super) file: &'static str,
    pub(super) libraries: &'static [&'static str],
    /// On the PCI bus. `None` for a driver that is not one maker's.
    pub(super) id: Option<&'static str>,
    /// Debian's.
    pub(super) package: &'static str,
}

pub(super) const POCL: &Vendor = &VENDORS[0];

#[rustfmt::skip]
pub(super) const VENDORS: [Vendor; 5] = [
    Vendor { name: "PoCL", file: "pocl", libraries: &["libpocl.so.2"], id: None, package: "pocl-opencl-icd" },
    Vendor { name: "Mesa", file: "rusticl", libraries: &["libRusticlOpenCL.so.1"], id: None, package: "mesa-opencl-icd" },
    Vendor { name: "NVIDIA", file: "nvidia", libraries: &["libnvidia-opencl.so.1"], id: Some("0x10de"), package: "nvidia-opencl-icd" },
    Vendor { name: "AMD", file: "amdocl64", libraries: &["libamdocl64.so", "/opt/rocm/lib/libamdocl64.so"], id: Some("0x1002"), package: "mesa-opencl-icd" },
    Vendor { name: "Intel", file: "intel", libraries: &["/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so", "/usr/lib64/intel-opencl/libigdrcl.so"], id: Some("0x8086"), package: "intel-opencl-icd" },
];

/// The makers of this machine's GPUs.
pub(super) fn present() -> Vec<&'static Vendor> {
    const DISPLAY_CLASS: &str = "0x03";
    let ids: Vec<_> = (fs::read_dir("/sys/bus/pci/devices").into_iter().flatten().flatten())
        .filter(|card| {
            fs::read_to_string(card.path().join("class"))
                .is_ok_and(|class| class.starts_with(DISPLAY_CLASS))
        })
        .filter_map(|card| fs::read_to_string(card.path().join("vendor")).ok())
        .collect();
    VENDORS.iter().filter(|vendor| ids.iter().any(|id| Some(id.trim()) == vendor.id)).collect()
}
