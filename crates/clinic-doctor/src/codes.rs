//! What only `clinic doctor` reports.

clinic_syntax::codes! {
    /// The OpenCL loader, `libOpenCL.so.1` or `OpenCL.dll`, is missing or cannot be loaded.
    ///
    /// Programs link to the loader, and the loader finds the drivers, so no OpenCL program works
    /// without it. Install the loader, which Debian packages as `ocl-icd-libopencl1`, or remove the
    /// damaged copy that the report names.
    NO_LOADER = "no-loader";
    /// No OpenCL driver offers a device, or no driver serves this machine's GPU.
    ///
    /// Programs then find no device, or run on the CPU. The report names the package to install, or
    /// the environment variable to change.
    NO_DRIVER = "no-driver";
    /// An OpenCL driver is installed, but no `.icd` file names it.
    ///
    /// A loader finds drivers through the `.icd` files in `/etc/OpenCL/vendors`, or in the folder
    /// that `OCL_ICD_VENDORS` names, so programs do not see this driver's devices. Containers that
    /// are given a GPU often lack the file. The report gives the command that writes it.
    UNREGISTERED_DRIVER = "unregistered-driver";
    /// An `.icd` file names a library that is missing, cannot be loaded, or is not an OpenCL
    /// driver. On Windows, it is the registry that names such a driver or layer.
    ///
    /// Loaders skip the library without a message, so programs do not see its devices. Correct the
    /// library's name, reinstall the driver, or remove the entry. The report gives the command.
    DEAD_ICD = "dead-icd";
    /// `libOpenCL.so` and `libOpenCL.so.1` are two different loaders, and they see different
    /// devices.
    ///
    /// A program that opens one of the names may silently run on the CPU, while `clinfo`, which
    /// uses the other, lists the GPU. The report says how to make both loaders find the driver, or
    /// how to give both names to one loader.
    LOADERS_DIFFER = "loaders-differ";
    /// An OpenCL driver crashes, hangs, finds no hardware, or cannot build an empty kernel.
    ///
    /// Programs cannot use the driver's devices. A loader loads every registered driver, so one
    /// that crashes or hangs also stops programs that want another device. Reinstall the driver or
    /// set its `.icd` file aside, unless the report shows a simpler cause.
    BROKEN_DRIVER = "broken-driver";
    /// The user lacks permission to open `/dev/dri/renderD*` or `/dev/kfd`, the files through which
    /// a driver reaches the GPU.
    ///
    /// The driver then offers no GPU. Join the groups that own those files, with
    /// `sudo usermod -aG render,video "$USER"`, and log in again.
    DEVICE_ACCESS = "device-access";
    /// The user's locale writes decimal numbers with a comma, so that one half is `0,5`.
    ///
    /// A program that prints numbers into its build options then gives the compiler a comma. Its
    /// kernels fail to build or compute with a wrong value, as `decimal-comma` describes. Start
    /// such a program under `clinic run`, or in a locale that writes a point.
    COMMA_LOCALE = "comma-locale";
    /// A log that was given to `clinic doctor` holds the error status of an OpenCL call, and no
    /// compiler message that explains it.
    ///
    /// A status can have several causes, so the report gives only its general meaning and the next
    /// step. If you have the program, start it under `clinic run`, which names the call and the
    /// cause.
    ERROR_STATUS = "error-status";
}
