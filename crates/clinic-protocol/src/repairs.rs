//! The repairs of an application's calls, and the device of `--device`.

use serde::{Deserialize, Serialize};

/// The launcher reads the selector, so that it means what it does for the other commands. The layer then
/// finds the device by its names, since the program's loader may list platforms in another order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChosenDevice {
    /// Neither name begins or ends with a space.
    pub platform: String,
    pub name: String,
    /// How many devices with the same two names come before it.
    pub earlier_namesakes: usize,
}

clinic_syntax::codes! {
    /// The driver refused a launch because its work-group size does not divide the global size, or
    /// is too large.
    ///
    /// Without Clinic, the call fails and the kernel does not run. Nothing in this kernel depends
    /// on its work-group, so Clinic repeated the launch and let the driver choose the size. To mend
    /// the program, pass `NULL` as the local size.
    GROUP_SIZE = "group-size";
    /// `clSetKernelArg` was given an integer of another width than the kernel's parameter, such as
    /// a `size_t` for a `uint`.
    ///
    /// Without Clinic, the driver refuses the call or passes on the wrong bytes. The value fits the
    /// parameter, so Clinic passed it in the parameter's width. To mend the program, give its
    /// variable the parameter's type, such as `cl_uint`.
    ARGUMENT_WIDTH = "argument-width";
    /// The name, vendor or version of a platform or a device is too long for the buffer that the
    /// program gave for it.
    ///
    /// The driver would have refused the call, so Clinic cut the text to fit. To mend the program,
    /// ask for the size of the text first, and allocate that much.
    LONG_NAME = "long-name";
    /// The program took the first OpenCL platform, which has no device.
    ///
    /// A driver that is installed without its hardware may be listed first, and such a program then
    /// finds no device. Clinic gave it a platform that has one. To mend the program, look for a
    /// device on every platform.
    EMPTY_PLATFORM = "empty-platform";
    /// The program waited for an event's callback, or polled an event, without flushing the event's
    /// queue.
    ///
    /// This driver starts no command before a flush, so the program would have hung. Clinic flushed
    /// the queue. To mend the program, call `clFlush` after it enqueues the command.
    MISSING_FLUSH = "missing-flush";
    /// A kernel reads a buffer that nothing has written.
    ///
    /// A new buffer may hold anything. Some drivers happen to give zeros, and programs come to
    /// count on that, so Clinic filled the buffer with zeros before the launch. To mend the
    /// program, fill the buffer with `clEnqueueFillBuffer`.
    NEW_BUFFER = "new-buffer";
    /// Clinic refused a launch because the functions that it supplies for Intel's block reads and
    /// writes cannot handle the format of an image argument.
    ///
    /// Intel's functions move an image's raw bytes. Clinic's replacements must go through the
    /// image's channels, and in a format such as `CL_SNORM_INT8` that would change the bytes. Give
    /// the image an integer format with texels of the same size.
    IMAGE_FORMAT = "image-format";
    /// The program's own OpenCL loader does not find the device that `--device` names.
    ///
    /// `--device` allows no other device, so the program sees no platform. The program probably has
    /// another loader or another environment than Clinic has. `clinic doctor` tells which loaders
    /// find which drivers.
    DEVICE_NOT_SEEN = "device-not-seen";
}
