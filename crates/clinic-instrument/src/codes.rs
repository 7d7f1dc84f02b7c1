//! What the sanitizer reports.

clinic_syntax::codes! {
    /// A kernel read or wrote outside the buffer, array or image that the pointer or index belongs
    /// to. The read gave zero, or the write was dropped.
    OUT_OF_BOUNDS = "out-of-bounds";
    /// A kernel used a pointer that is not aligned for its type, which ends the launch on NVIDIA's
    /// devices. The access was carried out byte by byte.
    MISALIGNED = "misaligned";
    /// Two work-items used the same local or global memory with no barrier between them, and at
    /// least one changed it. Two atomics, or two writes of one value, are no race.
    RACE = "race";
    /// Some work-items of a group reached a barrier and others did not, or they passed it different flags.
    DIVERGENT_BARRIER = "divergent-barrier";
    /// A kernel used the destination of an asynchronous copy, or changed its source, before the wait
    /// for it, or ended without that wait. Or the work-items of a group did not all reach a copy or a
    /// wait, or passed a copy different arguments.
    ASYNC_COPY = "async-copy";
    /// An operation made a NaN or an infinity from finite operands, divided an integer by zero,
    /// overflowed a signed integer, or converted a number to an integer type that cannot hold it.
    /// Only `--sanitize=numeric` looks for these, since they are often intended.
    NUMERIC = "numeric";
    /// A kernel used a value from global, local or private memory that nothing has written: it decided a
    /// branch or an address, or went to global memory. It is a warning if the host reads back a range
    /// that nothing has written.
    UNWRITTEN = "unwritten";
    /// Two commands use the same memory, at least one writes it, and the program has put no order
    /// between them. Or a command uses memory that is mapped, the host changes or frees memory that
    /// a command still needs or that it should have mapped, or one launch reads and writes the same
    /// image. It is a warning if the fault depends on the data, or on what the host has read.
    HAZARD = "hazard";
    /// A kernel writes memory that was created with `CL_MEM_READ_ONLY` or reads memory that was
    /// created with `CL_MEM_WRITE_ONLY`, or the host writes to a mapping that is only for reading.
    ACCESS_FLAGS = "access-flags";
    /// A call names an object that the program has released, or launches a kernel that has one as an
    /// argument.
    USE_AFTER_RELEASE = "use-after-release";
    /// An argument has its parameter's size, but its bytes are plainly those of another type, such as
    /// a `float` for an `int`, or a pointer for a buffer.
    ARGUMENT_TYPE = "argument-type";
    /// Many objects that one call made were never released.
    LEAK = "leak";
    /// A kernel ran without the sanitizer's checks, or without some of them, or a check of the host
    /// could not judge some commands. The report says why.
    UNCHECKED = "unchecked";
    /// A kernel was launched with its checks, but Clinic did not learn all that they found. The launch
    /// failed, or its process crashed or ended before it did. Such a run does not exit 0.
    LOST_LOG = "lost-log";
}
