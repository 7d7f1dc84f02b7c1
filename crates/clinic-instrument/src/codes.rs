//! What the sanitizer reports.

clinic_syntax::codes! {
    /// A kernel read or wrote outside the buffer, array or image that its pointer or index belongs
    /// to.
    ///
    /// Without the sanitizer, such an access reads or overwrites other data, or ends the launch.
    /// Under the sanitizer, the read gave zero or the write was dropped. Correct the index, test it
    /// against the number of elements, or enlarge the buffer.
    OUT_OF_BOUNDS = "out-of-bounds";
    /// A kernel accessed memory through a pointer that is not aligned for its type.
    ///
    /// A CPU forgives most such accesses, but on NVIDIA's devices they end the launch. The
    /// sanitizer carried out the access byte by byte. Use `vloadn` and `vstoren`, which need only
    /// the alignment of one element, or change the layout of the data.
    MISALIGNED = "misaligned";
    /// Two work-items accessed the same local or global memory with no barrier between the
    /// accesses, and at least one of them changed it.
    ///
    /// The result depends on which work-item comes first, so it can differ between runs and between
    /// devices. Two atomic operations are not a race, and neither are two writes of the same value.
    ///
    /// Put a `barrier` between the accesses, or make both of them atomic. A barrier orders only the
    /// work-items of one work-group.
    RACE = "race";
    /// Some work-items of a work-group reached a barrier and others did not, or they passed
    /// different fence flags to it.
    ///
    /// The behaviour is undefined: one device hangs, and another goes on with stale data. Let every
    /// work-item reach the barrier with the same flags, and put only the work around it under the
    /// condition.
    DIVERGENT_BARRIER = "divergent-barrier";
    /// A kernel misused an asynchronous copy, such as `async_work_group_copy`.
    ///
    /// Either the kernel used the copy's destination or changed its source before it waited for the
    /// copy, or it ended without waiting. Or the work-items of a work-group did not all reach the
    /// copy or the wait, or they passed different arguments to the copy.
    ///
    /// Such a kernel may work on a driver that copies at once, and give wrong data on one that
    /// copies in the background. Let all work-items make the same copy, and call
    /// `wait_group_events` before any of them uses the memory.
    ASYNC_COPY = "async-copy";
    /// An operation made a NaN or an infinity from finite operands, divided an integer by zero,
    /// overflowed a signed integer, or converted a number to an integer type that cannot hold it.
    ///
    /// A NaN spreads through all later arithmetic, so it usually shows far from its cause. The
    /// report names the first operation and its operands. Keep the operands in range, or use a
    /// wider type.
    ///
    /// Only `--sanitize=numeric` looks for these faults, since they are often intended.
    NUMERIC = "numeric";
    /// A kernel used a value from global, local or private memory that nothing has written.
    ///
    /// Such memory holds whatever was there before, so results can change between runs and between
    /// drivers. The read is reported once the value decides a branch or an address, or is stored in
    /// global memory. If the host reads back a range that nothing has written, the report is a
    /// warning.
    ///
    /// Initialise the memory before the first read, in the kernel or with `clEnqueueFillBuffer`.
    UNWRITTEN = "unwritten";
    /// Two commands, or a command and the host, use the same memory with no order between them, and
    /// at least one of them writes it.
    ///
    /// The result depends on timing, so the program may work on one driver and fail on another. The
    /// code also covers a command that uses memory while it is mapped, a host that changes or frees
    /// memory which a command still needs or which it should have mapped first, and a launch that
    /// both reads and writes one image. The report is a warning if the fault depends on the data,
    /// or on what the host has read.
    ///
    /// To order two commands, put the event of the earlier one in the wait list of the later one,
    /// or call `clFinish` between them.
    HAZARD = "hazard";
    /// Memory is used against the flags with which it was created or mapped.
    ///
    /// A kernel writes memory that was created with `CL_MEM_READ_ONLY`, a kernel reads memory that
    /// was created with `CL_MEM_WRITE_ONLY`, or the host writes to a mapping that is only for
    /// reading. Most drivers ignore the flags, so the program fails only on one that does not. Give
    /// the memory flags that allow every access that the program makes.
    ACCESS_FLAGS = "access-flags";
    /// A call names an OpenCL object that the program has released, or launches a kernel that has
    /// such an object as an argument.
    ///
    /// The driver may crash, or act on another object that has taken the same handle, so the
    /// sanitizer refuses the call. Release the object after its last use. A kernel holds no
    /// reference to its arguments, so a launch counts as a use of each of them.
    USE_AFTER_RELEASE = "use-after-release";
    /// A kernel argument has the size of its parameter, but its bytes are plainly those of another
    /// type, such as a `float` for an `int`, or a host pointer for a buffer.
    ///
    /// `clSetKernelArg` copies bytes and converts nothing, so the kernel computes with a
    /// meaningless value. Give the host's variable the type of the parameter.
    ARGUMENT_TYPE = "argument-type";
    /// One call in the program created many OpenCL objects that were never released.
    ///
    /// Each object keeps memory in the driver or on the device, so a long run can exhaust it.
    /// Release each object after its last use, including the events that `clEnqueue` functions
    /// return.
    ///
    /// The sanitizer looks for leaks only on request, as with `--sanitize=all,leak`.
    LEAK = "leak";
    /// A kernel ran without some or all of the sanitizer's checks, or a check of the host's calls
    /// could not judge some commands.
    ///
    /// A fault in the unchecked part would go unreported. The report gives the reason, such as a
    /// construct that the sanitizer cannot follow, or a binary whose source Clinic has not seen.
    /// Remove that reason to have the kernel checked.
    UNCHECKED = "unchecked";
    /// A kernel was launched with the sanitizer's checks, but Clinic could not read all that the
    /// checks found.
    ///
    /// The launch failed, or its process crashed or exited before the launch ended. Faults may be
    /// missing from the report, so the run does not exit with 0. Mend the failure, or let the
    /// program wait for its launches, as with `clFinish`, before it exits.
    LOST_LOG = "lost-log";
}
