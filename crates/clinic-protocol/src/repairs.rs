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
    /// The driver refused a launch because its group size does not divide its range, or is too large.
    /// Nothing in the kernel depends on its group, so Clinic let the driver choose the size.
    GROUP_SIZE = "group-size";
    /// `clSetKernelArg` was given an integer of another width than the parameter's. Its value fits, so
    /// Clinic passed it in the parameter's width.
    ARGUMENT_WIDTH = "argument-width";
    /// The name, vendor or version of a platform or device is too long for the program's buffer. Clinic
    /// cut it short, where the driver would have refused the call.
    LONG_NAME = "long-name";
    /// The program took the first platform, which has no device. Clinic gave it one that has.
    EMPTY_PLATFORM = "empty-platform";
    /// The program waited for an event's callback, or polled the event, without flushing its queue. This
    /// driver starts no command before a flush, so Clinic flushed the queue.
    MISSING_FLUSH = "missing-flush";
    /// A kernel reads a buffer that nothing has written. Some drivers happen to give new buffers zeros,
    /// and programs come to count on that, so Clinic filled the buffer with zeros.
    NEW_BUFFER = "new-buffer";
    /// A kernel of a program with Clinic's stand-ins for Intel's block functions was given an image whose
    /// raw bytes those cannot reach, such as one of `CL_SNORM_INT8`. Clinic refused the launch.
    IMAGE_FORMAT = "image-format";
    /// The device that `--device` names is not among those that the program's own loader finds.
    DEVICE_NOT_SEEN = "device-not-seen";
}
