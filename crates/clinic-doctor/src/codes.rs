//! What only `clinic doctor` reports.

clinic_syntax::codes! {
    /// The loader, `libOpenCL.so.1` or `OpenCL.dll`, is missing or cannot be loaded. Programs link to it,
    /// and it finds the drivers.
    NO_LOADER = "no-loader";
    /// No driver offers a device, or none serves this machine's GPU.
    NO_DRIVER = "no-driver";
    /// A driver is installed, but no `.icd` file names it, so a loader does not look at it. Containers
    /// that are given a GPU often lack that file.
    UNREGISTERED_DRIVER = "unregistered-driver";
    /// An `.icd` file names a library that is missing, cannot be loaded, or is no OpenCL driver. On
    /// Windows, the registry names such a driver or layer.
    DEAD_ICD = "dead-icd";
    /// `libOpenCL.so` and `libOpenCL.so.1` are different loaders, and see different devices. A program
    /// that opens one name may silently use the CPU, while `clinfo` lists the GPU.
    LOADERS_DIFFER = "loaders-differ";
    /// A driver crashes, hangs, finds no hardware, or cannot build an empty kernel.
    BROKEN_DRIVER = "broken-driver";
    /// The user may not open the files in `/dev` through which a driver reaches the GPU.
    DEVICE_ACCESS = "device-access";
    /// The locale writes a half as `0,5`. A program that prints numbers into its build options then
    /// gives the compiler a comma; see `decimal-comma`.
    COMMA_LOCALE = "comma-locale";
    /// A log holds the status of an OpenCL call, and no compiler's message that explains it.
    ERROR_STATUS = "error-status";
}
